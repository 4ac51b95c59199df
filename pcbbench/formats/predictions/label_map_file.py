"""Predicted label maps in one JSON file, with a COCO run-length string per image and class."""

import msgspec
import numpy as np

from pcbbench.core.columns import objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.label_maps import IGNORE, LabelMaps, Runs
from pcbbench.core.painting import overlay
from pcbbench.core.progress import progress
from pcbbench.core.shapes import Rle, rle_of_edges, stretches_of_rle
from pcbbench.formats.headers import check_size
from pcbbench.formats.predictions import keys
from pcbbench.formats.predictions.keys import Keys, Predictions
from pcbbench.formats.text import BadFileError, parse_json

FORMAT = "pcbbench-label-maps"
FORMAT_VERSION = 1


class _Map(msgspec.Struct, gc=False, omit_defaults=True):
    file_name: str
    width: int
    height: int
    masks: dict[str, str]
    ignore: str | None = None


class Heading(msgspec.Struct):
    format: str = ""
    format_version: int = FORMAT_VERSION


class _File(Heading):
    images: list[_Map] = msgspec.field(default_factory=list)


def encode_label_maps(dataset: Dataset, maps: LabelMaps) -> bytes:
    entries = []
    sizes = maps.width.tolist(), maps.height.tolist()
    for name, runs, width, height in zip(dataset.images.name, maps.runs, *sizes, strict=True):
        counts = {
            v: rle_of_edges(runs[runs[:, 2] == v, :2], height, width).counts
            for v in np.unique(runs[:, 2])
        }
        masks = {dataset.classes[v - 1]: text for v, text in counts.items() if v != IGNORE}
        entries.append(_Map(name, width, height, masks, counts.get(IGNORE)))
    return msgspec.json.encode(_File(FORMAT, FORMAT_VERSION, entries))


def decode_label_maps(dataset: Dataset, data: bytes) -> Predictions:
    entries = parse_json(data, _File).images
    names = [entry.file_name for entry in entries]
    rows = keys.known_images(dataset, names, keys.rows_by_name(dataset.images, names))
    keys.one_per_image(dataset, names, rows, every=True)
    entries = [entries[k] for k in rows.argsort()]
    used = list(dict.fromkeys(name for entry in entries for name in entry.masks))
    table: dict[keys.Key, int] = {name: k for k, name in enumerate(dataset.classes)}
    value = dict(zip(used, keys.classes_of(dataset, used, table, Keys()) + 1, strict=True))
    runs = [_runs(entry, value) for entry in progress(entries, len(entries), "Reading masks")]
    width, height = np.array([(entry.width, entry.height) for entry in entries]).T
    return Predictions(LabelMaps(objects(runs), width, height))


def _runs(entry: _Map, value: dict[str, int]) -> Runs:
    check_size(entry.width, entry.height)
    layers = {value[name]: counts for name, counts in entry.masks.items()}
    layers |= {IGNORE: entry.ignore} if entry.ignore else {}
    try:
        if min(entry.width, entry.height) < 1:
            raise ValueError("it has no pixels")
        stretches = [stretches_of_rle(Rle(entry.height, entry.width, c)) for c in layers.values()]
        values = np.array(list(layers), np.int64)
        runs, overwritten, _ = overlay(stretches, values, values * 0, entry.height)
        if overwritten:
            raise ValueError(f"{overwritten} pixels have two classes")
    except ValueError as error:
        raise BadFileError(
            f"the map of {entry.file_name} is broken: {error}. Run `predict` again."
        ) from None
    return runs
