"""The YOLO detectors' loss, over all levels at once."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from pcbbench.models.detection.yolo import ANCHORS_PER_LEVEL, STRIDES, place_boxes
from pcbbench.recipes.networks import Anchors, BoxLoss
from pcbbench.training.batches import DetectionBatch
from pcbbench.training.losses.assignment import assign
from pcbbench.training.losses.overlap import ciou_loss, siou_loss

_OBJECTNESS_WEIGHTS = 4.0, 1.0, 0.4
_OVERLAP_LOSSES = {"ciou": ciou_loss, "siou": siou_loss}


def box_terms(
    loss: BoxLoss, anchors: Anchors, levels: list[Tensor], batch: DetectionBatch
) -> dict[str, Tensor]:
    """The box, objectness and class terms: each a mean within a level, summed over the levels.

    YOLOv5 also scales objectness by (size / 640)^2. Without that factor an image has the same
    loss whole or cut into crops; with it, 128 px crops would weigh objectness 25 times less.
    """
    logits = torch.cat([level.flatten(0, 3) for level in levels]).float()
    lengths = [level.shape[:4].numel() for level in levels]
    device, classes = logits.device, logits.shape[1] - 5
    grids = torch.tensor([(level.shape[2], level.shape[1]) for level in levels], device=device)
    starts = torch.tensor([0, *lengths[:-1]], device=device).cumsum(0)
    strides, sizes = logits.new_tensor(STRIDES), logits.new_tensor(anchors)

    near, far = batch.xyxy.float().chunk(2, 1)
    boxes = torch.cat([(near + far) / 2, far - near], 1)
    box, level, anchor, cell = assign(boxes, sizes, strides, grids)
    (columns, rows), (column, row) = grids[level].T, cell.T
    place = (batch.image_index[box] * rows + row) * columns + column
    index = starts[level] + place * ANCHORS_PER_LEVEL + anchor
    share = 1 / torch.bincount(level)[level]

    picked = logits.index_select(0, index)
    placed = place_boxes(picked[:, :4].sigmoid(), cell, strides[level, None], sizes[level, anchor])
    misplacement = _OVERLAP_LOSSES[loss.overlap](torch.cat(placed, 1), boxes[box])

    # Where boxes share a candidate, the one that it fits best sets the target.
    quality = logits.new_zeros(len(logits))
    quality.scatter_reduce_(0, index, 1 - misplacement.detach(), "amax")
    doubt = binary_cross_entropy_with_logits(logits[:, 4].contiguous(), quality, reduction="none")
    objectness = torch.stack([part.mean() for part in torch.split(doubt, lengths)])

    wanted = one_hot(batch.class_id[box], classes).float()
    confusion = binary_cross_entropy_with_logits(picked[:, 5:], wanted, reduction="none")
    class_gain = loss.class_gain * classes / 80 if classes > 1 else 0
    return {
        "box": loss.box_gain * (share @ misplacement),
        "objectness": loss.objectness_gain * (logits.new_tensor(_OBJECTNESS_WEIGHTS) @ objectness),
        "class": class_gain * (share @ confusion.mean(1)),
    }
