"""`list` and `prepare`."""

import click

from pcbbench.cli.options import from_option, json_option, overwrite_option
from pcbbench.cli.output import show, show_json, show_problems, table


@click.command("list")
@json_option
def list_catalog(as_json: bool) -> None:
    """List the datasets, baselines, leaderboards and sweeps."""
    from pcbbench.datasets.listing import catalog

    found = catalog()
    if as_json:
        show_json(found)
        return
    show(f"Datasets (prepared in {found.data_folder})")
    _show_rows([(d.name, d.task, d.status, d.summary) for d in found.datasets])
    for title, untrained in [("ready to run", False), ("networks without trained weights", True)]:
        show(f"\nBaselines: {title}")
        group = [baseline for baseline in found.baselines if baseline.needs_training == untrained]
        _show_rows([(b.name, b.task, b.summary) for b in group])
    show("\nLeaderboards")
    _show_rows([(board.name, board.task, board.summary) for board in found.leaderboards])
    show("\nSweeps")
    _show_rows([(sweep.name, sweep.summary) for sweep in found.sweeps])


@click.command()
@click.argument("name")
@click.option(
    "--source", metavar="PATH", help="Your copy: a folder or an archive. [default: download it]"
)
@from_option
@overwrite_option
@json_option
def prepare(
    name: str, source: str | None, format: str | None, overwrite: bool, as_json: bool
) -> None:
    """Check, split and store a published dataset.

    NAME is a dataset that `pcbbench list` shows, or the path of a .toml recipe. Other commands then
    take that name for a DATASET.
    """
    from pcbbench.datasets.prepare import prepare

    prepared = prepare(name, source, format=format, overwrite=overwrite)
    show_problems(prepared.problems)
    if as_json:
        show_json(prepared)
        return
    done = "was already prepared" if prepared.kept else "is prepared"
    show(f"{prepared.name} {done} in {prepared.folder}\n")
    show(table(["split", "images"], prepared.images.items()))
    show(f"\nClasses: {', '.join(prepared.classes)}")
    show(f"Credit: {prepared.credit}\nTerms: {prepared.terms}")
    if prepared.differences:
        show("This copy differs from the published dataset, so its scores are not comparable:")
        show("\n".join(f"  {difference}" for difference in prepared.differences))
    elif prepared.checked:
        show(f"This copy matches the published {' and '.join(prepared.checked)}.")


def _show_rows(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
