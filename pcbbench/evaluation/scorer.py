"""Reading the truth once, and scoring any number of predictions against it."""

from dataclasses import dataclass, field
from typing import Any

from pcbbench.core.checks import check_choice, check_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Problem, Problems
from pcbbench.core.staging import PathLike
from pcbbench.datasets.load import load
from pcbbench.evaluation.scoring import (
    PROTOCOL_NAMES,
    Scored,
    ScoredObjects,
    default_protocol,
    score,
)
from pcbbench.evaluation.suspicion import look_for_binary_masks, look_for_slips
from pcbbench.formats.predictions import Keys, Predictions, Source, label_of, read_predictions
from pcbbench.formats.predictions.keys import require_sizes
from pcbbench.metrics.protocols import SEMANTIC


def load_truth(dataset: PathLike | Dataset, read_options: dict[str, Any]) -> Dataset:
    whole = load(dataset, **{"repair": False, **read_options})
    if not len(whole):
        raise InputError(f"{whole.source}: the dataset has no images to score.")
    return whole


@dataclass
class Scorer:
    """`scorer(predictions)` gives the matching or pixel counts behind `evaluate`.

    dataset: one split.
    protocol: None follows the kind of the first predictions, and holds for later ones.
    """

    dataset: Dataset
    protocol: str | None = None
    max_detections: int | None = None
    score_threshold: float | None = None
    keys: Keys = field(default_factory=Keys)
    problems: Problems = field(default_factory=Problems)

    def __post_init__(self) -> None:
        check_choice("--protocol", self.protocol, PROTOCOL_NAMES)
        check_number("--max-detections", self.max_detections, 1, 10**9, whole=True)
        check_number("--score-threshold", self.score_threshold, -(10**15), 10**15)
        self.dataset = self.dataset.split()
        if self.dataset.format == "yolo":
            require_sizes(self.dataset, "YOLO labels need")

    def __call__(self, source: Source) -> Scored:
        return self.score(self.read(source), label_of(source))

    def read(self, source: Source) -> Predictions:
        return read_predictions(
            self.dataset, source, self.keys, self.problems, self.score_threshold
        )

    def score(self, predictions: Predictions, label: str) -> Scored:
        self.protocol = self.protocol or default_protocol(predictions)
        if self.protocol == SEMANTIC and self.max_detections:
            raise InputError("--max-detections is for objects, and this protocol scores pixels.")
        scored = self.score_under(self.protocol, predictions)
        if isinstance(scored, ScoredObjects):
            numbered = predictions.numbered and self.keys.class_offset is None
            by_id = predictions.by_id and self.keys.image_key is None
            look_for_slips(scored, label, numbered, by_id, self.problems)
        else:
            look_for_binary_masks(scored, label, self.problems)
        return scored

    def score_under(self, protocol: str, predictions: Predictions) -> Scored:
        problems = self.problems if protocol == self.protocol else Problems()
        return score(
            self.dataset, predictions, protocol, problems, self.max_detections, self.score_threshold
        )

    def found_problems(self) -> tuple[Problem, ...]:
        return self.dataset.problems + self.problems.found()
