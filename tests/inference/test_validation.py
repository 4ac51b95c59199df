"""`train` scores val as `run` would."""

import numpy as np
import pytest

from pcbbench.core.scaling import Scaling
from tests.inference.spotter import Spotter, one_board

pytest.importorskip("torch", reason="needs the train extra")

from pcbbench.training import splits


def test_a_large_crowded_board_is_tiled_and_scored_whole(tmp_path, monkeypatch):
    boxes = [(x, 10, x + 6, 16) for x in range(5, 1690, 14)]
    pixels = np.zeros((40, 1700, 3), np.uint8)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right, 0] = 255
    monkeypatch.setattr(splits, "NetworkPredictor", lambda model, name: model)
    model = Spotter(scaling=Scaling())
    scores = splits.validate(model, one_board(tmp_path / "a.png", pixels, boxes, ["val"]))
    assert len(boxes) > 100
    assert scores == pytest.approx({"map": 1, "map50": 1})
    assert {size for call in model.calls for size in call} == {(40, 1024)}
