"""Small crops joined into larger pictures.

On a small crop, every deep feature touches the padding and pooling covers only that crop. Neither
holds on a whole image, so a network that has seen nothing larger loses accuracy there.

Stitched pictures are busier than real images, and their seams are always in the same places. To
show the network a real stretch of board, one wide crop can take the place of a grid's crops.
"""

from typing import TypeVar

import torch
from torch import Tensor

from pcbbench.training.batches import (
    Batch,
    DetectionBatch,
    DetectionItem,
    SegmentationBatch,
    SegmentationItem,
)

Item = TypeVar("Item", DetectionItem, SegmentationItem)


def grid_side(count: int, most: int, masks: bool) -> int:
    """The largest side up to `most` of square grids that hold `count` crops with none left over."""
    fewest = 2 if masks else 1  # some segmenters normalise a pooled map
    sides = (n for n in range(most, 1, -1) if count % n**2 == 0 and count >= fewest * n**2)
    return next(sides, 1)


def stitched(batch: Batch, most: int) -> Batch:
    """The same pixels and labels in square grids."""
    count, _, height, width = batch.images.shape
    side = grid_side(count, most, isinstance(batch, SegmentationBatch))

    def joined(crops: Tensor) -> Tensor:
        grids = crops.permute(0, 2, 3, 1).reshape(count // side**2, side, side, height, width, -1)
        return grids.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)

    pictures = joined(batch.images), None if batch.templates is None else joined(batch.templates)
    if isinstance(batch, SegmentationBatch):
        return SegmentationBatch(*pictures, joined(batch.masks[:, None])[:, 0])
    index = batch.image_index
    corners = torch.stack([index % side * width, index // side % side * height], 1)
    xyxy = batch.xyxy + corners.repeat(1, 2)
    return DetectionBatch(*pictures, xyxy, batch.class_id, index // side**2)


def unstitched(wide: Item, side: int) -> list[Item]:
    """The crops that a grid of this side joins into `wide` again."""

    def cut(picture: Tensor) -> list[Tensor]:
        return [crop for strip in picture.chunk(side, -2) for crop in strip.chunk(side, -1)]

    images = cut(wide.image)
    templates = [None] * len(images) if wide.template is None else cut(wide.template)
    if isinstance(wide, SegmentationItem):
        return list(map(SegmentationItem, images, templates, cut(wide.mask)))
    # The first crop lies at the grid's corner, so it can carry every box as it is.
    counts = [len(wide.xyxy)] + [0] * (len(images) - 1)
    boxes = torch.split(wide.xyxy, counts), torch.split(wide.class_id, counts)
    return list(map(DetectionItem, images, templates, *boxes))
