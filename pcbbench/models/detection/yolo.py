"""A YOLO body under the head that all of them share."""

import math
from typing import cast

import torch
from torch import Tensor, nn

from pcbbench.models.description import Description
from pcbbench.models.detection.detector import Detector, cell_grid
from pcbbench.models.detection.yolov3 import YoloV3Body
from pcbbench.models.detection.yolov5 import YoloV5Body
from pcbbench.models.detection.yolov7 import YoloV7Body
from pcbbench.models.layers import conv
from pcbbench.recipes.networks import Anchors, Yolo, YoloV3, YoloV5

STRIDES = 8, 16, 32
ANCHORS_PER_LEVEL = 3

# The head starts out expecting 8 objects in 640 x 640 pixels. As a density, it holds for crops.
_OBJECTS_PER_PIXEL = 8 / 640**2


class YoloDetector(Detector):
    """Gives logits `(batch, rows, columns, anchors, 5 + classes)` for each of the STRIDES.

    The last axis holds x, y, width, height, objectness and the classes.
    """

    def __init__(self, description: Description, architecture: Yolo) -> None:
        super().__init__(description)
        self.body: YoloV3Body | YoloV5Body | YoloV7Body
        if isinstance(architecture, YoloV5):
            self.body = YoloV5Body(self.input_channels, architecture)
        elif isinstance(architecture, YoloV3):
            self.body = YoloV3Body(self.input_channels)
        else:
            self.body = YoloV7Body(self.input_channels)
        for layer in self.body.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eps, layer.momentum = 1e-3, 0.03
        self.head = nn.ModuleList(
            _head(channels, stride, len(description.classes))
            for channels, stride in zip(self.body.channels, STRIDES, strict=True)
        )

    @property
    def anchors(self) -> Anchors:
        return cast(Yolo, self.description.architecture).anchors

    def forward(self, images: Tensor, templates: Tensor | None = None) -> list[Tensor]:
        maps = self.body(self.network_input(images, templates))
        levels = [head(x).permute(0, 2, 3, 1) for head, x in zip(self.head, maps, strict=True)]
        # Exported to ONNX, `unflatten` would fix the sizes.
        return [x.view(*x.shape[:3], ANCHORS_PER_LEVEL, -1) for x in levels]

    def decode(self, levels: list[Tensor], anchors: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """anchors: the model's own, already on the device. A CUDA graph cannot copy them there."""
        if anchors is None:
            anchors = torch.tensor(self.anchors, dtype=torch.float32, device=levels[0].device)
        boxes, scores = [], []
        for logits, stride, sizes in zip(levels, STRIDES, anchors, strict=True):
            gates = logits.float().sigmoid()
            cells = cell_grid(gates)[:, :, None]
            centre, size = place_boxes(gates, cells, stride, sizes)
            boxes.append(torch.cat([centre - size / 2, centre + size / 2], -1).flatten(1, 3))
            scores.append((gates[..., 4:5] * gates[..., 5:]).flatten(1, 3))
        return torch.cat(boxes, 1), torch.cat(scores, 1)


def place_boxes(
    gates: Tensor, cells: Tensor, stride: Tensor | int, anchors: Tensor
) -> tuple[Tensor, Tensor]:
    """Centres and sizes in pixels, from the sigmoid of the logits at `cells` (column, row)."""
    return (2 * gates[..., :2] - 0.5 + cells) * stride, (2 * gates[..., 2:4]).square() * anchors


def _head(channels: int, stride: int, classes: int) -> nn.Conv2d:
    head = conv(channels, ANCHORS_PER_LEVEL * (5 + classes))
    bias = head.get_parameter("bias").detach().view(ANCHORS_PER_LEVEL, -1)
    bias[:, 4] += math.log(_OBJECTS_PER_PIXEL * stride**2)
    # A lone class is never trained, so its score starts, and stays, at 1.
    bias[:, 5:] += math.log(0.6 / (classes - 0.99999))
    return head
