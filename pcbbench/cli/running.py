"""`predict` and `run`."""

import os
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.model_options import (
    MODELS,
    escape_limit_options,
    max_detections_option,
    runtime_options,
    score_threshold_option,
    tile_options,
)
from pcbbench.cli.options import (
    from_option,
    json_option,
    overwrite_option,
    split_option,
)
from pcbbench.cli.output import show, show_json, show_problems
from pcbbench.cli.run_tables import render_calls, render_run, render_side_by_side, render_tiling
from pcbbench.report.text import counted

if TYPE_CHECKING:
    from pcbbench.inference.predicted import Predicted


@click.command(epilog=MODELS)
@click.argument("model")
@click.argument("dataset")
@click.option("--out", metavar="FILE", help="Where to write the predictions.")
@click.option("--draw", metavar="DIR", help="Where to save the images with their defects drawn.")
@click.option(
    "--template", metavar="PATH", help="One template for all images, or a folder of namesakes."
)
@score_threshold_option("Keep boxes from this score.", "write all, and draw and count from 0.25")
@tile_options
@runtime_options
@split_option
@from_option
@overwrite_option
@json_option
def predict(model: str, dataset: str, format: str | None, as_json: bool, **options: Any) -> None:
    """Find defects, and write them for `eval` or draw them.

    DATASET is an image, a folder of images, or a labelled dataset's path or prepared name.
    `--from images` takes a folder's images and leaves its labels.
    """
    from pcbbench.inference.plain_images import open_images
    from pcbbench.inference.predict import predict

    out, draw = options["out"], options["draw"]
    if out is None and draw is None:
        raise click.UsageError("Give --out FILE, --draw DIR or both.")
    images = open_images(dataset, format, options["template"])
    show_problems(images.problems)
    with redirect_stdout(sys.stderr):  # a user's model may print
        done = predict(model, images, **options)
    calls = _calls(done, options["score_threshold"])
    if as_json:
        named = {"model": done.model, "split": done.split, "images": len(done.dataset)}
        show_json(named | calls | {"out": out, "draw": draw, "tiling": done.tiling})
        return
    where = f" of split {done.split}" * bool(images.classes)
    show(f"{done.model} on {counted(len(done.dataset), 'image')}{where}")
    show(render_calls(**calls))
    if done.tiling:
        show(render_tiling(done.tiling))
    if draw is not None and len(done.dataset) == 1:
        draw = os.path.join(draw, *os.listdir(draw))
    for label, place in ("Predictions", out), ("Drawn", draw):
        if place is not None:
            show(f"{label}: {place}")


def _calls(done: "Predicted", score_threshold: float | None) -> dict[str, Any]:
    """How many there are of each class, and in each image."""
    import numpy as np

    from pcbbench.core.instances import Instances
    from pcbbench.core.suppression import DEFAULT_THRESHOLD
    from pcbbench.inference.drawn import defects_of

    least = DEFAULT_THRESHOLD if score_threshold is None else score_threshold
    found = defects_of(done.predictions, least)

    def counts(names: Any, rows: Any) -> dict[str, int]:
        return dict(zip(names, np.bincount(rows, minlength=len(names)).tolist(), strict=True))

    return {
        "score_threshold": least if isinstance(done.predictions, Instances) else None,
        "defects": counts(done.dataset.classes, found.class_id),
        "per_image": counts(done.dataset.images.name, found.image),
    }


@click.command(epilog=MODELS)
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@click.option(
    "--on", "dataset", required=True, metavar="DATASET", help="A path or a prepared name."
)
@click.option("--out", metavar="DIR", help="Gets a folder for each model. [default: runs/DATASET]")
@score_threshold_option("Time detectors, and count escapes and false calls, from this score.")
@escape_limit_options()
@max_detections_option("100, or more where the labels pass that")
@click.option("--robustness", is_flag=True, help="Also score under every corruption.")
@click.option(
    "--corruption",
    "corruptions",
    multiple=True,
    metavar="NAME",
    help="Also score under blur, temperature, noise or misalignment. Repeatable.",
)
@tile_options
@runtime_options
@split_option
@from_option
@click.option("--report/--no-report", default=True, help="Write report.html. [default: on]")
@overwrite_option
@json_option
def run(
    models: tuple[str, ...],
    dataset: str,
    robustness: bool,
    corruptions: tuple[str, ...],
    format: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict, score and time models, and report on each."""
    from pcbbench.benchmark.run import run
    from pcbbench.datasets.load import load

    loaded = load(dataset, format=format, repair=False)
    show_problems(loaded.problems)
    named = [name for text in corruptions for name in text.split(",")]
    given = {name: value for name, value in options.items() if value is not None}
    with redirect_stdout(sys.stderr):  # a user's model may print
        runs = run(models, loaded, robustness=named or robustness, **given)
    for each in runs:
        show_problems(p for p in each.evaluation.problems if p not in loaded.problems)
    if as_json:
        show_json({"results": [each.result for each in runs]})
        return
    show("\n\n".join(map(render_run, runs)))
    if len(runs) > 1:
        show(f"\n{render_side_by_side(runs, dataset, format)}")
