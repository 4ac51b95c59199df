"""The scores in a `result.json`. `eval --result` writes only these, and `run` adds to them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pcbbench.core.fingerprint import boxes_hash, masks_hash, objects_hash
from pcbbench.core.problems import InputError
from pcbbench.core.records import read_record
from pcbbench.core.staging import PathLike
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.evaluation.operating_point import operating_point
from pcbbench.evaluation.results import Evaluation, OperatingPoint
from pcbbench.evaluation.scoring import Scored, ScoredPixels
from pcbbench.metrics.figures import Figures
from pcbbench.metrics.outcomes import outcomes_at
from pcbbench.recipes.parsing import Task

S = TypeVar("S", bound="Scorecard")

FORMAT_VERSION = 1
RESULT_FILE = "result.json"
_WRITERS = "`pcbbench run` or `pcbbench eval --result`"


@dataclass(frozen=True, kw_only=True)
class Scorecard:
    """Results are comparable when their `labels_hash`, `protocol` and `max_detections` are equal.

    max_detections: the cap on each image's detections of a class; None for masks.
    operating_point: escapes and false calls at its `score_threshold`; None for masks.
    """

    format_version: int
    model: str
    task: Task
    dataset: str
    split: str
    images: int
    labels_hash: str
    protocol: str
    metrics: Figures
    per_class: dict[str, Figures]
    max_detections: int | None = None
    operating_point: OperatingPoint | None = None

    @property
    def main_metric(self) -> str:
        return main_metric_of(self.task)


def main_metric_of(task: Task) -> str:
    return "map" if task == "detection" else "miou"


def scorecard_of(model: str, evaluation: Evaluation, scored: Scored) -> Scorecard:
    """Where `evaluation` has no operating point, calls count from the default threshold."""
    dataset, point = scored.dataset, evaluation.operating_point
    if isinstance(scored, ScoredPixels):
        labels = masks_hash(replace(dataset, label_maps=scored.truth))
    else:
        matching = scored.matching
        labels = objects_hash(dataset) if matching.protocol.masks else boxes_hash(dataset)
        point = point or operating_point(dataset, outcomes_at(matching, DEFAULT_THRESHOLD), None)
    return Scorecard(
        format_version=FORMAT_VERSION,
        model=model,
        task="segmentation" if isinstance(scored, ScoredPixels) else "detection",
        dataset=dataset.name,
        split=evaluation.split,
        images=evaluation.images,
        labels_hash=labels,
        protocol=evaluation.protocol,
        metrics=evaluation.metrics,
        per_class=evaluation.per_class,
        max_detections=evaluation.max_detections,
        operating_point=point,
    )


def result_file(source: PathLike) -> Path:
    """A result is named by its file, or by the folder that holds it."""
    return Path(source, RESULT_FILE) if os.path.isdir(source) else Path(source)


def read_scorecard(source: PathLike, kind: type[S]) -> S:
    if not (file := result_file(source)).exists():
        raise InputError(f"{file}: there is no such file. Name a result from {_WRITERS}.")
    return read_record(file, kind, FORMAT_VERSION, f"Name a result from {_WRITERS}.")


def stored_threshold(source: PathLike) -> float:
    """The score threshold that a result's escapes and false calls were counted at."""
    point = read_scorecard(source, Scorecard).operating_point
    if point is None:
        raise InputError(f"{source}: this result has no score threshold. Give a number instead.")
    return point.score_threshold
