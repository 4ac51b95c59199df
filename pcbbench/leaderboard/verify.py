"""Score every entry again from its predictions. Nothing in an entry is ever run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pcbbench.core.dataset import Dataset
from pcbbench.core.extras import MissingExtraError
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.core.text import printable
from pcbbench.evaluation.scorecard import RESULT_FILE
from pcbbench.leaderboard.entry import (
    PREDICTIONS_FILE,
    SUBMIT_AGAIN,
    WEIGHTS_FILE,
    Entry,
    read_entry,
)
from pcbbench.leaderboard.judge import Judge, OtherLabelsError, Scores
from pcbbench.leaderboard.locating import SUBMISSIONS, Leaderboard, open_present, or_all
from pcbbench.leaderboard.weights import rerun_weights

Status: TypeAlias = Literal["reproduced", "rescored", "rejected", "unchecked"]

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Verdict:
    """status: `unchecked` means that the dataset, or the means to rerun weights, is not here.
    score: the main metric, as it was computed just now.
    faults: why it is rejected or unchecked.
    """

    leaderboard: str
    entry: str
    status: Status
    score: float | None = None
    has_weights: bool = False
    faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verification:
    """verified: every entry was scored again and agrees.
    empty: the leaderboards with no entries, which need no dataset.
    """

    verified: bool
    entries: list[Verdict]
    empty: list[str]


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    entry: Entry | None = None
    scores: Scores | None = None


def verify_leaderboard(
    leaderboards: PathLike | Sequence[PathLike] = (),
    *,
    dataset: PathLike | Dataset | None = None,
    reproduce: bool = False,
) -> Verification:
    """Check leaderboards, by name or folder, or single entries' folders. By default, all here.

    dataset: a copy of the data, in place of the one that `benchmark.toml` names.
    reproduce: also rerun the entries' weights, which needs the train extra.
    """
    verdicts, empty = [], []
    for leaderboard, folders in [_entries_of(place) for place in or_all(leaderboards)]:
        empty += [] if folders else [leaderboard.name]
        verdicts += [c.verdict for c in check_entries(leaderboard, folders, dataset, reproduce)]
    return Verification(not any(verdict.faults for verdict in verdicts), verdicts, empty)


def check_entries(
    leaderboard: Leaderboard,
    folders: Sequence[Path],
    dataset: PathLike | Dataset | None,
    reproduce: bool,
) -> Iterator[Checked]:
    if not folders:
        return
    try:
        judge: Judge | InputError = Judge(leaderboard, dataset)
    except InputError as error:
        judge = error
    for folder in folders:
        yield _check(leaderboard, folder, judge, reproduce)


def _entries_of(place: PathLike) -> tuple[Leaderboard, list[Path]]:
    path = Path(os.path.abspath(place))
    if path.parent.name == SUBMISSIONS and path.is_dir():
        return open_present(path.parents[1]), [
            path if Path(place).name != path.name else Path(place)
        ]
    leaderboard = open_present(place)
    return leaderboard, leaderboard.entry_folders()


def _check(
    leaderboard: Leaderboard, folder: Path, judge: Judge | InputError, reproduce: bool
) -> Checked:
    has_weights = os.path.lexists(folder / WEIGHTS_FILE)

    def verdict(status: Status, score: float | None = None, *faults: str) -> Verdict:
        name, faults = printable(folder.name), tuple(map(printable, faults))
        return Verdict(leaderboard.name, name, status, score, has_weights, faults)

    try:
        entry = read_entry(folder)
        leaderboard.check_case(folder.name)
        _check_rules(entry, leaderboard, folder)
        if isinstance(judge, InputError):
            status: Status = "rejected" if isinstance(judge, OtherLabelsError) else "unchecked"
            return Checked(verdict(status, None, *judge.faults))
        _check_equal(folder, "labels_hash", entry.labels_hash, judge.labels_hash)
        _check_equal(folder, "images", entry.images, len(judge.split))
        _check_equal(folder, "max_detections", entry.max_detections, judge.cap)
        scores = judge.score(folder / PREDICTIONS_FILE)
        _check_scores(entry, scores, folder)
        if rerun := reproduce and has_weights:
            rerun_weights(folder, entry, judge)
    except MissingExtraError as error:
        return Checked(verdict("unchecked", None, *error.faults))
    except InputError as error:
        return Checked(verdict("rejected", None, *error.faults))
    score = scores.metrics[leaderboard.rules.main_metric]
    return Checked(verdict("reproduced" if rerun else "rescored", score), entry, scores)


def _check_rules(entry: Entry, leaderboard: Leaderboard, folder: Path) -> None:
    rules = leaderboard.rules
    for key in ("task", "split", "protocol"):
        _check_equal(folder, key, getattr(entry, key), getattr(rules, key))
    _check_equal(folder, "labels_hash", entry.labels_hash, rules.labels_hash or entry.labels_hash)
    if entry.rules_hash != rules.rules_hash():
        raise InputError(
            f"{folder}: it was made for other rules than those in {leaderboard.rules_file}. Undo"
            " any change to that file, since new rules make a new version, or submit it again."
        )


def _check_equal(folder: Path, key: str, stated: object, wanted: object) -> None:
    if stated != wanted:
        raise InputError(
            f"{folder / RESULT_FILE}: its {key} is {stated}, and the leaderboard's is {wanted}."
            f" {SUBMIT_AGAIN}"
        )


def _check_scores(entry: Entry, scores: Scores, folder: Path) -> None:
    stated, actual = (
        dict(_flat({key: getattr(own, key) for key in ("metrics", "per_class", "slices")}))
        for own in (entry, scores)
    )
    wrong = [key for key in actual | stated if not _agree(stated.get(key, ""), actual.get(key, ""))]
    if wrong:
        key, more = wrong[0], f", and {len(wrong) - 1:,} more figures differ" * (len(wrong) > 1)
        raise InputError(
            f"{folder / RESULT_FILE}: it gives {'.'.join(key)} as {stated.get(key, 'nothing')}, but"
            f" the predictions score {actual.get(key, 'nothing')}{more}. {SUBMIT_AGAIN}"
        )


def _flat(tree: Mapping[str, Any], *above: str) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, *above, key)
        else:
            yield (*above, key), value


def _agree(stated: object, actual: object) -> bool:
    if isinstance(stated, int | float) and isinstance(actual, int | float):
        return abs(stated - actual) <= _ROUNDING
    return stated == actual
