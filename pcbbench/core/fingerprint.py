"""SHA-256 hashes of what a dataset holds, whatever its file format and the order of its rows.

Each covers every image's stem and size. Split names, class ids, unused classes and boards are
left out, so hash one split at a time to tell splits apart.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pcbbench.core.columns import Floats
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import IGNORE, Runs
from pcbbench.core.progress import progress
from pcbbench.core.shapes import Rle, Shape
from pcbbench.core.staging import PathLike

# Points count to a tenth of a pixel. Each step ends at x.x45, where people's numbers do not lie,
# so that YOLO's six decimals cannot tip a corner over.
_STEP = 0.1
_OFFSET = 0.055


def labels_hash(dataset: Dataset, task: str) -> str:
    """What results, runs and leaderboards record: the labels as a model of `task` meets them."""
    return boxes_hash(dataset) if task == "detection" else masks_hash(dataset)


def boxes_hash(dataset: Dataset) -> str:
    """Covers each object's class name, its box, and its crowd and difficult flags."""
    found = dataset.to_instances()
    return _of_objects(dataset, found, [""] * len(found))


def objects_hash(dataset: Dataset) -> str:
    """Covers what `boxes_hash` does, and each object's vertices or run-length mask as given."""
    found = dataset.to_instances()
    shapes = [None] * len(found) if found.shape is None else found.shape
    return _of_objects(dataset, found, [_outline(shape) for shape in shapes])


def masks_hash(dataset: Dataset) -> str:
    """Covers the class name of every pixel of the label maps, and which pixels are ignored."""
    names = {IGNORE: "", **dict(enumerate(dataset.classes, 1))}

    def layers(runs: Runs) -> Iterable[tuple[str, str]]:
        for value in np.unique(runs[:, 2]).tolist():
            own = runs[runs[:, 2] == value, :2].astype("<i4")
            yield names[value], hashlib.sha256(own.tobytes()).hexdigest()

    return _digest(dataset, (sorted(layers(runs)) for runs in dataset.to_label_maps().runs))


def pictures_hash(dataset: Dataset) -> str:
    """Covers the bytes of each image file and template file, and no labels."""
    images = dataset.images
    columns = [paths for paths in (images.path, images.template) if paths is not None]
    rows = progress(range(len(dataset)), len(dataset), "Checking images")
    return _digest(dataset, ([file_hash(paths[k]) for paths in columns if paths[k]] for k in rows))


def _of_objects(dataset: Dataset, found: Instances, outlines: Sequence[str]) -> str:
    unset = np.zeros(len(found), bool)
    flags = [(unset if flag is None else flag).tolist() for flag in (found.crowd, found.difficult)]
    names = [dataset.classes[class_id] for class_id in found.class_id.tolist()]
    rows = list(zip(names, _steps(found.xyxy), *flags, outlines, strict=True))
    bounds = pairwise(found.offsets(len(dataset)).tolist())
    return _digest(dataset, (sorted(rows[start:stop]) for start, stop in bounds))


def _outline(shape: Shape | None) -> str:
    if isinstance(shape, Rle):
        return shape.counts
    # Some tools close a polygon by repeating its first point.
    parts = (dict.fromkeys(map(tuple, _steps(np.reshape(part, (-1, 2))))) for part in shape or ())
    return "".join(json.dumps(list(points)) for points in parts)


def _steps(points: Floats) -> Any:
    return np.floor((points + _OFFSET) / _STEP).astype(np.int64).tolist()


def file_hash(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(dataset: Dataset, per_image: Iterable[object]) -> str:
    images = dataset.images
    rows = zip(images.stem, images.width.tolist(), images.height.tolist(), per_image, strict=True)
    return hashlib.sha256("\n".join(sorted(map(json.dumps, rows))).encode()).hexdigest()
