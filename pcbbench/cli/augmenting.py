"""The `augment` verb."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from pcbbench.augmentation import presets
from pcbbench.cli.options import json_option, overwrite_option, reading_options, to_option
from pcbbench.cli.output import show, show_json, show_problems, table


@click.command(epilog=f"Presets: {', '.join(presets.PRESETS)}.")
@click.argument("dataset")
@click.argument("out")
@click.option(
    "--preset",
    default="basic",
    show_default=True,
    metavar="NAME",
    help="A preset, or several joined as in blur+noise.",
)
@click.option("--copies", default=2, show_default=True, help="Copies of each training image.")
@click.option("--size", type=int, help="The side of a copy, for presets that resize or crop.")
@click.option("--fill", type=int, help="The grey level of padding. [default: 114]")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same copies.")
@click.option("--sheet", metavar="FILE", help="Draw a contact sheet, as a .png or .jpg file.")
@to_option
@reading_options
@overwrite_option
@json_option
def augment(preset: str, size: int | None, fill: int | None, as_json: bool, **options: Any) -> None:
    """Add augmented copies to the training split."""
    from pcbbench.curation.augment import augment

    changes = {name: value for name, value in [("size", size), ("fill", fill)] if value is not None}
    with _without_torch():
        done = augment(preset=presets.preset(preset, **changes) if changes else preset, **options)
    show_problems(done.problems)
    if as_json:
        show_json(done)
        return
    added = {done.split: done.copies}
    rows = [(split, n - added.get(split, 0), n) for split, n in done.images.items()]
    show(table(["split", "images before", "images after"], rows))
    show(f"\nThe copies kept {done.objects:,} objects and lost {done.objects_lost:,}.")
    show(f"Wrote {done.folder} as {done.format}" + (f", and {done.sheet}." if done.sheet else "."))


class _NoTorch:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "torch":
            raise ModuleNotFoundError(name, name=name)


@contextmanager
def _without_torch() -> Iterator[None]:
    """albumentations imports torch if it can, which takes seconds and gives `augment` nothing."""
    sys.meta_path.insert(0, _NoTorch)
    try:
        yield
    finally:
        sys.meta_path.remove(_NoTorch)
