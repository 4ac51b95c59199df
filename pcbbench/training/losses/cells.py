"""pcbnet's loss, after Generalized Focal Loss (Li et al., 2020)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pcbbench.models.detection.pcbnet import BINS, STRIDE, bin_distances, cell_centres
from pcbbench.recipes.networks import CellLoss
from pcbbench.training.batches import DetectionBatch

_CLOSE_PIXELS = 0.25
_USUAL_RADIUS = 1.5 * STRIDE
_SMALLEST_RADIUS = 0.71 * STRIDE  # every point is this near to some cell's centre


def cell_terms(loss: CellLoss, output: list[Tensor], batch: DetectionBatch) -> dict[str, Tensor]:
    """The class term is a mean over the boxes' cells, and the others are means over boxes."""
    classes, sides = output
    centres, boxes = cell_centres(classes).flatten(0, 1), batch.xyxy.float()
    box, cell, closeness = central_cells(boxes, *classes.shape[1:3])
    share = closeness / closeness.new_zeros(len(boxes)).index_add_(0, box, closeness)[box]
    share = share / max(len(boxes), 1)
    index = batch.image_index[box] * len(centres) + cell

    distances = bin_distances(sides)
    log_odds = sides.reshape(-1, 4, BINS).index_select(0, index).float().log_softmax(-1)
    wanted = torch.cat([centres[cell] - boxes[box, :2], boxes[box, 2:] - centres[cell]], 1)
    wanted = wanted.clamp(min=0).minimum(distances[-1])
    reach = log_odds.exp() @ distances
    iou = _iou(reach, wanted)

    logits = classes.float().flatten()
    quality = torch.zeros_like(logits)
    quality.scatter_reduce_(
        0, index * classes.shape[-1] + batch.class_id[box], iou.detach(), "amax"
    )
    return {
        "box": loss.box_gain * (share @ (1 - iou)),
        "distribution": loss.distribution_gain
        * (share @ distribution_focal_loss(log_odds, wanted, distances).mean(1)),
        "sides": loss.sides_gain * (share @ side_loss(reach, wanted).mean(1)),
        "class": loss.class_gain * quality_focal_loss(logits, quality).sum() / max(len(box), 1),
    }


def central_cells(boxes: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor, Tensor]:
    """Pairs of a box and a cell in an ellipse round its middle, and how near that is, up to 1."""
    middle, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    radius = (size / 4).clamp(min=_USUAL_RADIUS).minimum((size / 2).clamp(min=_SMALLEST_RADIUS))
    places = (torch.arange(max(rows, columns), device=boxes.device) + 0.5) * STRIDE
    across, down = ((places - middle[..., None]) / radius[..., None]).square().unbind(1)
    # Rows first, so that no table of every box by every cell is made.
    box, row = (down[:, :rows] < 1).nonzero(as_tuple=True)
    apart = down[box, row, None] + across[box, :columns]
    pair, column = (apart < 1).nonzero(as_tuple=True)
    return box[pair], row[pair] * columns + column, torch.exp(-apart[pair, column])


def quality_focal_loss(logits: Tensor, quality: Tensor) -> Tensor:
    """Teaches each score to equal its box's IoU. Scores that nearly do so count for little."""
    entropy = binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return entropy * (logits.sigmoid() - quality).square()


def distribution_focal_loss(log_odds: Tensor, wanted: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy with the two bins round `wanted`, in the shares whose mean it is."""
    below = (torch.bucketize(wanted, distances, right=True) - 1).clamp(max=len(distances) - 2)
    upper_share = (wanted - distances[below]) / distances.diff()[below]
    lower, upper = log_odds.gather(-1, torch.stack([below, below + 1], -1)).unbind(-1)
    return -torch.lerp(lower, upper, upper_share)


def side_loss(reach: Tensor, wanted: Tensor) -> Tensor:
    """Steepest for the last fraction of a pixel, and flat for sides that were drawn loosely."""
    return ((reach - wanted).abs() / _CLOSE_PIXELS).log1p()


def _iou(a: Tensor, b: Tensor) -> Tensor:
    """Of boxes that are given by their sides' distances from one point."""
    own, other, shared = ((x[:, :2] + x[:, 2:]).prod(1) for x in (a, b, torch.minimum(a, b)))
    return shared / (own + other - shared + 1e-6)
