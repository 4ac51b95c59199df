"""The `view` and `pull` commands."""

import os
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.model_options import (
    key_options,
    max_detections_option,
    protocol_option,
    score_threshold_option,
)
from pcbbench.cli.options import (
    board_option,
    images_option,
    json_option,
    overwrite_option,
    reading_options,
    to_option,
)
from pcbbench.cli.output import show, show_json, show_problems, show_skipped, table

if TYPE_CHECKING:
    from pcbbench.viewer.app import App

_LEGEND = "Blue is correct, red an escape, orange a false call and purple a wrong class."


@click.command()
@click.argument("dataset")
@click.option(
    "--predictions",
    multiple=True,
    metavar="[NAME=]FILE",
    help="A model's predictions, as `eval` takes them. Repeatable.",
)
@click.option(
    "--split",
    metavar="NAME",
    help="The split of the predictions, and the one to open. [default: as for eval]",
)
@protocol_option()
@score_threshold_option("Detections count from this score.")
@max_detections_option()
@key_options
@click.option("--check/--no-check", default=True, help="Add what `check` finds. [default: on]")
@board_option
@reading_options
@click.option("--skip-bad", is_flag=True, help="Pass over bad labels and images, and list them.")
@click.option("--name", help="The FiftyOne dataset's name. [default: pcbbench-DATASET]")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port to serve on. [default: 5151, or any that is free]",
)
@click.option("--browser/--no-browser", default=True, help="Open a browser. [default: on]")
@json_option
def view(dataset: str, predictions: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Open DATASET in FiftyOne, with any models' mistakes.

    It serves until Ctrl-C.
    """
    from pcbbench.viewer.app import view

    models = [_named(given) for given in predictions]
    with redirect_stdout(sys.stderr):  # FiftyOne logs to what is stdout when it is imported
        app = view(dataset, models, **options)
    with app:
        loaded = app.loaded
        show_problems(loaded.problems)
        show_skipped(loaded.skipped)
        if as_json:
            show_json({**vars(loaded), "url": app.url, "dataset": loaded.dataset.name})
        else:
            show(_render(app))
        app.wait()


def _named(given: str) -> str | tuple[str, str]:
    name, _, path = given.partition("=")
    # A shell leaves a tilde after `=` alone.
    return (name, os.path.expanduser(path)) if path and not os.path.exists(given) else given


def _render(app: "App") -> str:
    loaded = app.loaded
    header = ["model", "split", "protocol", "from score", "escapes", "false calls"]
    models = table(header, (list(vars(model).values()) for model in loaded.models))
    return "\n".join(
        [
            *([models, "", _LEGEND] if loaded.models else []),
            f"FiftyOne dataset: {loaded.dataset.name}, with {loaded.images:,} images",
            *([f"Saved views: {', '.join(loaded.views)}"] if loaded.views else []),
            f"\nOpen {app.url}",
            "Ctrl-C stops it. Tags and corrections are kept, and `pcbbench pull` writes them out.",
        ]
    )


@click.command()
@click.argument("dataset")
@click.argument("out")
@to_option
@click.option(
    "--tag",
    "tags",
    multiple=True,
    help="Only images with this tag, themselves or on an object. Repeatable.",
)
@click.option(
    "--drop-tag",
    "drop_tags",
    multiple=True,
    help="Leave out the images and objects with this tag. Repeatable.",
)
@click.option(
    "--accept-tag",
    "accept_tags",
    multiple=True,
    help="Predictions with this tag become labels. Repeatable.",
)
@click.option("--edited", is_flag=True, help="Only images that were tagged or corrected.")
@click.option("--view", metavar="NAME", help="Only the images of this saved view.")
@images_option
@overwrite_option
@json_option
def pull(dataset: str, out: str, as_json: bool, **options: Any) -> None:
    """Write the labels from FiftyOne to the folder OUT.

    DATASET is what `view` was given, or the FiftyOne dataset's name.
    """
    from pcbbench.viewer.pulling import pull

    with redirect_stdout(sys.stderr):
        pulled = pull(dataset, out, **options)
    show_problems(pulled.problems)
    if as_json:
        show_json(pulled)
        return
    output = pulled.output
    rows: list[tuple[object, ...]] = [
        ("images", output.images),
        ("  tagged or corrected", len(pulled.edited)),
        *((f"  with the tag {tag}", len(names)) for tag, names in pulled.tags.items()),
    ]
    if output.objects is not None:
        rows += [("objects", output.objects), *((f"  {k}", n) for k, n in output.per_class.items())]
    show(f"{table([pulled.dataset, output.format], rows)}\n\nWrote {output.path}")
