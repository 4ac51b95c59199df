"""Classical inspection: compare each image's copper with its template's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.pixels import Rgb
from pcbbench.core.problems import InputError
from pcbbench.core.scaling import Scaling
from pcbbench.core.splits import TRAINED_ON
from pcbbench.inference.predictor import Predictions, check_inputs, read_inputs
from pcbbench.inference.template_diff.changes import Change, find_changes, grown
from pcbbench.inference.template_diff.copper import align, coppers_of
from pcbbench.recipes.baseline import Fault, TemplateDiffRecipe, TemplateDiffSettings
from pcbbench.recipes.parsing import Task, plain_name

_OUTWARD = np.array([-1, -1, 1, 1])
_FEWEST_MEASURED = 5
_MEASURED_SIDE = 1536


@dataclass(frozen=True)
class TemplateDiff:
    """faults: the fault that each class stands for. Other faults are not reported."""

    name: str
    task: Task
    classes: tuple[str, ...]
    faults: tuple[Fault, ...]
    settings: TemplateDiffSettings
    training: str = "none"

    uses_template: ClassVar[bool] = True
    scaling: ClassVar[Scaling] = Scaling()
    device: ClassVar[str] = "cpu"
    runtime: ClassVar[str] = "opencv"

    @property
    def details(self) -> Mapping[str, object]:
        return {"training": self.training, "settings": msgspec.to_builtins(self.settings)}

    def __call__(self, images: Sequence[Rgb], templates: Sequence[Rgb] | None) -> Predictions:
        if templates is None or [t.shape for t in templates] != [i.shape for i in images]:
            raise InputError(f"{self.name}: pass one template for each image, of the same size.")
        found = [self.inspect(*pair) for pair in zip(images, templates, strict=True)]
        if self.task == "segmentation":
            return LabelMaps.from_arrays(self._label_maps(images, found))
        changes = [change for own in found for change in own]
        rows = np.repeat(np.arange(len(found)), [len(own) for own in found])
        limits = np.array([image.shape[1::-1] * 2 for image in images]).reshape(-1, 4)
        xyxy = np.array([change.xyxy for change in changes], float).reshape(-1, 4)
        return Instances(
            image=rows,
            xyxy=(xyxy + self.settings.margin * _OUTWARD).clip(0, limits[rows]),
            class_id=np.array([self.faults.index(change.fault) for change in changes], np.int64),
            score=np.round([change.score for change in changes], 5),
        )

    def inspect(self, image: Rgb, template: Rgb) -> list[Change]:
        copper, expected = coppers_of(image, template, self.settings.copper)
        changes = find_changes(copper, align(expected, copper), self.settings)
        return [change for change in changes if change.fault in self.faults]

    def _label_maps(
        self, images: Sequence[Rgb], found: list[list[Change]]
    ) -> Iterator[NDArray[np.uint8]]:
        margin = self.settings.margin
        for image, changes in zip(images, found, strict=True):
            height, width = image.shape[:2]
            padded = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
            for change in sorted(changes, key=lambda change: change.score):
                left, top, right, bottom = change.xyxy
                area = padded[top : bottom + 2 * margin, left : right + 2 * margin]
                covered = grown(np.pad(change.pixels, margin), margin)
                area[covered > 0] = self.faults.index(change.fault) + 1
            yield padded[margin : margin + height, margin : margin + width]


def template_diff_for(
    name: str, recipe: TemplateDiffRecipe, dataset: Dataset | None
) -> TemplateDiff:
    """The baseline with a dataset's class names and its annotators' margin."""
    if dataset is None:
        return TemplateDiff(name, recipe.task, get_args(Fault), get_args(Fault), recipe.settings)
    check_inputs(dataset, name, uses_template=True)
    spellings: dict[str, Fault] = {
        plain_name(spelling): fault
        for fault in get_args(Fault)
        for spelling in (fault, *recipe.other_names.get(fault, ()))
    }
    faults = [spellings.get(plain_name(own)) for own in dataset.classes]
    unnamed = [own for own, fault in zip(dataset.classes, faults, strict=True) if not fault]
    if unnamed or len(set(faults)) < len(faults) or not faults:
        raise InputError(
            f"{dataset.source}: {name} cannot tell the classes {unnamed or list(dataset.classes)}"
            f" apart. It finds {', '.join(get_args(Fault))}. Rename or drop classes with `pcbbench"
            " convert`, or list your names under [other_names] in a copy of its recipe."
        )
    known = tuple(filter(None, faults))
    return _fit_margin(
        TemplateDiff(name, recipe.task, dataset.classes, known, recipe.settings), dataset
    )


def _fit_margin(model: TemplateDiff, dataset: Dataset) -> TemplateDiff:
    """Some datasets box a defect tightly and others loosely; training labels say which."""
    rows = np.flatnonzero(np.isin(dataset.images.split, TRAINED_ON))
    rows = rows[np.argsort(dataset.images.stem[rows], kind="stable")]
    count = min(model.settings.margin_images, len(rows))
    if not count:
        return model
    sample = dataset.take(rows[np.arange(count) * len(rows) // count])
    truth, margins = sample.to_instances(), []
    for row, (images, templates) in enumerate(read_inputs(sample, uses_template=True)):
        assert templates
        own = truth.take(truth.image == row)
        if not len(own):
            continue
        # Of a whole board, the part round its first defect is enough.
        last = np.array(images[0].shape[1::-1]) - _MEASURED_SIDE
        left, top = np.minimum(own.xyxy[0, :2] - _MEASURED_SIDE // 2, last).clip(0).astype(int)
        part = np.s_[top : top + _MEASURED_SIDE, left : left + _MEASURED_SIDE]
        for change in model.inspect(images[0][part], templates[0][part]):
            alike = own.xyxy[own.class_id == model.faults.index(change.fault)]
            reach = (alike - [left, top, left, top] - change.xyxy) * _OUTWARD
            margins += reach[reach.min(axis=1) >= -2].mean(axis=1).tolist()
    if len(margins) < _FEWEST_MEASURED:
        return model
    settings = msgspec.structs.replace(model.settings, margin=max(round(np.median(margins)), 0))
    return replace(model, settings=settings, training=f"margin measured on {count} training images")
