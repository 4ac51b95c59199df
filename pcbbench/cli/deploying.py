"""`speed` and `export`."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.model_options import (
    runtime_options,
    score_threshold_option,
)
from pcbbench.cli.options import (
    from_option,
    json_option,
    overwrite_option,
    split_option,
)
from pcbbench.cli.output import show, show_json, show_problems, table
from pcbbench.report.wording import metric_name

if TYPE_CHECKING:
    from pcbbench.core.dataset import Dataset
    from pcbbench.inference.speed import ModelSpeed


@click.command()
@click.argument("model")
@click.argument("dataset", required=False)
@click.option("--on", metavar="DATASET", help="The same as DATASET. [default: synthetic boards]")
@split_option
@from_option
@runtime_options
@click.option(
    "--size",
    type=int,
    help="The side of synthetic boards and of an untrained network's input."
    " [default: 640, or 512 for an untrained segmenter]",
)
@score_threshold_option("Keep boxes from this score.", "0.25", "--threshold")
@click.option("--samples", default=100, show_default=True, help="The images to time.")
@click.option("--seconds", default=10.0, show_default=True, help="Stop sampling after this long.")
@click.option(
    "--batch", default=4, show_default=True, help="For the batched throughput; 1 leaves it out."
)
@json_option
def speed(
    model: str,
    dataset: str | None,
    on: str | None,
    format: str | None,
    score_threshold: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Time a model, from decoded pixels to final predictions.

    MODEL is anything that `predict` takes, or a baseline's name for its untrained network.
    """
    from pcbbench.inference.speed import speed

    if dataset and on:
        raise click.UsageError("Name one dataset, with or without --on.")
    if score_threshold is not None:
        options["threshold"] = score_threshold
    with redirect_stdout(sys.stderr):  # a user's model may print
        measured = speed(model, _load(dataset or on, format), **options)
    if as_json:
        show_json(measured)
    else:
        show(_render_speed(measured))


@click.command()
@click.argument("model")
@click.option(
    "--out",
    metavar="PATH",
    help="Where to write. [default: NAME.onnx, or the folder NAME-openvino]",
)
@click.option(
    "--format",
    "--to",
    "to",
    type=click.Choice(["onnx", "openvino"]),
    help="The export's format. [default: onnx, or openvino for --int8 or an --out without .onnx]",
)
@click.option("--int8", is_flag=True, help="Quantise, calibrating on the train split of --on.")
@click.option("--on", metavar="DATASET", help="Images for the check. [default: synthetic boards]")
@click.option(
    "--max-drop", default=0.01, show_default=True, help="The mAP or mIoU that --int8 may lose."
)
@from_option
@overwrite_option
@json_option
def export(
    model: str, to: str | None, on: str | None, format: str | None, as_json: bool, **options: Any
) -> None:
    """Write a trained model as ONNX or OpenVINO.

    MODEL is a folder or weights file from `train`. If the export does not give its source's output,
    nothing is written and the exit code is 1.
    """
    from pcbbench.inference.export import export

    done = export(model, format=to, dataset=_load(on, format), **options)
    check = done.check
    if as_json:
        show_json(done)
    elif check.source_score is None:
        show(f"Largest relative error of an output: {check.difference:.1e} (limit {check.limit})")
    else:
        show(
            f"{metric_name(check.measure)} on {check.images} images of {check.split}:"
            f" {check.source_score:.4f} in fp32, {check.source_score - check.difference:.4f} in"
            f" {done.precision}"
        )
    if done.out is None:
        remedy = "Raise --max-drop to accept that, or leave out --int8."
        show(f"Not written: it is too far from its source. {remedy * options['int8']}", err=True)
        raise click.exceptions.Exit(1)
    if not as_json:
        show(f"Wrote {done.out} in {done.precision}. Use it as {done.format}:{done.out}")


def _load(dataset: str | None, format: str | None) -> "Dataset | None":
    from pcbbench.inference.plain_images import open_images

    if dataset is None:
        return None
    loaded = open_images(dataset, format)
    show_problems(loaded.problems)
    return loaded


def _render_speed(speed: "ModelSpeed") -> str:
    def size(sides: tuple[int, int] | None) -> str | None:
        return sides and f"{sides[0]} x {sides[1]}"

    source = f"{speed.dataset}, split {speed.split}" if speed.dataset else "synthetic boards"
    facts = {
        "Batched": speed.batched_fps and f"{speed.batched_fps:,.2f} FPS, {speed.batch} in a call",
        "Device": speed.device_name or speed.device,
        "Threads": speed.threads,
        "Runtime": speed.runtime,
        "Precision": speed.precision,
        "Image": size(speed.image_size),
        "Input": size(speed.input_size),
        "Score threshold": speed.threshold,
        "Parameters": speed.parameters and f"{speed.parameters:,}",
        "GFLOPs": speed.gflops,
        **{f"Peak memory, {where}": f"{mb:,} MB" for where, mb in speed.peak_memory_mb.items()},
    }
    stages = {**speed.stages_ms, "end to end": speed.latency_ms}
    rows = ([name, f"{ms['median']:,.2f}", f"{ms['p95']:,.2f}"] for name, ms in stages.items())
    lines = [
        f"{speed.model}{' (untrained)' * speed.untrained} on {source}: {speed.fps:,.2f} FPS at"
        f" batch 1, over {speed.samples} calls\n",
        table(["Stage", "Median ms", "p95 ms"], rows) + "\n",
        *(f"{name}: {value}" for name, value in facts.items() if value is not None),
    ]
    return "\n".join(lines)
