"""What all detectors share."""

from abc import ABC, abstractmethod

from torch import Tensor

from pcbbench.models.model import Model


class Detector(Model, ABC):
    """Gives a list of logits in its own layout, which `decode` turns into boxes."""

    @abstractmethod
    def decode(self, output: list[Tensor], /) -> tuple[Tensor, Tensor]:
        """Every candidate, in fp32: xyxy `(batch, n, 4)` in input pixels, and class scores."""
