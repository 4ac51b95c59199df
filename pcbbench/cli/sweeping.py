"""`sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.options import json_option, overwrite_option, split_option
from pcbbench.cli.output import show, show_faults, show_json, table

if TYPE_CHECKING:
    from pcbbench.report.tables import Table


@click.command()
@click.argument("recipe", metavar="SWEEP")
@click.option("--out", metavar="DIR", help="A new folder, or that of a sweep to continue.")
@click.option("--plan", is_flag=True, help="List the cells and their states, and run nothing.")
@click.option(
    "--on", "datasets", multiple=True, metavar="DATASET", help="Use this dataset. Repeatable."
)
@click.option("--seed", "seeds", multiple=True, type=int, help="Use this seed. Repeatable.")
@click.option("--epochs", type=int, help="Train each cell for this many passes over the images.")
@click.option("--samples", type=int, help="Train each cell on this many samples.")
@click.option("--minutes", type=float, help="Train each cell for this long.")
@click.option(
    "--pretrained",
    multiple=True,
    metavar="MODEL=SOURCE",
    help="A model's encoder: a folder, a hub name or none. Repeatable. Plain none is for all.",
)
@split_option
@click.option(
    "--device",
    default="auto",
    show_default=True,
    metavar="NAME",
    help="cpu, cuda, cuda:N, mps, or several as cuda:0,cuda:1.",
)
@click.option("--jobs", type=int, help="Cells at once. [default: one for each device]")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster: auto, or HOST:PORT.")
@overwrite_option
@json_option
def sweep(recipe: str, out: str | None, plan: bool, as_json: bool, **options: Any) -> None:
    """Train, score and tabulate models by seeds by datasets.

    SWEEP is a name that `pcbbench list` shows, or a .toml file. Run the command again to continue
    what is unfinished. The exit code is 1 if a cell failed.
    """
    from pcbbench.benchmark.sweep import sweep
    from pcbbench.benchmark.sweeps import tables

    options["pretrained"] = _encoders(options["pretrained"])
    swept = sweep(recipe, out, plan=plan, report=lambda line: show(line, err=True), **options)
    for fault in swept.not_ready:
        show(f"warning: {fault}", err=True)
    if as_json:
        show_json(swept)
    elif plan:
        parts = [swept.summary, tables.budget_line(swept), _text(tables.cell_table(swept))]
        show("\n\n".join(filter(None, parts)))
    else:
        for each in tables.score_tables(swept):
            show(f"\n{_text(each)}")
        show(f"\nSummary: {Path(out or '', 'summary.md')}")
    if swept.failed:
        show_faults(f"{cell}: {cell.error}" for cell in swept.failed)
        show("The other cells are kept. Run the command again to retry these.", err=True)
        raise click.exceptions.Exit(1)


def _encoders(given: tuple[str, ...]) -> str | dict[str, str]:
    if [text.lower() for text in given] == ["none"]:
        return "none"
    pairs = [text.partition("=") for text in given]
    if not all(model and source for model, _, source in pairs):
        raise click.BadParameter("give MODEL=SOURCE, or none alone.", param_hint="--pretrained")
    return {model.strip(): source.strip() for model, _, source in pairs}


def _text(shown: "Table") -> str:
    grid = table([column.title for column in shown.columns], shown.rows)
    return "\n".join(filter(None, [shown.title, grid, shown.note]))
