"""What all detectors share."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from pcbbench.models.model import Model


class Detector(Model, ABC):
    """Gives a list of logits in its own layout, which `decode` turns into boxes."""

    @abstractmethod
    def decode(self, output: list[Tensor], /) -> tuple[Tensor, Tensor]:
        """Every candidate, in fp32: xyxy `(batch, n, 4)` in input pixels, and class scores."""


def cell_grid(level: Tensor) -> Tensor:
    """Each cell's column and row `(rows, columns, 2)`, for `(batch, rows, columns, ...)`."""
    rows, columns = (torch.arange(side, device=level.device) for side in level.shape[1:3])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
