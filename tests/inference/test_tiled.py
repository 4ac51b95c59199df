from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcbbench import Dataset, Images, InputError, Instances, LabelMaps, evaluate, load, predict
from pcbbench.core.regions import find_regions
from pcbbench.core.scaling import Scaling
from pcbbench.datasets.prepare import prepare
from pcbbench.inference.merging import merge_boxes
from pcbbench.inference.stitching import stitch_maps
from pcbbench.inference.tile_choice import _layout, tiled
from pcbbench.inference.tile_layout import TileLayout, cells_of
from pcbbench.inference.tiled import Tiled
from tests.inference.assembled import assemble
from tests.inference.spotter import Spotter, one_board

LAYOUTS = st.builds(
    TileLayout, st.sampled_from([32, 48, 64]), st.integers(8, 16), step=st.sampled_from([1, 8, 16])
)
SIDES = st.integers(1, 200)


def scattered(width, height, seed):
    """Rectangles that do not touch, from specks to some that span several tiles."""
    rng, pixels = np.random.default_rng(seed), np.zeros((height, width, 3), np.uint8)
    for longest in [120] * 3 + [12] * 40:
        x, y, w, h = *rng.integers([width, height]), *rng.integers(1, longest, 2)
        if not pixels[max(y - 1, 0) : y + h + 1, max(x - 1, 0) : x + w + 1].any():
            pixels[y : y + h, x : x + w, rng.integers(3)] = 255
    return pixels


def rows_of(found):
    return sorted(np.column_stack([found.image, found.class_id, found.xyxy]).tolist())


@given(LAYOUTS, SIDES, SIDES, st.integers(0, 99))
def test_tiles_give_what_the_whole_board_gives(layout, width, height, seed):
    boards = [scattered(width, height, seed), scattered(height, width, seed)]
    assert rows_of(Tiled(Spotter(), layout, 3)(boards, None)) == rows_of(Spotter()(boards, None))
    masks = Spotter("segmentation")
    cut, whole = Tiled(masks, layout, 3)(boards, None), masks(boards, None)
    assert [runs.tolist() for runs in cut.runs] == [runs.tolist() for runs in whole.runs]


@given(st.integers(1, 9000), st.integers(1, 9000), st.sampled_from([1, 32, 32 / 0.37]))
def test_cells_cover_the_board_once_and_keep_clear_of_their_tiles_rims(width, height, step):
    windows = TileLayout(round(16 * step) + 496 * (step == 1), 128, step=step).windows(
        width, height
    )
    cells = cells_of(windows)
    assert (cells[:, 2:] - cells[:, :2]).prod(axis=1).sum() == width * height
    inside = windows != [0, 0, width, height]
    assert (((cells - windows) * [1, 1, -1, -1])[inside] >= 63).all()


@pytest.mark.parametrize(("size", "overlap"), [(173, 0), (172, 0), (172, 20), (173, 20)])
def test_rounding_a_fractional_step_leaves_no_pixel_out(size, overlap):
    layout = _layout(size, overlap, Scaling(0.37), "segmentation")  # steps of 86.49 px
    for width in range(size + 1, 900):
        left, _, right, _ = layout.windows(width, 9).T
        assert (left[0], right[-1]) == (0, width)
        assert (right[:-1] - left[1:] >= overlap).all()


def test_two_sightings_become_the_surer_and_a_cut_piece_of_another_class_goes():
    windows = np.array([[0, 0, 100, 100], [60, 0, 160, 100]])
    boxes = [[70, 10, 90, 30], [11, 11, 31, 31], [75, 50, 100, 70], [15, 50, 55, 70]]
    found = merge_boxes(Instances([0, 1, 0, 1], boxes, [0, 0, 1, 2], [0.6, 0.7, 0.9, 0.5]), windows)
    assert rows_of(found) == [[0, 0, 71, 11, 91, 31], [0, 2, 75, 50, 115, 70]]
    assert sorted(found.score) == [0.5, 0.7]


def test_what_two_tiles_disagree_on_is_kept_or_dropped_whole():
    windows = np.array([[0, 0, 12, 7], [4, 0, 16, 7]])  # they share the columns 4 to 11
    left, right = np.zeros((2, 7, 16), np.uint8)
    left[0, 5:9] = right[2, 7:11] = 1  # each lies across the middle, mostly on its own side
    right[4, 4:10] = 2  # made up at the right tile's rim
    left[6, 2:12], right[6, 4:14] = 1, 2  # from rim to rim
    wanted = np.zeros((7, 16), np.uint8)
    wanted[0, 5:9] = wanted[2, 7:11] = wanted[6, 2:8] = 1
    wanted[6, 8:14] = 2
    tiles = [left[:, :12], right[:, 4:]]
    assert (stitch_maps(LabelMaps.from_arrays(tiles), windows).array(0) == wanted).all()
    turned = stitch_maps(LabelMaps.from_arrays(t.T for t in tiles), windows[:, [1, 0, 3, 2]])
    assert (turned.array(0) == wanted.T).all()


def test_templates_are_cut_with_their_images_and_tiles_come_in_batches():
    template = scattered(150, 100, 0)
    template[40:60, 50:70] = 0
    image = template.copy()
    image[45:55, 55:65, 1] = 255
    model = Spotter(uses_template=True)
    found = Tiled(model, TileLayout(64, 16), batch=4)([image], [template])
    assert rows_of(found) == [[0, 1, 55, 45, 65, 55]]
    assert model.calls == [[(64, 64)] * 4, [(64, 64)] * 2]


@pytest.fixture
def specks(tmp_path):
    """Defects that vanish when the board is shrunk to a quarter."""
    pixels, boxes = np.zeros((200, 256, 3), np.uint8), [[21, 21, 23, 23], [201, 153, 203, 155]]
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right, 0] = 255
    return lambda *splits: one_board(tmp_path / "board.png", pixels, boxes, splits)


@pytest.mark.parametrize(
    ("scaling", "trained_on", "tile", "size"),
    [
        (Scaling(long_side=64), 64, "auto", 64),
        (Scaling(long_side=64), 128, "auto", 128),
        (Scaling(long_side=64), 200, "auto", None),  # it learned on boards shrunk as far
        (Scaling(long_side=64), None, "auto", 64),
        (Scaling(long_side=64), 64, "off", None),
        (Scaling(), None, "auto", None),
        (None, None, "auto", None),
        (None, None, 100, 100),
    ],
)
def test_a_board_is_cut_when_it_would_shrink_too_far(specks, scaling, trained_on, tile, size):
    model = Spotter(scaling=scaling, details={"training": {"image_side": trained_on}})
    done = predict(model, specks("test"), tile=tile)
    assert (done.tiling and done.tiling.size) == size
    assert sum(map(len, model.calls)) == (done.tiling.tiles if size else 1)


@pytest.mark.parametrize(
    ("task", "factor", "parameters", "size"),
    [("detection", 1, 2e6, 1024), ("segmentation", 0.5, 4e7, 768), ("detection", 0.05, 2e6, 3840)],
)
def test_a_model_of_fixed_scale_gets_tiles_that_bound_its_memory(task, factor, parameters, size):
    model = Spotter(task, Scaling(factor))
    model.parameters = parameters
    layout = tiled(model, Dataset((), Images(["a.png"], [16_000], [16_000], ["test"]))).layout
    assert (layout.size, layout.step) == (size, 32 / factor)


def test_a_model_of_unknown_training_is_tried_both_ways_but_never_on_test(specks, tmp_path):
    model = Spotter(scaling=Scaling(long_side=64))
    done = predict(model, specks("train", "test"))
    assert "1.00 mAP50 against 0.00 whole, on 1 images of train" in done.tiling.reason
    assert len(done.predictions) == 2
    assert "mAP50" not in predict(model, specks("val", "test"), split="val").tiling.reason
    pixels = np.zeros((256, 256, 3), np.uint8)
    pixels[40:200, 40:200, 0] = 255
    large = one_board(tmp_path / "large.png", pixels, [[40, 40, 200, 200]], ("val", "test"))
    assert predict(model, large).tiling is None


@pytest.mark.parametrize(
    "options",
    [{"tile": 8}, {"tile": "big"}, {"tile": 64, "overlap": 40}, {"tile": "off", "overlap": 1}],
)
def test_impossible_tiles_are_refused(specks, options):
    with pytest.raises(InputError, match=r"--tile|--overlap"):
        predict(Spotter(), specks("test"), **options)


def test_a_board_of_real_tiles_scores_as_the_tiles_do(real_data, tmp_path):
    prepare("deeppcb", real_data("deeppcb"))
    tiles = load("deeppcb", split="val").take(slice(0, 100, 5))
    board = assemble(tiles, tmp_path)
    alone, together = (predict("template-diff", each) for each in (tiles, board))
    assert (alone.tiling, together.tiling.tiles) == (None, 12)
    scores = [evaluate(e.dataset, e.predictions).metrics["map50"] for e in (alone, together)]
    assert scores[1] == pytest.approx(scores[0], abs=0.02)
    assert scores[1] > 0.9


class Outliner(Spotter):
    """Gives each object its mask, unless the picture has only one."""

    def __call__(self, images, templates):
        found = find_regions(LabelMaps.from_arrays(map(self.label_map, images)))
        shape = found.shape if len(found) > 1 or self.name == "always" else None
        return replace(found, score=np.ones(len(found)), shape=shape)


@pytest.mark.parametrize("seed", range(4))
def test_tiles_give_the_masks_that_the_whole_board_gives(seed):
    board = scattered(150, 130, seed)
    model = Outliner(name="always")
    cut, whole = Tiled(model, TileLayout(48, 12))([board], None), model([board], None)
    assert sorted(cut.shape) == sorted(whole.shape)


def test_an_image_without_masks_does_not_cost_the_others_theirs():
    plain, busy = np.zeros((40, 40, 3), np.uint8), scattered(40, 40, 1)
    plain[5:9, 5:9, 0] = 255
    first, *others = Tiled(Outliner(), TileLayout(48, 12))([plain, busy], None).shape
    assert (first, others) == (None, list(Outliner()([busy], None).shape))
