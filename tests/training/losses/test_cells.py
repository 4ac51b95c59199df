import math

import pytest
import torch
from torchvision.ops import box_iou

from pcbbench import InputError
from pcbbench.models import build, network_recipe, suppress
from pcbbench.models.detection.pcbnet import BINS, bin_distances
from pcbbench.recipes.networks import BoxLoss, CellLoss, PcbNet
from pcbbench.training.batches import DetectionBatch
from pcbbench.training.losses import compute_loss
from pcbbench.training.losses.cells import (
    central_cells,
    distribution_focal_loss,
    quality_focal_loss,
    side_loss,
)

TINY = PcbNet(widths=(8,) * 5, neck=8)


def batch_of(xyxy, class_id, image_index):
    images = torch.zeros(2, 3, 64, 96, dtype=torch.uint8)
    labels = (torch.tensor(column, dtype=torch.int64) for column in (class_id, image_index))
    return DetectionBatch(images, None, torch.tensor(xyxy).view(-1, 4), *labels)


def test_quality_focal_loss_of_a_worked_example():
    loss = quality_focal_loss(torch.tensor([0.2, 0.7]).logit(), torch.tensor([0.8, 0.7]))
    entropy = -0.8 * math.log(0.2) - 0.2 * math.log(0.8)
    assert loss.tolist() == pytest.approx([0.6**2 * entropy, 0], abs=1e-6)


def test_distribution_focal_loss_of_a_worked_example():
    log_odds, distances = torch.tensor([[0.1, 0.6, 0.3]] * 3).log(), torch.tensor([0.0, 4, 12])
    loss = distribution_focal_loss(log_odds, torch.tensor([6.0, 0, 12]), distances)
    between = 0.75 * math.log(0.6) + 0.25 * math.log(0.3)
    assert (-loss).tolist() == pytest.approx([between, math.log(0.1), math.log(0.3)])


def test_side_loss_of_a_worked_example():
    loss = side_loss(torch.tensor([10, 9.75, 11.75]), torch.tensor(10.0))
    assert loss.tolist() == pytest.approx([0, math.log(2), math.log(8)])


def test_every_box_has_a_cell_however_small_and_wherever_it_lies():
    corner = torch.cat([torch.rand(500, 2) * 63, torch.tensor([[7.5, 7.5], [0, 0], [63, 63]])])
    boxes = torch.cat([corner, (corner + 1 + 40 * torch.rand(503, 2) ** 8).clamp(max=64)], 1)
    assert central_cells(boxes, 8, 8)[0].unique().tolist() == list(range(503))


def test_a_usual_box_takes_the_cells_within_twelve_pixels_of_its_middle():
    _, cell, closeness = central_cells(torch.tensor([[12.0, 4, 44, 36]]), 5, 10)
    assert cell.tolist() == [12, 13, 14, 22, 23, 24, 32, 33, 34]
    assert closeness[3:5].tolist() == pytest.approx([math.exp(-((8 / 12) ** 2)), 1])


def test_the_box_term_is_one_minus_torchvisions_iou():
    batch = batch_of([[17.0, 9, 24, 15]], [0], [1])  # only the cell at (20, 12) is inside
    sides = torch.randn(2, 8, 12, 4, BINS) - torch.arange(BINS)
    output = [torch.zeros(2, 8, 12, 1), sides]
    reach = sides[1, 1, 2].softmax(-1) @ bin_distances(sides)
    box = torch.tensor([20.0, 12, 20, 12]) + reach * torch.tensor([-1, -1, 1, 1])
    terms = compute_loss(CellLoss(box_gain=1), build(TINY, "a"), output, batch).terms
    assert terms["box"].item() == pytest.approx(1 - box_iou(box[None], batch.xyxy).item(), abs=1e-5)


def test_what_the_loss_teaches_is_what_decoding_finds():
    model, batch = build(TINY, "ab"), batch_of([[60.0, 9, 83, 27], [5, 11, 50, 60]], [0, 1], [0, 1])
    output = [part.detach().clone().requires_grad_() for part in model(batch.images)]
    optimiser = torch.optim.Adam(output)
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 0.3 * (1 + math.cos(math.pi * step / 200))
        optimiser.zero_grad()
        compute_loss(CellLoss(), model, output, batch).total.backward()
        optimiser.step()
    for k, found in enumerate(suppress(*model.decode(output), threshold=0.5)):
        assert found.class_id.tolist() == [k]
        torch.testing.assert_close(found.xyxy[0], batch.xyxy[k], atol=0.5, rtol=0)


def test_a_batch_of_good_boards_teaches_only_lower_scores():
    model, batch = build(TINY, "ab"), batch_of([], [], [])
    total, terms = compute_loss(CellLoss(), model, model(batch.images), batch)
    total.backward()
    assert terms["box"] == terms["distribution"] == terms["sides"] == 0
    assert (model.head[0].bias.grad > 0).all()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_pcbnet_takes_no_other_loss(tmp_path):
    model, batch = build(TINY, "a"), batch_of([], [], [])
    with pytest.raises(InputError, match="its own kind of model"):
        compute_loss(BoxLoss(), model, model(batch.images), batch)
    (tmp_path / "mixed.toml").write_text('extends = "pcbnet"\nloss.kind = "boxes"')
    with pytest.raises(InputError, match="only with each other"):
        network_recipe(tmp_path / "mixed.toml")
