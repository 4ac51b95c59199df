"""A leaderboard's labels, and the one way in which predictions are scored against them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcbbench.core.dataset import Dataset
from pcbbench.core.fingerprint import labels_hash
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.datasets.load import locate
from pcbbench.datasets.store import is_prepared, read_manifest
from pcbbench.evaluation.groups import slices_of
from pcbbench.evaluation.scorer import Scorer, load_truth
from pcbbench.evaluation.scoring import Scored
from pcbbench.leaderboard.locating import Leaderboard
from pcbbench.metrics.figures import Figures, rows_of
from pcbbench.metrics.protocols import PROTOCOLS
from pcbbench.recipes.benchmark import Benchmark
from pcbbench.recipes.parsing import Task


class OtherLabelsError(InputError):
    """The dataset could be read, and it is not the leaderboard's."""


@dataclass(frozen=True)
class Scores:
    metrics: Figures
    per_class: dict[str, Figures]
    slices: dict[str, Figures]
    scored: Scored


class Judge:
    """whole, split: the dataset as it was read, whose ids and order predictions may refer to."""

    def __init__(self, leaderboard: Leaderboard, dataset: PathLike | Dataset | None = None) -> None:
        self.rules = rules = leaderboard.rules
        source = leaderboard.dataset if dataset is None else dataset
        self.whole = load_truth(source, {"format": rules.format if dataset is None else None})
        self.split = self.whole.split(rules.split)
        if rules.task == "segmentation":
            self.split = replace(self.split, label_maps=self.split.to_label_maps())
        self.labels_hash = labels_hash(self.split, rules.task)
        if cause := self._difference(source):
            raise OtherLabelsError(
                f"{self.whole.source}: {cause}, so it is not the data of {leaderboard.name}. Use"
                " the copy that the leaderboard was made from; other labels need a new version."
            )
        self.truth = _as_hashed(self.split, rules)
        self._seen = slices_of(self.whole, self.truth, "seen") if rules.seen_apart else None

    @property
    def cap(self) -> int | None:
        protocol = PROTOCOLS.get(self.rules.protocol)
        return self.rules.max_detections or (protocol.cap if protocol else None)

    def hash_for(self, task: Task) -> str:
        """The split's hash as a model of `task` records it. Boxes can enter for masks, and back."""
        return self.labels_hash if task == self.rules.task else labels_hash(self.split, task)

    def score(self, file: Path) -> Scores:
        """`file` is as `write_predictions` gives it, so it names its images and classes."""
        scored = Scorer(self.truth, self.rules.protocol, self.rules.max_detections)(file)
        metrics, per_class = scored.figures
        slices = {}
        if seen := self._seen:
            table = {"images": np.bincount(seen.of_image)} | scored.by_group(seen.of_image)
            slices = dict(zip(seen.names, rows_of(table), strict=True))
        return Scores(metrics, per_class, slices, scored)

    def _difference(self, source: PathLike | Dataset) -> str | None:
        rules, classes = self.rules, self.whole.classes
        if sorted(classes) != sorted(rules.classes):
            return f"its classes are {', '.join(classes)}, not {', '.join(rules.classes)}"
        if wanted := rules.labels_hash:
            cause = f"its {rules.split} labels hash to {self.labels_hash[:12]}, not {wanted[:12]}"
            return None if self.labels_hash == wanted else cause
        # With no hash to go by, the published counts that `prepare` checked must do.
        folder = Path(self.whole.source) if isinstance(source, Dataset) else locate(source)
        if not is_prepared(folder) or (manifest := read_manifest(folder)).name != rules.dataset:
            return f"it was not stored by `pcbbench prepare {rules.dataset}`"
        if manifest.differences:
            return f"it differs from the published dataset ({manifest.differences[0]})"
        return None


def _as_hashed(split: Dataset, rules: Benchmark) -> Dataset:
    """Without what the hash leaves out and a score could feel: the images' order, and areas."""
    ordered = split.take(np.argsort(split.images.stem, kind="stable"))
    if rules.task == "segmentation":
        return ordered
    return replace(ordered, instances=replace(ordered.to_instances(), area=None))
