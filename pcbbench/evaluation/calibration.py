"""The score threshold that meets a limit on escapes, chosen on a split that is not scored."""

from dataclasses import replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from pcbbench.core.checks import check_number
from pcbbench.core.columns import Floats
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Problems
from pcbbench.core.splits import choose_split
from pcbbench.evaluation.scorer import Scorer
from pcbbench.evaluation.scoring import ScoredObjects
from pcbbench.formats.predictions import Source, label_of
from pcbbench.metrics import inspection
from pcbbench.metrics.outcomes import outcomes_at

_DIGITS = range(3, 7)  # thresholds are printed with up to six


def check_escape_limit(escape_limit: float | None, score_threshold: float | None) -> None:
    check_number("--escape-limit", escape_limit, 0, 1)
    if escape_limit is not None and score_threshold is not None:
        raise InputError("--escape-limit chooses the threshold. Leave out --score-threshold.")


def calibration_images(whole: Dataset, scored: Dataset, split: str) -> Dataset:
    name = choose_split(whole.images.split_sizes, split, whole.source, "--calibration-split")
    if name == scored.images.split[0]:
        raise InputError(
            f"{whole.source}: the threshold would be chosen on {name}, which is the split that is"
            " scored. Name another with --calibration-split."
        )
    return whole.split(name)


def calibrate(scorer: Scorer, images: Dataset, source: Source, escape_limit: float) -> float:
    """The highest threshold at which at most this share of the objects escape, rounded down."""
    scored = replace(scorer, dataset=images, problems=Problems(), whole=None)(source)
    assert isinstance(scored, ScoredObjects)
    thresholds = inspection.escape_thresholds(outcomes_at(scored.matching))
    count, split, label = len(thresholds), images.images.split[0], label_of(source)
    if not count:
        raise InputError(f"{label}: the split {split} has no defects to set a threshold on.")
    threshold = float(thresholds[np.arange(count) / count <= escape_limit][-1])
    if np.isinf(threshold):
        unseen = int(np.isinf(thresholds).sum())
        raise InputError(
            f"{label}: no threshold meets --escape-limit {escape_limit:g}, since {unseen:,} of"
            f" {count:,} defects in {split} ({unseen / count:.4f}) have no detection at all. Raise"
            " the limit, or predict with a lower score threshold."
        )
    return _rounded_down(threshold, scored.matching.scores)


def _rounded_down(threshold: float, scores: Floats) -> float:
    """With the fewest digits that let in no further detection.

    The threshold is one detection's score. Shown rounded to the nearest, it could lose that one.
    """
    below = scores[scores < threshold].max(initial=-np.inf)
    rounded = [float(Context(n, ROUND_FLOOR).create_decimal(repr(threshold))) for n in _DIGITS]
    return next((short for short in rounded if short > below), rounded[-1])
