"""Run a model over one split of a dataset, or over plain images."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pcbbench.core.checks import check_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike, staged_file, staged_folder
from pcbbench.datasets.destination import input_places
from pcbbench.formats.predictions import write_predictions
from pcbbench.inference.drawn import defects_of, save_drawn
from pcbbench.inference.models import Model, named_files, open_model
from pcbbench.inference.plain_images import PLAIN, open_images
from pcbbench.inference.predicted import Predicted, check_fit, predict_images
from pcbbench.inference.predictor import Predictor
from pcbbench.inference.tile_choice import Tile, check_tile, tiled

__all__ = ["Predicted", "predict"]


def predict(
    model: Model,
    dataset: PathLike | Dataset,
    out: PathLike | None = None,
    *,
    split: str | None = None,
    template: PathLike | None = None,
    draw: PathLike | None = None,
    score_threshold: float | None = None,
    tile: Tile = "auto",
    overlap: int | None = None,
    runtime: str = "auto",
    device: str = "auto",
    overwrite: bool = False,
) -> Predicted:
    """Predict on an image, a folder of images, or a split: test, else val, else the only one.

    out: a file for the predictions, which `evaluate` reads.
    template: one picture for all the images, or a folder with a namesake of each.
    draw: a folder for the images with their defects drawn.
    score_threshold: the lowest score of a box that is kept. By default all are kept, as scoring
        needs, and those from 0.25 are drawn.
    tile, overlap: in the image's pixels. `auto` cuts only images that are too large for the model.
    """
    check_tile(tile, overlap)
    check_number("--score-threshold", score_threshold, 0, 1)
    whole = open_images(dataset, template=template)
    chosen, plain = whole.split(split), whole.format == PLAIN
    predictor = open_model(model, None if plain else whole, runtime=runtime, device=device)
    if plain:
        chosen = replace(chosen, classes=tuple(predictor.classes))
    check_fit(predictor, chosen)
    if score_threshold is not None and predictor.task == "segmentation":
        raise InputError(f"{predictor.name} gives masks, with no scores. Drop --score-threshold.")
    others = [*named_files(model), *([] if template is None else [template])]
    with ExitStack() as stack:
        file = folder = None
        if out is not None:
            if draw is not None and _nested(out, draw):
                raise InputError(f"{out}: --out and --draw must not hold each other. Move one.")
            inputs = [*files_of(whole, out, predictor), *others]
            file = stack.enter_context(staged_file(out, overwrite, inputs))
        if draw is not None:
            inputs = [*files_of(whole, draw, predictor), *others]
            folder = stack.enter_context(staged_folder(draw, overwrite, inputs))
        predicted = predict_images(tiled(predictor, chosen, whole, tile, overlap), chosen)
        del predictor  # a heavy network holds 1 GB, and a board's masks need the room
        if score_threshold:
            sure = defects_of(predicted.predictions, score_threshold)
            predicted = replace(predicted, predictions=sure)
        if file:
            write_predictions(chosen, predicted.predictions, file)
        if folder:
            save_drawn(chosen, predicted.predictions, folder, score_threshold)
    return predicted


def files_of(dataset: Dataset, out: PathLike, *predictors: Predictor) -> list[PathLike]:
    """What output must stay clear of: the dataset, and the weights of trained models."""
    weights = (getattr(predictor, "weights_file", "") for predictor in predictors)
    return [*input_places(dataset, out), *filter(None, weights)]


def _nested(one: PathLike, other: PathLike) -> bool:
    first, second = Path(one).resolve(), Path(other).resolve()
    return first.is_relative_to(second) or second.is_relative_to(first)
