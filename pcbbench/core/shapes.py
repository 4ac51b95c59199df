"""Outlines and masks of single objects. Polygons are rasterised by COCO's rule everywhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pcbbench.core.columns import Floats, Ints


class Rle(NamedTuple):
    """A mask as COCO's compressed run-length string."""

    height: int
    width: int
    counts: str

    def to_coco(self) -> dict[str, Any]:
        return {"size": [self.height, self.width], "counts": self.counts}


Polygons: TypeAlias = list[list[float]]
"""The parts of one object, each as `[x1, y1, x2, y2, ...]` in pixels."""

Shape: TypeAlias = Polygons | Rle


def box_polygon(xyxy: Sequence[float]) -> Polygons:
    left, top, right, bottom = xyxy
    return [[left, top, right, top, right, bottom, left, bottom]]


def polygon_box(polygons: Polygons) -> tuple[float, float, float, float]:
    xs = [x for part in polygons for x in part[0::2]]
    ys = [y for part in polygons for y in part[1::2]]
    return min(xs), min(ys), max(xs), max(ys)


def rle_of_lengths(lengths: list[int], height: int, width: int) -> Rle:
    """Compress alternating background and object run lengths, taken down the columns."""
    from pycocotools import mask

    packed = mask.frPyObjects({"size": [height, width], "counts": lengths}, height, width)
    return Rle(height, width, packed["counts"].decode())


def lengths_of_rle(rle: Rle) -> Ints:
    """The inverse of `rle_of_lengths`, which pycocotools offers only through a full-size mask.

    Raises ValueError unless the runs cover the image exactly: pycocotools does not check, and
    would read or write out of bounds.
    """
    codes = np.frombuffer(rle.counts.encode(), np.uint8).astype(np.int64) - 48
    if not len(codes) or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError("the run-length string is damaged")
    # Each number is five bits a character, low bits first; bit 5 says that more follow.
    last = np.flatnonzero(codes & 32 == 0)
    first = np.concatenate([[0], last[:-1] + 1])
    digits = last - first + 1
    if digits.max() > 7:
        raise ValueError("the run-length string is damaged")
    place = np.arange(len(codes)) - np.repeat(first, digits)
    lengths: Ints = np.add.reduceat((codes & 31) << 5 * place, first)
    lengths -= (codes[last] >> 4 & 1) << 5 * digits
    # From the fourth on, each is stored as its difference from the one two before.
    lengths[1::2], lengths[2::2] = lengths[1::2].cumsum(), lengths[2::2].cumsum()
    if lengths.min() < 0 or lengths.sum() != rle.height * rle.width:
        raise ValueError(f"the runs do not add up to {rle.width} x {rle.height} pixels")
    return lengths


def stretches_of_rle(rle: Rle) -> Ints:
    """Rows of `start, stop` for the object's pixels, counted down the columns."""
    lengths = lengths_of_rle(rle)
    return lengths[: len(lengths) // 2 * 2].cumsum().reshape(-1, 2)


def rle_of_edges(edges: NDArray[Any], height: int, width: int) -> Rle:
    """From the starts and stops of stretches. Where two meet, the run goes on."""
    places, times = np.unique(edges, return_counts=True)
    places = places[(times % 2 == 1) & (places < height * width)]
    return rle_of_lengths(np.diff(places, prepend=0, append=height * width).tolist(), height, width)


def rasterise(shape: Shape, height: int, width: int) -> Rle:
    from pycocotools import mask

    if isinstance(shape, Rle):
        return shape
    merged = mask.merge(mask.frPyObjects(shape, height, width))
    return Rle(height, width, merged["counts"].decode())


def merge(masks: list[Rle], intersect: bool = False) -> Rle:
    from pycocotools import mask

    merged = mask.merge([rle.to_coco() for rle in masks], intersect)
    return masks[0]._replace(counts=merged["counts"].decode())


def union(shapes: list[Shape]) -> Shape:
    """A mask if any of them is one, and otherwise all their rings."""
    mask = next((shape for shape in shapes if isinstance(shape, Rle)), None)
    if mask:
        return merge([rasterise(shape, mask.height, mask.width) for shape in shapes])
    return [ring for shape in shapes if isinstance(shape, list) for ring in shape]


def rle_area(rle: Rle) -> int:
    from pycocotools import mask

    return int(mask.area(rle.to_coco()))


def rle_box(rle: Rle) -> Floats:
    from pycocotools import mask

    left, top, width, height = mask.toBbox(rle.to_coco())
    return np.array([left, top, left + width, top + height])


def shape_box(shape: Shape) -> list[float]:
    return list(rle_box(shape) if isinstance(shape, Rle) else polygon_box(shape))


def rle_of_crop(crop: NDArray[Any], left: int, top: int, height: int, width: int) -> Rle:
    """The mask of an image in which `crop`, placed at `left, top`, is the only object."""
    padded = np.pad(crop.T.astype(bool), ((0, 0), (1, 1)))
    x, y = np.nonzero(padded[:, 1:] != padded[:, :-1])
    return rle_of_edges((x + left) * height + y + top, height, width)


def crop_of_rle(rle: Rle) -> tuple[NDArray[np.bool_], int, int]:
    """The mask inside the object's box, with the box's left and top."""
    left, top, right, bottom = map(int, rle_box(rle))
    edges = lengths_of_rle(rle).cumsum().clip(left * rle.height, right * rle.height)
    lengths = np.diff(edges, prepend=left * rle.height)
    columns = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return columns.reshape(right - left, rle.height)[:, top:bottom].T, left, top
