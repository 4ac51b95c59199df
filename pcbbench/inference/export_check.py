"""How far an exported model is from its source."""

from dataclasses import dataclass

import numpy as np

from pcbbench.augmentation.requirements import training_split
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.evaluation.evaluate import evaluate
from pcbbench.evaluation.scorecard import main_metric_of
from pcbbench.inference.pipeline import Pipeline
from pcbbench.inference.predicted import predict_images
from pcbbench.inference.predictor import check_inputs, read_inputs
from pcbbench.inference.tile_choice import tiled

_ROUNDING = 1e-3
_WINDOWS = (2, 96, 160), (1, 203, 141)
_MOST_SCORED = 100


@dataclass(frozen=True)
class Check:
    """measure: `output`, or a main metric. difference: the largest error, or the score lost."""

    measure: str
    difference: float
    limit: float
    passed: bool
    images: int
    split: str | None = None
    source_score: float | None = None


def compare_outputs(source: Pipeline, exported: Pipeline, dataset: Dataset) -> Check:
    """Every raw output, on two shapes of batch. An error counts against the largest value."""
    check_inputs(dataset, source.name, source.uses_template)
    errors = []
    for count, width, height in _WINDOWS:
        sample = dataset.take(np.arange(min(count, len(dataset))))
        inputs = [images + (own or []) for images, own in read_inputs(sample, source.uses_template)]
        batches = [source.prepare(each, (width, height)) for each in zip(*inputs, strict=True)]
        for wanted, found in zip(source.engine(*batches), exported.engine(*batches), strict=True):
            errors.append(np.abs(found - wanted).max() / np.abs(wanted).max(initial=1e-2))
    worst = float(np.max(errors))
    return Check("output", worst, _ROUNDING, worst <= _ROUNDING, min(len(dataset), 2))


def compare_scores(source: Pipeline, exported: Pipeline, dataset: Dataset, limit: float) -> Check:
    """The main metric on val or, without one, on the training images. Never on test."""
    split = "val" if "val" in dataset.images.split_sizes else training_split(dataset)
    part = dataset.split(split)
    part = part.take(np.sort(np.random.default_rng(1).permutation(len(part))[:_MOST_SCORED]))
    metric = main_metric_of(source.task)
    before, after = (
        evaluate(part, predict_images(tiled(each, part), part).predictions).metrics[metric]
        for each in (source, exported)
    )
    if before is None or after is None:
        raise InputError(f"{dataset.source}: split {split} has no defects to check an export on.")
    return Check(metric, before - after, limit, before - after <= limit, len(part), split, before)
