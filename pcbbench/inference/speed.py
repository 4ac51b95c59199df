"""Time a model."""

import os
from dataclasses import dataclass

from pcbbench.core.checks import check_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.inference.models import Model, open_model
from pcbbench.inference.plain_images import PLAIN, open_images
from pcbbench.inference.predicted import check_fit
from pcbbench.inference.runtimes import RuntimeOptions
from pcbbench.inference.sample_boards import sample_boards
from pcbbench.inference.tile_choice import tiled
from pcbbench.inference.timing import Speed, Timing, measure_speed
from pcbbench.recipes.baseline import read_baseline
from pcbbench.recipes.catalog import recipe_files
from pcbbench.recipes.networks import NetworkRecipe
from pcbbench.recipes.parsing import find_recipe

_PAPER_SIDES = {"detection": 640, "segmentation": 512}


@dataclass(frozen=True, kw_only=True)
class ModelSpeed(Speed):
    """untrained: the weights were random. dataset, split: None for synthetic boards."""

    model: str
    untrained: bool
    dataset: str | None
    split: str | None


def speed(
    model: Model,
    dataset: PathLike | Dataset | None = None,
    *,
    split: str | None = None,
    runtime: str = "auto",
    device: str = "auto",
    size: int | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    samples: int = 100,
    seconds: float = 10.0,
    batch: int = 4,
) -> ModelSpeed:
    """Time a model on a split or on plain images, or without either on synthetic boards.

    A baseline's name stands for its untrained network.

    size: the side of the synthetic boards, and the longer side of an untrained network's input.
    samples: the images to time, unless `seconds` run out first.
    batch: the images in a call for the batched throughput; 1 leaves that out.
    """
    options, timing = RuntimeOptions(runtime, device), Timing(threshold, samples, seconds, batch)
    recipe = _untrained_recipe(model)
    check_number("--size", size, 128, 2048, whole=True)
    if size and dataset is not None and recipe is None:
        raise InputError("--size: a trained model sizes a dataset's images itself. Leave it out.")
    if split and dataset is None:
        raise InputError("--split needs a dataset. Name one with --on.")
    side = size or _PAPER_SIDES[recipe.task if recipe else "detection"]
    given = None if dataset is None else open_images(dataset)
    with sample_boards(given, side) as whole:
        images = whole if given is None else whole.split(split)
        if recipe is None:
            predictor = open_model(model, whole, runtime=runtime, device=device)
        else:
            from pcbbench.inference.network import open_untrained

            predictor = open_untrained(str(model), recipe, side, options, whole)
        if given is not None and recipe is None:
            if given.format != PLAIN:
                check_fit(predictor, images)
            predictor = tiled(predictor, images, whole)
        measured = measure_speed(predictor, images, timing)
    return ModelSpeed(
        **vars(measured),
        model=predictor.name,
        untrained=recipe is not None,
        dataset=None if given is None else given.name,
        split=None if given is None else str(images.images.split[0]),
    )


def _untrained_recipe(model: Model) -> NetworkRecipe | None:
    if not isinstance(model, str | os.PathLike) or os.path.isdir(text := os.fspath(model)):
        return None  # a run folder may have its baseline's name
    if text not in recipe_files("baselines") and not text.lower().endswith(".toml"):
        return None
    recipe = read_baseline(find_recipe("baselines", text))
    return recipe if isinstance(recipe, NetworkRecipe) else None
