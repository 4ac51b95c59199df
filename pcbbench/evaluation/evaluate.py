"""Score predictions against a dataset."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from pcbbench.core.checks import check_choice, check_number
from pcbbench.core.columns import Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.problems import InputError
from pcbbench.core.records import write_record
from pcbbench.core.staging import PathLike, check_output, staged_file
from pcbbench.datasets.destination import input_places
from pcbbench.evaluation.calibration import calibrate, calibration_images, check_escape_limit
from pcbbench.evaluation.groups import SLICINGS, Groups, plan_resampling, slices_of
from pcbbench.evaluation.operating_point import operating_point
from pcbbench.evaluation.results import Confusion, Evaluation, Resampling
from pcbbench.evaluation.scorecard import scorecard_of
from pcbbench.evaluation.scorer import Scorer, load_truth
from pcbbench.evaluation.scoring import (
    PIXEL_PROTOCOLS,
    PROTOCOL_NAMES,
    Scored,
    ScoredObjects,
    ScoredPixels,
)
from pcbbench.formats.predictions import Keys, Predictions, Source, label_of, model_name
from pcbbench.metrics import inspection
from pcbbench.metrics.bootstrap import bootstrap, centred_interval
from pcbbench.metrics.detection import pr_curves
from pcbbench.metrics.figures import Figures, rows_of
from pcbbench.metrics.outcomes import Outcomes, outcomes_at
from pcbbench.metrics.tally import Tally

__all__ = ["Evaluation", "evaluate"]


def evaluate(
    dataset: PathLike | Dataset,
    predictions: Source,
    *,
    split: str | None = None,
    protocol: str | None = None,
    max_detections: int | None = None,
    class_offset: int | None = None,
    image_key: Literal["id", "name"] | None = None,
    score_threshold: float | None = None,
    escape_limit: float | None = None,
    calibration: Source | None = None,
    calibration_split: str = "val",
    opportunities: float | None = None,
    by: Sequence[str] = (),
    curves: bool = False,
    resamples: int | None = None,
    resample_by: str | None = None,
    seed: int = 0,
    result: PathLike | None = None,
    overwrite: bool = False,
    on_scored: Callable[[Scored], object] | None = None,
    **read_options: Any,
) -> Evaluation:
    """Score one split: by default test, else val, else the only one.

    predictions: a path; `Instances` or `LabelMaps`; a list of COCO results; or an iterable that
        gives, in the split's order, each image's dict of `boxes`, `scores` and `labels` or its
        array of class indices, singly or in batches.
    protocol: by default `coco` for boxes and `semantic` for label maps. `all` adds every other
        protocol that fits.
    max_detections: the cap, in place of the protocol's.
    class_offset, image_key: see `pcbbench.formats.predictions.Keys`.
    score_threshold: adds the operating point. It never changes AP.
    escape_limit: in place of a threshold, the share of defects that may escape. The threshold
        is chosen on `calibration`, the predictions for `calibration_split`.
    opportunities: the places per image that could be defective, for rates in ppm.
    by: slices to add: `board`, or `seen` for boards seen and unseen in training.
    curves: adds precision-recall curves.
    resamples, resample_by, seed: add bootstrap intervals.
    result: a file for the scores, with the labels' hash, as `gate` reads them.
    on_scored: is given the matching or pixel counts that the figures come from.
    read_options: the fields of `pcbbench.formats.ReadOptions`, for the dataset.
    """
    by = [by] if isinstance(by, str) else by
    _check_options(score_threshold, escape_limit, calibration, opportunities, by)
    whole = load_truth(dataset, read_options)
    chosen, keys = whole.split(split), Keys(image_key, class_offset)
    named = None if protocol == "all" else protocol
    scorer = Scorer(chosen, named, max_detections, score_threshold, keys, whole=whole)
    groups = {slicing: slices_of(whole, chosen, slicing) for slicing in by}
    plan = None if resamples is None else plan_resampling(chosen, resamples, seed, resample_by)
    if result is not None:
        given = [own for own in (predictions, calibration) if isinstance(own, str | os.PathLike)]
        check_output(result, overwrite, [*input_places(whole, result), *given])
    read = scorer.read(predictions)
    scored = scorer.score(read, label_of(predictions))
    if on_scored:
        on_scored(scored)

    more: dict[str, Any] = {}
    outcomes = None
    if isinstance(scored, ScoredPixels):
        if curves or opportunities or calibration is not None:
            raise InputError(
                "Curves, escapes and false calls are for objects, and this protocol scores pixels."
                " Pass --protocol coco-masks to score each region as an object."
            )
        more["confusion"] = _pixel_confusion(scored)
    else:
        more["max_detections"] = scored.matching.protocol.cap
        more["curves"] = class_curves(scored) if curves else {}
        chosen_on = None
        if calibration is not None and escape_limit is not None:
            other = calibration_images(whole, chosen, calibration_split)
            score_threshold = calibrate(scorer, other, calibration, escape_limit)
            chosen_on = other.images.split[0]
        if score_threshold is not None:
            outcomes = outcomes_at(scored.matching, score_threshold)
            point = operating_point(scored.dataset, outcomes, opportunities)
            more["operating_point"] = replace(point, escape_limit=escape_limit, chosen_on=chosen_on)
            more["confusion"] = object_confusion(scored.dataset, outcomes)
    if plan:
        more["intervals"], more["resampling"] = intervals_of(scored, *plan), plan[0]
    if protocol == "all":
        more["protocols"] = {n: scorer.score_under(n, read).figures[0] for n in _fitting(read)}
    more["slices"] = {name: _slices(scored, own, outcomes) for name, own in groups.items()}
    more["problems"] = scorer.found_problems()
    done = Evaluation(scored.protocol, chosen.images.split[0], len(chosen), *scored.figures, **more)
    if result is not None:
        with staged_file(result, overwrite) as stage:
            write_record(stage, scorecard_of(model_name(predictions), done, scored))
    return done


def _check_options(
    score_threshold: float | None,
    escape_limit: float | None,
    calibration: Source | None,
    opportunities: float | None,
    by: Sequence[str],
) -> None:
    check_escape_limit(escape_limit, score_threshold)
    check_number("--opportunities", opportunities, 1, 10**12)
    if (escape_limit is None) != (calibration is None):
        raise InputError(
            "--escape-limit and --calibration go together: the threshold is chosen on the"
            " predictions for another split, never on those that are scored."
        )
    if opportunities and escape_limit is None and score_threshold is None:
        raise InputError("--opportunities needs --score-threshold or --escape-limit.")
    for slicing in by:
        check_choice("--by", slicing, SLICINGS)


def _fitting(predictions: Predictions) -> list[str]:
    found = predictions.found
    if isinstance(found, LabelMaps) or (found.shape is not None and any(found.shape)):
        return list(PROTOCOL_NAMES)
    return [name for name in PROTOCOL_NAMES if name not in PIXEL_PROTOCOLS]


def intervals_of(
    scored: Scored, resampling: Resampling, unit: Ints
) -> dict[str, tuple[float, float] | None]:
    (draws,) = bootstrap([scored.resampler()], unit, resampling.resamples, resampling.seed)
    return {name: centred_interval(own, scored.figures[0][name]) for name, own in draws.items()}


def object_confusion(dataset: Dataset, outcomes: Outcomes) -> Confusion:
    names = [*dataset.classes, "(none)"]
    return Confusion(names, names, outcomes.confusion().tolist())


def _pixel_confusion(scored: ScoredPixels) -> Confusion:
    counts = scored.counts.confusion()
    if counts[:, -1].any():
        return Confusion(scored.names, [*scored.names, "(ignore)"], counts.tolist())
    return Confusion(scored.names, scored.names, counts[:, :-1].tolist())


def class_curves(scored: ScoredObjects) -> dict[str, list[float]]:
    heights = pr_curves(Tally.of(scored.matching, by_class=True)).tolist()
    classes = zip(scored.figures[1].items(), heights, strict=True)
    return {name: curve for (name, figures), curve in classes if figures["objects"]}


def _slices(scored: Scored, groups: Groups, outcomes: Outcomes | None) -> dict[str, Figures]:
    group = groups.of_image
    table = {"images": np.bincount(group)} | scored.by_group(group)
    if outcomes:
        truth, found = outcomes.matching.truth, outcomes.matching.found
        counts = group[truth.image], group[found.image], len(groups.names)
        table |= inspection.counts_by(outcomes, *counts)
    return dict(zip(groups.names, rows_of(table), strict=True))
