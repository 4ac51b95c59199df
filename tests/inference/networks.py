"""Tiny networks whose outputs depend on their input, and a way to compare predictions."""

import numpy as np
import pytest

from tests.augmentation.boards import CLASSES

torch = pytest.importorskip("torch", reason="needs the train extra")

from pcbbench import LabelMaps, models  # noqa: E402
from pcbbench.core.scaling import Scaling  # noqa: E402
from pcbbench.recipes.networks import PcbNet, UNet, YoloV5  # noqa: E402

DETECTOR = YoloV5(width=8, large_kernel=7, pooling="sppcspc", template=True)
ANCHOR_FREE = PcbNet(widths=(8, 8, 16, 16, 16), neck=16, template=True)
SEGMENTER = UNet(encoder="mobilenetv3", attention="dham", block="rgsm", widths=(16,) * 5)
every_kind = pytest.mark.parametrize(
    "architecture", [DETECTOR, ANCHOR_FREE, SEGMENTER], ids=["yolo", "pcbnet", "segmenter"]
)


def pictures(*sizes, seed=0):
    random = np.random.default_rng(seed)
    return [random.integers(256, size=(h, w, 3), dtype=np.uint8) for w, h in sizes]


@torch.no_grad()
def lively(architecture, factor=1.0):
    """Fresh norms let the signal fade, and fresh heads see only background."""
    torch.manual_seed(0)
    model = models.build(architecture, CLASSES, scaling=Scaling(factor))
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.fill_(0.5)
            layer.bias.normal_(0.3, 0.1)
    model.train()(*torch.rand(2, 4, 3, 96, 96))
    for head in model.head if isinstance(model, models.Detector) else [model.classifier]:
        head.weight.mul_(4)
        head.bias.zero_()
    return model.eval()


def predictions_of(predictor, *sizes, seed=0):
    templates = pictures(*sizes, seed=seed + 1) if predictor.uses_template else None
    return predictor(pictures(*sizes, seed=seed), templates)


def agreement(found, wanted, pixels=0.05):
    """The share of pixels, or of the wanted boxes, that are found again."""
    if isinstance(wanted, LabelMaps):
        assert all(len(np.unique(wanted.array(row))) > 1 for row in range(len(wanted)))
        return min((found.array(row) == wanted.array(row)).mean() for row in range(len(wanted)))
    assert len(wanted) > 10
    near = np.abs(wanted.xyxy[:, None] - found.xyxy).max(2) < pixels
    near &= np.abs(wanted.score[:, None] - found.score) < pixels / 20
    near &= (wanted.image[:, None] == found.image) & (wanted.class_id[:, None] == found.class_id)
    return near.any(1).mean()
