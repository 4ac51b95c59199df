"""The options that make a report, and the writing of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pcbbench.cli.options import overwrite_option
from pcbbench.cli.output import show, show_problems
from pcbbench.core.problems import InputError

if TYPE_CHECKING:
    from pcbbench.report.document import Report

R = TypeVar("R")


@dataclass(frozen=True)
class Outputs:
    page: str | None
    folder: str | None
    formats: str | None
    overwrite: bool

    @property
    def wanted(self) -> bool:
        return self.page is not None or self.folder is not None

    def check(self) -> None:
        """Refuse what is sure to fail, before the long work."""
        if self.formats is not None and self.folder is None:
            raise InputError("--export-as needs a folder to write in. Add --export DIR.")
        if not self.wanted:
            return
        from pcbbench.core.staging import check_output
        from pcbbench.report.document import PAGE_FORMATS, export_formats
        from pcbbench.report.tables import format_of

        export_formats(self.formats)
        if self.page is not None:
            format_of(self.page, PAGE_FORMATS, "report")
            page = check_output(self.page, self.overwrite)
            if self.folder is not None and Path(self.folder).resolve().is_relative_to(page):
                raise InputError(f"{self.page}: --export has the same name. Change one of them.")

    def keep_clear_of(self, file: str | None) -> None:
        """Refuse to put the report where the command writes `file`."""
        for place in filter(None, [self.page, self.folder] if file else []):
            if Path(place).resolve().is_relative_to(Path(file or "").resolve()):
                raise InputError(f"{file}: two outputs have this name. Change one of them.")

    def write(self, report: "Report[R]") -> R:
        """Write what was asked for, and give the report's result."""
        if self.folder is not None:
            report.check_export(self.folder, self.formats, self.overwrite)
        if self.page is not None:
            report.save(self.page, self.overwrite)
        if self.folder is not None:
            show_problems(report.export(self.folder, self.formats, self.overwrite))
        return report.result

    def announce(self) -> None:
        for what, place in ("Report", self.page), ("Figures and tables", self.folder):
            if place is not None:
                show(f"{what}: {place}", err=True)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to `command` as `outputs`."""

    @click.option("--report", metavar="FILE.html", help="Also write a page that works offline.")
    @click.option("--export", metavar="DIR", help="Write the report's figures and tables as files.")
    @click.option(
        "--export-as", metavar="A,B,...", help="Some of png, svg, pdf, csv, md, tex. [default: all]"
    )
    @overwrite_option
    @wraps(command)
    def with_outputs(
        report: str | None, export: str | None, export_as: str | None, overwrite: bool, **rest: Any
    ) -> None:
        outputs = Outputs(report, export, export_as, overwrite)
        outputs.check()
        command(outputs=outputs, **rest)

    return with_outputs
