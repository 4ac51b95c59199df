"""Write a FiftyOne dataset back out in one of our formats."""

from dataclasses import dataclass
from typing import Any, Literal

from pcbbench.core.problems import Problem
from pcbbench.core.staging import PathLike, check_output
from pcbbench.datasets.convert import Contents, convert
from pcbbench.datasets.destination import output_format
from pcbbench.formats.table import get_format
from pcbbench.viewer.reading import read_back


@dataclass(frozen=True)
class Pulled:
    """No format holds tags, so `edited` and `tags` are here, as in `ReadBack`."""

    dataset: str
    output: Contents
    edited: list[str]
    tags: dict[str, list[str]]
    problems: tuple[Problem, ...]


def pull(
    source: Any,
    out: PathLike,
    to: str | None = None,
    *,
    images: Literal["copy", "link", "none"] = "copy",
    overwrite: bool = False,
    **selection: Any,
) -> Pulled:
    """`from_fiftyone`, then `convert`. The format is by default the one that was loaded."""
    if to is not None:
        get_format(to)
    check_output(out, overwrite)
    read = read_back(source, **selection)
    done = convert(
        read.dataset, out, output_format(read.dataset, to), images=images, overwrite=overwrite
    )
    return Pulled(read.name, done.output, read.edited, read.tags, done.problems)
