"""Finding a dataset's FiftyOne copy, or making one. Nothing that a user did there is lost."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.text import printable
from pcbbench.formats.scratch import is_scratch
from pcbbench.viewer import layers, samples
from pcbbench.viewer.arranging import allow_corrections
from pcbbench.viewer.database import viewer_folder
from pcbbench.viewer.layers import Layer, Wanted
from pcbbench.viewer.media import media_of
from pcbbench.viewer.naming import default_name, require_free
from pcbbench.viewer.record import (
    FORMAT_VERSION,
    Record,
    edited_samples,
    key_of,
    ours,
    source_key,
    storable,
    was_changed,
    write_record,
)

_EARLIER = Kind(
    "earlier-edits",
    "FiftyOne datasets hold tags or corrections made before the labels on disk changed. They are"
    " kept: read one back with `pcbbench pull NAME OUT`",
)
_EDITED = Kind(
    "edited-samples",
    "samples have tags or corrections from before, which are shown. Outcomes are against the"
    " labels on disk",
    "note",
)


class Copy(NamedTuple):
    """A FiftyOne dataset, and the names that the wanted layers have in it."""

    stored: Any
    record: Record
    layers: list[str]


def store(
    dataset: Dataset,
    truth: Instances,
    wanted: Sequence[Wanted],
    name: str | None,
    from_memory: bool,
    problems: Problems,
) -> Copy:
    source, key = source_key(dataset.source), _content_key(dataset)
    copies = dict(ours(source))
    if name is not None:
        copies = {name: copies[name]} if name in copies else {}
    same = [own for own, record in copies.items() if record.key == key and _has_labels(own, record)]
    # A Dataset in memory may be any part of its source, so it is nobody's newer version.
    older = {
        own: _is_untouched(own, record)
        for own, record in copies.items()
        if own not in same and not (from_memory or record.from_memory)
    }
    if name is not None and not same and not older.get(name):
        require_free(name)
    media = media_of(dataset.images, _media_folder(source, key), problems)
    problems.add(_EARLIER, *(own for own, untouched in older.items() if not untouched))
    if same:
        return _refresh(same[-1], copies[same[-1]], wanted, problems)

    import fiftyone as fo

    built: dict[str, Layer] = {}
    taken = samples.reserved_names()
    for own in wanted:
        final = layers.free_name(own.name, taken)
        built[final] = own.build(final)
        taken.update(built[final].fields)
    # It has a passing name until it is whole, and FiftyOne clears it away if this run is killed.
    stored = fo.Dataset(f"pcbbench-loading-{os.urandom(6).hex()}")
    try:
        record = _new_record(stored, dataset, truth, source, key, from_memory)
        samples.fill(stored, record, dataset, truth, media, built)
        for own, (final, layer) in zip(wanted, built.items(), strict=True):
            layers.note_layer(stored, record, own, final, layer)
        for old in older:
            if _is_untouched(old, copies[old]):
                _delete(old, copies[old])
        allow_corrections(stored, record)
        stored._doc.persistent = True
        stored.name = name or default_name(source)
        write_record(stored, record)
    except BaseException:
        stored.delete()
        raise
    return Copy(stored, record, list(built))


def _refresh(name: str, record: Record, wanted: Sequence[Wanted], problems: Problems) -> Copy:
    import fiftyone as fo

    stored = fo.load_dataset(name, reload=True)
    record.changed = was_changed(stored, record)
    problems.add(_EDITED, count=edited_samples(stored))
    names: list[str] = []
    for own in wanted:
        names.append(layers.ensure_layer(stored, record, own, names, samples.reserved_names()))
        write_record(stored, record)
    return Copy(stored, record, names)


def _content_key(dataset: Dataset) -> str:
    images, found, maps = dataset.images, dataset.instances, dataset.label_maps
    files = [
        path and (os.path.getsize(path) if is_scratch(path) else os.path.abspath(path))
        for column in (images.path, images.template)
        for path in (() if column is None else column)
    ]
    labels: list[Any] = [] if maps is None else list(maps.runs)
    if found is not None:
        labels = [found.image, found.xyxy, found.class_id, found.score, found.shape]
        labels += [found.crowd, found.difficult]
    table = images.name, images.split, images.width, images.height, images.board
    return key_of(dataset.classes, *table, files, *labels)


def _new_record(
    stored: Any, dataset: Dataset, truth: Instances, source: str, key: str, from_memory: bool
) -> Record:
    return Record(
        format_version=FORMAT_VERSION,
        dataset_id=str(stored._doc.id),
        source=source,
        format=dataset.format,
        folders=[printable(folder) for folder in dataset.folders],
        from_memory=from_memory,
        key=key,
        classes=list(dataset.classes),
        paint_order=list(dataset.paint_order),
        category_ids=[
            (printable(split), [(storable(own), k) for own, k in ids.items()])
            for split, ids in dataset.category_ids.items()
        ],
        truth=samples.truth_fields(truth),
        label_maps=dataset.instances is None and dataset.label_maps is not None,
    )


def _has_labels(name: str, record: Record) -> bool:
    import fiftyone as fo

    return all(map(fo.load_dataset(name, reload=True).has_field, record.truth))


def _is_untouched(name: str, record: Record) -> bool:
    import fiftyone as fo

    stored = fo.load_dataset(name, reload=True)
    return not was_changed(stored, record) and not edited_samples(stored)


def _delete(name: str, record: Record) -> None:
    import fiftyone as fo
    from fiftyone.core.odm import get_db_conn

    fo.delete_dataset(name)
    # A clone, or a copy under another name, shows the same files.
    if not get_db_conn().datasets.count_documents({"info.pcbbench.key": record.key}):
        shutil.rmtree(_media_folder(record.source, record.key), ignore_errors=True)


def _media_folder(source: str, key: str) -> Path:
    return viewer_folder() / "images" / key_of(source, key)[:16]
