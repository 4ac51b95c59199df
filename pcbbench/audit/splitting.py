"""A new, stratified division of a dataset that separates no related images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pcbbench.audit.balance import deal
from pcbbench.audit.boards import augment_sources, known_boards, roboflow_source
from pcbbench.audit.copies import CopyFinder
from pcbbench.audit.groups import connect, links_of
from pcbbench.audit.statistics import class_counts
from pcbbench.core.columns import Ints, Objects, objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Kind, Problems, skippable

_TOLERANCE = 0.03
_LISTED_TWICE = Kind("listed-twice", "files were listed in two splits and are used once", "note")
_OTHER_LABELS = Kind(
    "other-labels", "files had other labels in a second split; only the first are kept", "loss"
)
_NOT_COMPARED = Kind(
    "not-compared", "labels came without their image, so copies of it may be in other splits"
)
_CLASS_LEFT_OUT = Kind(
    "class-left-out", "classes are in too few groups of related images to reach every split"
)
_LOOSEN = (
    "--ignore-boards allows a board in several splits, and --ignore-content allows pictures of one"
    " layout; both make scores look better than they would on new boards"
)


@dataclass(frozen=True)
class Division:
    """groups: for each image of `dataset`, the group of related images that it belongs to."""

    dataset: Dataset
    groups: Ints


def divide(
    dataset: Dataset,
    ratios: Mapping[str, float],
    seed: int,
    problems: Problems,
    *,
    by_board: bool = True,
    by_content: bool = True,
) -> Division:
    """Pool all images and deal them to the splits of `ratios`, which add up to 1."""
    dataset = _each_file_once(dataset, problems)
    images, names = dataset.images, objects(list(ratios))
    links = [*links_of(map(roboflow_source, images.name)), *links_of(augment_sources(images))]
    if by_board:
        links += links_of(known_boards(images))
    finder = CopyFinder(dataset) if by_content else None
    if finder and finder.unreadable:
        cause = "cannot be read. Replace or remove it."
        damaged = images.full_name[finder.unreadable]
        raise skippable(*(f"{dataset.source}: {name} {cause}" for name in damaged))
    problems.add(_NOT_COMPARED, *images.name[finder.absent if finder else []])
    matches = finder.find(np.zeros(len(images), object)) if finder else []

    per_class = class_counts(dataset)
    per_image = np.column_stack([np.ones(len(images), np.int64), per_class, ~per_class.any(axis=1)])
    side = None
    while True:
        groups = connect(len(images), links + [match[:2] for match in matches])
        _require_enough(dataset, groups, len(ratios))
        counts = np.zeros((groups.max() + 1, per_image.shape[1]), np.int64)
        np.add.at(counts, groups, per_image)
        start = None if side is None else _unbroken(groups, side)
        side = deal(counts, np.array(list(ratios.values())), seed, start)[groups]
        # Search the result as `check` will: a copy can hide behind closer ones until they part.
        matches = finder.find(names[side], within=False) if finder else []
        if all(side[match.first] == side[match.second] for match in matches):
            break
    _report_balance(dataset, ratios, names[side], groups, per_class, problems)
    return Division(_moved(dataset, names[side]), groups)


def _each_file_once(dataset: Dataset, problems: Problems) -> Dataset:
    """In an order that does not depend on the old splits, so that the seed alone decides."""
    images, keep = dataset.images, np.ones(len(dataset), bool)
    paths = objects([]) if images.path is None else images.path
    if repeats := [(first, row) for first, row in links_of(paths) if first != row]:
        first, again = np.array(repeats).T
        keep[again], counts = False, class_counts(dataset)
        problems.add(_OTHER_LABELS, *images.name[again[(counts[first] != counts[again]).any(1)]])
    problems.add(_LISTED_TWICE, *images.name[~keep])
    rows = np.flatnonzero(keep)
    return dataset.take(rows[np.argsort(images.name[rows], kind="stable")])


def _require_enough(dataset: Dataset, groups: Ints, needed: int) -> None:
    count = len(np.unique(groups))
    if count < needed:
        raise InputError(
            f"{dataset.source}: its images form at most {count} group(s) that"
            f" share no board and no picture, too few for {needed} splits. Add other boards"
            + (f". Otherwise, {_LOOSEN}." if count < len(dataset) else ".")
        )


def _unbroken(groups: Ints, side: Ints) -> Ints:
    """Each group's side, or -1 where newly joined groups lay on different sides."""
    start = np.zeros(groups.max() + 1, np.int64)
    start[groups] = side
    start[groups[start[groups] != side]] = -1
    return start


def _report_balance(
    dataset: Dataset,
    ratios: Mapping[str, float],
    splits: Objects,
    groups: Ints,
    per_class: Ints,
    problems: Problems,
) -> None:
    sizes = np.bincount(groups)
    missed = Kind(
        "ratios-missed",
        f"splits miss their ratio, because related images stay together: there are {len(sizes):,}"
        f" groups, and the largest has {sizes.max():,} of the {len(groups):,} images. {_LOOSEN}",
    )
    for split, ratio in ratios.items():
        share = (splits == split).mean()
        if abs(share - ratio) > max(min(_TOLERANCE, ratio / 2), 1 / len(splits)):
            problems.add(missed, f"{split} has {share:.0%} for {ratio:.0%}")
    for name, column in zip(dataset.classes, per_class.T, strict=True):
        lacking = [split for split in ratios if not column[splits == split].any()]
        if lacking and column.any():
            problems.add(_CLASS_LEFT_OUT, f"no {name} in {' or '.join(lacking)}")


def _moved(dataset: Dataset, splits: Objects) -> Dataset:
    """COCO ids held only within the old splits, and are kept where they still hold in the new."""
    images = dataset.images
    ids = images.id if images.id is not None and len(set(images.id)) == len(images) else None
    first, *others = (dataset.category_ids.get(split, {}) for split in images.split_sizes)
    agreed = first and all(table == first for table in others)
    categories = dict.fromkeys(splits, first) if agreed else {}
    return replace(dataset, images=replace(images, split=splits, id=ids), category_ids=categories)
