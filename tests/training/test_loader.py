from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from pcbbench import InputError, Instances
from pcbbench.augmentation.presets import preset
from tests.augmentation.boards import box_of, make_boards, painted

torch = pytest.importorskip("torch", reason="needs the train extra")

from pcbbench.training import (  # noqa: E402
    DetectionDataset,
    Loader,
    SegmentationDataset,
    collate_detection,
    collate_segmentation,
)
from pcbbench.training.stitching import stitched  # noqa: E402

NOISY = preset("crop+flips+noise", size=48)


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    splits = ("val", *["train"] * 5)
    return make_boards(tmp_path_factory.mktemp("boards"), "masks", splits)


@pytest.fixture(scope="module")
def data(boards):
    return DetectionDataset(boards, NOISY, templates=True, samples=10)


def contents(batches):
    return [[part.numpy().tobytes() for part in batch] for batch in batches]


def pictures(batches):
    return [image.numpy().tobytes() for batch in batches for image in batch.images]


def test_a_detection_batch_has_each_box_on_its_own_image(boards):
    data = DetectionDataset(boards, "flips", templates=True)
    batch = collate_detection(list(data)).to("cpu")
    assert batch.images.shape == batch.templates.shape == (5, 3, 150, 150)
    assert batch.images.is_contiguous(memory_format=torch.channels_last)
    assert [part.dtype for part in batch] == [torch.uint8] * 2 + [torch.float32] + [torch.int64] * 2
    assert len(batch.xyxy) == 15
    for box, k, index in zip(batch.xyxy, batch.class_id, batch.image_index, strict=True):
        assert box.tolist() == box_of(painted(batch.images[index].permute(1, 2, 0).numpy(), k))


def test_a_segmentation_batch_ignores_its_padding(boards):
    batch = collate_segmentation(list(SegmentationDataset(boards, "flips")))
    assert batch.templates is None
    assert batch.masks.dtype == torch.uint8
    for image, mask in zip(batch.images.permute(0, 2, 3, 1), batch.masks, strict=True):
        assert (mask == 255).sum() == 150 * 50
        for k in range(3):
            assert (painted(image.numpy(), k) == (mask == k + 1).numpy()).all()


def test_no_objects_and_crowds_give_empty_targets(boards):
    crowds = replace(boards.instances, crowd=np.ones(18, bool))
    for instances in (Instances.empty(), crowds):
        (batch,) = Loader(DetectionDataset(replace(boards, instances=instances), NOISY), 64)
        assert (batch.xyxy.shape, batch.class_id.shape) == ((0, 4), (0,))


def test_only_the_training_split_is_used_unless_asked(boards):
    assert DetectionDataset(boards).dataset.images.split_sizes == {"train": 5}
    assert len(DetectionDataset(boards, split="val")) == 1
    assert len(DetectionDataset(boards, preset("crop", size=50))) == 5 * 6


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_change_nothing_and_epochs_never_repeat(data, start_method):
    if start_method not in torch.multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform has no {start_method}")
    workers = 2 if start_method == "fork" else 1
    alone, pooled = Loader(data, 4), Loader(data, 4, workers=workers, start_method=start_method)
    epochs = [*alone, *alone]
    assert contents([*pooled, *pooled]) == contents(epochs)
    assert len(set(pictures(epochs))) == 2 * 3 * 4
    assert contents(pooled.steps(2, 5)) == contents(epochs[2:5])


def test_set_epoch_reaches_the_persistent_workers_of_a_plain_dataloader(boards):
    data = SegmentationDataset(boards, NOISY, samples=8)
    plain = torch.utils.data.DataLoader(
        data, 4, collate_fn=collate_segmentation, num_workers=2, persistent_workers=True
    )
    seen = []
    for epoch in range(2):
        data.set_epoch(epoch)
        seen += pictures(plain)
    assert seen == [data[e, i].image.numpy().tobytes() for e in range(2) for i in range(8)]
    assert len(set(seen)) == 16


def test_a_run_resumes_at_any_step_without_touching_the_global_generator(data):
    before = torch.get_rng_state()
    whole = contents(islice(Loader(data, 4).steps(), 8))
    assert contents(islice(Loader(data, 4).steps(4), 4)) == whole[4:]
    assert torch.equal(torch.get_rng_state(), before)


def test_ranks_share_out_the_batches_of_one_process(data):
    ranks = [list(Loader(data, 2, rank=rank, world_size=2)) for rank in range(2)]
    for whole, *parts in zip(Loader(data, 4), *ranks, strict=True):
        assert sorted(pictures(parts)) == sorted(pictures([whole]))


def test_an_epoch_has_every_sample_in_a_new_order(data):
    in_order = [[data[e, i].image.numpy().tobytes() for i in range(10)] for e in range(2)]
    assert pictures(Loader(data, 4, shuffle=False)) == in_order[0]
    shuffled = Loader(data, 5)
    orders = [[own.index(picture) for picture in pictures(shuffled)] for own in in_order]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(10))
    assert orders[0] != orders[1]


@pytest.mark.parametrize("options", [{"batch_size": 0}, {"batch_size": 4, "rank": 1}])
def test_bad_options_are_refused(data, options):
    with pytest.raises(InputError, match="must be a whole number"):
        Loader(data, **options)


@pytest.mark.parametrize("kind", [DetectionDataset, SegmentationDataset])
def test_half_of_the_grids_of_a_wide_batch_are_each_one_crop(boards, kind):
    small, large = (
        kind(boards, preset("crop+flips", size=size), templates=True, samples=16)
        for size in (24, 48)
    )
    ours = stitched(next(Loader(small, 16, shuffle=False).steps(wide=2)), 2)
    grids = stitched(next(Loader(small, 16, shuffle=False).steps()), 2)
    crops = large.collate([large[0], large[4]])
    assert contents([ours[:2]]) == contents(
        [[torch.cat([a, b[2:]]) for a, b in zip(crops[:2], grids[:2], strict=True)]]
    )
    if kind is SegmentationDataset:
        assert torch.equal(ours.masks, torch.cat([crops.masks, grids.masks[2:]]))
        return
    assert len(crops.xyxy)
    for own, wide, joined in zip(ours[2:], crops[2:], grids[2:], strict=True):
        assert torch.equal(own, torch.cat([wide, joined[grids.image_index >= 2]]))


def test_a_batch_of_one_grid_is_wide_at_every_second_step(data):
    usual, wide = (contents(Loader(data, 4).steps(0, 4, wide=side)) for side in (1, 2))
    assert [a == b for a, b in zip(usual, wide, strict=True)] == [True, False] * 2


@pytest.mark.parametrize("samples", [preset("letterbox", size=32), preset("crop", size=256)])
def test_only_crops_that_fit_in_the_images_can_be_wide(boards, samples):
    loader = Loader(DetectionDataset(boards, samples, samples=8), 8)
    assert pictures(loader.steps(0, 1, wide=2)) == pictures(loader.steps(0, 1))
