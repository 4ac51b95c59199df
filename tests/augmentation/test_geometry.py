import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcbbench import Instances
from pcbbench.augmentation.geometry import crop_corner, draw_move, placing, resize, rotating, warp
from pcbbench.augmentation.labels import move_objects
from pcbbench.core.columns import objects
from pcbbench.core.shapes import rasterise
from tests.augmentation.boards import pixels_of

PIXELS = np.random.default_rng(0).integers(1, 256, (20, 30, 3), np.uint8)


def about(x, y, degrees):
    return placing(x, y) @ rotating(degrees) @ placing(-x, -y)


def move(box, matrix, size=(100, 100), shape=None, min_visible=0.1):
    one = Instances([0], [box], [0], shape=None if shape is None else objects([shape]))
    return move_objects(one, slice(0, 1), matrix, size, min_visible, outlines=True)


@given(st.integers(-50, 50), st.integers(-50, 50), st.integers(0, 99))
def test_copying_a_window_equals_resampling_it(x, y, seed):
    matrix, size = draw_move(["flips"], (x, y), (17, 24), 1, np.random.default_rng(seed))
    nudged = placing(1e-9, 0) @ matrix
    assert (warp(PIXELS, matrix, size, 7) == warp(PIXELS, nudged, size, 7)).all()


def test_flips_are_the_eight_symmetries():
    rng = np.random.default_rng(0)
    moves = (draw_move(["flips"], (0, 0), (30, 20), 1, rng) for _ in range(100))
    made = {warp(PIXELS, matrix, size, 0).tobytes() for matrix, size in moves}
    assert made == {np.rot90(p, k).tobytes() for p in (PIXELS, PIXELS[::-1]) for k in range(4)}


@pytest.mark.parametrize("degrees", [-70, 20, 45])
def test_rotation_agrees_with_albumentations(degrees, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations

    image, box = resize(PIXELS, (120, 90)), [50, 30, 80, 44]
    turn = albumentations.Rotate((degrees, degrees), rotate_method="ellipse", fill=114, p=1)
    boxes = albumentations.BboxParams("pascal_voc")
    theirs = albumentations.Compose([turn], boxes)(image=image, bboxes=[box])
    matrix = about(60, 45, degrees)
    assert np.abs(warp(image, matrix, (120, 90), 114) - theirs["image"].astype(int)).mean() < 0.1
    assert move(box, matrix, (120, 90)).xyxy[0] == pytest.approx(theirs["bboxes"][0], abs=0.1)


def test_a_square_box_does_not_grow_as_it_turns():
    assert move([40, 40, 60, 60], about(50, 50, 45)).xyxy[0] == pytest.approx([40, 40, 60, 60])


def test_a_board_wider_than_opencv_takes_is_warped():
    strip = np.zeros((16, 40_000), np.uint8)
    strip[:, 39_000:] = 200
    assert warp(strip, placing(-19_496, 0, 0.5, 0.5), (8, 8), 0)[3].tolist() == [0] * 4 + [200] * 4


def test_shrinking_keeps_a_thin_trace():
    trace = np.zeros((64, 64), np.uint8)
    trace[:, 0] = 240
    assert resize(trace, (8, 8))[:, 0].tolist() == [30] * 8


@pytest.mark.parametrize(
    ("box", "kept"),
    [
        ([-5e-7, 10, 1, 11], [0, 10, 1, 11]),  # tiny, and whole but for rounding
        ([-15, 10, 5, 30], [0, 10, 5, 30]),
        ([-47, 10, 3, 30], None),  # 6% is left
        ([-2, 10, 2, 30], None),  # 2 pixels are left
        ([-500, -500, 500, 500], [0, 0, 100, 100]),  # fills the sample
        ([100, 10, 120, 30], None),
    ],
)
def test_what_is_left_of_a_box(box, kept):
    moved = move(box, placing(0, 0))
    assert moved.xyxy.shape == (bool(kept), 4)
    assert moved.xyxy.ravel().tolist() == pytest.approx(kept or [], abs=1e-6)


@pytest.mark.parametrize("as_mask", [False, True])
def test_a_scratch_that_only_passes_the_window_gets_no_box(as_mask):
    scratch = [[0, 90, 90, 0, 96, 0, 0, 96]]
    shape = rasterise(scratch, 100, 100) if as_mask else scratch
    assert not len(move([0, 0, 96, 96], placing(0, 0), (40, 40), shape).rows)
    assert move([0, 0, 96, 96], placing(0, 0), (60, 60), shape).xyxy[0] == pytest.approx(
        [30, 30, 60, 60], abs=1
    )


@given(st.floats(-90, 90), st.integers(-30, 30))
def test_a_moved_polygon_and_mask_cover_the_moved_pixels(degrees, shift):
    hook = [[10, 10, 90, 10, 90, 90, 60, 90, 60, 40, 10, 40]]
    rle, matrix = rasterise(hook, 100, 100), placing(shift, 0) @ about(50, 50, degrees)
    pixels = warp(pixels_of(rle, 100, 100).astype(np.uint8), matrix, (100, 100), 0)
    for shape in (hook, rle):
        (moved,) = move([10, 10, 90, 90], matrix, shape=shape).shapes
        covered = pixels_of(moved, 100, 100)
        assert (covered != pixels).sum() < 0.02 * pixels.sum()


@given(st.floats(0, 170), st.floats(1, 30), st.integers(0, 99))
def test_a_crop_holds_its_defect_and_stays_on_the_board(left, width, seed):
    x, y = crop_corner((200, 50), 64, [left, 5, left + width, 9], np.random.default_rng(seed))
    assert 0 <= x <= left < left + width <= x + 64 <= 200
    assert -14 <= y <= 0


@pytest.mark.parametrize(
    ("left", "outlines", "boxes"),
    [(-10, False, [[-10, 20, 20, 50]]), (-16, False, []), (-10, True, [[0, 20, 20, 50]])],
)
def test_an_uncut_box_stays_whole_while_its_middle_is_in_view(left, outlines, boxes):
    one = Instances([0], [[0, 20, 30, 50]], [0])
    moved = move_objects(one, slice(0, 1), placing(left, 0), (100, 100), 0.1, outlines, uncut=True)
    assert moved.xyxy.tolist() == boxes
