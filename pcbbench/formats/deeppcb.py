"""DeepPCB: `ID_test.jpg`, its template `ID_temp.jpg`, and rows of `x1 y1 x2 y2 class`."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pcbbench.core.dataset import Dataset
from pcbbench.core.images import stem_of
from pcbbench.core.problems import Kind
from pcbbench.formats.class_lists import read_class_list, write_class_list
from pcbbench.formats.files import per_image, write_texts
from pcbbench.formats.names import extension_of, fold
from pcbbench.formats.options import Holds, ReadOptions
from pcbbench.formats.reading import Reading, read_files
from pcbbench.formats.rows import read_rows
from pcbbench.formats.sheets import Sheets
from pcbbench.formats.tree import Listing, Tree, folder_of, name_of, paths_in, without

HOLDS = Holds(fractions=False, sizes=False, folder_per_split=False)
CLASSES = ["open", "short", "mousebite", "spur", "copper", "pin-hole"]

_GROUP = re.compile(r"(?:^|/)group([^/]+)/", re.IGNORECASE)
_PLAIN_BOARD = re.compile(r"[0-9]{1,20}")
_STRAY_TEMPLATE = Kind("stray-template", "templates belong to no image and were left out", "note")


def recognise(tree: Tree) -> str | None:
    for folder, files in tree.listing("txt").items():
        pairs = [f"{stem_of(files[0])}_{end}" for end in ("test", "temp")]
        if folder.lower().endswith("_not/") or all(tree.has_photo(folder, p) for p in pairs):
            return folder + files[0]
    return None


def read(tree: Tree, options: ReadOptions) -> Reading:
    names = read_class_list(tree) or CLASSES
    lists = [
        (stem_of(name).lower(), folder + name)
        for folder, files in tree.listing("txt").items()
        if folder.lower().endswith("pcbdata/")
        or (any(map(_GROUP.match, tree.photos)) and not folder)
        for name in files
        if not re.match("readme|licen[cs]e|classes", name.lower())
    ]
    labels = without(tree.listing("txt"), [*tree.notes, *(path for _, path in lists)])
    if any(folder.lower().endswith("_not/") for folder in labels):
        labels = {f: files for f, files in labels.items() if f.lower().endswith("_not/")}
    photos, templates = _with_ending(tree.photos, "_test"), _with_ending(tree.photos, "_temp")
    reading = read_files(tree, labels, partial(_parse, names), photos or tree.photos, _sample)
    template_of = {_key(path): path for path in paths_in(templates)}
    tested = set(map(_key, paths_in(photos)))
    stray = (path for key, path in template_of.items() if key not in tested)
    reading.sheets.problems.add(_STRAY_TEMPLATE, *stray)

    def describe(path: str) -> tuple[str | None, str | None]:
        group = _GROUP.search(path)
        return group[1] if group else None, template_of.get(_key(path))

    reading.classes, reading.numbered = names, True
    reading.split_lists, reading.describe = lists, describe
    return reading


def _with_ending(listing: Listing, ending: str) -> Listing:
    kept = {
        folder: [name for name in files if stem_of(name).lower().endswith(ending)]
        for folder, files in listing.items()
    }
    return {folder: files for folder, files in kept.items() if files}


def _sample(name: str) -> str:
    stem = stem_of(name)
    return stem[:-5] if stem[-5:].lower() in ("_test", "_temp") else stem


def _key(path: str) -> tuple[str, str]:
    return folder_of(path), fold(_sample(name_of(path)))


def _parse(names: list[str], root: str, paths: Sequence[str]) -> Sheets:
    rows = read_rows(root, paths)
    *corners, numbers = map(rows.column, range(5))
    rows.refuse(
        rows.count != 5,
        lambda k: f"the row has {rows.count[k]} values, not `x1 y1 x2 y2 class`. Correct it.",
    )
    rows.refuse(
        ~np.isin(numbers, range(1, len(names) + 1)),
        lambda k: (
            f"class {numbers[k]:g} has no name; classes count from 1 to {len(names)}."
            " Correct the row, or list the classes in classes.txt."
        ),
    )
    ids = numbers[rows.good].astype(np.int64) - 1
    rows.sheets.add_numbered(rows.sheet[rows.good], ids, np.column_stack(corners)[rows.good], names)
    return rows.sheets


def _folder(board: str | None) -> str:
    """Groups are numbered. Any other board is kept in the list of boards alone."""
    return f"group{board}/{board}" if _PLAIN_BOARD.fullmatch(board or "") else "boards/boards"


def image_place(split: str, name: str, board: str | None) -> str:
    return f"PCBData/{_folder(board)}/{stem_of(name)}_test.{extension_of(name)}"


def template_place(split: str, name: str, board: str | None) -> str:
    return f"PCBData/{_folder(board)}/{stem_of(name)}_temp.{extension_of(name)}"


def write(dataset: Dataset, root: Path) -> None:
    images, instances = dataset.images, dataset.to_instances()
    # DeepPCB's own classes keep their published numbers, whatever order they came in.
    classes = CLASSES if set(dataset.classes) <= set(CLASSES) else list(dataset.classes)
    number_of = {name: k + 1 for k, name in enumerate(classes)}
    numbers = np.array([number_of[name] for name in dataset.classes], np.int64)
    table = np.column_stack([instances.xyxy.astype(np.int64), numbers[instances.class_id]])
    rows = [" ".join(map(str, row)) + "\n" for row in table.tolist()]
    folders = list(map(_folder, [None] * len(images) if images.board is None else images.board))
    paths = [f"{folder}_not/{stem}.txt" for folder, stem in zip(folders, images.stem, strict=True)]
    write_texts(root / "PCBData", paths, map("".join, per_image(dataset, rows)))
    lists = dict.fromkeys(images.split_sizes, "")
    for split in lists:
        rows_of_split = np.flatnonzero(images.split == split)
        lists[split] = "".join(f"{folders[k]}/{images.name[k]} {paths[k]}\n" for k in rows_of_split)
    write_texts(root / "PCBData", [f"{split}.txt" for split in lists], lists.values())
    write_class_list(classes, root)
