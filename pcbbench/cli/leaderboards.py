"""`submit`, and `leaderboard` with its verbs."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.model_options import (
    PROTOCOLS,
    key_options,
    protocol_option,
    runtime_options,
    tile_options,
)
from pcbbench.cli.options import from_option, json_option, overwrite_option, split_option, word
from pcbbench.cli.output import show, show_faults, show_json, show_problems
from pcbbench.report.wording import metric_name

if TYPE_CHECKING:
    from pcbbench.leaderboard.submit import Submitted
    from pcbbench.leaderboard.verify import Verdict

_dataset_option = click.option(
    "--dataset", metavar="DATASET", help="Your copy of the data. [default: the leaderboard's]"
)
_reproduce_option = click.option(
    "--reproduce", is_flag=True, help="Also rerun the entries' weights. Needs the train extra."
)
_leaderboards_argument = click.argument("leaderboards", metavar="[LEADERBOARD]...", nargs=-1)


@click.command()
@click.argument("source")
@click.option("--to", "leaderboard", required=True, metavar="LEADERBOARD", help="A name or folder.")
@click.option("--author", required=True, help="Who made the entry.")
@click.option("--name", help="The entry's name. [default: the model's]")
@click.option("--training-data", help="All the data that it was trained or tuned on.")
@click.option("--budget", help='Such as "300 epochs, 2 hours on one GPU".')
@click.option("--pretraining", help='The weights that it started from, or "none".')
@click.option("--template/--no-template", default=None, help="Whether it sees the templates.")
@click.option("--seed", type=int, help="The training's seed.")
@click.option("--weights", metavar="FILE", help="Record this file's SHA-256.")
@click.option("--fps", type=float, help="Images a second, one at a time, on --hardware.")
@click.option("--hardware", help="What --fps was measured on.")
@click.option("--url", help="The address of a paper or code.")
@click.option("--notes", help="One line for the page.")
@click.option(
    "--include-weights", is_flag=True, help="Store a trained model in fp16, to be reproduced."
)
@tile_options
@runtime_options
@key_options
@_dataset_option
@overwrite_option
@json_option
def submit(source: str, leaderboard: str, as_json: bool, **options: Any) -> None:
    """Score and pack a leaderboard's entry. Nothing is sent.

    SOURCE is a model's folder from `run`; or a model, such as a folder from `train`, which is run
    now; or any predictions that `eval` reads. Predictions also need --name, --training-data,
    --budget, --pretraining, and --template or --no-template.
    """
    from pcbbench.leaderboard.submit import submit

    with redirect_stdout(sys.stderr):  # a user's model may print
        done = submit(source, leaderboard, **options)
    show_problems(done.problems)
    if as_json:
        show_json({"folder": str(done.folder), "result": done.entry})
    else:
        _show_submitted(done, options["include_weights"], options["dataset"])


@click.group()
def leaderboard() -> None:
    """Create, verify and build leaderboards."""


@leaderboard.command()
@click.argument("dataset")
@click.argument("out")
@split_option
@protocol_option(PROTOCOLS.replace(" coco-masks,", ""))
@click.option(
    "--metric", type=word, metavar="NAME", help="What entries are ranked by. [default: map or miou]"
)
@click.option("--summary", help="One line for the top of the page.")
@from_option
@json_option
def create(dataset: str, out: str, as_json: bool, **options: Any) -> None:
    """Make a private leaderboard for DATASET.

    OUT is a new folder, whose name is the leaderboard's, such as line3-v1.
    """
    from pcbbench.leaderboard.create import create_leaderboard

    made = create_leaderboard(dataset, out, **options)
    rules, folder = made.rules, _typed(made.folder)
    if as_json:
        show_json({"name": made.name, "folder": str(made.folder), "benchmark": rules})
        return
    metric = metric_name(rules.main_metric)
    show(f"Created {made.name}: split {rules.split}, {metric} under {rules.protocol}")
    show(f"Rules: {made.rules_file}\n\nNext:\n  pcbbench submit SOURCE --to {folder} --author NAME")
    show(f"  pcbbench leaderboard build {folder}")


@leaderboard.command()
@_leaderboards_argument
@_reproduce_option
@_dataset_option
@json_option
def verify(leaderboards: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Score every entry again from its predictions.

    LEADERBOARD is a name, a folder or one entry's folder; by default, all in ./leaderboards.
    The exit code is 1 if an entry is rejected, or else 2 if one could not be checked.
    """
    from pcbbench.leaderboard.verify import verify_leaderboard

    found = verify_leaderboard(leaderboards, **options)
    if as_json:
        show_json(found)
    else:
        _show_verdicts(found.entries)
        if found.empty:
            show(f"No entries: {', '.join(found.empty)}")
    _exit(found.entries)


@leaderboard.command()
@_leaderboards_argument
@click.option("--check", is_flag=True, help="Write nothing; the exit code is 1 if a file is stale.")
@_reproduce_option
@_dataset_option
@json_option
def build(leaderboards: tuple[str, ...], as_json: bool, check: bool, **options: Any) -> None:
    """Verify the entries, then write the README, CSV and page.

    LEADERBOARD is a name or a folder; by default, all in ./leaderboards.
    """
    from pcbbench.leaderboard.build import build_leaderboard

    built = build_leaderboard(leaderboards, check=check, **options)
    verdicts = [verdict for each in built for verdict in each.entries]
    if as_json:
        show_json({"leaderboards": built})
    else:
        _show_verdicts(verdicts)
        for each in built:
            done = f"{'stale:' if check else 'wrote'} {', '.join(each.stale)}"
            state = "not built" if not each.verified else done if each.stale else "up to date"
            show(f"{each.folder}: {state}")
    if stale := check and any(each.stale for each in built):
        show_faults(["Generated files are stale. Run `pcbbench leaderboard build`."])
    _exit(verdicts, stale)


def _show_submitted(done: "Submitted", with_weights: bool, dataset: str | None) -> None:
    board, entry = done.leaderboard, done.entry
    scores = ", ".join(
        f"{metric_name(name)} {entry.metrics[name] or 0:.4f}" for name in board.rules.headlines
    )
    show(f"{entry.model} on {board.name}: {scores}\nEntry: {done.folder}\n")
    options = " --reproduce" * with_weights + (f" --dataset {_typed(dataset)}" if dataset else "")
    if not board.public:
        show(f"Update the page:\n  pcbbench leaderboard build {_typed(board.folder)}{options}")
        return
    home = f"leaderboards/{board.name}"
    show(
        "Nothing was sent. To send it as a pull request, in your fork of pcbbench:\n"
        f"  1. Have the entry's folder at {home}/submissions/{entry.model}\n"
        f"  2. pcbbench leaderboard build {board.name}{options}\n"
        f"  3. git add {home}, then commit, push and open the pull request"
    )


def _show_verdicts(verdicts: Sequence["Verdict"]) -> None:
    width = max((len(v.leaderboard) + len(v.entry) + 1 for v in verdicts), default=0)
    for verdict in verdicts:
        score = "" if verdict.score is None else f"{verdict.score:.4f}"
        unrun = "  (weights not rerun)" * (verdict.has_weights and verdict.status == "rescored")
        name = f"{verdict.leaderboard}/{verdict.entry}"
        show(f"{name:{width}}  {verdict.status:10}  {score}{unrun}".rstrip())


def _exit(verdicts: Sequence["Verdict"], stale: bool = False) -> None:
    show_faults(dict.fromkeys(fault for verdict in verdicts for fault in verdict.faults))
    statuses = {verdict.status for verdict in verdicts}
    if code := 1 if stale or "rejected" in statuses else 2 if "unchecked" in statuses else 0:
        raise click.exceptions.Exit(code)


def _typed(path: str | os.PathLike[str]) -> str:
    text = os.fspath(path)
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
