"""Groups of images: slices to report, and units to resample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcbbench.core.checks import check_choice, check_number
from pcbbench.core.columns import Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.splits import TRAINED_ON
from pcbbench.evaluation.results import Resampling
from pcbbench.metrics.bootstrap import CONFIDENCE

SLICINGS = ("board", "seen")
UNITS = ("image", "board")
FEWEST_BOARDS = 20
"""With fewer, the percentile bootstrap over boards gives intervals that are far too narrow."""


@dataclass(frozen=True)
class Groups:
    names: list[str]
    of_image: Ints

    @classmethod
    def named(cls, labels: Sequence[str]) -> "Groups":
        names = sorted(set(labels))
        number = {name: k for k, name in enumerate(names)}
        return cls(names, np.array([number[label] for label in labels], np.int64))


def boards_of(dataset: Dataset) -> Ints | None:
    """Each image's board as a number; an image of no known board is one of its own."""
    boards = dataset.images.board
    if boards is None or not any(boards):
        return None
    number: dict[object, int] = {}
    return np.array([number.setdefault(b or row, len(number)) for row, b in enumerate(boards)])


def slices_of(whole: Dataset, chosen: Dataset, slicing: str) -> Groups:
    boards = chosen.images.board
    if boards is None or whole.images.board is None or not any(boards):
        raise InputError(f"{whole.source}: its boards are not known. Leave out --by {slicing}.")
    if slicing == "board":
        return Groups.named([board or "unknown" for board in boards])
    training = np.isin(whole.images.split, TRAINED_ON)
    if not training.any():
        raise InputError(f"{whole.source}: it has no training split. Leave out --by seen.")
    seen = set(whole.images.board[training])
    return Groups.named([("seen" if b in seen else "unseen") if b else "unknown" for b in boards])


def plan_resampling(
    dataset: Dataset, resamples: int, seed: int, unit: str | None
) -> tuple[Resampling, Ints]:
    """The plan, and each image's unit: its board where enough are known, or else itself."""
    check_number("--resamples", resamples, 100, 1_000_000, whole=True)
    check_number("--seed", seed, 0, 2**32, whole=True)
    check_choice("--resample-by", unit, UNITS)
    boards = None if unit == "image" else boards_of(dataset)
    if unit == "board" and boards is None:
        raise InputError(f"{dataset.source}: its boards are not known. Leave out --resample-by.")
    if boards is not None and (unit or boards.max() + 1 >= FEWEST_BOARDS):
        unit, units = "board", boards
    else:
        unit, units = "image", np.arange(len(dataset))
    if not units.any():
        raise InputError(f"{dataset.source}: one {unit} cannot be resampled. Score more of them.")
    return Resampling(unit, int(units.max()) + 1, int(resamples), int(seed), CONFIDENCE), units
