"""The report of `compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pcbbench.core.dataset import Dataset
from pcbbench.core.staging import PathLike
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.evaluation.compare import compare
from pcbbench.evaluation.results import Comparison
from pcbbench.evaluation.review import Review
from pcbbench.evaluation.scoring import Scored, ScoredPixels
from pcbbench.formats.predictions import Source
from pcbbench.report import disagreements, sharing
from pcbbench.report.charts import BLUE, GREY, ORANGE, Chart
from pcbbench.report.document import Block, Report, Section, Tile
from pcbbench.report.score_charts import class_chart
from pcbbench.report.tables import Cell, Column, Table
from pcbbench.report.wording import metric_name, percent, protocol_line, resampling_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def comparison_report(
    dataset: PathLike | Dataset,
    a: Source,
    b: Source,
    *,
    names: tuple[str, str] | None = None,
    score_threshold: float | None = None,
    **options: Any,
) -> Report[Comparison]:
    """Compare two models on a page.

    names: what to call them; by default their predictions' files.
    score_threshold: from which escapes and false calls are counted; by default 0.25.
    options: those of `compare`, whose result is the report's `result`.
    """
    threshold = DEFAULT_THRESHOLD if score_threshold is None else score_threshold
    both: list[Scored] = []
    result = compare(
        dataset, a, b, score_threshold=score_threshold, on_scored=both.append, **options
    )
    first, second = names or sharing.model_names(a, b)
    data, inputs = both[0].dataset, sharing.paths_among(a, b)
    seen = Review(both[0], threshold), Review(both[1], threshold)
    metric, sources = metric_name(result.metric), [data.source, *inputs]
    verdict = f"{result.better.upper()} is better" if result.better else "Undecided"
    low, high = result.interval or (None, None)
    tiles = [
        Tile("Verdict", verdict, f"in {metric}, at 95% confidence"),
        Tile(
            f"A minus B, in {metric} points",
            _points(result.difference),
            f"95% interval {_points(low)} to {_points(high)}",
        ),
        Tile(f"{metric} of A", percent(result.a), first),
        Tile(f"{metric} of B", percent(result.b), second),
    ]
    classes, legends = _class_scores(both), (f"A: {first}", f"B: {second}")
    found, sections = disagreements.describe(*seen, legends)
    return Report(
        result=result,
        title=f"{first} (A) against {second} (B) on {data.name}",
        lead=f"{protocol_line(result)}.{sharing.synthetic_notice(data)}",
        tiles=tiles,
        findings=[
            *sharing.warning_lines(result.problems, sources),
            *_findings(result, *classes),
            *found,
        ],
        sections=[
            Section("Scores", [_difference_chart(result), _difference_table(result)]),
            Section("Classes", _class_blocks(*classes, legends)),
            *sections,
            *sharing.problem_sections(result.problems, sources),
        ],
        dataset=data,
        inputs=inputs,
    )


def _points(difference: float | None) -> str:
    return "n/a" if difference is None else f"{100 * difference:+z.1f}"


def _class_scores(both: list[Scored]) -> tuple[str, dict[str, tuple[float, float]]]:
    """The metric's name, and A's and B's score for each class that both have one for."""
    key = "iou" if isinstance(both[0], ScoredPixels) else "ap"
    a, b = (
        {name: score for name, own in scored.figures[1].items() if (score := own[key]) is not None}
        for scored in both
    )
    return metric_name(key), {name: (a[name], b[name]) for name in a if name in b}


def _findings(
    result: Comparison, metric: str, classes: dict[str, tuple[float, float]]
) -> Iterator[str]:
    if not result.better:
        yield "The interval holds 0, so these images do not show that either model is better."
    for model, sign in ("A", 1), ("B", -1):
        leads = {name: sign * (a - b) for name, (a, b) in classes.items()}
        best = max(leads, key=leads.__getitem__, default=None)
        if best is not None and leads[best] >= 0.0005:
            yield f"{model} leads most on “{best}”, by {100 * leads[best]:.1f} points of {metric}."


def _difference_chart(result: Comparison) -> Chart:
    spans = {
        metric_name(key): 100 * np.array([own.difference, *own.interval])
        for key, own in result.metrics.items()
        if own.difference is not None and own.interval
    }

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.axvline(0, color="black", linewidth=0.8)
        for row, (middle, low, high) in enumerate(spans.values()):
            colour = BLUE if low > 0 else ORANGE if high < 0 else GREY
            axes.plot([low, high], [row, row], "|-", color=colour, linewidth=2, markersize=9)
            axes.plot(middle, row, "o", color=colour)
        axes.set_yticks(range(len(spans)), list(spans))
        reach = 1.1 * max((np.abs(own).max() for own in spans.values()), default=0) or 1
        axes.set(xlim=(-reach, reach), ylim=(len(spans) - 0.4, -0.6))
        axes.set_xlabel("points: left of 0 favours B, and right of it A")
        axes.grid(axis="x")

    note = "Where a line crosses 0, neither model is shown to be better."
    size = 5.6, 0.9 + 0.33 * max(len(spans), 2)
    return Chart(draw, "differences", "A minus B, with 95% intervals", note, size)


def _difference_table(result: Comparison) -> Table:
    columns = [Column("metric"), Column("A", ".1%"), Column("B", ".1%")]
    columns += [*(Column(title, "+z.1%") for title in ("A - B", "low", "high"))]
    rows: list[list[Cell]] = [
        [
            metric_name(key),
            own.a,
            own.b,
            own.difference,
            *(own.interval or (None, None)),
            own.p_value,
        ]
        for key, own in result.metrics.items()
    ]
    note = f"{resampling_line(result.resampling)} Both models are scored on the same ones."
    return Table([*columns, Column("p", ".3f")], rows, "differences", "The same in numbers", note)


def _class_blocks(
    metric: str, classes: dict[str, tuple[float, float]], legends: tuple[str, str]
) -> list[Block]:
    if not classes:
        return []
    models = {model: {n: own[k] for n, own in classes.items()} for k, model in enumerate(legends)}
    columns = [Column("class"), Column("A", ".1%"), Column("B", ".1%"), Column("A - B", "+z.1%")]
    rows: list[list[Cell]] = [[name, a, b, a - b] for name, (a, b) in classes.items()]
    note = "These have no intervals, and a class with few defects can differ by chance."
    return [
        class_chart(models, metric),
        Table(columns, rows, "per-class", "The same in numbers", note),
    ]
