"""What commands print: results on stdout, problems on stderr."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import click

from pcbbench.core.problems import Problem

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def show(text: str, *, err: bool = False) -> None:
    """Print, with control characters in users' names escaped so that they stay text."""
    click.echo(_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text), err=err)


def show_json(result: object) -> None:
    """Print dataclasses, structs or plain values as JSON. NaN becomes null."""
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(_encodable(msgspec.to_builtins(result)))))


def _encodable(value: object) -> object:
    """JSON cannot hold the bytes of a path that is not UTF-8, so they are spelled out."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encodable, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def show_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        show(render_problem(problem, brief=problem.level == "note"), err=True)


def render_problem(problem: Problem, brief: bool = False) -> str:
    """Its level, count and message above its examples, or if `brief` above the first."""
    examples = problem.examples[: 1 if brief else None]
    return "\n    ".join([f"{problem.level} ({problem.count:,}): {problem.message}", *examples])


def show_faults(faults: Iterable[str]) -> None:
    for fault in faults:
        show(f"error: {fault}", err=True)


def show_skipped(faults: Iterable[str]) -> None:
    for fault in faults:
        show(f"skipped: {fault}", err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, the first to the left. A float is shown to 4 places and None as n/a."""
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def align(line: list[str]) -> str:
        pads = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        rest = (pad + cell for pad, cell in zip(pads[1:], line[1:], strict=True))
        return "  ".join([line[0] + pads[0], *rest]).rstrip()

    return "\n".join(map(align, lines))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "n/a" if value is None else str(value)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
