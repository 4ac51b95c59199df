import pytest
import torch
from torchvision.ops import box_iou

from pcbbench import InputError
from pcbbench.models import suppress


def greedy(xyxy, scores, threshold, iou, every_class, limit):
    overlaps = (box_iou(xyxy, xyxy) > iou).tolist()
    candidates = [
        (score, row, class_id)
        for row, values in enumerate(scores.tolist())
        for class_id, score in enumerate(values)
        if score > threshold and (every_class or score == max(values))
    ]
    kept = []
    for score, row, class_id in sorted(candidates, reverse=True):
        if not any(class_id == other and overlaps[row][better] for _, better, other in kept):
            kept.append((score, row, class_id))
    return kept[:limit]


@pytest.mark.parametrize("every_class", [True, False])
@pytest.mark.parametrize(
    ("threshold", "iou", "limit"),
    [(0.001, 0.6, 300), (0.25, 0.1, 12), (0.25, 0.1, 60), (1, 0.5, 5)],
)
def test_equals_a_plain_greedy_loop(threshold, iou, every_class, limit):
    corner = torch.rand(2, 300, 2) * 60 - 70  # boxes may reach outside the image
    xyxy = torch.cat([corner, corner + 20 + torch.rand(2, 300, 2) * 30], 2)
    scores = torch.rand(2, 300, 3)
    found = suppress(
        xyxy, scores, threshold=threshold, iou=iou, every_class=every_class, limit=limit
    )
    for boxes, table, ours in zip(xyxy, scores, found, strict=True):
        expected = greedy(boxes, table, threshold, iou, every_class, limit)
        assert ours.score.tolist() == [score for score, _, _ in expected]
        assert ours.xyxy.equal(boxes[[row for _, row, _ in expected]])
        assert ours.class_id.tolist() == [class_id for _, _, class_id in expected]


@pytest.mark.parametrize(("threshold", "limit"), [(0.001, 300), (0.25, 12), (1, 5)])
def test_arrays_give_what_tensors_do_even_with_equal_scores(threshold, limit):
    corner = torch.rand(2, 500, 2) * 60 - 70
    xyxy = torch.cat([corner, corner + 20 + torch.rand(2, 500, 2) * 30], 2)
    scores = torch.rand(2, 500, 3).round(decimals=2)
    options = {"threshold": threshold, "limit": limit}
    arrays = suppress(xyxy.numpy(), scores.numpy(), **options)
    for ours, theirs in zip(arrays, suppress(xyxy, scores, **options), strict=True):
        assert [column.tolist() for column in ours] == [column.tolist() for column in theirs]


@pytest.mark.parametrize("option", [{"threshold": 25}, {"iou": float("nan")}, {"limit": 0}])
def test_bad_options_are_refused(option):
    with pytest.raises(InputError):
        suppress(torch.zeros(1, 1, 4), torch.zeros(1, 1, 1), **option)
