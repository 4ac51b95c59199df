"""Check a dataset for faulty labels and for leaks between its splits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pcbbench.audit.boards import SharedBoard, shared_boards, with_boards
from pcbbench.audit.comparison import CopyKind, Match
from pcbbench.audit.copies import CopyFinder
from pcbbench.audit.labels import check_labels
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.problems import Kind, Problem, Problems
from pcbbench.core.staging import PathLike
from pcbbench.datasets.load import load

_UNREADABLE = Kind("unreadable-image", "images are missing or damaged, and were not compared")
_NO_FILE = Kind("not-compared", "labels came without their image, so it was not compared", "note")
_BLANK = Kind("blank-image", "images are of one flat colour", "note")


@dataclass(frozen=True)
class Pair:
    """Two images that show the same thing.

    images: each as `split/name`.
    kind: the largest change between them.
    similarity: the correlation of their detail once aligned.
    """

    images: tuple[str, str]
    kind: CopyKind
    similarity: float
    splits: tuple[str, str]
    paths: tuple[str, str]


@dataclass(frozen=True)
class Findings:
    """passed: there is no leak, no shared board, and no problem graver than a note.

    skipped: the fault of each file that could not be read.
    leaks, duplicates: pairs across splits, and within one.
    """

    passed: bool
    splits: dict[str, int]
    problems: tuple[Problem, ...]
    skipped: tuple[str, ...]
    leaks: list[Pair]
    duplicates: list[Pair]
    shared_boards: list[SharedBoard]


def check(
    dataset: PathLike | Dataset,
    *,
    board: str | None = None,
    ignore_content: bool = False,
    **read_options: Any,
) -> Findings:
    """Find label problems, copies of one picture, and boards that are in several splits.

    board: a regular expression that finds the board in a file name.
    ignore_content: only identical files are copies, as suits a fixed camera over one product.
    read_options: as for `load`. Files that cannot be read are findings, not errors.
    """
    problems = Problems()
    data = with_boards(load(dataset, **{"skip_bad": True, **read_options}), board, problems)
    images, finder = data.images, CopyFinder(data)
    matches = finder.find(images.split, alike=not ignore_content)
    problems.add(_UNREADABLE, *images.full_name[finder.unreadable])
    problems.add(_NO_FILE, *images.full_name[finder.absent])
    problems.add(_BLANK, *images.full_name[finder.blank])
    check_labels(replace(data, images=replace(images, name=images.full_name)), matches, problems)

    pairs = [_pair(images, match) for match in matches]
    leaks = [pair for pair in pairs if pair.splits[0] != pair.splits[1]]
    duplicates = [pair for pair in pairs if pair.splits[0] == pair.splits[1]]
    boards, found = shared_boards(images), data.problems + problems.found()
    passed = not leaks and not boards and all(problem.level == "note" for problem in found)
    return Findings(passed, images.split_sizes, found, data.skipped, leaks, duplicates, boards)


def leaked_images(findings: Findings) -> dict[tuple[str, str], int]:
    """For each smaller and larger split, how many images of the smaller match one in the larger."""
    leaked = defaultdict(set)
    for pair in findings.leaks:
        small, large = sorted((0, 1), key=lambda side: findings.splits[pair.splits[side]])
        leaked[pair.splits[small], pair.splits[large]].add(pair.images[small])
    return {splits: len(images) for splits, images in leaked.items()}


def closest_first(pairs: Iterable[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: (pair.kind != "identical", -pair.similarity))


def _pair(images: Images, match: Match) -> Pair:
    a, b = match.first, match.second
    assert images.path is not None
    names = images.full_name[a], images.full_name[b]
    splits, paths = (images.split[a], images.split[b]), (images.path[a], images.path[b])
    return Pair(names, match.kind, match.similarity, splits, paths)
