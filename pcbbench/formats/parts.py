"""Drawing tools' shapes, of which those with one label and group are one object."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pcbbench.core.problems import Kind
from pcbbench.core.shapes import (
    Rle,
    Shape,
    box_polygon,
    rle_of_crop,
    shape_box,
    union,
)
from pcbbench.formats.headers import check_size
from pcbbench.formats.placing import MAX_COORDINATE
from pcbbench.formats.sheets import Sheets
from pcbbench.formats.text import BadFileError

NO_AREA = Kind("shape-without-area", "shapes have no area and were left out", "loss")
_CLIPPED_MASK = Kind("clipped", "masks overhang their image and were clipped")


class Part(NamedTuple):
    """A box, or a shape."""

    label: str
    group: str | None
    box: list[float] | None = None
    shape: Shape | None = None


def add_parts(sheets: Sheets, parts: Iterable[Part]) -> None:
    objects: dict[object, list[Part]] = {}
    for k, part in enumerate(parts):
        if not part.label.strip():
            raise BadFileError("a shape has no label. Give it one.")
        rings = [part.box or []] + (part.shape if isinstance(part.shape, list) else [])
        if not all(abs(value) <= MAX_COORDINATE for ring in rings for value in ring):
            raise BadFileError("a coordinate is NaN, infinite or over a million. Correct it.")
        key = k if part.group is None else (part.label.strip(), part.group)
        objects.setdefault(key, []).append(part)
    for group in objects.values():
        boxes = [part.box for part in group if part.box]
        shapes = [part.shape for part in group if part.shape]
        shape = union(shapes + [box_polygon(box) for box in boxes if len(group) > 1])
        if len(boxes) == 1 and shapes and _frames(boxes[0], inner := union(shapes)):
            sheets.add(group[0].label, boxes[0], inner)  # an outline with its own bounding box
        elif shape:
            sheets.add(group[0].label, shape_box(shape), shape)
        elif boxes:
            sheets.add(group[0].label, boxes[0])


def _frames(box: list[float], shape: Shape) -> bool:
    return all(abs(a - b) <= 2 for a, b in zip(box, shape_box(shape), strict=True))


def place_mask(sheets: Sheets, crop: NDArray[Any], left: float, top: float) -> Rle:
    """The mask of the current sheet's image in which `crop` lies at `left, top`."""
    width, height = sheets.size[-2:]
    check_size(width, height)
    if not (width >= 1 and height >= 1 and abs(left) + abs(top) <= MAX_COORDINATE):
        raise BadFileError("a mask needs a position, and the image's width and height. Add them.")
    x, y, width, height = int(left), int(top), int(width), int(height)
    inside = crop[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
    if inside.sum() < crop.sum():
        sheets.problems.add(_CLIPPED_MASK, sheets.source[-1])
    return rle_of_crop(inside, max(x, 0), max(y, 0), height, width)
