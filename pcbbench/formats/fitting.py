"""Fitting labels to what a format can hold, and reporting all that this changes."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import IGNORE, LabelMaps
from pcbbench.core.outlines import join, trace
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.progress import progress
from pcbbench.core.shapes import (
    Rle,
    Shape,
    merge,
    rasterise,
    rle_area,
    shape_box,
)
from pcbbench.formats.class_lists import BACKGROUND_NAME
from pcbbench.formats.options import Holds, ShapeMode
from pcbbench.formats.repair import report

_FLAGS = {
    "score": Kind("scores-lost", "objects have a confidence, which is not written", "loss"),
    "crowd": Kind("crowd-lost", "objects lose their iscrowd flag", "loss"),
    "difficult": Kind("difficult-lost", "objects lose their difficult flag", "loss"),
}
_IGNORE_LOST = Kind("ignore-lost", "ignored pixels become background", "loss")
_OBJECTS_LOST = Kind(
    "objects-lost", "objects become class pixels; those that touch cannot be told apart", "loss"
)
_SHAPES_LOST = Kind("shapes-lost", "outlines or masks are reduced to their boxes", "loss")
_TRACED = Kind("traced", "masks are written as polygons along the pixels' edges", "note")
_JOINED = Kind("joined", "objects have several parts, joined by bridges of no width", "note")
_PIXELS_CHANGED = Kind("pixels-changed", "pixels differ when the polygons are drawn", "loss")
_BOX_LOST = Kind("box-lost", "stated boxes give way to their outline's extent", "loss")
_ROUNDED = Kind("rounded", "boxes are rounded to whole pixels", "loss")
_EMPTY_MASK = Kind("empty-mask", "masks are empty, so their boxes are written", "loss")


def fit_labels(dataset: Dataset, holds: Holds, mode: ShapeMode, problems: Problems) -> Dataset:
    """The dataset with only label maps or only instances, in forms that the format has."""
    names = dataset.images.name
    if holds.label_maps and dataset.label_maps is not None:
        return _with_maps(dataset, dataset.label_maps)
    instances = dataset.to_instances()

    def note(kind: Kind, flagged: ArrayLike) -> None:
        report(problems, kind, flagged, lambda row: names[instances.image[row]])

    for flag, kind in _FLAGS.items():
        column = getattr(instances, flag)
        if column is not None and not getattr(holds, flag):
            note(kind, ~np.isnan(column) if flag == "score" else column)
    if dataset.label_maps is not None:
        for name, runs in zip(names, dataset.label_maps.runs, strict=True):
            if runs[:, 2].min(initial=0) == IGNORE:
                ignored = np.diff(runs[runs[:, 2] == IGNORE, :2])
                problems.add(_IGNORE_LOST, name, count=int(ignored.sum()))
    if instances.shape is not None and (
        mode == "boxes" or not (holds.polygons or holds.label_maps)
    ):
        note(_SHAPES_LOST, np.array([shape is not None for shape in instances.shape], bool))
        instances = replace(instances, shape=None, area=None)
    if holds.label_maps:
        problems.add(_OBJECTS_LOST, count=len(instances))
        maps = replace(dataset, instances=instances).to_label_maps(problems)
        return _with_maps(dataset, maps)
    if instances.shape is not None:
        instances = _fit_shapes(dataset, instances, holds, mode, problems)
    if not holds.fractions:
        whole = instances.xyxy.round()
        vanishes = np.tile(whole[:, 2:] == whole[:, :2], 2)
        outward = np.hstack([np.floor(instances.xyxy[:, :2]), np.ceil(instances.xyxy[:, 2:])])
        note(_ROUNDED, (np.abs(whole - instances.xyxy) > 1e-6).any(axis=1))
        instances = replace(instances, xyxy=np.where(vanishes, outward, whole))
    return replace(dataset, instances=instances, label_maps=None)


def _with_maps(dataset: Dataset, maps: LabelMaps) -> Dataset:
    """A class list that starts with an unused background already counts as masks do."""
    classes = dataset.classes
    leading = classes and BACKGROUND_NAME.fullmatch(classes[0])
    if leading and not any((runs[:, 2] == 1).any() for runs in maps.runs):
        classes = classes[1:]
        maps = maps.recoded({k + 2: k + 1 for k in range(len(classes))})
    return replace(dataset, classes=classes, instances=None, label_maps=maps)


def _fit_shapes(
    dataset: Dataset, instances: Instances, holds: Holds, mode: ShapeMode, problems: Problems
) -> Instances:
    keeps_rle = holds.rle and mode != "polygons"
    if instances.shape is None or (keeps_rle and holds.box_beside_shape):
        return instances
    images, shapes = dataset.images, instances.shape.copy()
    for row in progress(range(len(shapes)), len(shapes), "Fitting outlines"):
        image, shape = instances.image[row], shapes[row]
        name = images.name[image]
        if not shape:
            continue
        if isinstance(shape, Rle) and not rle_area(shape):
            problems.add(_EMPTY_MASK, name)
            shapes[row] = None
            continue
        if isinstance(shape, Rle) and not keeps_rle:
            problems.add(_TRACED, name)
            shapes[row] = trace(shape)
        if isinstance(shapes[row], list) and len(shapes[row]) > 1 and not holds.several_parts:
            problems.add(_JOINED, name)
            shapes[row] = [join(shapes[row])]
        if shapes[row] is not shape:
            changed = _difference(shape, shapes[row], images.height[image], images.width[image])
            problems.add(_PIXELS_CHANGED, name, count=changed)
        if not holds.box_beside_shape:
            extent = shape_box(shape)
            if np.abs(instances.xyxy[row] - extent).max() > 0.01:
                problems.add(_BOX_LOST, name)
    return replace(instances, shape=shapes)


def _difference(first: Shape, second: Shape, height: int, width: int) -> int:
    masks = [rasterise(first, height, width), rasterise(second, height, width)]
    return rle_area(merge(masks)) - rle_area(merge(masks, intersect=True))
