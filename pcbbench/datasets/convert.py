"""Converting a dataset to another format, with a report of all that changed."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pcbbench import formats
from pcbbench.core.checks import require_choice
from pcbbench.core.dataset import Dataset
from pcbbench.core.memory import paused_collector
from pcbbench.core.problems import Problem
from pcbbench.core.staging import PathLike, check_output, staged_folder
from pcbbench.datasets.destination import input_places
from pcbbench.datasets.load import load, locate
from pcbbench.formats.options import IMAGE_CHOICES, ShapeMode
from pcbbench.formats.table import get_format


@dataclass(frozen=True)
class Contents:
    """`objects` and `per_class` count instances, and are None for label maps."""

    path: str
    format: str
    images: int
    splits: dict[str, int]
    defect_free: int
    objects: int | None
    per_class: dict[str, int | None]


@dataclass(frozen=True)
class Conversion:
    """`skipped` has the fault of every file that `skip_bad` passed over."""

    input: Contents
    output: Contents
    problems: tuple[Problem, ...]
    skipped: tuple[str, ...]


@paused_collector()
def convert(
    dataset: PathLike | Dataset,
    out: PathLike,
    to: str,
    *,
    format: str | None = None,
    images: Literal["copy", "link", "none"] = "copy",
    shapes: ShapeMode = "keep",
    classes: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    one_based: bool = False,
    threshold: int | None = None,
    drop_repeats: bool = False,
    skip_bad: bool = False,
    overwrite: bool = False,
) -> Conversion:
    """Write `dataset` to the folder `out` in the format `to`, whole or not at all.

    shapes: `polygons` writes masks as polygons; `boxes` leaves outlines and masks out.
    The options from `classes` to `skip_bad` are those of `pcbbench.formats.ReadOptions`. Here
    `skip_bad` also decodes every image, and passes over the damaged ones.
    """
    get_format(to)
    require_choice("--images", images, IMAGE_CHOICES)
    inputs = [] if isinstance(dataset, Dataset) else [locate(dataset)]
    check_output(out, overwrite, inputs)
    source = load(
        dataset,
        format=format,
        classes=classes,
        rename=rename or {},
        drop=drop,
        one_based=one_based,
        threshold=threshold,
        drop_repeats=drop_repeats,
        skip_bad=skip_bad,
    )
    if skip_bad:
        from pcbbench.datasets.damage import without_damaged_images

        source = without_damaged_images(source)
    with staged_folder(out, overwrite, input_places(source, out)) as stage:
        written = formats.write(source, stage, to, images, shapes)
    return Conversion(
        _contents(source, source.source, source.format),
        _contents(written.dataset, os.fspath(out), to),
        source.problems + written.problems,
        source.skipped,
    )


def _contents(dataset: Dataset, path: str, format: str) -> Contents:
    instances, maps = dataset.instances, dataset.label_maps
    counts: list[int | None] = [None] * len(dataset.classes)
    if instances is not None:
        counts = np.bincount(instances.class_id, minlength=len(counts)).tolist()
        marked = int(np.count_nonzero(np.bincount(instances.image)))
    else:
        marked = sum(
            bool(runs[:, 2].max(initial=0)) for runs in ([] if maps is None else maps.runs)
        )
    return Contents(
        path,
        format,
        len(dataset),
        dataset.images.split_sizes,
        len(dataset) - marked,
        None if instances is None else len(instances),
        dict(zip(dataset.classes, counts, strict=True)),
    )
