"""From what a reader found to a checked Dataset."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcbbench.core.columns import Ints, objects, spans
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.problems import InputError, Kind, skippable
from pcbbench.formats import names, sidecars
from pcbbench.formats.census import complete, settle_sizes
from pcbbench.formats.class_lists import clean, settle_classes
from pcbbench.formats.options import ReadOptions
from pcbbench.formats.placing import place_objects
from pcbbench.formats.reading import Reading
from pcbbench.formats.repair import repair, report
from pcbbench.formats.split_lists import assign_splits
from pcbbench.formats.tree import Tree, folder_of, name_of

RENAMED = Kind("renamed", "images were renamed, as their names clash or are not safe", "note")
_EMPTY = Kind(
    "empty-labels", "images have labels with no objects, and count as defect-free", "note"
)
_DROPPED = Kind("dropped-class", "objects were left out by --drop", "note")
_DROPPED_PIXELS = Kind("dropped-class", "classes were turned to background by --drop", "note")
_SKIPPED = Kind("skipped", "bad label files or entries were skipped, with their images")


def assemble(tree: Tree, reading: Reading, options: ReadOptions) -> Dataset:
    sheets, problems = reading.sheets, reading.sheets.problems
    gone = complete(tree, reading) | reading.absorbed
    place_objects(reading, settle_sizes(tree, reading, gone, options.repair))
    skipped = _judge(tree, reading, gone, options.skip_bad)
    sheet_rows, splits = assign_splits(tree, reading)
    if left_out := gone.union(sheets.faults):
        splits = [split for k, split in zip(sheet_rows, splits, strict=True) if k not in left_out]
        sheet_rows = [k for k in sheet_rows if k not in left_out]
    if not sheet_rows:
        raise InputError(
            *skipped or [f"{tree.shown}: there are no images to read. Check the path."]
        )
    rows = np.array(sheet_rows)
    images = _images(tree, reading, sheet_rows, splits)

    def source_of(row: int) -> str:
        source = sheets.source[rows[row]]
        return source if reading.split is None else f"{images.name[row]} in {source}"

    labels = list(map(clean, sheets.labels))
    instances = _instances(reading, rows)
    present = np.flatnonzero(np.bincount(instances.class_id)).tolist()
    if reading.runs is not None:
        present = sorted({value - 1 for value in reading.mask_values.values() if value > 0})
    try:
        used = [labels[k] for k in present]
        classes, place = settle_classes(reading.classes, used, options, problems)
    except InputError as error:
        raise InputError(f"{tree.shown}: {error}") from None
    class_of = np.array([place.get(label, -1) for label in labels], np.int64)
    category_ids = _category_ids(reading, sheet_rows, splits, place)
    dataset = Dataset(classes, images, skipped=skipped, category_ids=category_ids)
    if reading.runs is not None:
        problems.add(_DROPPED_PIXELS, *(name for name in used if place[name] < 0))
        dataset = _with_label_maps(dataset, reading, rows, class_of)
        counts = np.array([len(runs) for runs in dataset.to_label_maps().runs])
    else:
        counts = np.bincount(instances.image, minlength=len(images))
        instances = replace(instances, class_id=class_of[instances.class_id])
        if dropped := int((instances.class_id < 0).sum()):
            problems.add(_DROPPED, *options.drop, count=dropped)
            instances = instances.take(instances.class_id >= 0)
        if options.repair:
            instances = repair(
                instances,
                images,
                source_of,
                problems,
                options.drop_repeats,
                reading.maybe_one_based,
            )
        dataset = replace(dataset, instances=instances)
    _count_empty(reading, rows, counts, source_of)
    return replace(dataset, problems=problems.found())


def _judge(tree: Tree, reading: Reading, gone: set[int], skip: bool) -> tuple[str, ...]:
    """Refuse with every fault at once or, if asked to skip them, return them."""
    sheets = reading.sheets
    for sheet, path in enumerate(reading.image):
        written = path or sheets.source[sheet]
        if not written.isascii() and written != written.encode(errors="replace").decode():
            sheets.blame(sheet, "the name is not UTF-8. Rename the file or folder.")
    bad = sorted(sheets.faults.keys() - gone)
    faults = dict.fromkeys(
        f"{tree.show(sheets.source[sheet])}: {cause}"
        for sheet in bad
        for cause in sheets.faults[sheet]
    )
    if faults and not skip:
        raise skippable(*faults)
    sheets.problems.add(_SKIPPED, *(sheets.source[sheet] for sheet in bad))
    return tuple(faults)


def _images(tree: Tree, reading: Reading, rows: list[int], splits: list[str]) -> Images:
    sheets = reading.sheets
    paths = [reading.image[k] for k in rows]
    if all(paths) and not reading.describe and not sheets.embedded:
        origins: list[str] = paths  # type: ignore[assignment]
    else:
        origins = [_origin(reading, k) for k in rows]
    given = [origin[origin.rfind("/") + 1 :] for origin in origins]
    safe = names.all_safe(given)

    def prefix(row: int) -> list[str]:
        return [part for part in names.place_of(folder_of(origins[row])) if part != splits[row]]

    unique = names.distinct(safe, splits, prefix)
    if unique != given:
        changes = zip(origins, given, unique, strict=True)
        sheets.problems.add(RENAMED, *(f"{at} to {new}" for at, old, new in changes if old != new))
    boards = sidecars.find_boards(tree, given, splits)
    if reading.describe:
        located = [reading.describe(path or "") for path in paths]
        boards = boards or [board for board, _ in located]
        templates = [template and tree.root + template for _, template in located]
    else:
        templates = sidecars.find_templates(tree, paths, splits, sheets.problems) or []
    width, height = np.asarray(sheets.size).reshape(-1, 2)[rows].T
    return Images(
        objects(unique),
        width,
        height,
        objects(splits),
        objects(reading.located(tree))[rows],
        objects(boards) if boards and any(boards) else None,
        objects(templates) if any(templates) else None,
        None if reading.ids is None else objects([reading.ids[k] for k in rows]),
    )


def _origin(reading: Reading, sheet: int) -> str:
    """The path that an image takes its name from, also where there is no such file."""
    sheets, path = reading.sheets, reading.image[sheet]
    if path in sheets.embedded:
        return folder_of(sheets.source[sheet]) + os.path.basename(path)
    if path:
        name = name_of(path)
        return f"{folder_of(path)}{reading.photo_stem(name)}{name[name.rfind('.') :]}"
    named = "/".join(names.parts_of(sheets.named.get(sheet, "")))
    extension = named[len(names.image_stem(named)) :] or ".jpg"
    if reading.runs is not None:
        return sheets.source[sheet]
    if reading.split is None:
        return sheets.source[sheet].rpartition(".")[0] + extension
    return (
        names.image_stem(named) or str(reading.ids[sheet] if reading.ids else sheet)
    ) + extension


def _instances(reading: Reading, rows: Ints) -> Instances:
    """The objects of the given sheets, with label codes for classes."""
    sheets = reading.sheets
    owner = np.asarray(sheets.owner)
    order = np.argsort(owner, kind="stable")
    counts = np.bincount(owner, minlength=len(sheets))
    picked = order[spans((counts.cumsum() - counts)[rows], counts[rows])]
    columns = dict(reading.columns)
    for name, empty in (("shape", None), ("score", np.nan), ("difficult", False)):
        if sparse := getattr(sheets, name):
            column: NDArray[Any] = np.full(len(owner), empty)
            column[list(sparse)] = objects(sparse.values())
            columns[name] = column
    return Instances(
        np.repeat(np.arange(len(rows)), counts[rows]),
        np.asarray(sheets.corners).reshape(-1, 4)[picked],
        np.asarray(sheets.label)[picked],
        **{name: column[picked] for name, column in columns.items()},
    )


def _category_ids(
    reading: Reading, rows: list[int], splits: list[str], place: dict[str, int]
) -> dict[str, dict[int | str, int]]:
    ids = {}
    for split in set(splits) if reading.category_names else ():
        table = reading.category_names[reading.sheets.source[rows[splits.index(split)]]]
        ids[split] = {key: place[name] for key, name in table.items() if place.get(name, -1) >= 0}
    return ids


def _with_label_maps(dataset: Dataset, reading: Reading, rows: Ints, class_of: Ints) -> Dataset:
    final = {code + 1: k + 1 for code, k in enumerate(class_of.tolist())}
    images, runs = dataset.images, reading.runs or []
    maps = [runs[k] if k < len(runs) else np.zeros((0, 3), np.int32) for k in rows.tolist()]
    values = {raw: final.get(value, value) for raw, value in reading.mask_values.items()}
    label_maps = LabelMaps(objects(maps), images.width, images.height)
    if any(old != new for old, new in final.items()):
        label_maps = label_maps.recoded(final)
    return replace(dataset, label_maps=label_maps, mask_values=values)


def _count_empty(reading: Reading, rows: Ints, counts: Ints, name: Callable[[int], str]) -> None:
    empty = counts == 0
    for row in np.flatnonzero(empty).tolist():
        empty[row] = reading.sheets.source[rows[row]] != reading.image[rows[row]]
    report(reading.sheets.problems, _EMPTY, empty, name)
