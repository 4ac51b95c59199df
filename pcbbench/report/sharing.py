"""Names for a page that gets shared, which must not tell where its files were."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import Problem
from pcbbench.core.staging import PathLike
from pcbbench.datasets.store import SYNTHETIC
from pcbbench.formats.predictions import model_name
from pcbbench.report.document import Section
from pcbbench.report.tables import Column, Table
from pcbbench.report.text import counted

_FOLDERS = re.compile(
    r"(?<![^\s'\"(\[=])(?:~|\.\.|[A-Za-z]:|\\)?[\\/](?!\s)(?:[^\\/:]+(?<!\s)[\\/])+"
)


def synthetic_notice(dataset: Dataset) -> str:
    synthetic = dataset.name.partition("-")[0] == SYNTHETIC
    return " These boards are synthetic, and say nothing about real ones." * synthetic


def model_names(a: object, b: object) -> tuple[str, str]:
    """Files of one name are told apart by their folders."""
    first, second = model_name(a), model_name(b)
    if first == second and len(paths := paths_among(a, b)) == 2:
        first, second = ("/".join(Path(os.path.abspath(path)).parts[1:][-2:]) for path in paths)
    return first, second


def paths_among(*sources: object) -> list[PathLike]:
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def without_folders(text: str, sources: Iterable[PathLike] = ()) -> str:
    """A path under one of `sources` starts at that one's name. Any other keeps its last part."""
    forms = (os.fspath, os.path.abspath, os.path.realpath)
    paths = {form(source) for source in filter(None, sources) for form in forms}
    parents = {os.path.dirname(path.rstrip("/\\")) for path in paths}
    for parent in sorted(filter(None, parents), key=len, reverse=True):
        text = re.sub(rf"(?<![^\s'\"(\[=]){re.escape(os.path.join(parent, ''))}", "", text)
    return _FOLDERS.sub("", text)


def warning_lines(
    problems: Iterable[Problem], sources: Sequence[PathLike], losses: bool = False
) -> list[str]:
    return [
        f"Warning: {without_folders(problem.message, sources)} ({counted(problem.count, 'case')})."
        for problem in problems
        if problem.level == "warning" or (losses and problem.level == "loss")
    ]


def problem_sections(
    problems: Iterable[Problem], sources: Sequence[PathLike], title: str = "Notes on the input"
) -> list[Section]:
    rows = [
        (
            problem.level,
            problem.count,
            without_folders(problem.message, sources),
            "; ".join(without_folders(example, sources) for example in problem.examples[:3]),
        )
        for problem in sorted(problems, key=lambda problem: problem.level == "note")
    ]
    columns = [Column("level"), Column("count"), Column("what"), Column("examples")]
    return [Section(title, [Table(columns, rows, "problems")])] if rows else []
