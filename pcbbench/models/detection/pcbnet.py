"""pcbnet: an anchor-free detector with one output level, made for small defects."""

import math

import torch
from torch import Tensor, nn

from pcbbench.models.description import Description
from pcbbench.models.detection.blocks import Residual, doubled
from pcbbench.models.detection.detector import Detector, cell_grid
from pcbbench.models.layers import conv, normed
from pcbbench.recipes.networks import PcbNet

STRIDE = 8
BINS = 16

_FIRST_SCORE = 0.01
_FIRST_REACH = 40  # pixels; an untrained cell's odds of a side fall by e over this distance


class PcbNetDetector(Detector):
    """Gives class logits `(batch, rows, columns, classes)`, and logits `(..., 4, BINS)` for how
    far the box's left, top, right and bottom lie from the centre of each cell.
    """

    def __init__(self, description: Description, architecture: PcbNet) -> None:
        super().__init__(description)
        widths, neck = architecture.widths, architecture.neck
        self.stem = _unit(self.input_channels, widths[0], 3, stride=2)
        self.stages = nn.ModuleList(
            nn.Sequential(_unit(inputs, outputs, 3, stride=2), *_residuals(outputs, depth))
            for inputs, outputs, depth in zip(widths, widths[1:], architecture.depths, strict=False)
        )
        self.laterals = nn.ModuleList(_unit(width, neck, 1) for width in widths[2:])
        self.neck = nn.Sequential(*_residuals(neck, architecture.neck_depth))
        classes, sides = conv(neck, len(description.classes)), conv(neck, 4 * BINS)
        classes.get_parameter("bias").detach().fill_(math.log(_FIRST_SCORE))
        sides.get_parameter("bias").detach().copy_(
            -bin_distances(self.mean).repeat(4) / _FIRST_REACH
        )
        self.head = nn.ModuleList([classes, sides])

    def forward(self, images: Tensor, templates: Tensor | None = None) -> list[Tensor]:
        x = self.stem(self.network_input(images, templates))
        maps = [x := stage(x) for stage in self.stages][1:]
        x, *finer = [lateral(own) for lateral, own in zip(self.laterals, maps, strict=True)][::-1]
        for own in finer:
            x = own + doubled(x)
        x = self.neck(x)
        classes, sides = (head(x).permute(0, 2, 3, 1) for head in self.head)
        return [classes, sides.reshape(*sides.shape[:3], 4, BINS)]

    def decode(self, output: list[Tensor], /) -> tuple[Tensor, Tensor]:
        scores, odds = output[0].float().sigmoid(), output[1].float().softmax(-1)
        distances = bin_distances(odds)
        reach = odds @ distances
        centres = cell_centres(scores)
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
        # A side whose odds are spread out is likely to be misplaced, so its box ranks lower.
        spread = (odds * (distances - reach[..., None]).abs()).sum((-2, -1))
        sharpness = (1 - spread / (reach.sum(-1) + 1e-6)).clamp(min=0)[..., None]
        return boxes.flatten(1, 2), (scores * sharpness).flatten(1, 2)


def bin_distances(like: Tensor) -> Tensor:
    """The pixels that each bin stands for: 4 apart at first, then growing, up to 388."""
    return 15 * (torch.arange(BINS, device=like.device) / 3.8).sinh()


def cell_centres(level: Tensor) -> Tensor:
    """`(rows, columns, 2)` as x and y in pixels, for a level `(batch, rows, columns, ...)`."""
    return (cell_grid(level) + 0.5) * STRIDE


def _residuals(width: int, count: int) -> list[nn.Module]:
    return [Residual(*_unit(width, width, 3)) for _ in range(count)]


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return normed(conv(inputs, outputs, kernel, stride=stride, bias=False))
