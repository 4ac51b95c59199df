"""`pcbbench convert`."""

from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.options import (
    FORMATS,
    images_option,
    json_option,
    overwrite_option,
    reading_options,
    word,
)
from pcbbench.cli.output import show, show_json, show_problems, show_skipped, table

if TYPE_CHECKING:
    from pcbbench.datasets.convert import Conversion


@click.command()
@click.argument("dataset")
@click.argument("out")
@click.option("--to", required=True, type=word, metavar="FORMAT", help=f"{FORMATS}.")
@images_option
@reading_options
@click.option(
    "--rename", multiple=True, metavar="OLD=NEW", help="Rename a class, or merge two. Repeatable."
)
@click.option("--drop", multiple=True, metavar="NAME", help="Leave a class out. Repeatable.")
@click.option("--drop-repeats", is_flag=True, help="Keep one of objects that are labelled twice.")
@click.option("--polygons", is_flag=True, help="Write masks as polygons, not as RLE.")
@click.option("--boxes", is_flag=True, help="Write only boxes, with no outlines or masks.")
@click.option("--skip-bad", is_flag=True, help="Pass over bad labels and images, and list them.")
@overwrite_option
@json_option
def convert(
    rename: tuple[str, ...], polygons: bool, boxes: bool, as_json: bool, **options: Any
) -> None:
    """Convert DATASET to another format, in the folder OUT."""
    from pcbbench.datasets.convert import convert

    if polygons and boxes:
        raise click.UsageError("Choose one of --polygons and --boxes.")
    report = convert(
        rename=_renames(rename),
        shapes="polygons" if polygons else "boxes" if boxes else "keep",
        **options,
    )
    show_problems(report.problems)
    show_skipped(report.skipped)
    if as_json:
        show_json(report)
    else:
        show(_render(report))


def _renames(pairs: tuple[str, ...]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs:
        old, _, new = map(str.strip, pair.partition("="))
        if not old or not new or renames.setdefault(old, new) != new:
            raise click.UsageError(f"--rename takes OLD=NEW, once for each class, not {pair!r}.")
    return renames


def _render(report: "Conversion") -> str:
    before, after = report.input, report.output

    def rows(first: dict[str, Any], second: dict[str, Any]) -> list[tuple[object, ...]]:
        return [(f"  {key}", first.get(key, 0), second.get(key, 0)) for key in first | second]

    lines: list[tuple[object, ...]] = [
        ("images", before.images, after.images),
        *rows(before.splits, after.splits),
        ("defect-free images", before.defect_free, after.defect_free),
        ("objects", before.objects, after.objects),
        *rows(before.per_class, after.per_class),
    ]
    header = ["", f"read ({before.format})", f"written ({after.format})"]
    return f"{table(header, lines)}\n\nWrote {after.path}"
