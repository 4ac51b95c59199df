import pytest
import torch

from pcbbench.models import build
from pcbbench.models.detection.pcbnet import BINS, bin_distances
from pcbbench.recipes.networks import PcbNet


@pytest.fixture
def model():
    return build(PcbNet(widths=(8,) * 5, neck=8), "ab")


def output_with(*cells):
    """Each cell is its row, column, scores and, for each side, the bins that share the odds."""
    classes, sides = torch.full((1, 4, 8, 2), -30.0), torch.zeros(1, 4, 8, 4, BINS)
    for row, column, scores, bins in cells:
        classes[0, row, column] = torch.tensor(scores).logit()
        for side, chosen in enumerate(bins):
            sides[0, row, column, side, chosen] = 50
    return [classes, sides]


def test_the_bins_are_those_of_the_released_weights():
    distances = bin_distances(torch.empty(0))
    assert distances[[0, 1, 2, 3, -1]].tolist() == pytest.approx(
        [0, 3.993, 8.264, 13.111, 388.3], rel=1e-3
    )


def test_a_sure_cell_gives_its_own_box_and_scores(model):
    xyxy, scores = model.decode(output_with((1, 4, [0.3, 0.8], [1, 2, 3, 0])))
    assert xyxy.shape == (1, 32, 4)
    assert xyxy[0, 12].tolist() == pytest.approx(
        [36 - 3.993, 12 - 8.264, 36 + 13.111, 12], abs=1e-2
    )
    assert scores[0, 12].tolist() == pytest.approx([0.3, 0.8], abs=1e-5)


def test_an_unsure_side_takes_the_mean_and_lowers_the_score(model):
    xyxy, scores = model.decode(output_with((1, 4, [0.3, 0.8], [[0, 2], 2, 2, 2])))
    assert xyxy[0, 12, 0].item() == pytest.approx(36 - 4.132, abs=1e-2)
    assert scores[0, 12, 1].item() == pytest.approx(0.8 * (1 - 0.5 / 3.5), abs=1e-4)
