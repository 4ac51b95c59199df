import msgspec
import pytest
import torch

from pcbbench.augmentation.presets import preset
from pcbbench.models import create, network_recipe
from pcbbench.training.batches import DetectionBatch, SegmentationBatch
from pcbbench.training.hardware import Hardware
from pcbbench.training.learner import Learner
from tests.models.test_catalog import NETWORKS


def batch_for(task, side=32):
    images, templates = torch.randint(256, (2, 2, 3, side, side), dtype=torch.uint8)
    if task == "segmentation":
        return SegmentationBatch(images, templates, torch.randint(3, (2, side, side)).byte())
    xyxy = torch.tensor([[4.0, 6, 16, 20], [1, 1, 31, 32]])
    return DetectionBatch(images, templates, xyxy, torch.tensor([0, 2]), torch.tensor([0, 1]))


def take_step(name, precision):
    recipe, model = network_recipe(name), create(name, num_classes=3)
    assert set(msgspec.structs.astuple(recipe.default_schedule)) <= recipe.schedules.keys()
    assert "paper" in recipe.schedules or name.startswith("pcbnet")
    assert all(preset(each.preset, size=each.size) for each in recipe.schedules.values())
    hardware = Hardware(torch.device("cpu"), precision)
    learner = Learner(model, recipe.loss, recipe.schedules["short"], hardware)
    lacking = set(dict(model.named_parameters()))
    for key, weight in model.named_parameters():
        weight.register_post_accumulate_grad_hook(lambda _, key=key: lacking.remove(key))
    first = next(model.parameters())
    before = first.detach().clone()
    assert sum(learner.step([batch_for(recipe.task)], 0, 0.5).values()) > 0
    assert lacking == set()  # DDP fails on a parameter that gets no gradient
    assert first.isfinite().all()
    assert not first.equal(before)


@pytest.mark.parametrize("name", NETWORKS)
def test_takes_a_training_step(name):
    take_step(name, "fp32")


@pytest.mark.parametrize(
    "name", ["pcbnet", "yolov5n-template", "pcba-yolo", "unet-dham-rgsm", "unet-resnet18"]
)
def test_takes_a_step_in_bf16(name):
    take_step(name, "bf16")
