"""One loss for either task."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pcbbench.core.problems import InputError
from pcbbench.models import Model
from pcbbench.models.detection.pcbnet import PcbNetDetector
from pcbbench.models.detection.yolo import YoloDetector
from pcbbench.recipes.networks import BoxLoss, CellLoss, Loss, PixelLoss
from pcbbench.training.batches import DetectionBatch, SegmentationBatch
from pcbbench.training.losses.boxes import box_terms
from pcbbench.training.losses.cells import cell_terms
from pcbbench.training.losses.pixels import pixel_terms


class LossValue(NamedTuple):
    """total: what to differentiate. terms: its parts for the log, as means without gradient.

    A YOLO's total is the sum of its terms times the batch size, as its SGD rates assume.
    """

    total: Tensor
    terms: dict[str, Tensor]


def compute_loss(
    loss: Loss,
    model: Model,
    output: list[Tensor] | Tensor,
    batch: DetectionBatch | SegmentationBatch,
    weights: Mapping[Any, float] | None = None,
) -> LossValue:
    """The loss of `output = model(batch.images, batch.templates)`. `weights` scale its terms."""
    with torch.autocast(batch.images.device.type, enabled=False):
        match loss, model, output, batch:
            case BoxLoss(), YoloDetector(), list(), DetectionBatch():
                terms, scale = box_terms(loss, model.anchors, output, batch), len(batch.images)
            case CellLoss(), PcbNetDetector(), list(), DetectionBatch():
                terms, scale = cell_terms(loss, output, batch), 1
            case PixelLoss(), _, Tensor(), SegmentationBatch():
                terms, scale = pixel_terms(loss, output, batch.masks), 1
            case _:
                raise InputError(f"this {loss.task} loss needs its own kind of model and batch.")
    terms = {name: term * (weights or {}).get(name, 1) for name, term in terms.items()}
    total = scale * torch.stack(list(terms.values())).sum()
    return LossValue(total, {name: term.detach() for name, term in terms.items()})
