"""The `check` and `stats` verbs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pcbbench.cli.options import board_option, json_option, reading_options
from pcbbench.cli.output import render_problem, show, show_json, show_problems, table
from pcbbench.cli.reporting import Outputs, report_options
from pcbbench.core.problems import InputError
from pcbbench.report.wording import splits_line

if TYPE_CHECKING:
    from pcbbench.audit.statistics import Stats
    from pcbbench.curation.check import Findings, Pair

_ROWS_SHOWN = 10


@click.command()
@click.argument("dataset")
@board_option
@click.option("--ignore-content", is_flag=True, help="Count only identical files as copies.")
@reading_options
@json_option
@report_options
def check(dataset: str, as_json: bool, outputs: Outputs, **options: Any) -> None:
    """Find label problems, and leaks between splits.

    The exit code is 1 if there are any.
    """
    from pcbbench.curation.check import check

    if outputs.wanted:
        from pcbbench.report.check_page import check_report

        findings = outputs.write(check_report(dataset, **options))
    else:
        findings = check(dataset, **options)
    if as_json:
        show_json(findings)
    else:
        show("\n\n".join(_finding_sections(findings, options["ignore_content"])))
    outputs.announce()
    click.get_current_context().exit(0 if findings.passed else 1)


@click.command()
@click.argument("dataset")
@click.option("--split", metavar="NAME", help="The split to describe. [default: all together]")
@click.option("--figure", metavar="FILE", help="Also draw a .png, .svg or .pdf figure.")
@reading_options
@json_option
@report_options
def stats(
    dataset: str, figure: str | None, as_json: bool, outputs: Outputs, **options: Any
) -> None:
    """Count objects by class, place, size and image."""
    from pcbbench.core.staging import check_output
    from pcbbench.curation.stats import stats
    from pcbbench.datasets.destination import input_places
    from pcbbench.datasets.load import load
    from pcbbench.report.charts import FIGURE_FORMATS
    from pcbbench.report.stats_charts import stats_figure
    from pcbbench.report.tables import format_of

    data = load(dataset, **options)
    if figure is not None:
        format_of(figure, FIGURE_FORMATS, "figure")
        check_output(figure, outputs.overwrite, input_places(data, figure))
    if outputs.wanted:
        from pcbbench.report.stats_page import stats_report

        report = stats_report(data)
        if figure is not None and outputs.folder is not None:
            exported = report.check_export(outputs.folder, outputs.formats, outputs.overwrite)
            if Path(figure).resolve() in map(Path.resolve, exported):
                raise InputError(f"{figure}: --export writes this file too. Change --figure.")
        result = outputs.write(report)
    else:
        result = stats(data)
    if figure is not None:
        show_problems(stats_figure(result).save(figure, outputs.overwrite))
    show_problems(result.problems)
    if as_json:
        show_json(result)
    else:
        show("\n\n".join(_stats_sections(result)))
    outputs.announce()


def _finding_sections(findings: "Findings", ignore_content: bool) -> Iterator[str]:
    from pcbbench.curation.check import leaked_images

    yield splits_line(findings.splits)
    if findings.problems:
        yield "\n".join(map(render_problem, findings.problems))
    if findings.skipped:
        yield "\n".join(f"skipped: {fault}" for fault in findings.skipped)
    if findings.duplicates:
        yield (
            f"Copies within a split, which do not fail the check: {_kinds(findings.duplicates)}."
            " --json and --report list them."
        )
    if findings.leaks:
        yield "Leaks between splits:\n" + _pairs(findings.leaks)
        yield "\n".join(
            f"{count:,} of {findings.splits[split]:,} {split} images match one in {other}."
            for (split, other), count in leaked_images(findings).items()
        )
    if findings.shared_boards:
        rows = [
            [each.board, *(each.images.get(split, 0) for split in findings.splits)]
            for each in findings.shared_boards
        ]
        boards = table(["board", *findings.splits], rows[:_ROWS_SHOWN])
        yield f"Boards in more than one split:\n{boards}{_more(rows)}"
    faults = sum(each.count for each in findings.problems if each.level != "note")
    shared = findings.shared_boards or (findings.leaks and not ignore_content)
    unseen = sum(each.count for each in findings.problems if each.kind == "not-compared")
    yield (
        f"{'Passed' if findings.passed else 'Failed'}. Problems: {faults:,}. Leaking pairs:"
        f" {len(findings.leaks):,}. Shared boards: {len(findings.shared_boards):,}."
        + (f" Images not searched for leaks: {unseen:,}." if unseen else "")
        + (
            "\n`pcbbench convert` writes a repaired copy; --help lists its remedies."
            if faults
            else ""
        )
        + ("\n`pcbbench split` makes splits that share no board or picture." if shared else "")
        + ("\nRemove one file of each identical pair." if findings.leaks and ignore_content else "")
    )


def _pairs(pairs: Sequence["Pair"]) -> str:
    from pcbbench.curation.check import closest_first

    rows: list[Sequence[object]] = []
    for pair in closest_first(pairs)[:_ROWS_SHOWN]:  # two long names do not fit on one line
        rows += [(pair.images[0], pair.kind, pair.similarity), (f"  {pair.images[1]}", "", "")]
    header = ["image and its match", "kind", "similarity"]
    return f"{_kinds(pairs)}\n{table(header, rows)}{_more(pairs)}"


def _kinds(pairs: Sequence["Pair"]) -> str:
    kinds = Counter(pair.kind for pair in pairs).most_common()
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds)


def _more(items: Sequence[object]) -> str:
    rest = len(items) - _ROWS_SHOWN
    return f"\n... and {rest:,} more, which --json lists." if rest > 0 else ""


def _stats_sections(stats: "Stats") -> Iterator[str]:
    yield f"{splits_line(stats.splits)} {stats.instances:,} instances."
    masks = stats.background_share is not None
    rows = [
        [name, each.instances, *each.instances_by_split.values(), each.images]
        + [f"{each.pixel_share or 0:.4%}"] * masks
        for name, each in stats.per_class.items()
    ]
    yield table(["class", "instances", *stats.splits, "in images"] + ["pixels"] * masks, rows)
    if masks:
        yield f"Background is {stats.background_share:.4%} of the pixels" + (
            f", and {stats.ignored_share:.4%} are ignored." if stats.ignored_share else "."
        )
    if spreads := stats.percentiles():
        header = ["share of the image", *spreads["width"]]
        yield table(header, ([name, *values.values()] for name, values in spreads.items()))
    yield table(["instances", "images"], _binned(stats.instances_per_image))
    yield table(["classes", "images"], _binned(stats.classes_per_image))


def _binned(images: Sequence[int]) -> Iterator[tuple[str, int]]:
    """Images with none have a row of their own; the rest share at most twenty."""
    yield "0", sum(images[:1])
    step = max(len(images) - 2, 0) // 20 + 1
    for low in range(1, len(images), step):
        yield f"{low}-{low + step - 1}" if step > 1 else str(low), sum(images[low : low + step])
