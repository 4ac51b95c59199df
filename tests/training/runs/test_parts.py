import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from pcbbench import models
from pcbbench.augmentation.presets import preset
from pcbbench.models.devices import choose_precision
from pcbbench.recipes.schedules import Budget
from pcbbench.training import DetectionDataset, Loader, SegmentationDataset
from pcbbench.training.fitting import fit_preset
from pcbbench.training.hardware import Hardware
from pcbbench.training.learner import Learner
from pcbbench.training.muon import Muon, orthogonalised
from pcbbench.training.optimisers import make_optimisers, set_rates
from pcbbench.training.pace import Pace
from pcbbench.training.stitching import stitched
from tests.augmentation.boards import box_of, painted
from tests.training.losses.test_every_recipe import batch_for

CPU = torch.device("cpu")


def learner_of(path, schedule="short", precision="fp32"):
    torch.manual_seed(0)
    recipe = models.network_recipe(path)
    hardware = Hardware(CPU, precision)
    return Learner(models.create(path, 3), recipe.loss, recipe.schedules[schedule], hardware)


@pytest.mark.parametrize("shape", [(16, 72), (72, 16)])
def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values(shape):
    matrix = torch.randn(shape) * 1e-3
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix) @ right.T
    assert (core - torch.eye(16)).abs().max() < 0.35
    assert (core - core.diag().diag()).abs().max() < 1e-3


def test_muon_agrees_with_torchs_on_the_flattened_kernel():
    kernel = torch.randn(8, 4, 3, 3).contiguous(memory_format=torch.channels_last)
    start, flat = kernel.flatten(1).clone(), kernel.flatten(1).clone()
    ours = Muon([{"params": [kernel], "lr": 0.1, "weight_decay": 0.1}], 0.9)
    theirs = torch.optim.Muon([flat], 0.1, 0.1, 0.9, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(3, 8, 4, 3, 3):
        kernel.grad, flat.grad = gradient, gradient.flatten(1).clone()
        ours.step()
        theirs.step()
    assert (kernel.flatten(1) - flat).norm() < 0.03 * (flat - start).norm()  # torch's is in bf16


def test_the_papers_rates():
    schedule, model = (
        models.network_recipe("pcba-yolo").schedules["paper"],
        models.create("yolov5n", 2),
    )
    (sgd,) = make_optimisers(model, schedule)

    def settings(done, name):
        set_rates([sgd], schedule, done)
        weight = model.get_parameter(name)
        (group,) = (g for g in sgd.param_groups if any(weight is own for own in g["params"]))
        return pytest.approx((group["lr"], group["momentum"], group["weight_decay"]), rel=1e-3)

    assert settings(0, "head.0.weight") == (0, 0.8, 0.0005)
    assert settings(0, "head.0.bias") == (0.1, 0.8, 0)
    assert settings(3 / 260, "body.down16.0.weight") == (0.01, 0.937, 0.0005)
    assert settings(0.5, "body.down16.1.weight") == (0.00505, 0.937, 0)
    assert settings(1, "head.0.bias") == (0.0001, 0.937, 0)


def test_the_average_follows_weights_and_statistics(tiny):
    learner = learner_of(tiny(average_decay=0.9, average_ramp=10))
    before = {name: tensor.clone() for name, tensor in learner.model.state_dict().items()}
    learner.step([batch_for("detection", 64)], 9, 0.5)
    kept = 0.9 * (1 - math.exp(-1))
    for name in "head.0.weight", "body.down16.1.running_var":
        after = learner.model.state_dict()[name]
        assert not after.equal(before[name])
        wanted = kept * before[name] + (1 - kept) * after
        torch.testing.assert_close(learner.average.state_dict()[name], wanted)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_gives_nearly_the_same_loss_and_updates(tiny, precision):
    batch, half = batch_for("detection", 64), learner_of(tiny(), precision=precision)
    before = half.model.head[0].weight.clone()
    full = learner_of(tiny()).step([batch], 0, 0.5)
    first = half.step([batch], 0, 0.5)
    assert first == pytest.approx(full, rel=0.1)
    assert first != full
    for number in range(1, 16):  # fp16 skips steps until its scale has come down
        if half.model.head[0].weight.equal(before):
            half.step([batch], number, 0.5)
    assert not half.model.head[0].weight.equal(before)


@pytest.mark.parametrize(
    ("has", "precision"), [("avx2", "fp32"), ("avx512_f", "fp32"), ("avx512_bf16", "bf16")]
)
def test_bf16_is_chosen_only_where_the_processor_has_it(monkeypatch, has, precision):
    assert "architecture" in torch.cpu.get_capabilities()
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {has: True})
    assert choose_precision("auto", CPU) == precision


@pytest.mark.parametrize(
    ("baseline", "sides", "scale", "size"),
    [
        ("yolov5n", (10, 20, 30), 1, 88),
        ("yolov5n", (20, 20, 150), 1, 152),
        ("yolov5n", (96, 96, 400), 0.5, 200),
        ("pcbnet", (20, 20, 30), 1, 72),
        ("pcbnet", (20, 20, 82), 1, 88),
        ("unet", (50, 100, 900), 0.4, 64),
    ],
)
def test_crops_suit_the_smallest_and_largest_classes(boards, baseline, sides, scale, size):
    recipe = models.network_recipe(baseline)
    schedule = recipe.schedules["short"]
    xyxy = [[0, 0, sides[k], sides[k]] for k in boards.instances.class_id]
    sized = replace(boards, instances=replace(boards.instances, xyxy=xyxy))
    chosen = fit_preset(SimpleNamespace(schedule=schedule, model=recipe.model), sized)
    assert (chosen.scale, chosen.size) == (scale, size)


def test_a_budget_in_minutes_leaves_time_to_validate_even_if_steps_slow_down():
    pace = Pace(Budget(10, "minutes"), 100, 16, val_steps=10, val_seconds=40)
    done, seconds, steps = 0, 20, 0
    while done < 1:
        step_seconds = 0.1 if seconds < 300 else 1
        steps, seconds, before = steps + 1, seconds + step_seconds, done
        done = pace.done_after(steps, done, seconds, step_seconds)
        assert 0 < done - before < 0.005
    assert 585 < seconds + 40 < 600
    assert pace.validations(5, 1) == 1


@pytest.mark.parametrize(
    ("steps", "wanted", "count"), [(10, 3, 1), (80, 3, 2), (80, 0, 2), (900, 3, 3)]
)
def test_validations_take_no_longer_than_the_training(steps, wanted, count):
    pace = Pace(Budget(16 * steps, "samples"), 10, 16, val_steps=100)  # as long as 35 steps
    assert pace.validations(wanted, 1) == count


@pytest.mark.parametrize(("count", "pictures", "side"), [(18, 2, 144), (12, 3, 96), (5, 5, 48)])
def test_stitched_labels_lie_on_their_pixels(boards, count, pictures, side):
    def batch_of(kind):
        data = kind(boards, preset("resize+flips", size=48), templates=True)
        return stitched(next(iter(Loader(data, count))), 4)

    boxes, masks = batch_of(DetectionDataset), batch_of(SegmentationDataset)
    assert boxes.images.shape == (pictures, 3, side, side)
    assert boxes.images.equal(masks.images)
    images, templates = (x.permute(0, 2, 3, 1).numpy() for x in (boxes.images, boxes.templates))
    assert len(boxes.xyxy) == 3 * count
    for xyxy, k, row in zip(boxes.xyxy, boxes.class_id.tolist(), boxes.image_index, strict=True):
        left, top = (xyxy[:2] // 48 * 48).int().tolist()
        cell = row, slice(top, top + 48), slice(left, left + 48)
        own = pytest.approx((xyxy - torch.tensor([left, top] * 2)).tolist(), abs=1.5)
        assert box_of(painted(images[cell], k)) == own
        assert box_of(painted(templates[cell], (k + 1) % 3)) == own
        assert box_of(masks.masks[cell].numpy() == k + 1) == own
