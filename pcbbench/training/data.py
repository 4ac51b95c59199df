"""torch datasets of augmented samples."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from pcbbench.augmentation.augmenter import Augmenter, Sample
from pcbbench.augmentation.presets import Preset
from pcbbench.augmentation.requirements import training_split
from pcbbench.core.checks import check_number, require_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.pixels import Rgb
from pcbbench.core.staging import PathLike
from pcbbench.datasets.load import load
from pcbbench.training.batches import (
    DetectionBatch,
    DetectionItem,
    SegmentationBatch,
    SegmentationItem,
    collate_detection,
    collate_segmentation,
)
from pcbbench.training.stitching import Item, unstitched

Batch = TypeVar("Batch")


class Key(NamedTuple):
    """plain: skip the preset's steps. span: a factor on a crop's side."""

    epoch: int
    sample: int
    plain: bool = False
    span: int = 1


class AugmentedDataset(torch.utils.data.Dataset[Item], ABC, Generic[Item, Batch]):
    """Samples of one split, each fixed by `seed`, the epoch and its index.

    preset: a name such as `yolov5` or `crop+flips`, or a `Preset`.
    split: by default train, else trainval, else the only one.
    templates: also give each image's template, moved with it.
    samples: the length of an epoch. By default one per image or, for crops, as many as cover
        the images once.
    cache_mb: the most memory that decoded pixels may take, once for all workers. Images that do
        not fit are decoded each time.
    """

    masks: ClassVar[bool]

    def __init__(
        self,
        dataset: PathLike | Dataset,
        preset: str | Preset = "letterbox",
        *,
        split: str | None = None,
        templates: bool = False,
        seed: int = 0,
        samples: int | None = None,
        cache_mb: int = 2048,
    ) -> None:
        check_number("samples", samples, 1, 10**8, whole=True)
        whole = load(dataset)
        self.dataset = whole.split(split or training_split(whole))
        self.classes = whole.classes
        self.augmenter = Augmenter(
            self.dataset,
            preset,
            seed=seed,
            templates=templates,
            label_maps=self.masks,
            boxes=not self.masks,
            cache_mb=cache_mb,
        )
        self._length = samples or self._usual_length()
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # type: ignore[no-untyped-call]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, key: int | tuple[int, int] | tuple[int, int, bool] | Key) -> Item:
        """`data[index]` is of the current epoch, and `data[epoch, index]` of any.

        `data[epoch, index, True]` skips the preset's steps.
        """
        if not isinstance(key, tuple):
            key = int(self._epoch), range(len(self))[operator.index(key)]
        epoch, index, plain, span = Key(*key)
        return self._item(self.augmenter.sample(index, epoch, plain, span))

    def __getitems__(self, keys: Sequence[int | Key]) -> list[Item]:
        """A DataLoader's batch. A wide crop comes in pieces, so that all have one size."""
        items: list[Item] = []
        for key in keys:
            span = key.span if isinstance(key, Key) else 1
            items += unstitched(self[key], span) if span > 1 else [self[key]]
        return items

    def set_epoch(self, epoch: int) -> None:
        """Call it before each pass of your own DataLoader. It reaches persistent workers too."""
        require_number("epoch", epoch, 0, 2**32 - 1, whole=True)
        self._epoch.fill_(epoch)

    @staticmethod
    @abstractmethod
    def collate(items: Sequence[Item]) -> Batch: ...

    @abstractmethod
    def _item(self, sample: Sample) -> Item: ...

    def _usual_length(self) -> int:
        images, preset = self.dataset.images, self.augmenter.preset
        if preset.layout != "crop":
            return len(images)
        pixels = int(images.width @ images.height * preset.scale**2)
        return max(pixels // preset.size**2, len(images))


class DetectionDataset(AugmentedDataset[DetectionItem, DetectionBatch]):
    """Images with boxes. Masks give one box per region, and crowds give none."""

    masks = False
    collate = staticmethod(collate_detection)

    def _item(self, sample: Sample) -> DetectionItem:
        crowd = self.augmenter.instances.crowd
        kept: Any = slice(None) if crowd is None else ~crowd[sample.objects]
        xyxy = torch.from_numpy(sample.xyxy[kept].astype(np.float32))
        return DetectionItem(*_pictures(sample), xyxy, torch.from_numpy(sample.class_id[kept]))


class SegmentationDataset(AugmentedDataset[SegmentationItem, SegmentationBatch]):
    """Images with label maps. Polygons and boxes are painted as `Dataset.to_label_maps` does."""

    masks = True
    collate = staticmethod(collate_segmentation)

    def _item(self, sample: Sample) -> SegmentationItem:
        return SegmentationItem(*_pictures(sample), torch.from_numpy(sample.label_map))


def _pictures(sample: Sample) -> tuple[Tensor, Tensor | None]:
    def tensor(picture: Rgb) -> Tensor:
        return torch.from_numpy(picture.transpose(2, 0, 1))

    return tensor(sample.image), None if sample.template is None else tensor(sample.template)
