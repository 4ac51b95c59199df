"""COCO results: a list of objects, each with its image, category and score."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pcbbench.core.columns import Floats, Ints, objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.parallel import map_chunks
from pcbbench.core.problems import Problems
from pcbbench.core.shapes import Rle, Shape, rle_area, shape_box
from pcbbench.formats.coco_shapes import Segmentation, shape_of
from pcbbench.formats.predictions import keys
from pcbbench.formats.predictions.keys import Key, Keys, Predictions
from pcbbench.formats.text import BadFileError, parse_json

_PIECE_BYTES = 2**19
_PIECES_PER_CHUNK = 8
_BETWEEN_ENTRIES = re.compile(rb"\}\s*(,)\s*\{")
_NO_BOX = (0.0, 0.0, -(2.0**60), 0.0)


class Result(msgspec.Struct, gc=False, omit_defaults=True):
    """Names are no part of COCO's format. Where given they win, as they cannot be off by one."""

    image_id: int | str
    category_id: int | str
    score: float
    bbox: tuple[float, float, float, float] = _NO_BOX
    segmentation: Segmentation = None
    file_name: str | None = None
    category_name: str | None = None


class _Coded(NamedTuple):
    """A column with few distinct values."""

    values: list[Any]
    codes: Ints

    @classmethod
    def of(cls, results: Sequence[Result], field: str) -> "_Coded":
        column = list(map(attrgetter(field), results))
        table = {value: code for code, value in enumerate(dict.fromkeys(column))}
        return cls(list(table), np.fromiter(map(table.__getitem__, column), np.int32, len(column)))

    @classmethod
    def join(cls, parts: Sequence["_Coded"]) -> "_Coded":
        table: dict[Any, int] = {}
        codes = [
            np.array([table.setdefault(v, len(table)) for v in part.values], int).take(part.codes)
            for part in parts
        ]
        return cls(list(table), np.concatenate(codes))


class Piece(NamedTuple):
    """Consecutive results, as columns."""

    image: _Coded
    category: _Coded
    named: tuple[bool, bool]
    xywh: Floats
    score: Floats
    shapes: list[Shape]


def parse_results(data: bytes, path: str | None, given: Keys) -> list[Piece]:
    """Parse a long list a piece at a time, which bounds memory and can use every core.

    `path`, if `data` is that file as it stands, saves sending the bytes to other processes.
    """
    cuts = [-1]
    while gap := _BETWEEN_ENTRIES.search(data, cuts[-1] + _PIECE_BYTES):
        cuts.append(gap.start(1))
    if len(cuts) > 1:
        ends = [(a + 1, b) for a, b in pairwise([*cuts, len(data)])]
        jobs = [(a, b, None if path else data[a:b]) for a, b in ends]
        work = partial(_parse_pieces, path, len(data), given)
        try:
            return list(chain(*map_chunks(work, jobs, _PIECES_PER_CHUNK, "Reading predictions")))
        except BadFileError:
            pass  # a cut fell inside an entry, or there is a fault to place in the whole file
    return [piece_of(parse_json(data, list[Result]), given)]


def _parse_pieces(
    path: str | None, size: int, given: Keys, jobs: Sequence[tuple[int, int, bytes | None]]
) -> list[Piece]:
    pieces = []
    for start, stop, data in jobs:
        text = data or np.fromfile(path or "", np.uint8, stop - start, offset=start).data
        whole = b"".join([b"[" * (start > 0), text, b"]" * (stop < size)])
        pieces.append(piece_of(parse_json(whole, list[Result]), given))
    return pieces


def piece_of(results: Sequence[Result], given: Keys) -> Piece:
    first = results[0] if results else Result(0, 0, 0)
    by_file = first.file_name is not None and given.image_key != "id"
    by_name = first.category_name is not None and given.class_offset is None
    boxes = chain.from_iterable(map(attrgetter("bbox"), results))
    outlined = any(map(attrgetter("segmentation"), results))
    return Piece(
        _Coded.of(results, "file_name" if by_file else "image_id"),
        _Coded.of(results, "category_name" if by_name else "category_id"),
        (by_file, by_name),
        np.fromiter(boxes, float, 4 * len(results)).reshape(-1, 4),
        np.fromiter(map(attrgetter("score"), results), float, len(results)),
        [shape_of(result.segmentation) for result in results] if outlined else [],
    )


def from_pieces(
    dataset: Dataset, pieces: list[Piece], given: Keys, problems: Problems
) -> Predictions:
    image = _Coded.join([piece.image for piece in pieces])
    category = _Coded.join([piece.category for piece in pieces])
    if len({piece.named for piece in pieces}) > 1 or None in image.values + category.values:
        raise BadFileError(
            "only some entries have a file_name or category_name. Give them to all or to none."
        )
    by_file, by_name = pieces[0].named
    if by_file:
        rows = keys.rows_by_name(dataset.images, image.values)
    else:
        rows = keys.rows_by_id(dataset, image.values, given, problems)
    keys.known_images(dataset, image.values, rows)
    spelled = dict(zip(map(str, image.values), rows.tolist(), strict=True))
    keys.one_per_image(dataset, list(spelled), np.array([*spelled.values()], int), every=False)
    table: dict[Key, int] = dict(dataset.coco_categories(dataset.images.split[0]))
    if by_name:
        table = {name: k for k, name in enumerate(dataset.classes)}
    classes = keys.classes_of(dataset, category.values, table, given)

    xyxy = np.concatenate([piece.xywh for piece in pieces])
    shapes = None
    if any(piece.shapes for piece in pieces):
        cells = chain(*(piece.shapes or [[]] * len(piece.score) for piece in pieces))
        shapes = objects([shape or None for shape in cells])
    boxless = np.flatnonzero(xyxy[:, 2] == _NO_BOX[2])
    area = np.full(len(xyxy), np.nan) if len(boxless) else None
    for row in boxless:
        if area is None or shapes is None or (shape := shapes[row]) is None:
            raise BadFileError(f"entry {row + 1} has no bbox and no segmentation. Give it one.")
        left, top, right, bottom = shape_box(shape)
        xyxy[row] = left, top, right - left, bottom - top
        area[row] = rle_area(shape) if isinstance(shape, Rle) else np.nan
    wh = np.empty((len(xyxy), 2))
    for axis in (0, 1):
        wh[:, axis] = xyxy[:, axis + 2]
        xyxy[:, axis + 2] += xyxy[:, axis]
    score = np.concatenate([piece.score for piece in pieces])
    columns = rows.take(image.codes), xyxy, classes.take(category.codes), score
    found = Instances(*columns, area=area, shape=shapes, stated_wh=wh)
    by_id = not by_file and dataset.images.coco_ids()[rows].tolist() == image.values
    return Predictions(found, not by_name, 0 < len(boxless) == len(found), by_id=by_id)
