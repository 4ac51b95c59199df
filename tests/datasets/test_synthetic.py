from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from pcbbench.core.pixels import read_rgb
from pcbbench.core.problems import InputError
from pcbbench.datasets.synthetic import CLASSES, generate
from pcbbench.datasets.synthetic.defects import plant_defects
from pcbbench.datasets.synthetic.layout import design_board

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("synthetic") / "boards", count=10, seed=3)


def test_there_are_three_splits_every_class_and_a_good_board(boards):
    assert boards.images.split_sizes == {"train": 6, "test": 2, "val": 2}
    assert set(boards.instances.class_id) == set(range(len(CLASSES)))
    assert set(range(10)) - set(boards.instances.image) == {7}


def test_a_picture_depends_only_on_its_seed_and_number(boards, tmp_path):
    def contents(dataset):
        return [Path(path).read_bytes() for path in dataset.images.path[:2]]

    assert contents(generate(tmp_path / "same", count=2, seed=3)) == contents(boards)
    assert not set(contents(generate(tmp_path / "other", count=2, seed=4))) & set(contents(boards))


def test_masks_are_where_the_picture_differs_from_its_template(boards):
    found = boards.instances
    for row, box, class_id, shape in zip(
        found.image, found.xyxy, found.class_id, found.shape, strict=True
    ):
        inside = coco_mask.decode(shape.to_coco())
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(inside))
        assert box.tolist() == [left, top, left + width, top + height]
        image, template = (
            read_rgb(paths[row])[..., 1][inside > 0].mean()
            for paths in (boards.images.path, boards.images.template)
        )
        adds_copper = CLASSES[class_id] in ("short", "spur", "copper")
        assert (image / template if adds_copper else template / image) > 1.25


@pytest.mark.parametrize("seed", range(12))
def test_each_defect_changes_the_copper_as_its_name_says(seed):
    """Counted near the defect: the pieces of copper and of laminate that it makes or joins."""
    expected = {"open": (1, -1), "short": (-1, 1), "copper": (1, 0), "pin-hole": (0, 1)}
    rng = np.random.default_rng(seed)
    layout = design_board(rng, 512)

    def pieces(copper, near):
        return np.array([cv2.connectedComponents(side & near)[0] for side in (copper, copper ^ 1)])

    defects = plant_defects(rng, layout, range(len(CLASSES)))
    assert len(defects) >= 4
    for class_id, pixels in defects:
        near = cv2.dilate(pixels, np.ones((5, 5), np.uint8))
        change = pieces(layout.copper ^ pixels, near) - pieces(layout.copper, near)
        assert tuple(change) == expected.get(CLASSES[class_id], (0, 0)), CLASSES[class_id]


@pytest.mark.parametrize("size", [128, 200, 333])
def test_other_sizes_have_defects_too(tmp_path, size):
    small = generate(tmp_path / "small", count=6, size=size)
    assert read_rgb(small.images.template[0]).shape == (size, size, 3)
    assert len(small.instances) >= 3


@pytest.mark.parametrize("bad", [{"count": 0}, {"count": 2.5}, {"seed": -1}, {"size": 20}])
def test_bad_options_are_refused(tmp_path, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        generate(tmp_path / "boards", **bad)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["count", "seed", "size"])
def test_none_is_not_a_number(tmp_path, option):
    with pytest.raises(InputError, match=f"{option} must be a whole number"):
        generate(tmp_path / "boards", **{option: None})
