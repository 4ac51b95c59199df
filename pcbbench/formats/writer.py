"""Writing a dataset in any format."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from pcbbench.core.checks import require_choice
from pcbbench.core.columns import objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import stem_of
from pcbbench.core.memory import paused_collector
from pcbbench.core.parallel import map_chunks
from pcbbench.core.problems import Kind, Problem, Problems
from pcbbench.core.splits import UNSPLIT
from pcbbench.core.staging import PathLike
from pcbbench.formats import names, sidecars
from pcbbench.formats.assemble import RENAMED
from pcbbench.formats.class_lists import check_names
from pcbbench.formats.files import make_folders
from pcbbench.formats.fitting import fit_labels
from pcbbench.formats.options import ImageMode, ShapeMode
from pcbbench.formats.scratch import is_scratch
from pcbbench.formats.table import Format, get_format

_WRITTEN_ONCE = Kind(
    "written-once", "images were in several splits, which is a leak. Each is written in one"
)
_NO_VAL = Kind(
    "no-val",
    "data.yaml has no val, which Ultralytics needs. Make one with `pcbbench split`",
    "note",
)
_NOT_IN_YAML = Kind("split-not-in-yaml", "splits have a name that data.yaml has no key for", "note")
_NO_SIZES = Kind(
    "sizes-lost", "images are not written, and this format keeps sizes nowhere else", "loss"
)
_COPIED = Kind("copied", "images came inside another file, so they are copied, not linked", "note")


@dataclass(frozen=True)
class Written:
    """The dataset as it was written, and what writing it changed."""

    dataset: Dataset
    problems: tuple[Problem, ...]


def write(
    dataset: Dataset,
    folder: PathLike,
    format: str,
    images: ImageMode = "copy",
    shapes: ShapeMode = "keep",
) -> Written:
    """Fill an empty folder. `images="move"` is for files that were made only to be written."""
    module, root, problems = get_format(format), Path(folder), Problems()
    require_choice("images", images, get_args(ImageMode))
    require_choice("shapes", shapes, get_args(ShapeMode))
    check_names(dataset.classes)
    with paused_collector():
        dataset = _named(_without_repeats(dataset, problems), module, problems)
        dataset = fit_labels(dataset, module.HOLDS, shapes, problems)
        module.write(dataset, root)
        sidecars.write_boards(dataset.images, root)
        placed = 0 if images == "none" else _place_images(dataset, root, module, images, problems)
    if not module.HOLDS.sizes:
        problems.add(_NO_SIZES, count=len(dataset) - placed)
    if format == "yolo":
        splits = dataset.images.split_sizes
        problems.add(_NO_VAL, count="val" not in splits)
        problems.add(_NOT_IN_YAML, *sorted(splits.keys() - {"train", "trainval", "val", "test"}))
    return Written(dataset, problems.found())


def _without_repeats(dataset: Dataset, problems: Problems) -> Dataset:
    """One row for a file that several splits list with the same labels.

    It goes to train if it was there, as it cannot be held out, else to test.
    """
    images, instances = dataset.images, dataset.instances
    if images.path is None or len(images.split_sizes) < 2 or len(set(images.path)) == len(images):
        return dataset
    rank = {"train": 0, "trainval": 0, "test": 1}
    offsets = (
        np.zeros(len(images) + 1, int) if instances is None else instances.offsets(len(images))
    )
    first: dict[object, int] = {}
    keep = np.ones(len(images), bool)
    for row in sorted(range(len(images)), key=lambda row: rank.get(str(images.split[row]), 2)):
        own = slice(offsets[row], offsets[row + 1])
        labels = instances and (instances.xyxy[own].tobytes(), instances.class_id[own].tobytes())
        kept = first.setdefault((images.path[row] or row, labels or None), row)
        if images.split[kept] != images.split[row]:
            keep[row] = False
            where = f"in {images.split[kept]}, not {images.split[row]}"
            problems.add(_WRITTEN_ONCE, f"{images.name[row]} {where}")
    return dataset.take(keep)


def _named(dataset: Dataset, module: Format, problems: Problems) -> Dataset:
    """Names and splits that are safe as paths, and that do not clash in this layout."""
    images = dataset.images
    folders = {split: names.safe(split) for split in images.split_sizes}
    if list(folders) == [UNSPLIT]:
        folders[UNSPLIT] = "train"
    splits = list(map(folders.__getitem__, images.split))
    given = images.name.tolist()
    scopes = splits if module.HOLDS.folder_per_split else [""] * len(given)
    unique = names.distinct(names.all_safe(given), scopes, lambda row: [splits[row]])
    if unique != given:
        changes = zip(given, unique, strict=True)
        problems.add(RENAMED, *(f"{old} to {new}" for old, new in changes if old != new))
    return replace(dataset, images=replace(images, name=objects(unique), split=objects(splits)))


def _place_images(
    dataset: Dataset, root: Path, module: Format, mode: ImageMode, problems: Problems
) -> int:
    images = dataset.images
    absent = [None] * len(images)
    paths, boards, templates = (
        absent if column is None else column
        for column in (images.path, images.board, images.template)
    )
    template_place = getattr(module, "template_place", sidecars.template_place)
    jobs: list[tuple[str, str]] = []
    for split, name, path, board, template in zip(
        images.split, images.name, paths, boards, templates, strict=True
    ):
        if path:
            jobs.append((os.fspath(path), module.image_place(split, name, board)))
        if template:
            own_name = f"{stem_of(name)}.{names.extension_of(os.fspath(template))}"
            jobs.append((os.fspath(template), template_place(split, own_name, board)))
    if mode == "link" and any(is_scratch(source) for source, _ in jobs):
        problems.add(_COPIED, count=len(jobs))
        mode = "copy"
    make_folders(root, (target for _, target in jobs))
    if mode == "move":
        _move(root, jobs)
    else:
        for _ in map_chunks(partial(_transfer, f"{root}/", mode), jobs, 500, "Writing images"):
            pass
    return sum(map(bool, paths))


def _transfer(root: str, mode: ImageMode, jobs: Sequence[tuple[str, str]]) -> None:
    for source, target in jobs:
        if mode == "link":
            os.symlink(os.path.abspath(source), root + target)
        else:
            shutil.copyfile(source, root + target)


def _move(root: Path, jobs: Sequence[tuple[str, str]]) -> None:
    """Only files made inside `root` are moved. Any other is input, and is copied."""
    inside = os.path.join(os.path.abspath(root), "")
    moved: dict[str, Path] = {}
    for source, target in jobs:
        if source in moved or not os.path.abspath(source).startswith(inside):
            shutil.copyfile(moved.get(source, source), root / target)
        else:
            os.rename(source, root / target)
            moved[source] = root / target
