"""Labels that can be read, but are probably not what was meant."""

from collections.abc import Iterable

import numpy as np

from pcbbench.audit.comparison import Match
from pcbbench.audit.statistics import class_counts
from pcbbench.core.columns import Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.splits import TRAINED_ON

_SAME_PLACE = 0.9  # intersection over union

_INVALID = Kind("invalid-box", "boxes have no area, or lie outside their image")
_TINY = Kind("tiny-box", "boxes are under 2 pixels each way, as a stray click leaves them")
_WHOLE = Kind("whole-image-box", "boxes cover their whole image", "note")
_TWICE = Kind("labelled-twice", "boxes nearly coincide with another of their class")
_TWO_CLASSES = Kind("two-classes", "boxes coincide with one of another class")
_UNUSED = Kind("unused-class", "classes have no objects", "note")
_UNTRAINED = Kind("class-not-trained", "classes have objects, but none in the training split")
_UNSCORED = Kind("class-not-scored", "classes are missing from a held-out split", "note")
_DISAGREE = Kind("copies-disagree", "pairs of identical files differ in their number of objects")


def check_labels(dataset: Dataset, matches: Iterable[Match], problems: Problems) -> None:
    if dataset.instances is not None:
        _check_boxes(dataset, dataset.instances, problems)
    counts = class_counts(dataset)
    _check_classes(dataset, counts, problems)
    names = dataset.images.name
    for first, second, kind, _ in matches:
        if kind == "identical" and (counts[first] != counts[second]).any():
            problems.add(_DISAGREE, f"{names[first]} and {names[second]}")


def _check_boxes(dataset: Dataset, instances: Instances, problems: Problems) -> None:
    images, size = dataset.images, instances.wh
    names = images.name[instances.image]
    frame = np.column_stack([images.width, images.height])[instances.image]
    valid = ((size > 0) & (instances.xyxy[:, :2] < frame) & (instances.xyxy[:, 2:] > 0)).all(axis=1)
    problems.add(_INVALID, *names[~valid])
    problems.add(_TINY, *names[valid & (size < 2).all(axis=1)])
    problems.add(_WHOLE, *names[(size > 0.99 * frame).all(axis=1)])

    boxes, names = instances.take(np.flatnonzero(valid)), names[valid]
    first, second = _coinciding(boxes)
    same_class = boxes.class_id[first] == boxes.class_id[second]
    # Readers report exact repeats themselves.
    exact = (boxes.xyxy[first] == boxes.xyxy[second]).all(axis=1) & bool(dataset.format)
    problems.add(_TWICE, *names[first[same_class & ~exact]])
    problems.add(_TWO_CLASSES, *names[first[~same_class]])


def _coinciding(instances: Instances) -> tuple[Ints, Ints]:
    """Pairs of boxes in one place, by a sweep from the left that leaves each at its first hit."""
    order = np.lexsort((instances.xyxy[:, 1], instances.xyxy[:, 0], instances.image))
    image, xyxy, size = instances.image[order], instances.xyxy[order], instances.wh[order]
    area, reach = size.prod(axis=1), xyxy[:, 0] + (1 - _SAME_PLACE) * size[:, 0]
    first = second = np.arange(len(order))
    pairs = [np.zeros((2, 0), np.int64)]
    while len(first):
        first, second = first[second + 1 < len(order)], second[second + 1 < len(order)] + 1
        close = (image[first] == image[second]) & (xyxy[second, 0] <= reach[first])
        first, second = first[close], second[close]
        near = np.maximum(xyxy[first, :2], xyxy[second, :2])
        shared = (np.minimum(xyxy[first, 2:], xyxy[second, 2:]) - near).clip(min=0).prod(axis=1)
        hit = shared > _SAME_PLACE * (area[first] + area[second] - shared)
        pairs.append(order[np.array([first[hit], second[hit]])])
        first, second = first[~hit], second[~hit]
    first, second = np.hstack(pairs)
    return first, second


def _check_classes(dataset: Dataset, counts: Ints, problems: Problems) -> None:
    used, splits = counts.any(axis=0), dataset.images.split
    classes = np.array(dataset.classes, object)
    problems.add(_UNUSED, *classes[~used])
    training = np.isin(splits, TRAINED_ON)
    if training.any():
        problems.add(_UNTRAINED, *classes[used & ~counts[training].any(axis=0)])
    for split in dict.fromkeys(splits[~training]):
        missing = classes[used & ~counts[splits == split].any(axis=0)]
        problems.add(_UNSCORED, *(f"{name} in {split}" for name in missing))
