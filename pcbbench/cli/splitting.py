"""The `split` and `tile` verbs."""

import re
from typing import Any

import click

from pcbbench.cli.options import (
    board_option,
    images_option,
    json_option,
    overwrite_option,
    reading_options,
    to_option,
)
from pcbbench.cli.output import show, show_json, show_problems, table
from pcbbench.report.text import counted


def _numbers(_context: click.Context, _option: click.Parameter, text: str) -> list[float]:
    try:
        return [float(part.rstrip("%")) for part in re.split(r"[,/:\s]+", text.strip())]
    except ValueError:
        raise click.BadParameter("give two or three numbers, such as 0.8,0.1,0.1") from None


@click.command()
@click.argument("dataset")
@click.argument("out")
@click.option(
    "--ratios",
    default="0.8,0.1,0.1",
    show_default=True,
    callback=_numbers,
    metavar="TRAIN,VAL[,TEST]",
    help="Each split's share of the images.",
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same splits.")
@board_option
@click.option("--ignore-boards", is_flag=True, help="Allow a board in several splits.")
@click.option("--ignore-content", is_flag=True, help="Do not look for near-duplicates.")
@to_option
@reading_options
@images_option
@overwrite_option
@json_option
def split(dataset: str, out: str, as_json: bool, **options: Any) -> None:
    """Make stratified splits that share no board or picture."""
    from pcbbench.curation.split import split

    done = split(dataset, out, **options)
    show_problems(done.problems)
    if as_json:
        show_json(done)
        return
    parts = list(done.splits.values())
    rows: list[list[object]] = [
        ["images", *(part.images for part in parts)],
        ["share", *(f"{part.share:.1%}" for part in parts)],
        ["asked for", *(f"{part.ratio:.1%}" for part in parts)],
        ["groups", *(part.groups for part in parts)],
        *([name, *(part.instances[name] for part in parts)] for name in parts[0].instances),
    ]
    show(table(["", *done.splits], rows))
    show(f"\nWrote {done.folder} as {done.format}.")


@click.command()
@click.argument("dataset")
@click.argument("out")
@click.option("--size", default=640, show_default=True, metavar="PX", help="The side of a tile.")
@click.option(
    "--overlap",
    type=int,
    metavar="PX",
    help="What tiles share. [default: enough for each object to be whole in a tile]",
)
@click.option("--skip-empty", is_flag=True, help="Leave out tiles that show no object.")
@board_option
@to_option
@reading_options
@overwrite_option
@json_option
def tile(dataset: str, out: str, as_json: bool, **options: Any) -> None:
    """Cut large boards into tiles, with their labels."""
    from pcbbench.curation.tile import tile

    done = tile(dataset, out, **options)
    show_problems(done.problems)
    if as_json:
        show_json(done)
        return
    whole = done.objects - sum(not each.whole_in_some_tile for each in done.cut)
    show(
        f"Cut {counted(done.images, 'image')} into {counted(done.tiles, 'tile')} of {done.size} px"
        f" that overlap by at least {done.overlap} px.\n"
        f"{whole:,} of {done.objects:,} objects are whole in some tile."
    )
    if done.cut:
        show(
            f"Tile edges cut {len(done.cut):,} objects; their"
            f" {sum(each.pieces for each in done.cut):,} pieces are labelled. --json lists them."
        )
    show(f"Wrote {done.folder} as {done.format}.")
