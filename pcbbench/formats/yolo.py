"""YOLO text files of boxes or polygons, in Ultralytics' and Darknet's layouts."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import Kind
from pcbbench.core.shapes import box_polygon, polygon_box
from pcbbench.formats.class_lists import MAX_CLASSES
from pcbbench.formats.files import per_image, shapes_of, write_texts
from pcbbench.formats.options import Holds, ReadOptions
from pcbbench.formats.reading import Reading, read_files
from pcbbench.formats.rows import read_rows
from pcbbench.formats.sheets import Sheets
from pcbbench.formats.text import glimpse
from pcbbench.formats.tree import NUMBER_ROW, Tree, without
from pcbbench.formats.yolo_config import read_config, write_config

HOLDS = Holds(polygons=True, sizes=False)

_LARGEST_FRACTION = 1.5
_PIXELS = (
    "the values are not fractions from 0 to 1, and pixels have no agreed meaning in YOLO. Divide"
    " by the image's size, and separate the values with spaces."
)

_NO_NAMES = Kind(
    "no-class-list", "classes have no names and are called by their ids; name them with --classes"
)


def recognise(tree: Tree) -> str | None:
    for path in tree.files("yaml", "yml"):
        if re.search(r"(?m)(^|[{,])\s*[\"']?names[\"']?\s*:", glimpse(tree.root + path)):
            return path
    starts = (
        (path, text) for path, text in tree.glimpses("txt") if "imagesets/" not in path.lower()
    )
    rows = (path for path, text in starts if NUMBER_ROW.match(text))
    return next(rows, None) or next(iter(tree.files("names", "labels")), None)


def read(tree: Tree, options: ReadOptions) -> Reading:
    config = read_config(tree)
    names = config.names or (None if options.classes is None else list(options.classes))
    labels = without(tree.listing("txt"), [*tree.notes, *(path for _, path in config.split_lists)])
    reading = read_files(tree, labels, partial(parse, names))
    if names is None:
        names = list(map(str, range(max(map(int, reading.sheets.labels), default=-1) + 1)))
        reading.sheets.problems.add(_NO_NAMES, *names)
    reading.sheets.problems.merge(config.problems)
    reading.classes = [name for name in names if name]
    reading.numbered = reading.relative = True
    reading.split_lists, reading.split_folders = config.split_lists, config.split_folders
    return reading


def parse(names: list[str] | None, root: str, paths: Sequence[str]) -> Sheets:
    """Rows of a class id, a box or a polygon in fractions of the image, and maybe a confidence."""
    rows = read_rows(root, paths)
    ids, x, y, width, height = map(rows.column, range(5))
    scored = rows.count % 2 == 0
    score, end = rows.column(rows.count - 1), rows.start + rows.count - scored
    coordinates = rows.values.copy()
    coordinates[rows.start] = coordinates[end[scored]] = 0
    like_deeppcb = (rows.count == 5) & (ids < y) & (x < width)
    rows.refuse(
        rows.count < 5,
        lambda k: f"the row has {rows.count[k]} values, not `class x y width height`. Correct it.",
    )
    rows.refuse(
        np.fmax.reduceat(coordinates, rows.start) > _LARGEST_FRACTION,
        lambda k: _PIXELS + " They look like DeepPCB's: try --from deeppcb." * int(like_deeppcb[k]),
    )
    rows.refuse(
        ~((ids == ids.round()) & (ids >= 0) & (ids < MAX_CLASSES)),
        lambda k: (
            f"class id {ids[k]:g} is not a whole number from 0 to {MAX_CLASSES - 1}. Correct it."
        ),
    )
    if names is not None:
        rows.refuse(
            ~np.isin(ids, [k for k, name in enumerate(names) if name]),
            lambda k: (
                f"class id {ids[k]:g} has no name; the class list has {len(names)}, counted"
                " from 0. Correct the row or the list."
            ),
        )
    rows.refuse(
        scored & ~((score >= 0) & (score <= 1)),
        lambda k: f"the last value, {score[k]:g}, is not a confidence from 0 to 1. Remove it.",
    )
    sheets, kept = rows.sheets, np.flatnonzero(rows.good)
    with np.errstate(invalid="ignore"):
        corners = np.column_stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2])[
            kept
        ]
    for row in np.flatnonzero(rows.count[kept] > 6).tolist():
        sheets.shape[row] = polygons = [
            rows.values[rows.start[kept[row]] + 1 : end[kept[row]]].tolist()
        ]
        corners[row] = polygon_box(polygons)
    with_score = np.flatnonzero(scored[kept])
    sheets.score = dict(zip(with_score.tolist(), score[kept[with_score]].tolist(), strict=True))
    sheets.add_numbered(rows.sheet[kept], ids[kept].astype(np.int64), corners, names)
    return sheets


def image_place(split: str, name: str, board: str | None) -> str:
    return f"images/{split}/{name}"


def write(dataset: Dataset, root: Path) -> None:
    images = dataset.images
    rows = _polygon_rows(dataset) if any(shapes_of(dataset)) else _box_rows(dataset)
    paths = [f"labels/{s}/{stem}.txt" for s, stem in zip(images.split, images.stem, strict=True)]
    write_texts(root, paths, map("".join, per_image(dataset, rows)))
    write_config(dataset, root)


def _box_rows(dataset: Dataset) -> list[str]:
    """Equations 1 to 4 of Shen et al. (2024), with no one-pixel shift."""
    images, instances = dataset.images, dataset.to_instances()
    size = np.column_stack([images.width, images.height])[instances.image]
    near, far = instances.xyxy[:, :2], instances.xyxy[:, 2:]
    columns = [*((near + far) / (2 * size)).T.tolist(), *((far - near) / size).T.tolist()]
    rows = zip(instances.class_id.tolist(), *columns, strict=True)
    return list(map("%d %.6f %.6f %.6f %.6f\n".__mod__, rows))


def _polygon_rows(dataset: Dataset) -> list[str]:
    # Ultralytics misreads a box row among polygon rows, so boxes become rectangles.
    images, instances = dataset.images, dataset.to_instances()
    sizes = np.column_stack([images.width, images.height])[instances.image]
    rows = []
    for row, shape in enumerate(shapes_of(dataset)):
        ring = (shape or box_polygon(instances.xyxy[row].tolist()))[0]
        fractions = (np.reshape(ring, (-1, 2)) / sizes[row]).ravel().tolist()
        rows.append(f"{instances.class_id[row]} {' '.join(map('{:.6f}'.format, fractions))}\n")
    return rows
