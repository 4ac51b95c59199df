"""Options that mean the same in every command."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

FORMATS = "voc, yolo, coco, masks, labelme, cvat or deeppcb"
"""Spelt out, since importing the table would slow every command's start."""


def together(*options: Decorator) -> Decorator:
    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def word(text: str) -> str:
    """The type of a name from a fixed list, which may be typed in any case."""
    return text.strip().lower()


def share(text: str) -> float:
    """The type of a fraction, which may be typed as a percentage."""
    try:
        return float(f"{text.strip()[:-1].strip()}e-2" if text.strip()[-1:] == "%" else text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a share, such as 0.02 or 2%.") from None


def _class_list(text: str) -> list[str]:
    from pcbbench.formats.text import blaming, read_lines

    if os.path.isfile(text) or text.lower().endswith((".txt", ".names")):
        with blaming(text):
            return read_lines(text)
    return [name.strip() for name in text.split(",") if name.strip()]


json_option = click.option("--json", "as_json", is_flag=True, help="Write only JSON to stdout.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace the output if it exists."
)
split_option = click.option(
    "--split", metavar="NAME", help="The split to use. [default: test, else val, else the only one]"
)
from_option = click.option(
    "--from",
    "format",
    type=word,
    metavar="FORMAT",
    help="The dataset's format. [default: detected]",
)
to_option = click.option(
    "--to", type=word, metavar="FORMAT", help=f"{FORMATS}. [default: the input's]"
)
images_option = click.option(
    "--images",
    type=click.Choice(["copy", "link", "none"]),
    default="copy",
    show_default=True,
    help="Copy the images, link to them, or write labels only.",
)
board_option = click.option(
    "--board",
    metavar="PATTERN",
    help=r"A regular expression that finds the board in a file name, such as '^(\d+)_'.",
)
reading_options = together(
    from_option,
    click.option(
        "--classes",
        callback=lambda _context, _option, text: None if text is None else _class_list(text),
        metavar="A,B,...|FILE",
        help="The dataset's class list, in order. It names bare ids too.",
    ),
    click.option("--one-based", is_flag=True, help="VOC boxes count from 1: subtract it."),
    click.option(
        "--threshold",
        type=int,
        metavar="LEVEL",
        help="Read the dataset's masks as one class, from this grey level up.",
    ),
)
