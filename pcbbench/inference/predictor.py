"""What every model, runtime and wrapper looks like to the rest of the package."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

from pcbbench.core.board_pixels import can_read_ahead, read_board
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.pixels import Rgb
from pcbbench.core.problems import InputError
from pcbbench.core.threads import map_ahead
from pcbbench.recipes.parsing import Task

Predictions: TypeAlias = Instances | LabelMaps


@runtime_checkable
class Predictor(Protocol):
    """A model that is ready to run.

    name: names the folder of its results.
    classes: what its class ids stand for, without the background.
    details: JSON values that a result records, such as settings and training.
    """

    @property
    def name(self) -> str: ...
    @property
    def task(self) -> Task: ...
    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def uses_template(self) -> bool: ...
    @property
    def details(self) -> Mapping[str, object]: ...

    def __call__(self, images: Sequence[Rgb], templates: Sequence[Rgb] | None) -> Predictions:
        """Predict on images of any size, in their own pixels; rows count within this batch.

        Detection gives instances with scores and segmentation gives label maps. `templates` is
        None unless `uses_template`.
        """


class Wrapper:
    """The base of a predictor that changes what another one is shown."""

    def __init__(self, inner: Predictor) -> None:
        self.inner, self.name, self.task = inner, inner.name, inner.task
        self.classes, self.uses_template = inner.classes, inner.uses_template
        self.details = inner.details


def check_inputs(dataset: Dataset, model: str, uses_template: bool) -> None:
    """Refuse, before any work, a dataset that lacks the pictures that a model needs."""
    images = dataset.images
    needs = [("image file", images.path, "Put the images beside their labels.")]
    if uses_template:
        remedy = (
            "Put them under templates/ with the images' names, or use a model that needs none, such"
            " as pcbnet-single. `predict` also takes one for all, with --template."
        )
        needs.append(("template", images.template, remedy))
    for what, column, remedy in needs:
        lacking = images.name if column is None else images.name[~column.astype(bool)]
        if len(lacking):
            raise InputError(
                f"{dataset.source}: {model} needs each image's {what}, and {len(lacking):,} of"
                f" {len(images):,} have none, such as {lacking[0]}. {remedy}"
            )


def read_inputs(
    dataset: Dataset, uses_template: bool
) -> Iterator[tuple[list[Rgb], list[Rgb] | None]]:
    """A batch of one for each image of a dataset that passed `check_inputs`."""
    images, rows = dataset.images, range(len(dataset))

    def read(row: int) -> tuple[list[Rgb], list[Rgb] | None]:
        size = int(images.width[row]), int(images.height[row])
        columns = (images.path, images.template if uses_template else None)
        image, *template = [_read(paths[row], size) for paths in columns if paths is not None]
        return [image], template or None

    ahead = len(rows) > 1 and can_read_ahead(images)
    return map_ahead(read, rows, threads=1) if ahead else map(read, rows)


def _read(path: str, size: tuple[int, int]) -> Rgb:
    pixels = read_board(path, *size)
    height, width = pixels.shape[:2]
    if (width, height) != size:
        raise InputError(
            f"{path}: this picture is {width} x {height}, and not {size[0]} x {size[1]}. An image,"
            " its template and its labels must have one size."
        )
    return pixels
