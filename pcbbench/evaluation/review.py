"""What became of each object and each prediction, and which images went worst."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcbbench.core.columns import Bools, Floats, Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.problems import Problems
from pcbbench.core.staging import PathLike
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.evaluation.evaluate import class_curves, evaluate, intervals_of, object_confusion
from pcbbench.evaluation.groups import plan_resampling
from pcbbench.evaluation.operating_point import operating_point
from pcbbench.evaluation.results import Evaluation
from pcbbench.evaluation.scoring import Scored, ScoredObjects, ScoredPixels, score
from pcbbench.formats.predictions import Predictions, Source
from pcbbench.metrics import inspection
from pcbbench.metrics.outcomes import Outcome, Outcomes, outcomes_at

_ESCAPE_WEIGHT = 3
_RESAMPLING_BUDGET = 200_000_000


@dataclass(frozen=True, eq=False)
class Review:
    """Outcomes as `eval --score-threshold` counts them.

    Where pixels were scored, each connected region is an object, as under `coco-masks`.
    """

    scored: Scored
    score_threshold: float = DEFAULT_THRESHOLD

    @property
    def dataset(self) -> Dataset:
        """The scored split, whose classes include any that only the predictions have."""
        return self.scored.dataset

    @cached_property
    def outcomes(self) -> Outcomes:
        """`outcomes.truth` has the rows of `truth`, and `outcomes.found` those of `found`."""
        if isinstance(self.scored, ScoredObjects):
            return outcomes_at(self.scored.matching, self.score_threshold)
        regions = score(self.dataset, Predictions(self.scored.found), "coco-masks", Problems())
        assert isinstance(regions, ScoredObjects)
        return outcomes_at(regions.matching)

    @property
    def truth(self) -> Instances:
        return self.outcomes.matching.truth

    @property
    def found(self) -> Instances:
        return self.outcomes.matching.found

    @cached_property
    def escaped(self) -> Bools:
        """The objects with no detection on them, of any class."""
        return inspection.escapes(self.outcomes)

    @cached_property
    def false_call(self) -> Bools:
        """The detections that are on no object."""
        return inspection.false_calls(self.outcomes)

    @cached_property
    def badness(self) -> Floats:
        """For each image, 0 if nothing is wrong.

        For objects it is 3 for each escape and 1 for each wrong detection. For pixels it is the
        number that have the wrong class.
        """
        images = len(self.dataset)
        if isinstance(self.scored, ScoredPixels):
            counts = self.scored.counts
            wrong = counts.pixels * (counts.truth != counts.found)
            return np.bincount(counts.image, wrong, images).astype(float)
        kind = self.outcomes.found
        faulty = self.found.image[(kind != Outcome.CORRECT) & (kind < Outcome.IGNORED)]
        escapes = np.bincount(self.truth.image[self.escaped], minlength=images)
        return (_ESCAPE_WEIGHT * escapes + np.bincount(faulty, minlength=images)).astype(float)

    def trade_off(self, thresholds: Floats) -> tuple[Ints, Ints]:
        """The escapes and the false calls that each threshold would give."""
        flagged_at, false_scores = self._deciding_scores
        return flagged_at.searchsorted(thresholds), (-false_scores).searchsorted(
            -thresholds, "right"
        )

    def telling_thresholds(self, steps: int) -> Floats:
        """Rising thresholds, closest together where escapes or false calls are few."""
        chosen = [np.array([self.score_threshold])]
        for scores in self._deciding_scores:
            if len(scores := scores[np.isfinite(scores)]):
                chosen.append(scores[np.geomspace(1, len(scores), steps).round().astype(int) - 1])
        return np.unique(np.concatenate(chosen))

    @cached_property
    def _deciding_scores(self) -> tuple[Floats, Floats]:
        every = outcomes_at(self.outcomes.matching)
        false_scores = every.matching.scores[inspection.false_calls(every)]
        return inspection.escape_thresholds(every), -np.sort(-false_scores)

    def worst_images(self, most: int | None = None) -> Ints:
        """The rows of the images with a mistake, worst first."""
        order = np.argsort(-self.badness, kind="stable")
        return order[self.badness[order] > 0][:most]


def review(
    dataset: PathLike | Dataset, predictions: Source, **options: Any
) -> tuple[Evaluation, Review]:
    """`evaluate`'s result for these arguments, and the outcomes behind it.

    Without `score_threshold` or `escape_limit`, detections count from a score of 0.25.
    """
    kept: list[Scored] = []
    evaluation = evaluate(dataset, predictions, on_scored=kept.append, **options)
    point = evaluation.operating_point
    return evaluation, Review(kept[0], point.score_threshold if point else DEFAULT_THRESHOLD)


def completed(
    evaluation: Evaluation, seen: Review, seed: int = 0, resample_by: str | None = None
) -> Evaluation:
    """With intervals, curves and an operating point, where it was made without them.

    A very large job gets as few as 200 resamples in place of 1,000.
    """
    scored, dataset = seen.scored, seen.dataset
    more: dict[str, Any] = {}
    if evaluation.resampling is None and len(dataset) > 1:
        affordable = _RESAMPLING_BUDGET // (scored.resampler().cost + len(dataset))
        resamples = min(max(affordable // 100 * 100, 200), 1000)
        resampling, unit = plan_resampling(dataset, resamples, seed, resample_by)
        more |= {"intervals": intervals_of(scored, resampling, unit), "resampling": resampling}
    if isinstance(scored, ScoredObjects):
        more["curves"] = evaluation.curves or class_curves(scored)
        if evaluation.operating_point is None:
            more["operating_point"] = operating_point(dataset, seen.outcomes, None)
            more["confusion"] = object_confusion(dataset, seen.outcomes)
    return replace(evaluation, **more)
