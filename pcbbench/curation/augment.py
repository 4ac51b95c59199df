"""Expand a dataset's training split on disk."""

import json
import os
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2

from pcbbench import __version__, formats
from pcbbench.augmentation import presets
from pcbbench.augmentation.presets import Preset
from pcbbench.augmentation.requirements import check_dataset, training_split
from pcbbench.core.checks import require_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.pixels import write_image
from pcbbench.core.problems import InputError, Problem, Problems
from pcbbench.core.staging import PathLike, staged_file, staged_folder
from pcbbench.curation.augment_copies import Copy, make_copies
from pcbbench.curation.augment_merge import merge_copies
from pcbbench.curation.augment_sheet import contact_sheet
from pcbbench.datasets.destination import input_places, output_format
from pcbbench.datasets.load import load

SOURCES = "sources.jsonl"
FORMAT_VERSION = 1
MAX_COPIES = 1000


@dataclass(frozen=True)
class Augmented:
    """What `augment` wrote.

    originals, copies: how many images of `split` were there, and how many were added.
    objects, objects_lost: how many of their sources' objects the copies kept and lost.
    """

    folder: str
    format: str
    split: str
    originals: int
    copies: int
    objects: int
    objects_lost: int
    images: dict[str, int]
    sheet: str | None
    problems: tuple[Problem, ...]


def augment(
    dataset: PathLike | Dataset,
    out: PathLike,
    *,
    preset: str | Preset = "basic",
    copies: int = 2,
    seed: int = 0,
    to: str | None = None,
    sheet: PathLike | None = None,
    overwrite: bool = False,
    **read_options: Any,
) -> Augmented:
    """Write `dataset` to `out` with `copies` augmented copies of each training image.

    to: the output's format, by default the input's.
    sheet: a PNG or JPEG file for a contact sheet with the labels drawn.
    """
    settings = presets.preset(preset)
    require_number("--copies", copies, 1, MAX_COPIES, whole=True)
    if sheet is not None:
        _check_sheet(Path(sheet), Path(out))
    source = load(dataset, **read_options)
    check_dataset(source, templates=False, label_maps=False)
    split, problems = training_split(source), Problems()
    to = output_format(source, to)

    with ExitStack() as stack:
        drawing = sheet and stack.enter_context(
            staged_file(sheet, overwrite, input_places(source, sheet))
        )
        stage = stack.enter_context(staged_folder(out, overwrite, input_places(source, out)))
        scratch = stage / ".scratch"
        scratch.mkdir()
        boards, made = make_copies(source, split, settings, copies, seed, scratch, problems)
        expanded = merge_copies(source, split, boards, made)
        if drawing:
            write_image(str(drawing), contact_sheet(expanded, made))
        written = formats.write(expanded, stage, to, images="move")
        scratch.rmdir()
        name = preset if isinstance(preset, str) else None
        recipe = _recipe(name, settings, seed)
        _write_sources(stage / SOURCES, recipe, source.images, written.dataset.images, made)

    return Augmented(
        folder=os.fspath(out),
        format=to,
        split=written.dataset.images.split[-1],
        originals=source.images.split_sizes[split],
        copies=len(made),
        objects=sum(len(copy.objects) for copy in made),
        objects_lost=sum(copy.lost for copy in made),
        images=written.dataset.images.split_sizes,
        sheet=None if sheet is None else os.fspath(sheet),
        problems=(*source.problems, *problems.found(), *written.problems),
    )


def _check_sheet(sheet: Path, out: Path) -> None:
    if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{sheet}: a contact sheet is a .png or .jpg file. Rename it.")
    if sheet.resolve().is_relative_to(out.resolve()):
        raise InputError(
            f"{sheet}: inside {out} it would be read as one of the dataset's images."
            " Choose a place outside it."
        )


def _recipe(name: str | None, settings: Preset, seed: int) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "preset": name,
        "presets_version": presets.VERSION,
        "settings": asdict(settings),
        "seed": seed,
        "pcbbench": __version__,
        "albumentations": version("albumentations"),
        "numpy": version("numpy"),
        "opencv": cv2.__version__,
    }


def _write_sources(
    path: Path, recipe: dict[str, object], originals: Images, written: Images, copies: list[Copy]
) -> None:
    assert originals.path is not None
    assert written.path is not None
    name_of = dict(zip(written.path, written.name, strict=True))  # a format may rename files
    lines = (
        {
            "image": name_of[copy.path],
            "source": name_of[originals.path[copy.row]],
            "partners": [name_of[originals.path[row]] for row in copy.partners],
            "steps": copy.steps,
            "objects_lost": copy.lost,
        }
        for copy in copies
    )
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for line in (recipe, *lines):
            print(json.dumps(line, default=lambda number: number.item()), file=file)
