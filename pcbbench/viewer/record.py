"""What pcbbench notes in a FiftyOne dataset that it made. No other is ever changed."""

import hashlib
import os
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from pcbbench.core.records import too_new
from pcbbench.core.staging import PathLike
from pcbbench.core.text import printable

FORMAT_VERSION = 1
_KEY = "pcbbench"


class Stored(msgspec.Struct):
    """A layer. `key` stands for what it was made from, and `digest` for what was written."""

    wanted_name: str
    key: str
    fields: list[str]
    attribute: str | None
    digest: str = ""


class Record(msgspec.Struct):
    """Kept in the dataset's `info`.

    dataset_id: tells the dataset from a user's clone of it, which has the same record.
    source, format, folders: where it was read from.
    from_memory: whether it was given as a `Dataset`, which may be any part of its source.
    key: stands for the images and labels that were loaded.
    truth: the fields with the labels, and their FiftyOne types.
    label_maps: whether the labels are the regions of label maps.
    views: the ids of the saved views that are ours.
    leader: the attribute that `outcome` is a copy of.
    colours: stands for the colour scheme that we last saved.
    saved_at, changed: the dataset's time of change when we last left it, and whether anyone else
        has moved that time.
    """

    format_version: int
    dataset_id: str
    source: str
    format: str
    folders: list[str]
    from_memory: bool
    key: str
    classes: list[str]
    paint_order: list[str]
    category_ids: list[tuple[str, list[tuple[int | str, int]]]]
    truth: dict[str, str]
    label_maps: bool
    layers: dict[str, Stored] = {}
    views: list[str] = []
    leader: str = ""
    colours: str = ""
    saved_at: str = ""
    changed: bool = False

    def ids(self, kind: int, count: int) -> list[Any]:
        """Ids that follow from the row, so that a later run finds each sample and label again."""
        from bson import ObjectId

        own = bytes.fromhex(self.dataset_id)
        prefix = own[:4] + own[-3:] + bytes([kind])
        return [ObjectId(prefix + row.to_bytes(4)) for row in range(count)]


def record_in(name: str, info: dict[str, Any] | None) -> Record | None:
    stored = (info or {}).get(_KEY)
    if not isinstance(stored, dict):
        return None
    version = stored.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise too_new(name, version, FORMAT_VERSION)
    try:
        return msgspec.convert(stored, Record)
    except msgspec.ValidationError:
        return None


def ours(source: str | None = None) -> Iterator[tuple[str, Record]]:
    """The datasets that pcbbench made, or made from `source`, with their names. Oldest first."""
    from fiftyone.core.odm import get_db_conn

    query = {f"info.{_KEY}.source": {"$exists": True} if source is None else source}
    for found in get_db_conn().datasets.find(query, {"name": 1, "info": 1}).sort("_id"):
        record = record_in(found["name"], found["info"])
        if record and record.dataset_id == str(found["_id"]):
            yield found["name"], record


def write_record(stored: Any, record: Record) -> None:
    """Write only our key, and without moving the dataset's time of change."""
    from fiftyone.core.odm import get_db_conn

    record.saved_at = _changed_at(stored)
    change = {"$set": {f"info.{_KEY}": msgspec.to_builtins(record)}}
    get_db_conn().datasets.update_one({"_id": stored._doc.id}, change)
    stored._doc.reload("info")


def was_changed(stored: Any, record: Record) -> bool:
    """Whether anyone else changed the dataset's fields, views or settings, or deleted samples."""
    return record.changed or record.saved_at != _changed_at(stored)


def edited_samples(stored: Any) -> int:
    return int(stored._sample_collection.count_documents(EDITED))


EDITED = {"$expr": {"$ne": ["$last_modified_at", "$created_at"]}}
"""FiftyOne stamps every change to a sample, and our own writes do not."""


def _changed_at(stored: Any) -> str:
    from fiftyone.core.odm import get_db_conn

    times = ["last_modified_at", "last_deletion_at"]
    found = get_db_conn().datasets.find_one({"_id": stored._doc.id}, times)
    samples = stored._sample_collection.count_documents({})
    return " ".join(map(str, [*map(found.get, times), samples]))


def storable(coco_id: int | str) -> int | str:
    """Some tools number by hashes, which may not fit MongoDB's integers."""
    return str(coco_id) if isinstance(coco_id, int) and coco_id.bit_length() > 63 else coco_id


def source_key(source: PathLike) -> str:
    return printable(os.path.realpath(source)) if source else ""


def key_of(*parts: object) -> str:
    """A hash of arrays and plain values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(np.ascontiguousarray(part).tobytes() + b"\0")
        else:
            digest.update(ascii(part.tolist() if isinstance(part, np.ndarray) else part).encode())
    return digest.hexdigest()
