"""Predict, score, time, and write the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pcbbench.benchmark.environment import current_environment
from pcbbench.benchmark.result import Result
from pcbbench.benchmark.robustness import corruption_names, measure_robustness
from pcbbench.benchmark.run_report import REPORT_FILE, write_run_report
from pcbbench.core.checks import check_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.fingerprint import file_hash
from pcbbench.core.problems import InputError
from pcbbench.core.records import write_record
from pcbbench.core.staging import PathLike, check_output, staged_folder
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.datasets.load import load
from pcbbench.evaluation.calibration import calibrate, calibration_images, check_escape_limit
from pcbbench.evaluation.evaluate import Evaluation, evaluate
from pcbbench.evaluation.review import completed, review
from pcbbench.evaluation.scorecard import RESULT_FILE, scorecard_of
from pcbbench.evaluation.scorer import Scorer
from pcbbench.evaluation.scoring import cap_for
from pcbbench.formats.predictions import write_predictions
from pcbbench.inference.models import Model, named_files, open_model
from pcbbench.inference.predict import files_of
from pcbbench.inference.predicted import Predicted, check_fit, predict_images
from pcbbench.inference.predictor import Predictor
from pcbbench.inference.tile_choice import Tile, check_tile, tiled
from pcbbench.inference.timing import Timing, measure_speed

_PREDICTIONS_FILE = "predictions.json"
_SLOW_SECONDS = 2.0


@dataclass(frozen=True)
class Run:
    """One model's run. `folder` holds `result`, the predictions and, unless None, `report`."""

    folder: Path
    result: Result
    evaluation: Evaluation
    predicted: Predicted
    report: str | None = None


@dataclass(frozen=True)
class _Job:
    """What is the same for every model. calibration: the split that `escape_limit` is met on."""

    dataset: Dataset
    score_threshold: float
    escape_limit: float | None
    calibration: Dataset | None
    max_detections: int | None
    corruptions: list[str]
    report: bool
    overwrite: bool


def run(
    models: Model | Sequence[Model],
    dataset: PathLike | Dataset,
    out: PathLike | None = None,
    *,
    split: str | None = None,
    score_threshold: float | None = None,
    escape_limit: float | None = None,
    calibration_split: str = "val",
    max_detections: int | None = None,
    tile: Tile = "auto",
    overlap: int | None = None,
    robustness: bool | Sequence[str] = False,
    runtime: str = "auto",
    device: str = "auto",
    report: bool = True,
    overwrite: bool = False,
) -> list[Run]:
    """Benchmark each model on a split: by default test, else val, else the only one.

    out: each model gets a folder in it. By default it is `runs/<dataset>`.
    score_threshold: where detectors are timed, and their escapes and false calls counted;
        by default 0.25.
    escape_limit: in its place, the share of defects that may escape on `calibration_split`.
    max_detections: by default COCO's 100, unless the labels alone pass that.
    tile, overlap: as in `predict`.
    robustness: also score under these corruptions or, with True, under all.
    """
    check_tile(tile, overlap)
    check_number("--score-threshold", score_threshold, 0, 1)
    check_escape_limit(escape_limit, score_threshold)
    check_number("--max-detections", max_detections, 1, 10**9, whole=True)
    corruptions = corruption_names(robustness)
    whole = load(dataset, repair=False)  # as `evaluate` reads it
    chosen = whole.split(split)
    tuned = escape_limit is not None
    calibration = calibration_images(whole, chosen, calibration_split) if tuned else None
    several = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    predictors = [open_model(model, whole, runtime=runtime, device=device) for model in several]
    hashes = [_weights_hash(predictor) for predictor in predictors]  # training may replace them
    root = Path("runs", whole.name) if out is None else Path(out)
    _check_names([predictor.name for predictor in predictors])
    named = [file for model in several for file in named_files(model)]
    for predictor in predictors:
        check_fit(predictor, chosen)
        if tuned and predictor.task != "detection":
            raise InputError(f"{predictor.name} gives masks, with no scores. Drop --escape-limit.")
        out = root / predictor.name
        check_output(out, overwrite, [*files_of(whole, out, *predictors), *named])
    ready = [tiled(predictor, chosen, whole, tile, overlap) for predictor in predictors]
    least = DEFAULT_THRESHOLD if score_threshold is None else score_threshold
    job = _Job(
        chosen, least, escape_limit, calibration, max_detections, corruptions, report, overwrite
    )
    return [_run(each, sha, root / each.name, job) for each, sha in zip(ready, hashes, strict=True)]


def _check_names(names: list[str]) -> None:
    if not names:
        raise InputError("No model was given. `pcbbench list` shows the baselines.")
    for name in names:
        if name in ("", "..") or name != Path(name).name:
            raise InputError(f"{name!r}: a model's name must be usable as a folder's. Rename it.")
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise InputError(f"{name}: two models have this name. Drop or rename one.")


def _weights_hash(predictor: Predictor) -> str | None:
    path = getattr(predictor, "weights_file", None)
    return file_hash(path) if path else None


def _run(predictor: Predictor, weights_hash: str | None, folder: Path, job: _Job) -> Run:
    dataset, threshold, chosen_on = job.dataset, job.score_threshold, None
    options: dict[str, Any] = {}
    if predictor.task == "detection":
        cap = job.max_detections or cap_for(dataset)
        if job.calibration and job.escape_limit is not None:
            trial = predict_images(predictor, job.calibration, "Choosing a threshold")
            scorer, chosen_on = Scorer(job.calibration, "coco", cap), trial.split
            threshold = calibrate(scorer, job.calibration, trial.predictions, job.escape_limit)
        options = {"score_threshold": threshold, "max_detections": cap}
    with staged_folder(folder, job.overwrite) as stage:
        predicted = predict_images(predictor, dataset)
        speed = measure_speed(predictor, dataset, _timing(predicted, min(max(threshold, 0), 1)))
        write_predictions(dataset, predicted.predictions, stage / _PREDICTIONS_FILE)
        # Scoring the file, and not what is in memory, means that anyone can get these scores again.
        evaluation, seen = review(dataset, stage / _PREDICTIONS_FILE, **options)
        evaluation = completed(evaluation, seen)
        if point := evaluation.operating_point:
            point = replace(point, escape_limit=job.escape_limit, chosen_on=chosen_on)
            evaluation = replace(evaluation, operating_point=point)
        score = partial(evaluate, dataset, **options)
        result = Result(
            **vars(scorecard_of(predictor.name, evaluation, seen.scored)),
            uses_template=predictor.uses_template,
            details=dict(predictor.details),
            speed=speed,
            predictions=_PREDICTIONS_FILE,
            environment=current_environment(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            intervals=evaluation.intervals,
            resampling=evaluation.resampling,
            weights_sha256=weights_hash,
            tiling=predicted.tiling,
            robustness=measure_robustness(predictor, dataset, job.corruptions, score, evaluation),
        )
        write_record(stage / RESULT_FILE, result)
        if job.report:
            write_run_report(stage / REPORT_FILE, result, evaluation, seen, predicted.seconds)
    return Run(folder, result, evaluation, predicted, REPORT_FILE if job.report else None)


def _timing(predicted: Predicted, threshold: float) -> Timing:
    """A slow board is timed once. Predicting has warmed the model up."""
    if predicted.seconds.min() > _SLOW_SECONDS and predicted.tiling:
        return Timing(threshold, samples=1, warm_up=False)
    return Timing(threshold)
