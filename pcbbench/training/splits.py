"""The images that a run learns from, and those that it is validated on. Never the test split."""

from dataclasses import dataclass
from typing import Self

from msgspec import Struct

from pcbbench.augmentation.requirements import training_split
from pcbbench.core.dataset import Dataset
from pcbbench.core.fingerprint import labels_hash
from pcbbench.core.problems import InputError
from pcbbench.evaluation.evaluate import evaluate
from pcbbench.evaluation.scoring import cap_for
from pcbbench.inference.network import NetworkPredictor
from pcbbench.inference.predicted import predict_images
from pcbbench.inference.predictor import check_inputs
from pcbbench.inference.tile_choice import tiled
from pcbbench.models import Model
from pcbbench.recipes.networks import Architecture
from pcbbench.recipes.parsing import Task
from pcbbench.report.wording import TASK_HEADLINES

_MERIT = {"map": 0.9, "map50": 0.1, "miou": 1.0}


class DataFacts(Struct, frozen=True):
    """The hashes are of the labels, as in a result's `labels_hash`."""

    name: str
    classes: tuple[str, ...]
    split: str
    images: int
    labels_hash: str
    val_images: int
    val_labels_hash: str | None


@dataclass(frozen=True)
class Splits:
    train: Dataset
    val: Dataset | None

    @classmethod
    def of(cls, whole: Dataset, name: str, model: Architecture) -> Self:
        split = training_split(whole)
        if split == "test":
            raise InputError(
                f"{whole.source}: its only split is test, which is never trained on. Make a train"
                " split with `pcbbench split`."
            )
        validated = split != "val" and "val" in whole.images.split_sizes
        splits = cls(whole.split(split), whole.split("val") if validated else None)
        for part in filter(None, [splits.train, splits.val]):
            check_inputs(part, name, model.template)
        return splits

    def facts(self, task: Task) -> DataFacts:
        train, val = self.train, self.val
        return DataFacts(
            name=train.name,
            classes=train.classes,
            split=str(train.images.split[0]),
            images=len(train),
            labels_hash=labels_hash(train, task),
            val_images=len(val or ()),
            val_labels_hash=labels_hash(val, task) if val else None,
        )


def validate(model: Model, val: Dataset) -> dict[str, float]:
    """The main scores, as `run` would give them. Those that are undefined are left out."""
    predictor = NetworkPredictor(model, "validation")
    found = predict_images(tiled(predictor, val), val).predictions
    cap = cap_for(val) if predictor.task == "detection" else None
    metrics = evaluate(val, found, max_detections=cap).metrics
    return {
        name: score
        for name in TASK_HEADLINES[predictor.task]
        if (score := metrics[name]) is not None
    }


def merit(scores: dict[str, float]) -> float:
    """What the best weights are chosen by. Weights with no scores come last."""
    return sum(_MERIT.get(name, 0) * score for name, score in scores.items()) if scores else -1
