"""Each image with its defects drawn, at its own size. A whole board is never copied."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from pcbbench.core.board_pixels import release, releasing, swap_red_and_blue
from pcbbench.core.columns import Floats
from pcbbench.core.dataset import Dataset
from pcbbench.core.drawing import Colour, class_colour, draw_boxes, draw_label_map, line_width
from pcbbench.core.images import stem_of
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps, Runs, pixels_of
from pcbbench.core.pixels import Rgb
from pcbbench.core.progress import progress
from pcbbench.core.regions import find_regions
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.formats.names import distinct, safe
from pcbbench.inference.predictor import Predictions, read_inputs

_WIDEST_LINE = 4
_LETTER_WIDTH, _LINE_HEIGHT = 16, 40
_BLOCK = 1024
_LONGEST_JPEG_SIDE = 65_500
_SMALLEST_NAMED = 8


def defects_of(found: Predictions, threshold: float | None = None) -> Instances:
    """The regions of masks, or the boxes that score `threshold`, by default 0.25, or more."""
    if isinstance(found, LabelMaps):
        return find_regions(found)
    least = DEFAULT_THRESHOLD if threshold is None else threshold
    return found if found.score is None else found.take(found.score >= least)


def save_drawn(dataset: Dataset, found: Predictions, folder: Path, threshold: float | None) -> None:
    """Write a JPEG for each image. Specks in a mask are tinted but not named."""
    images = dataset.images
    stems = [safe(stem_of(name)) + ".jpg" for name in images.name]
    names = distinct(stems, [""] * len(stems), lambda row: [])
    boxes = defects_of(found, threshold)
    if isinstance(found, LabelMaps):
        boxes = boxes.take(boxes.wh.max(axis=1, initial=0) >= _SMALLEST_NAMED)
    offsets = boxes.offsets(len(images))
    pictures = progress(read_inputs(dataset, uses_template=False), len(images), "Drawing")
    for row, ((pixels,), _) in enumerate(pictures):
        suffix = ".jpg" if max(pixels.shape) <= _LONGEST_JPEG_SIDE else ".png"
        with releasing(pixels):
            if isinstance(found, LabelMaps):
                _tint(pixels, found.runs[row])
            _outline(pixels, boxes.take(slice(*offsets[row : row + 2])), dataset.classes)
            swap_red_and_blue(pixels)
            cv2.imencode(suffix, pixels)[1].tofile((folder / names[row]).with_suffix(suffix))


def _outline(pixels: Rgb, boxes: Instances, classes: Sequence[str]) -> None:
    line = min(line_width(*pixels.shape[1::-1]), _WIDEST_LINE)
    order = np.arange(len(boxes)) if boxes.score is None else boxes.score.argsort()
    for row in order:
        box = boxes.take(slice(row, row + 1))
        room = np.array([_LETTER_WIDTH * (len(classes[box.class_id[0]]) + 5), _LINE_HEIGHT])
        left, top, right, bottom = (box.xyxy[0] + np.r_[-room, room]).clip(0).astype(int)
        part = pixels[top:bottom, left:right]
        if part.size > 3 * _BLOCK**2:  # drawing copies, so only the caption's corner is drawn
            _frame(pixels, box.xyxy[0], class_colour(int(box.class_id[0])), line)
            part = part[: 2 * room[1], : 2 * room[0]]
        if part.size:
            xyxy = box.xyxy - [left, top, left, top]
            part[:] = draw_boxes(part, xyxy, box.class_id, classes, box.score, line=line)


def _frame(pixels: Rgb, xyxy: Floats, colour: Colour, line: int) -> None:
    """The outline that `draw_boxes` gives, in place."""
    left, top, right, bottom = xyxy.round().clip(0).astype(int).tolist()
    before, after = slice(max(left - line, 0), left), slice(right, right + line)
    for rows in slice(max(top - line, 0), top), slice(bottom, bottom + line):
        pixels[rows, before.start : after.stop] = colour
    for start in range(top, bottom, _BLOCK):
        band = pixels[start : min(start + _BLOCK, bottom)]
        band[:, before] = band[:, after] = colour
        release(pixels)


def _tint(pixels: Rgb, runs: Runs) -> None:
    """Block by block, down the columns as the runs lie."""
    height, width = pixels.shape[:2]
    for columns, own_columns in _blocks(width):
        origin = columns.start * height
        first, last = np.searchsorted(runs[:, 0], [origin, columns.stop * height])
        own = runs[first:last] - np.array([origin, origin, 0], np.int32)
        strip = pixels_of(own, height, columns.stop - columns.start, np.int16)
        for rows, own_rows in _blocks(height):
            if strip[rows].any():
                part = pixels[rows, columns]
                drawn = draw_label_map(part, strip[rows])
                part[own_rows, own_columns] = drawn[own_rows, own_columns]
                release(pixels)


def _blocks(length: int) -> Iterator[tuple[slice, slice]]:
    """Each block with a pixel either side, to find a region's edge, and its own part of that."""
    for start in range(0, length, _BLOCK):
        before = min(start, 1)
        yield slice(start - before, min(start + _BLOCK + 1, length)), slice(before, before + _BLOCK)
