"""Boxes, polygons and run-length masks moved by the matrix that moves the pixels."""

import math
from typing import NamedTuple

import numpy as np

from pcbbench.augmentation.geometry import Size, placing, warp
from pcbbench.core.columns import Floats, Ints
from pcbbench.core.instances import Instances
from pcbbench.core.outlines import clip
from pcbbench.core.shapes import Rle, Shape, crop_of_rle, rle_of_crop, shape_box

# With `min_visible`, YOLOv5's filter for the remains of an object.
_THINNEST = 2
_MOST_ELONGATED = 100
_ROUNDING = 0.01


class Moved(NamedTuple):
    """The objects that are still in view, with their `rows` in the dataset's instances."""

    rows: Ints
    xyxy: Floats
    shapes: list[Shape | None]


def move_objects(
    instances: Instances,
    own: slice,
    matrix: Floats,
    size: Size,
    min_visible: float,
    outlines: bool,
    uncut: bool = False,
) -> Moved:
    """Move the objects `own`. Their shapes come back only if `outlines` is set."""
    (a, b, shift_x), (c, d, shift_y), _ = matrix.tolist()
    rotated, (width, height) = bool(a and b), size
    rows, boxes = [], []
    shapes: list[Shape | None] = []
    # An image has few objects, so plain floats are several times faster here than arrays.
    for row, (left, top, right, bottom) in enumerate(instances.xyxy[own].tolist(), own.start):
        across, down = (right - left) / 2, (bottom - top) / 2
        x = a * (left + across) + b * (top + down) + shift_x
        y = c * (left + across) + d * (top + down) + shift_y
        reach_x, reach_y = abs(a * across) + abs(b * down), abs(c * across) + abs(d * down)
        if not (-reach_x < x < width + reach_x and -reach_y < y < height + reach_y):
            continue
        # A box turns as the ellipse inside it: its corners would double its area at 45 degrees.
        half_x, half_y = math.hypot(a * across, b * down), math.hypot(c * across, d * down)
        whole = [x - half_x, y - half_y, x + half_x, y + half_y]
        box, shape = _clip_box(whole, size), None
        if uncut and not outlines and _is_cut(whole, box):
            if 0 < x < width and 0 < y < height:
                rows.append(row)
                boxes.append(whole)
                shapes.append(None)
            continue
        source = None if instances.shape is None else instances.shape[row]
        tighten = rotated or _is_cut(whole, box)
        if source and (tighten or outlines):
            shape = _move_shape(source, matrix, size)
            if not shape and tighten:
                continue
            if shape and tighten:
                box = shape_box(shape)
                # An outline that ends clear of the border was not cut, however thin it is.
                if min(box[0], box[1], width - box[2], height - box[3]) > _ROUNDING:
                    whole = box
        if not _is_cut(whole, box) or _enough_left(whole, box, size, min_visible):
            rows.append(row)
            boxes.append(box)
            shapes.append(shape or None)
    return Moved(np.array(rows, np.int64), np.array(boxes, np.float64).reshape(-1, 4), shapes)


def _clip_box(box: list[float], size: Size) -> list[float]:
    return [min(max(edge, 0), end) for edge, end in zip(box, size * 2, strict=True)]


def _is_cut(whole: list[float], box: list[float]) -> bool:
    return math.dist(whole, box) > _ROUNDING


def _enough_left(whole: list[float], box: list[float], size: Size, min_visible: float) -> bool:
    # An object larger than the sample is measured against as much of it as could fit.
    possible = min(whole[2] - whole[0], size[0]) * min(whole[3] - whole[1], size[1])
    short, long = sorted((box[2] - box[0], box[3] - box[1]))
    enough = short * long > min_visible * possible
    return enough and short > _THINNEST and long < _MOST_ELONGATED * short


def _move_shape(shape: Shape, matrix: Floats, size: Size) -> Shape | None:
    if isinstance(shape, Rle):
        return _move_mask(shape, matrix, size)
    moved = [np.reshape(part, (-1, 2)) @ matrix[:2, :2].T + matrix[:2, 2] for part in shape]
    return clip([part.ravel().tolist() for part in moved], *size)


def _move_mask(rle: Rle, matrix: Floats, size: Size) -> Rle | None:
    crop, x, y = crop_of_rle(rle)
    height, width = crop.shape
    from_crop = matrix @ placing(x, y)
    corners = from_crop[:2] @ [[0, width] * 2, [0, 0, height, height], [1] * 4]
    left, top = np.floor(corners.min(axis=1)).clip(0, size).astype(int).tolist()
    right, bottom = np.ceil(corners.max(axis=1)).clip(0, size).astype(int).tolist()
    if not crop.size or left == right or top == bottom:
        return None
    window = right - left, bottom - top
    moved = warp(crop.astype(np.uint8), placing(-left, -top) @ from_crop, window, 0, nearest=True)
    return rle_of_crop(moved, left, top, size[1], size[0]) if moved.any() else None
