"""The part of an outline, a mask or a label map that lies in a window, in the window's pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcbbench.core import outlines
from pcbbench.core.columns import Bools, Ints
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import Runs
from pcbbench.core.shapes import (
    Polygons,
    Rle,
    rasterise,
    rle_area,
    rle_box,
    rle_of_edges,
    stretches_of_rle,
)

_THINNEST_PIECE = 0.5


def clip_instances(instances: Instances, windows: Ints, whole: Bools) -> tuple[Instances, Bools]:
    """Each object in its own window, and whether it shows there. `whole` ones only move."""
    sizes = windows[:, 2:] - windows[:, :2]
    xyxy = (instances.xyxy - np.tile(windows[:, :2], 2)).clip(0, np.tile(sizes, 2))
    shapes = None if instances.shape is None else instances.shape.copy()
    for row, shape in enumerate([] if shapes is None else shapes):
        if shape is None or shapes is None:
            continue
        window, (width, height) = windows[row].tolist(), sizes[row].tolist()
        piece = _clip_rle(shape, window) if isinstance(shape, Rle) else _clip_outline(shape, window)
        shapes[row] = piece
        if not whole[row]:  # the box may reach into a window that the object itself does not
            xyxy[row] = rle_box(rasterise(piece, height, width)) if piece else 0
    area = None if instances.area is None else np.where(whole, instances.area, np.nan)
    visible = whole | (xyxy[:, 2:] - xyxy[:, :2] >= _THINNEST_PIECE).all(axis=1)
    return replace(instances, xyxy=xyxy, shape=shapes, area=area), visible


def clip_runs(runs: Runs, height: int, window: Sequence[int]) -> Runs:
    """`height` is that of the whole map."""
    left, top, right, bottom = window
    first, last = np.searchsorted(runs[:, 0], [left * height, right * height])
    runs = runs[first:last]
    column = runs[:, :1] // height
    rows = (runs[:, :2] - column * height).clip(top, bottom) - top
    clipped = np.hstack([rows + (column - left) * (bottom - top), runs[:, 2:]])
    return np.asarray(clipped[rows[:, 0] < rows[:, 1]], np.int32)


def _clip_rle(rle: Rle, window: Sequence[int]) -> Rle | None:
    left, top, right, bottom = window
    height, width = bottom - top, right - left
    column, row = np.divmod(stretches_of_rle(rle).ravel(), rle.height)
    # Each edge moves to the number of the window's pixels that come before it.
    within = np.where((left <= column) & (column < right), row.clip(top, bottom) - top, 0)
    piece = rle_of_edges((column.clip(left, right) - left) * height + within, height, width)
    return piece if rle_area(piece) else None


def _clip_outline(polygons: Polygons, window: Sequence[int]) -> Polygons | None:
    left, top, right, bottom = window
    moved = [
        np.subtract(np.reshape(part, (-1, 2)), (left, top)).ravel().tolist() for part in polygons
    ]
    return outlines.clip(moved, right - left, bottom - top) or None
