"""One board's boxes from those of its overlapping tiles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcbbench.core.columns import Bools, Floats, Ints, objects
from pcbbench.core.instances import Instances
from pcbbench.core.shapes import Rle, Shape, crop_of_rle, rle_of_crop, union
from pcbbench.inference.tile_layout import cells_of

_INWARD = np.array([1, 1, -1, -1])
_OPPOSITE = [2, 3, 0, 1]
_AT_THE_EDGE = 3.0
_SAME_OBJECT_IOU = 0.5


def merge_boxes(found: Instances, windows: Ints) -> Instances:
    """`found.image` is each box's window, and its corners are in that window's pixels.

    Boxes of one tile never suppress each other: that was the model's decision.
    """
    window, cell = windows[found.image], cells_of(windows)[found.image]
    xyxy = found.xyxy + np.tile(window[:, :2], 2)
    within_board = window != [0, 0, *windows[-1, 2:]]
    depth = np.where(within_board, (xyxy - window) * _INWARD, np.inf)
    far_side = xyxy[:, _OPPOSITE]
    outside_cell = within_board & ((cell - far_side) * _INWARD >= 0)
    # The neighbour on that side starts as far before the cell's edge as this tile ends after it.
    neighbour_sees_all = (2 * cell - window - far_side) * _INWARD > _AT_THE_EDGE
    kept = ~(outside_cell | (depth < _AT_THE_EDGE) & neighbour_sees_all).any(axis=1)
    found = replace(found, xyxy=xyxy).take(kept)
    return _one_each(found, windows, depth[kept].min(axis=1) < _AT_THE_EDGE)


def _objects(found: Instances, windows: Ints) -> Ints:
    """A number for each box, shared by those of one object."""
    parent = np.arange(len(found))

    def root(row: int) -> int:
        while parent[row] != row:
            row = parent[row]
        return row

    offsets = found.offsets(len(windows))
    for one, other in _neighbours(windows):
        low = np.maximum(windows[one, :2], windows[other, :2])
        high = np.minimum(windows[one, 2:], windows[other, 2:])
        rows = [np.arange(offsets[tile], offsets[tile + 1]) for tile in (one, other)]
        for first, second in _pairs(found, rows, low, high):
            parent[root(second)] = root(first)
    while (parent != parent[parent]).any():
        parent = parent[parent]
    return parent


def _neighbours(windows: Ints) -> Iterator[tuple[int, int]]:
    across = int((windows[:, 1] == 0).sum())
    for tile in range(len(windows)):
        for down, right in (0, 1), (1, -1), (1, 0), (1, 1):
            other = tile + down * across + right
            if 0 <= tile % across + right < across and other < len(windows):
                yield tile, other


def _pairs(found: Instances, rows: list[Ints], low: Ints, high: Ints) -> Iterator[tuple[int, int]]:
    """Pair two tiles' boxes, the surest first, by their parts in the area that both tiles see."""
    assert found.score is not None
    parts = [found.xyxy[own].reshape(-1, 2, 2).clip(low, high) for own in rows]
    inside = [_area(own[:, 0], own[:, 1]) > 0 for own in parts]
    ours, theirs = rows[0][inside[0]], rows[1][inside[1]]
    a, b = parts[0][inside[0]][:, None], parts[1][inside[1]][None]
    shared = _area(np.maximum(a[:, :, 0], b[:, :, 0]), np.minimum(a[:, :, 1], b[:, :, 1]))
    either = _area(a[:, :, 0], a[:, :, 1]) + _area(b[:, :, 0], b[:, :, 1]) - shared
    alike = found.class_id[ours, None] == found.class_id[theirs]
    one, other = np.nonzero(alike & (shared >= _SAME_OBJECT_IOU * either))
    pairs = np.column_stack([ours[one], theirs[other]])
    taken: set[int] = set()
    for first, second in pairs[np.argsort(-found.score[pairs].sum(axis=1), kind="stable")].tolist():
        if taken.isdisjoint((first, second)):
            taken.update((first, second))
            yield first, second


def _area(near: Floats, far: Floats) -> Floats:
    areas: Floats = (far - near).clip(0).prod(axis=-1)
    return areas


def _one_each(found: Instances, windows: Ints, cut: Bools) -> Instances:
    """An object's surest whole box or, if every tile cut it, the box round its pieces."""
    assert found.score is not None
    object_of = _objects(found, windows)
    order = np.lexsort((-found.score, cut, object_of))
    starts = np.flatnonzero(np.diff(object_of[order], prepend=-1))
    best = order[starts]
    xyxy = found.xyxy[best]
    if len(best):
        around = np.minimum.reduceat(found.xyxy[order] * _INWARD, starts) * _INWARD
        xyxy = np.where(cut[best, None], around, xyxy)
    shapes = None
    if found.shape is not None and len(best):
        groups = (rows if cut[rows[0]] else rows[:1] for rows in np.split(order, starts[1:]))
        shapes = objects([_board_shape(found, rows, windows) for rows in groups])
    return Instances(best * 0, xyxy, found.class_id[best], found.score[best], shape=shapes)


def _board_shape(found: Instances, rows: Ints, windows: Ints) -> Shape | None:
    """The masks or outlines of one object's boxes, moved from their tiles and joined."""
    assert found.shape is not None
    width, height = windows[-1, 2:].tolist()
    pieces: list[Shape] = []
    for shape, corner in zip(found.shape[rows], windows[found.image[rows], :2], strict=True):
        if isinstance(shape, Rle):
            crop, left, top = crop_of_rle(shape)
            pieces.append(rle_of_crop(crop, left + corner[0], top + corner[1], height, width))
        elif shape:
            pieces.append([(np.reshape(ring, (-1, 2)) + corner).ravel().tolist() for ring in shape])
    return union(pieces) or None
