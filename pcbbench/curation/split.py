"""Divide a dataset into train, val and test afresh."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pcbbench import formats
from pcbbench.audit.boards import with_boards
from pcbbench.audit.splitting import Division, divide
from pcbbench.audit.statistics import class_counts
from pcbbench.core.checks import require_choice, require_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Problem, Problems
from pcbbench.core.staging import PathLike, staged_folder
from pcbbench.datasets.destination import input_places, output_format
from pcbbench.datasets.load import load
from pcbbench.formats.options import IMAGE_CHOICES

_SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Part:
    """One new split. ratio, share: the part of all images that was asked for, and that it got."""

    images: int
    ratio: float
    share: float
    groups: int
    instances: dict[str, int]


@dataclass(frozen=True)
class Divided:
    """What `split` wrote. largest_group: the most images that had to stay together."""

    folder: str
    format: str
    seed: int
    splits: dict[str, Part]
    largest_group: int
    problems: tuple[Problem, ...]


def split(
    dataset: PathLike | Dataset,
    out: PathLike,
    *,
    ratios: Sequence[float] = (0.8, 0.1, 0.1),
    seed: int = 0,
    board: str | None = None,
    ignore_boards: bool = False,
    ignore_content: bool = False,
    to: str | None = None,
    images: Literal["copy", "link", "none"] = "copy",
    overwrite: bool = False,
    **read_options: Any,
) -> Divided:
    """Pool all images and deal them anew, keeping boards, copies and near-duplicates together.

    ratios: for train, val and optionally test. A split with 0 is left out.
    board: a regular expression that finds the board in a file name.
    ignore_boards, ignore_content: let a board, or pictures of one thing, be in several splits.
    to: the output's format, by default the input's.
    """
    shares = _shares(ratios)
    require_number("--seed", seed, 0, 2**64, whole=True)
    require_choice("--images", images, IMAGE_CHOICES)
    problems = Problems()
    source = with_boards(load(dataset, **read_options), board, problems)
    to = output_format(source, to)
    with staged_folder(out, overwrite, input_places(source, out)) as stage:
        division = divide(
            source,
            shares,
            seed,
            problems,
            by_board=not ignore_boards,
            by_content=not ignore_content,
        )
        written = formats.write(division.dataset, stage, to, images=images)
    found = (*source.problems, *problems.found(), *written.problems)
    largest = int(np.bincount(division.groups).max())
    return Divided(os.fspath(out), to, seed, _parts(division, shares), largest, found)


def _shares(ratios: Sequence[float]) -> dict[str, float]:
    """Fractions must add up to 1, which catches a slip; whole numbers such as 8, 1, 1 need not."""
    ratios = np.ravel(ratios).tolist()
    numbers = [each for each in ratios if isinstance(each, int | float) and 0 <= each < math.inf]
    total = math.fsum(numbers)
    if len(numbers) == len(ratios) <= len(_SPLITS) and sum(map(bool, numbers)) > 1:
        whole = all(each == int(each) for each in numbers)
        if whole or any(math.isclose(total, full, rel_tol=0.011) for full in (1, 100)):
            return {
                name: each / total for name, each in zip(_SPLITS, numbers, strict=False) if each
            }
    raise InputError(
        f"--ratios {','.join(map(str, ratios))}: give the shares of train, val and optionally test,"
        " at least two of them above 0, such as 0.8,0.1,0.1 or 80,20."
    )


def _parts(division: Division, shares: Mapping[str, float]) -> dict[str, Part]:
    dataset, counts, parts = division.dataset, class_counts(division.dataset), {}
    for name, ratio in shares.items():
        rows = dataset.images.split == name
        instances = dict(zip(dataset.classes, counts[rows].sum(axis=0).tolist(), strict=True))
        groups = len(np.unique(division.groups[rows]))
        parts[name] = Part(int(rows.sum()), ratio, float(rows.mean()), groups, instances)
    return parts
