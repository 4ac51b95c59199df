"""`train`."""

import os
import shlex
import sys
from typing import Any

import click

from pcbbench.cli.model_options import device_option
from pcbbench.cli.options import from_option, json_option, overwrite_option
from pcbbench.cli.output import show, show_json, show_problems
from pcbbench.report.wording import metric_name


@click.command()
@click.argument("baseline")
@click.argument("dataset")
@click.option("--out", required=True, metavar="DIR", help="A new folder for the run.")
@click.option(
    "--schedule", metavar="NAME", help="Such as short or paper. [default: short on a CPU]"
)
@click.option("--minutes", type=float, help="Train for this long, validation included.")
@click.option("--epochs", type=int, help="Train for this many passes over the images.")
@click.option("--samples", type=int, help="Train on this many samples.")
@click.option("--batch", type=int, help="Samples in a batch, over all processes.")
@click.option("--seed", type=int, help="For the weights and the samples. [default: 0]")
@click.option(
    "--pretrained",
    metavar="SOURCE",
    help="The encoder's weights: a folder, a hub name, or none. [default: the recipe's]",
)
@click.option("--resume", is_flag=True, help="Continue the run in DIR, if there is one.")
@device_option
@click.option(
    "--precision",
    type=click.Choice(["auto", "fp32", "bf16", "fp16"]),
    default="auto",
    show_default=True,
    help="auto takes half precision where the device has it.",
)
@click.option("--workers", type=int, help="Loader processes. [default: by device and cores]")
@click.option("--cache-mb", default=2048, show_default=True, help="Memory for decoded images.")
@from_option
@overwrite_option
@json_option
def train(
    baseline: str, dataset: str, out: str, format: str | None, as_json: bool, **options: Any
) -> None:
    """Train a network, and keep its best weights on val.

    BASELINE is a baseline's name or a .toml recipe. DATASET is a path or a prepared name. Without
    a budget in minutes, epochs or samples, the schedule's own is used.
    """
    from pcbbench.datasets.load import load
    from pcbbench.training.train import train

    leads = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks for all
    loaded = load(dataset, format=format)
    show_problems(loaded.problems if leads else ())
    done = train(baseline, loaded, out, report=_report, **options)
    if not (leads and done.outcome):
        return
    if as_json:
        show_json(done)
        return
    outcome = done.outcome
    early = ", and stopped early since val no longer improved" * outcome.stopped_early
    show(f"Trained on {outcome.samples:,} samples in {outcome.seconds / 60:.1f} minutes{early}.")
    scores = "".join(
        f", val {metric_name(name)} {score:.4f}" for name, score in outcome.validation.items()
    )
    show(f"Kept the weights after {outcome.kept_at:,} samples{scores}: {out}")
    if not {"test", "val"} & loaded.images.split_sizes.keys() - {done.plan.data.split}:
        show("\nThere is no test or val split to score them on. `pcbbench split` makes both.")
        return
    arguments = [out, "--on", dataset, *(["--from", format] if format else [])]
    show(f"\nScore them:\n  pcbbench run {shlex.join(arguments)}")


def _report(line: str) -> None:
    from tqdm import tqdm

    with tqdm.external_write_mode(sys.stderr):
        show(line, err=True)
