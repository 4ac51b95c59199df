"""A model from raw pixels to decoded output, as every runtime runs it and as it is exported."""

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from pcbbench.models.building import from_description
from pcbbench.models.description import Description
from pcbbench.models.detection.detector import Detector
from pcbbench.models.detection.yolo import YoloDetector
from pcbbench.models.model import Model


class Graph(nn.Module):
    """Takes uint8 `(batch, height, width, 3)`, and gives boxes and scores, or logits, in fp32.

    planar: compute in torch's default memory layout, and not in that of the images.
    """

    def __init__(self, model: Model, planar: bool = False) -> None:
        super().__init__()
        self.model, self.planar = model, planar
        anchors = model.anchors if isinstance(model, YoloDetector) else ()
        self.anchors = torch.tensor(anchors, dtype=torch.float32, device=model.mean.device)
        self.eval()

    def forward(self, *batches: Tensor) -> tuple[Tensor, ...]:
        inputs = [batch.permute(0, 3, 1, 2) for batch in batches]
        output = self.model(*(x.contiguous() if self.planar else x for x in inputs))
        if isinstance(self.model, YoloDetector):
            return self.model.decode(output, self.anchors)
        if isinstance(self.model, Detector):
            return self.model.decode(output)
        return (output.float(),)


def count_gflops(description: Description, width: int, height: int) -> float:
    """Twice the multiply-adds of convolutions and matrix products, for the unfused network."""
    with torch.random.fork_rng(devices=[]):
        model = from_description(description).eval().to("meta")
    image = torch.empty(1, 3, height, width, device="meta")
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(image, image)
    return float(counter.get_total_flops()) / 1e9
