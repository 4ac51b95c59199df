"""Non-maximum suppression, on NumPy arrays or, wherever they lie, on torch tensors."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pcbbench.core.problems import InputError

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

DEFAULT_THRESHOLD = 0.25
"""From which detections count as calls. It is fixed, so that nothing is tuned on scored data."""
SCORING_THRESHOLD = 0.001
SCORING_IOU = 0.6
MOST_DETECTIONS = 300

_MOST_CANDIDATES = 30_000


class Detections(NamedTuple):
    """One image's detections, best first."""

    xyxy: Array
    score: Array
    class_id: Array


def suppress(
    xyxy: Array,
    scores: Array,
    *,
    threshold: float = SCORING_THRESHOLD,
    iou: float = SCORING_IOU,
    every_class: bool = True,
    limit: int = MOST_DETECTIONS,
) -> list[Detections]:
    """Per-class NMS of a batch, as `Detector.decode` gives it. The defaults suit scoring.

    A box is a candidate for each class that scores over `threshold` or, without `every_class`,
    for its best one only.
    """
    if not (0 <= threshold <= 1 and 0 <= iou <= 1 and limit >= 1):
        raise InputError("threshold and iou must be from 0 to 1, and limit at least 1.")
    library, nms = _library_of(scores)
    found = []
    for boxes, table in zip(xyxy, scores, strict=True):
        if every_class:
            (place,) = library.where(table.reshape(-1) > threshold)
            row, class_id = place // table.shape[1], place % table.shape[1]
        else:
            (row,) = library.where(library.amax(table, 1) > threshold)
            class_id = table[row].argmax(1)
        candidates = Detections(boxes[row], table[row, class_id], class_id)
        kept = _survivors(candidates, nms, iou, limit)
        found.append(Detections(*(column[kept] for column in candidates)))
    return found


def _survivors(candidates: Detections, nms: Callable[..., Array], iou: float, limit: int) -> Array:
    """Only better boxes decide a box's fate, so the best few often settle the first `limit`."""
    count, most = 3 * limit, min(len(candidates.score), _MOST_CANDIDATES)
    while True:
        best = _best(candidates.score, min(count, most))
        xyxy, score, class_id = (column[best] for column in candidates)
        # torchvision parts the classes by shifting them, which assumes no negative corner.
        kept = best[nms(xyxy - xyxy.min(), score, class_id, iou)] if most else best
        if len(kept) >= limit or count >= most:
            return kept[:limit]
        count *= 4


def _best(score: Array, count: int) -> Array:
    """The places of the `count` highest scores, best first. Equal scores keep their order."""
    if not isinstance(score, np.ndarray) or count == len(score):
        return (-score).argsort(stable=True)[:count]
    (high,) = np.where(score >= np.partition(score, -count)[-count])
    return high[(-score[high]).argsort(stable=True)[:count]]


def _library_of(array: Array) -> tuple[ModuleType, Callable[..., Array]]:
    if isinstance(array, np.ndarray):
        return np, _opencv_nms
    import torch
    from torchvision.ops import batched_nms

    return torch, batched_nms


def _opencv_nms(xyxy: Array, score: Array, class_id: Array, iou: float) -> Array:
    """For boxes that are in order. `NMSBoxesBatched` would also compare unlike classes."""
    import cv2

    xywh = np.column_stack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    kept = []
    for own in set(class_id.tolist()):
        (rows,) = np.where(class_id == own)
        kept.append(rows[list(cv2.dnn.NMSBoxes(xywh[rows].tolist(), score[rows].tolist(), 0, iou))])
    return np.sort(np.concatenate(kept))
