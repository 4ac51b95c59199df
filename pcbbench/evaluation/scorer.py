"""Reading the truth once, and scoring any number of predictions against it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from pcbbench.recipes.catalog import recipe_files


def load_truth(dataset: PathLike | Dataset, read_options: dict[str, Any]) -> Dataset:
    whole = load(dataset, **{"repair": False, **read_options})
    if not len(whole):
        raise InputError(f"{whole.source}: the dataset has no images to score.")
    return whole


@dataclass
class Scorer:
    """`scorer(predictions)` gives the matching or pixel counts behind `evaluate`.

    dataset: one split.
    whole: the dataset with all its splits, to say which one misplaced predictions fit.
    protocol: None follows the kind of the first predictions, and holds for later ones.
    """

    dataset: Dataset
    protocol: str | None = None
    max_detections: int | None = None
    score_threshold: float | None = None
    keys: Keys = field(default_factory=Keys)
    problems: Problems = field(default_factory=Problems)
    whole: Dataset | None = None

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
        try:
            return self._read(source)
        except InputError as error:
            if isinstance(source, str | os.PathLike) and (cause := self._mix_up(source)):
                raise InputError(f"{source}: {cause}") from error
            raise

    def read_one_of_several(self, source: Source) -> Predictions:
        """The class offset is meant for those that number their classes, not for any with names."""
        if self.keys.class_offset and isinstance(source, str | os.PathLike):
            plain = replace(self, keys=Keys(self.keys.image_key), problems=Problems())
            with suppress(InputError):
                if not (read := plain._read(source)).numbered:
                    self.problems.merge(plain.problems)
                    return read
        return self.read(source)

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

    def _read(self, source: Source) -> Predictions:
        return read_predictions(
            self.dataset, source, self.keys, self.problems, self.score_threshold
        )

    def _mix_up(self, path: PathLike) -> str | None:
        """The likely slip behind predictions that cannot be read."""
        if path in recipe_files("baselines") and not os.path.exists(path):
            return (
                f"this is a model, not its predictions. Run `pcbbench run {path} --on DATASET`,"
                " and give the folder that it writes."
            )
        if self.whole is None:
            return None
        own, fitting = self.dataset.images.split[0], []
        for split in sorted(self.whole.images.split_sizes.keys() - {own}):
            with suppress(InputError):
                replace(self, dataset=self.whole.split(split), problems=Problems())._read(path)
                fitting.append(split)
        if not fitting:
            return None
        options = " or ".join(f"--split {split}" for split in fitting)
        return f"these predictions do not fit the split {own}, but another. Pass {options}."
