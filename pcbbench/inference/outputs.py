"""Checking what a predictor returns, and joining the outputs of several calls."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from pcbbench.core.columns import objects
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import IGNORE, LabelMaps
from pcbbench.core.pixels import Rgb
from pcbbench.core.problems import InputError
from pcbbench.inference.predictor import Predictions, Predictor


def call_checked(
    predictor: Predictor, images: Sequence[Rgb], templates: Sequence[Rgb] | None
) -> Predictions:
    """Anyone's code may be behind a predictor, and a slip there must not become a score."""
    output: object = predictor(images, templates)
    name, count = predictor.name, len(predictor.classes)
    if predictor.task == "detection":
        if not isinstance(output, Instances):
            raise InputError(f"{name}: a detection model returns Instances.")
        if not len(output):
            return _no_boxes()
        if output.score is None or output.class_id.min() < 0 or output.class_id.max() >= count:
            raise InputError(f"{name}: give each box a score, and an index into `classes`.")
        if output.image[0] < 0 or output.image[-1] >= len(images):
            raise InputError(f"{name}: give each box the index of its image within the call.")
        if not (np.isfinite(output.xyxy).all() and np.isfinite(output.score).all()):
            raise InputError(f"{name}: a box or score is NaN or infinite. Check the model.")
        return output
    if not isinstance(output, LabelMaps):
        raise InputError(f"{name}: a segmentation model returns LabelMaps.")
    if list(zip(output.height, output.width, strict=True)) != [own.shape[:2] for own in images]:
        raise InputError(f"{name}: return one map for each image, at that image's own size.")
    if any(((runs[:, 2] > count) | (runs[:, 2] < IGNORE)).any() for runs in output.runs):
        raise InputError(f"{name}: a map holds a value beyond the model's `classes`.")
    return output


def join(outputs: Sequence[Predictions], each: int = 1) -> Predictions:
    """One table from the checked outputs of successive calls on `each` images."""
    if maps := [output for output in outputs if isinstance(output, LabelMaps)]:
        return LabelMaps(
            objects([runs for part in maps for runs in part.runs]),
            np.concatenate([part.width for part in maps]),
            np.concatenate([part.height for part in maps]),
        )
    parts = [
        replace(output, image=output.image + call * each)
        for call, output in enumerate(outputs)
        if isinstance(output, Instances) and len(output)
    ] or [_no_boxes()]
    if any(part.shape is not None for part in parts):  # a model may outline only some objects
        parts = [
            replace(part, shape=np.full(len(part), None)) if part.shape is None else part
            for part in parts
        ]
    columns = {
        column.name: np.concatenate([getattr(part, column.name) for part in parts])
        for column in fields(Instances)
        if all(getattr(part, column.name) is not None for part in parts)
    }
    return Instances(**columns)


def _no_boxes() -> Instances:
    return replace(Instances.empty(), score=np.zeros(0))
