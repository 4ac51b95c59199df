"""Whether a model needs tiles on these images, and of what size."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from pcbbench.core.checks import check_number
from pcbbench.core.columns import Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.scaling import LONGEST_SIDE, Scaling
from pcbbench.evaluation.evaluate import evaluate
from pcbbench.inference.predicted import predict_images
from pcbbench.inference.predictor import Predictor
from pcbbench.inference.tile_layout import TileLayout
from pcbbench.inference.tiled import Tiled
from pcbbench.recipes.parsing import Task

Tile: TypeAlias = int | Literal["auto", "off"]

SMALLEST_TILE = 32

# In the pixels that a network sees. The second tile is for a heavy network.
_SEEN_TILES = {"detection": (1024, 640), "segmentation": (512, 384)}
_SEEN_OVERLAP = {"detection": 64, "segmentation": 128}
_STRIDE = 32

_HEAVY_PARAMETERS = 20_000_000
_LARGEST_TILE = 4096
_TOLERATED = 1.5
_SHRINK_NEVER_TRAINED = 8
_TRIAL_PIXELS = 16 * 640**2
_TRIAL_IMAGES = 2, 16


def check_tile(tile: Tile, overlap: int | None) -> None:
    if tile not in ("auto", "off"):
        check_number("--tile", tile, SMALLEST_TILE, LONGEST_SIDE, whole=True)
    if overlap is not None and tile == "off":
        raise InputError("--overlap is for tiles, and --tile is off. Leave out one of them.")
    check_number("--overlap", overlap, 0, LONGEST_SIDE, whole=True)


def tiled(
    predictor: Predictor,
    split: Dataset,
    whole: Dataset | None = None,
    tile: Tile = "auto",
    overlap: int | None = None,
) -> Predictor:
    """`predictor`, in a `Tiled` if any image of `split` calls for that.

    whole: the dataset with all its splits. Another split may be used to try both ways.
    """
    check_tile(tile, overlap)
    scaling: Scaling | None = getattr(predictor, "scaling", None)
    if isinstance(predictor, Tiled) or tile == "off" or (tile == "auto" and not scaling):
        return predictor
    scaling, trained_on = scaling or Scaling(), _trained_side(predictor)
    if tile != "auto":
        size, beyond, reason = int(tile), int(tile), "as asked"
    elif scaling.long_side:
        size = trained_on or scaling.long_side
        beyond = round(_TOLERATED * size)
        reason = f"the size of the model's {'training images' if trained_on else 'input'}"
    else:
        usual, smaller = (_on_board(seen, scaling) for seen in _SEEN_TILES[predictor.task])
        heavy = (getattr(predictor, "parameters", None) or 0) > _HEAVY_PARAMETERS
        size, beyond = smaller if heavy else usual, round(_TOLERATED * usual)
        reason = "to bound memory"
    longest = _sides(split).max(initial=0)
    if longest <= beyond:
        return predictor
    layout = _layout(size, overlap, scaling, predictor.task)
    cutting = Tiled(predictor, replace(layout, beyond=beyond, reason=reason))
    unsure = tile == "auto" and scaling.long_side and not trained_on
    if unsure and whole and longest <= _SHRINK_NEVER_TRAINED * size:
        return _better(cutting, _trial_images(whole, split, beyond, predictor.uses_template))
    return cutting


def _on_board(seen: int, scaling: Scaling) -> int:
    """The side of the tile that a network sees at this size, or less if that would be huge."""
    most = _LARGEST_TILE * scaling.factor // _STRIDE * _STRIDE
    return round(max(min(seen, most), _STRIDE) / scaling.factor)


def _layout(size: int, overlap: int | None, scaling: Scaling, task: Task) -> TileLayout:
    scale = scaling.long_side / size if scaling.long_side else scaling.factor
    if overlap is None:
        overlap = min(round(_SEEN_OVERLAP[task] / scale), size // 3)
    if overlap > size // 2:
        raise InputError(
            f"--overlap {overlap} is more than half of a {size} px tile. Lower it, or raise --tile."
        )
    step = _STRIDE / scale
    steps = round(size / step)
    aligned = not scaling.long_side and abs(steps * step - size) < 1
    # With no overlap, rounding a fractional step would leave pixels between the tiles.
    if not aligned or not overlap or steps <= math.ceil(overlap / step):
        step = 1
    return TileLayout(size, overlap, step=step)


def _trained_side(predictor: Predictor) -> int | None:
    notes = predictor.details.get("training")
    side = notes.get("image_side") if isinstance(notes, Mapping) else None
    return max(round(side), SMALLEST_TILE) if isinstance(side, int | float) else None


def _sides(dataset: Dataset) -> Ints:
    return np.maximum(dataset.images.width, dataset.images.height)


def _trial_images(whole: Dataset, split: Dataset, beyond: int, templates: bool) -> Dataset | None:
    """Large labelled images, never from a test split or from the one being predicted."""
    images = whole.images
    usable = _sides(whole) > beyond
    for paths in (images.path, images.template)[: 1 + templates]:
        usable &= False if paths is None else paths.astype(bool)
    for name in "val", "train", "trainval":
        rows = np.flatnonzero(usable & (images.split == name))
        if len(rows) and name not in split.images.split_sizes:
            rows = rows[np.argsort(images.stem[rows], kind="stable")]
            fitting = _TRIAL_PIXELS // (images.width[rows] * images.height[rows]).mean()
            count = min(int(np.clip(fitting, *_TRIAL_IMAGES)), len(rows))
            sample = whole.take(rows[np.arange(count) * len(rows) // count])
            if len(sample.to_instances()):
                return sample
    return None


def _better(cutting: Tiled, sample: Dataset | None) -> Predictor:
    """A file from elsewhere does not say whether it was trained on shrunken boards or on tiles."""
    if sample is None:
        return cutting
    metric, label = ("map50", "mAP50") if cutting.task == "detection" else ("miou", "mIoU")
    found = (predict_images(each, sample, "Trying tiles") for each in (cutting, cutting.inner))
    cut, uncut = (evaluate(sample, each.predictions).metrics[metric] or 0 for each in found)
    if cut <= uncut:
        return cutting.inner
    reason = (
        f"which scored {cut:.2f} {label} against {uncut:.2f} whole, on {len(sample)} images of"
        f" {sample.images.split[0]}"
    )
    return Tiled(cutting.inner, replace(cutting.layout, reason=reason))
