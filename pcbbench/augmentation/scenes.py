"""Which images a sample shows, where they lie, and the window that looks at them."""

from bisect import bisect
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pcbbench.augmentation.geometry import Size, crop_corner
from pcbbench.augmentation.sources import Sources
from pcbbench.core.instances import Instances


class Scene(NamedTuple):
    """The images `rows`, laid on a plane at `corners`, and a window's corner and size."""

    rows: list[int]
    corners: list[tuple[int, int]]
    window: tuple[int, int]
    size: Size

    def canvas(self, pieces: list[NDArray[Any]], fill: int) -> NDArray[Any]:
        """The plane, from the pixels of each row."""
        if len(pieces) == 1:
            return pieces[0]
        if any(piece.ndim == 3 for piece in pieces):
            pieces = list(map(as_rgb, pieces))
        side = 2 * self.size[0]
        canvas = np.full((side, side, *pieces[0].shape[2:]), fill, np.uint8)
        for piece, (x, y) in zip(pieces, self.corners, strict=True):
            canvas[y : y + piece.shape[0], x : x + piece.shape[1]] = piece
        return canvas


def as_rgb(pixels: NDArray[Any]) -> NDArray[Any]:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


class Scenes:
    def __init__(self, sources: Sources, instances: Instances) -> None:
        self._sources, self._instances, self._preset = sources, instances, sources.preset
        self._rows = range(len(sources.images))
        self.offsets: list[int] = instances.offsets(len(self._rows)).tolist()
        frequency = np.bincount(instances.class_id)[instances.class_id]
        self._weight_below = [0, *np.cumsum(frequency ** -float(self._preset.balance)).tolist()]

    def draw(
        self, index: int, partners: Sequence[int] | None, rng: np.random.Generator, span: int = 1
    ) -> Scene:
        """With `partners`, a mosaic takes only those rows and a crop stays on its own image."""
        row, layout, side = index % len(self._rows), self._preset.layout, self._preset.size
        if layout == "mosaic":
            return self._mosaic(row, partners or self._rows, rng)
        if layout == "crop":
            first, end = self.offsets[row : row + 2] if partners else (0, self.offsets[-1])
            return self._crop(row, first, end, side * span, rng)
        width, height = self._sources.size(row)
        if layout == "letterbox":
            corner = -((side - width) // 2), -((side - height) // 2)
            return Scene([row], [(0, 0)], corner, (side, side))
        return Scene([row], [(0, 0)], (0, 0), (width, height))

    def _crop(self, row: int, first: int, end: int, side: int, rng: np.random.Generator) -> Scene:
        """Anywhere on `row`, or round one of the objects `first:end`."""
        box = None
        if first < end and rng.random() < self._preset.on_defect:
            low, high = self._weight_below[first], self._weight_below[end]
            defect = bisect(self._weight_below, low + rng.random() * (high - low), hi=end) - 1
            row = int(self._instances.image[defect])
            box = (self._instances.xyxy[defect] * self._preset.scale).tolist()
        corner = crop_corner(self._sources.size(row), side, box, rng)
        return Scene([row], [(0, 0)], corner, (side, side))

    def _mosaic(self, row: int, partners: Sequence[int], rng: np.random.Generator) -> Scene:
        """Four images that meet at the centre of a double-size canvas, seen off centre."""
        side = self._preset.size
        drawn = rng.choice(len(partners), min(len(partners), 4), replace=False)
        others = [partners[k] for k in drawn if partners[k] != row]
        rows = rng.permutation(np.resize([row, *others], 4)).tolist()
        sizes = map(self._sources.size, rows)
        corners = [
            (side - width * (k % 2 == 0), side - height * (k < 2))
            for k, (width, height) in enumerate(sizes)
        ]
        x, y = rng.integers(side + 1, size=2).tolist()
        return Scene(rows, corners, (x, y), (side, side))
