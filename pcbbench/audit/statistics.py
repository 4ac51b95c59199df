"""What a dataset holds: the five panels of the PCBA-YOLO paper's Figure 3, and pixel shares."""

from dataclasses import dataclass, replace

import numpy as np

from pcbbench.core.columns import Bools, Floats, Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.label_maps import BACKGROUND, IGNORE
from pcbbench.core.problems import Problem

BINS = 32
_PERCENTILES = {"min": 0, "p05": 5, "median": 50, "p95": 95, "max": 100}


@dataclass(frozen=True)
class ClassStats:
    """pixel_share: of all pixels; None for a dataset of plain boxes."""

    instances: int
    images: int
    instances_by_split: dict[str, int]
    pixel_share: float | None


@dataclass(frozen=True)
class Spread:
    """Two measures of each object, as shares of its image's width (x) and height (y).

    x, y: percentiles of each.
    counts: objects in equal bins from 0 to `limit`, by y and then by x.
    """

    x: dict[str, float]
    y: dict[str, float]
    limit: float
    counts: list[list[int]]


@dataclass(frozen=True)
class Stats:
    """instances_per_image, classes_per_image: item `n` is how many images have `n`.

    centres, sizes: None without objects.
    """

    images: int
    instances: int
    splits: dict[str, int]
    per_class: dict[str, ClassStats]
    centres: Spread | None
    sizes: Spread | None
    instances_per_image: list[int]
    classes_per_image: list[int]
    background_share: float | None
    ignored_share: float | None
    problems: tuple[Problem, ...]

    def percentiles(self) -> dict[str, dict[str, float]]:
        """Those of `centres` and `sizes`, as the rows of a table. Without objects, none."""
        if not (self.centres and self.sizes):
            return {}
        centres = {"centre x": self.centres.x, "centre y": self.centres.y}
        return centres | {"width": self.sizes.x, "height": self.sizes.y}


def class_counts(dataset: Dataset) -> Ints:
    """Objects by image and class. In masks, each connected region is one."""
    instances = dataset.to_instances()
    counts = np.zeros((len(dataset), len(dataset.classes)), np.int64)
    np.add.at(counts, (instances.image, instances.class_id), 1)
    return counts


def labelled(dataset: Dataset) -> Bools:
    """Whether each image has an object or a mask pixel of some class."""
    found = np.zeros(len(dataset), bool)
    if dataset.instances is not None:
        found[dataset.instances.image] = True
    if dataset.label_maps is not None:
        found |= np.array([(runs[:, 2] != IGNORE).any() for runs in dataset.label_maps.runs], bool)
    return found


def describe(dataset: Dataset) -> Stats:
    images, instances, shares = dataset.images, dataset.to_instances(), _pixel_shares(dataset)
    counts = class_counts(replace(dataset, instances=instances))
    by_split = {split: counts[images.split == split].sum(axis=0) for split in images.split_sizes}
    frame = np.column_stack([images.width, images.height])[instances.image]
    centres = (instances.xyxy[:, :2] + instances.xyxy[:, 2:]) / 2 / frame
    sizes = instances.wh / frame
    per_class = {
        name: ClassStats(
            int(counts[:, k].sum()),
            int(np.count_nonzero(counts[:, k])),
            {split: int(totals[k]) for split, totals in by_split.items()},
            shares.get(k + 1),
        )
        for k, name in enumerate(dataset.classes)
    }
    return Stats(
        images=len(images),
        instances=len(instances),
        splits=images.split_sizes,
        per_class=per_class,
        centres=_spread(centres, 1.0) if len(instances) else None,
        sizes=_spread(sizes, float(sizes.max()) or 1.0) if len(instances) else None,
        instances_per_image=np.bincount(counts.sum(axis=1)).tolist(),
        classes_per_image=np.bincount(np.count_nonzero(counts, axis=1)).tolist(),
        background_share=shares.get(BACKGROUND),
        ignored_share=shares.get(IGNORE),
        problems=dataset.problems,
    )


def _spread(points: Floats, limit: float) -> Spread:
    x, y = (
        dict(zip(_PERCENTILES, np.percentile(axis, [*_PERCENTILES.values()]).tolist(), strict=True))
        for axis in points.T
    )
    column, row = (points * BINS / limit).astype(np.int64).clip(0, BINS - 1).T
    counts = np.bincount(row * BINS + column, minlength=BINS**2).reshape(BINS, BINS)
    return Spread(x, y, limit, counts.tolist())


def _pixel_shares(dataset: Dataset) -> dict[int, float]:
    """By label-map value. Empty for plain boxes, whose filled area is not the defect's."""
    shapes = None if dataset.instances is None else dataset.instances.shape
    outlined = shapes is not None and any(shape is not None for shape in shapes)
    if not len(dataset) or (dataset.label_maps is None and not outlined):
        return {}
    maps = dataset.to_label_maps()
    pixels = np.zeros(len(dataset.classes) + 2)
    for runs in maps.runs:
        pixels += np.bincount(runs[:, 2] - IGNORE, runs[:, 1] - runs[:, 0], len(pixels))
    total = (maps.width * maps.height).sum()
    pixels[BACKGROUND - IGNORE] = total - pixels.sum()
    return dict(enumerate((pixels / total).tolist(), IGNORE))
