"""The `eval` and `compare` commands."""

from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.model_options import (
    PROTOCOLS,
    escape_limit_options,
    key_options,
    max_detections_option,
    protocol_option,
    score_threshold_option,
)
from pcbbench.cli.options import (
    json_option,
    reading_options,
    split_option,
    together,
)
from pcbbench.cli.output import show, show_json, show_problems
from pcbbench.cli.reporting import Outputs, report_options
from pcbbench.core.problems import InputError

if TYPE_CHECKING:
    from pcbbench.evaluation.scoring import Scored

_shared_options = together(
    split_option,
    max_detections_option(),
    key_options,
    click.option(
        "--resample-by",
        type=click.Choice(["image", "board"]),
        help="The bootstrap's unit. [default: board if 20 or more are known, else image]",
    ),
    click.option("--seed", default=0, show_default=True, help="The bootstrap's seed."),
    reading_options,
    json_option,
    report_options,
)


@click.command("eval")
@click.argument("dataset")
@click.argument("predictions")
@protocol_option(f"{PROTOCOLS}; `all` shows them side by side")
@score_threshold_option(
    "Add precision, recall, errors by kind, escapes and false calls from this score.", "none"
)
@escape_limit_options(" It needs --calibration.")
@click.option("--calibration", metavar="FILE", help="The predictions for that split.")
@click.option(
    "--opportunities", type=float, metavar="N", help="Places per image that could fail, for ppm."
)
@click.option(
    "--by",
    type=click.Choice(["board", "seen"]),
    multiple=True,
    help="Add slices by board, or by boards seen and unseen in training.",
)
@click.option("--curves", is_flag=True, help="Add precision-recall curves.")
@click.option("--resamples", type=int, metavar="N", help="Add bootstrap intervals; try 1000.")
@click.option("--result", metavar="FILE", help="Also write the scores as a result for `gate`.")
@_shared_options
def evaluate(
    dataset: str, predictions: str, as_json: bool, outputs: Outputs, **options: Any
) -> None:
    """Score predictions against a dataset.

    PREDICTIONS is COCO results or the file from `predict`, gzipped or not, or a folder or
    archive of YOLO text, DeepPCB text or PNG masks.
    """
    from pcbbench.cli.score_tables import render_evaluation
    from pcbbench.evaluation.evaluate import evaluate

    result, options["overwrite"] = options["result"], outputs.overwrite
    outputs.keep_clear_of(result)
    if outputs.wanted:
        from pcbbench.report.evaluation_page import evaluation_report

        evaluation = outputs.write(evaluation_report(dataset, predictions, **options))
    else:
        evaluation = evaluate(dataset, predictions, **options)
    show_problems(evaluation.problems)
    if as_json:
        show_json(evaluation)
    else:
        show(render_evaluation(evaluation))
    if result is not None:
        show(f"Result: {result}", err=True)
    outputs.announce()


@click.command()
@click.argument("dataset")
@click.argument("a")
@click.argument("b")
@protocol_option()
@click.option(
    "--resamples", default=1000, show_default=True, metavar="N", help="The bootstrap's size."
)
@score_threshold_option(
    "From this score, the report counts escapes and false calls, and `semantic` takes objects and"
    " grey masks.",
    "0.25 for the report",
)
@_shared_options
def compare(dataset: str, a: str, b: str, as_json: bool, outputs: Outputs, **options: Any) -> None:
    """Test whether one model really beats another.

    A and B are their predictions, as `eval` takes them.
    """
    from pcbbench.cli.score_tables import render_comparison
    from pcbbench.evaluation.compare import compare

    if outputs.wanted:
        from pcbbench.report.comparison_page import comparison_report

        comparison = outputs.write(comparison_report(dataset, a, b, **options))
    else:
        guard = None if options["score_threshold"] is None else _refuse_idle_threshold
        comparison = compare(dataset, a, b, on_scored=guard, **options)
    show_problems(comparison.problems)
    if as_json:
        show_json(comparison)
    else:
        show(render_comparison(comparison, a, b))
    outputs.announce()


def _refuse_idle_threshold(scored: "Scored") -> None:
    if scored.protocol != "semantic":
        raise InputError("--score-threshold changes only the report. Add --report FILE.html.")
