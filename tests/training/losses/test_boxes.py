import itertools
import math

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.nn.functional import one_hot

from pcbbench import InputError
from pcbbench.models import build, suppress
from pcbbench.recipes.networks import COCO_ANCHORS, BoxLoss, PixelLoss, YoloV5
from pcbbench.training.batches import DetectionBatch
from pcbbench.training.losses import ciou_loss, compute_loss, siou_loss
from pcbbench.training.losses.assignment import assign
from pcbbench.training.losses.boxes import box_terms

STRIDES = 8, 16, 32


@pytest.mark.parametrize(
    ("predicted", "target", "siou", "ciou"),
    [
        ((0, 0, 2, 2), (0, 0, 2, 2), 0, 0),
        ((0, 0, 2, 2), (1, 0, 2, 2), 0.766298, 0.743590),
        ((0, 0, 2, 2), (1, 1, 2, 2), 0.962304, 0.968254),
        ((5, 5, 4, 2), (6, 5.5, 3, 3), 0.632920, 0.628884),
        ((0, 0, 1, 1), (4, 3, 2, 2), 1.420577, 1.495050),
    ],
)
def test_overlap_losses_give_the_authors_values(predicted, target, siou, ciou):
    predicted = torch.tensor(predicted, dtype=torch.float32, requires_grad=True)
    for loss, expected in (siou_loss, siou), (ciou_loss, ciou):
        value = loss(predicted, torch.tensor(target, dtype=torch.float32))
        assert value.item() == pytest.approx(expected, abs=1e-5)
        assert torch.autograd.grad(value, predicted)[0].isfinite().all()


@pytest.mark.parametrize("loss", [siou_loss, ciou_loss])
def test_a_collapsed_prediction_has_a_finite_gradient(loss):
    predicted = torch.tensor([5.0, 5, 0, 0], requires_grad=True)
    loss(predicted, torch.tensor([5.0, 5, 8, 4])).backward()
    assert predicted.grad.isfinite().all()


@pytest.mark.parametrize(
    ("box", "cells"),
    [
        ((18, 23, 10, 10), {(2, 2), (1, 2), (2, 3)}),
        ((20, 23, 10, 10), {(2, 2), (2, 3)}),  # in the middle of its column
        ((16, 16, 10, 10), {(2, 2), (1, 2), (2, 1)}),
        ((1, 31, 10, 10), {(0, 3)}),  # both neighbours are outside
        ((48, 12, 10, 10), {(5, 1)}),  # on the far edge
        ((18, 23, 40, 10), set()),  # exactly 4 times the anchor
        ((18, 23, 0, 10), set()),
    ],
)
def test_assignment(box, cells):
    anchors, grids = torch.tensor([[[10.0, 10]]]), torch.tensor([[6, 4]])
    found = assign(torch.tensor([box], dtype=torch.float32), anchors, torch.tensor([8.0]), grids)
    assert sorted(map(tuple, found.cell.tolist())) == sorted(cells)


def random_case(boxes, images=3, height=64, width=96, classes=4):
    torch.manual_seed(boxes)
    levels = [torch.randn(images, height // s, width // s, 3, 5 + classes) for s in STRIDES]
    centre = torch.rand(boxes, 2) * torch.tensor([width, height])
    half = torch.rand(boxes, 2).square() * 50 + 1
    batch = DetectionBatch(
        torch.zeros(images, 3, height, width, dtype=torch.uint8),
        None,
        torch.cat([centre - half, centre + half], 1),
        torch.randint(classes, (boxes,)),
        torch.randint(images, (boxes,)),
    )
    return [level.requires_grad_() for level in levels], batch


def loss_by_loops(levels, batch, overlap):
    """The published rules one positive at a time, in units of cells."""
    total = 0
    for logits, stride, anchors, weight in zip(
        levels, STRIDES, COCO_ANCHORS, (4, 1, 0.4), strict=True
    ):
        _, rows, columns, _, channels = logits.shape
        target, misplaced, confused = torch.zeros(logits.shape[:4]), [], []
        for k, a in itertools.product(range(len(batch.xyxy)), range(3)):
            left, top, right, bottom = (batch.xyxy[k] / stride).tolist()
            x, y, w, h = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
            aw, ah = (side / stride for side in anchors[a])
            if max(w / aw, aw / w, h / ah, ah / h) >= 4:
                continue
            for column, row in (
                (int(x), int(y)),
                (2 * round(x) - 1 - int(x), int(y)),
                (int(x), 2 * round(y) - 1 - int(y)),
            ):
                if not (0 <= column < columns and 0 <= row < rows):
                    continue
                at = batch.image_index[k], row, column, a
                tx, ty, tw, th = 2 * logits[at][:4].sigmoid()
                box = torch.stack([tx - 0.5 + column, ty - 0.5 + row, tw**2 * aw, th**2 * ah])
                misplaced.append(overlap(box, torch.tensor([x, y, w, h])))
                confused.append(
                    bce(logits[at][5:], one_hot(batch.class_id[k], channels - 5).float())
                )
                target[at] = max(target[at], 1 - misplaced[-1].item())
        total += weight * bce(logits[..., 4], target)
        if misplaced:
            total += 0.05 * sum(misplaced) / len(misplaced)
            total += 0.5 * (channels - 5) / 80 * sum(confused) / len(confused)
    return total * len(batch.images)


@pytest.mark.parametrize("boxes", [0, 1, 25])
@pytest.mark.parametrize(("name", "overlap"), [("siou", siou_loss), ("ciou", ciou_loss)])
def test_loss_and_gradient_equal_plain_loops(boxes, name, overlap):
    levels, batch = random_case(boxes)
    ours = compute_loss(BoxLoss(overlap=name), build(YoloV5(width=8), "abcd"), levels, batch).total
    expected = loss_by_loops(levels, batch, overlap)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, levels) for loss in (ours, expected)))


def test_an_image_has_the_same_loss_whole_and_in_crops():
    levels, batch = random_case(0, images=1, height=128, width=256)
    xyxy, class_id = torch.tensor([[50.0, 40, 85, 78], [180, 50, 200, 75]]), torch.tensor([1, 3])
    whole = batch._replace(xyxy=xyxy, class_id=class_id, image_index=torch.tensor([0, 0]))
    shift = torch.tensor([[0, 0, 0, 0], [128, 0, 128, 0]])
    cut = whole._replace(xyxy=xyxy - shift, image_index=torch.tensor([0, 1]))
    halves = [torch.cat(level.chunk(2, dim=2)) for level in levels]
    torch.testing.assert_close(
        box_terms(BoxLoss(), COCO_ANCHORS, halves, cut),
        box_terms(BoxLoss(), COCO_ANCHORS, levels, whole),
    )


@pytest.mark.parametrize("classes", ["a", "ab"])
def test_what_the_loss_teaches_is_what_decoding_finds(classes):
    model = build(YoloV5(width=8), classes)
    _, batch = random_case(0, images=2)
    xyxy = torch.tensor([[60.0, 9, 83, 27], [5, 11, 50, 60]])
    batch = batch._replace(
        xyxy=xyxy, class_id=torch.tensor([0, len(classes) - 1]), image_index=torch.tensor([0, 1])
    )
    levels = [level.detach().clone().requires_grad_() for level in model(batch.images)]
    optimiser = torch.optim.Adam(levels)
    for step in range(150):
        optimiser.param_groups[0]["lr"] = 0.15 * (1 + math.cos(math.pi * step / 150))
        optimiser.zero_grad()
        compute_loss(BoxLoss(overlap="siou"), model, levels, batch).total.backward()
        optimiser.step()
    for k, found in enumerate(suppress(*model.decode(levels), threshold=0.5)):
        assert found.class_id.tolist() == [batch.class_id[k]]
        torch.testing.assert_close(found.xyxy[0], xyxy[k], atol=0.5, rtol=0)


def test_a_loss_of_the_other_task_is_refused():
    levels, batch = random_case(1)
    with pytest.raises(InputError, match="segmentation loss needs its own"):
        compute_loss(PixelLoss(), build(YoloV5(width=8), "abcd"), levels, batch)
