"""A table, written as CSV, Markdown, LaTeX or HTML. In each, text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, urlsplit

from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike, staged_file
from pcbbench.core.text import printable

TABLE_FORMATS = ("csv", "md", "tex")

_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.I)
_LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*`"}  # `\\` would read [ and * as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@dataclass(frozen=True)
class Link:
    """target: a relative path or a web address. With any other, only the text is shown."""

    text: str
    target: str

    @property
    def address(self) -> str | None:
        address = quote(printable(self.target), safe="/:?#&=%+@,")
        return address if urlsplit(address).scheme in ("", "http", "https") else None


@dataclass(frozen=True)
class Shown:
    """A number with a wording of its own, such as `0.45 ± 0.01`. CSV and sorting use the value."""

    text: str
    value: float | None


Cell: TypeAlias = str | int | float | Link | Shown | None


@dataclass(frozen=True)
class Column:
    """spec: how its numbers are shown, such as `.1%`. CSV holds them unrounded."""

    title: str
    spec: str = ""

    def show(self, cell: Cell) -> str:
        if isinstance(cell, str | Link | Shown):
            return printable(cell if isinstance(cell, str) else cell.text)
        if cell is None or cell != cell:
            return "n/a"
        return format(cell, self.spec or (".4f" if isinstance(cell, float) else ","))


@dataclass(frozen=True)
class Table:
    """name: the stem of its file when it is exported."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    name: str = "table"
    title: str = ""
    note: str = ""

    def csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
        buffer = io.StringIO()
        lines = [[column.title for column in self.columns], *self.rows]
        csv.writer(buffer, lineterminator="\n").writerows(map(_csv_cell, row) for row in lines)
        return buffer.getvalue()

    def markdown(self) -> str:
        header, *rows = self._written(markdown_text, "[{text}]({address})")
        rule = ["---:" if right else "---" for right in self._to_the_right()]
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))

    def latex(self) -> str:
        """A `tabular` with the rules of the booktabs package."""
        header, *rows = (" & ".join(row) + r" \\" for row in self._written(latex_text, "{text}"))
        sides = "".join("r" if right else "l" for right in self._to_the_right())
        lines = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *lines, "\\end{tabular}\n"])

    def html(self, sort_keys: bool = False) -> str:
        """sort_keys: each cell that is a number also has it, unrounded, as `data-sort`."""
        header, *rows = self._written(escape, '<a href="{address}">{text}</a>')
        marks = [' class="number"' * right for right in self._to_the_right()]

        def data(mark: str, text: str, cell: Cell) -> str:
            value = _csv_cell(cell) if sort_keys else None
            key = f' data-sort="{value}"' * isinstance(value, int | float)
            return f"<td{mark}{key}>{text}</td>"

        head = "".join(map("<th{}>{}</th>".format, marks, header))
        lines = ("".join(map(data, marks, *each)) for each in zip(rows, self.rows, strict=True))
        body = "".join(f"<tr>{line}</tr>\n" for line in lines)
        return f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>\n</table>"

    __html__ = _repr_html_ = html

    def encode(self, format: str) -> bytes:
        """The file's bytes. Without a byte order mark, Excel garbles a CSV that is not ASCII."""
        text = {"csv": self.csv, "md": self.markdown, "tex": self.latex}[format]()
        return text.encode("utf-8-sig" if format == "csv" and not text.isascii() else "utf-8")

    def save(
        self, path: PathLike, overwrite: bool = False, inputs: Iterable[PathLike] = ()
    ) -> None:
        """Write a .csv, .md or .tex file."""
        content = self.encode(format_of(path, TABLE_FORMATS, "table"))
        with staged_file(path, overwrite, inputs) as stage:
            stage.write_bytes(content)

    def _written(self, escaped: Callable[[str], str], link: str) -> list[list[str]]:
        def write(column: Column, cell: Cell) -> str:
            text = escaped(column.show(cell))
            if isinstance(cell, Link) and (address := cell.address):
                return link.format(text=text, address=escape(address))
            return text

        lines = [[column.title for column in self.columns], *self.rows]
        return [[write(*each) for each in zip(self.columns, row, strict=True)] for row in lines]

    def _to_the_right(self) -> list[bool]:
        return [
            bool(column.spec) or any(isinstance(row[k], int | float | Shown) for row in self.rows)
            for k, column in enumerate(self.columns)
        ]


def format_of(path: PathLike, formats: Sequence[str], kind: str) -> str:
    ending = Path(path).suffix.lower()[1:]
    if ending not in formats:
        endings = " or ".join(f".{each}" for each in formats)
        raise InputError(f"{path}: the {kind}'s name must end in {endings}.")
    return ending


def markdown_text(text: str) -> str:
    return escape(_MARKDOWN.sub(r"\\\g<0>", printable(text)), quote=False)


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str | Link):
        # Where the list separator is a semicolon, a spreadsheet starts a new cell at each.
        return _FORMULA.sub(r"\1'", Column("").show(cell))
    value = cell.value if isinstance(cell, Shown) else cell
    return value if value == value else None
