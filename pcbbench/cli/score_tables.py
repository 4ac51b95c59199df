"""Scores as text for people."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pcbbench.cli.output import table
from pcbbench.report.wording import (
    SIDE_BY_SIDE,
    chosen_line,
    metric_name,
    protocol_line,
    resampling_line,
)

if TYPE_CHECKING:
    from pcbbench.evaluation.results import Comparison, Evaluation, OperatingPoint


def render_evaluation(evaluation: "Evaluation") -> str:
    return "\n\n".join(_sections(evaluation))


def render_comparison(comparison: "Comparison", a: str, b: str) -> str:
    rows = [
        [metric_name(name), own.a, own.b, own.difference, _span(own.interval), own.p_value]
        for name, own in comparison.metrics.items()
    ]
    metric, better = metric_name(comparison.metric), comparison.better
    verdict = f"{better.upper()} is better" if better else "Neither is shown to be better"
    return "\n\n".join(
        [
            f"{protocol_line(comparison)}\nA: {a}\nB: {b}",
            table(["metric", "A", "B", "A - B", "95% interval", "p"], rows),
            f"{verdict} in {metric}. {resampling_line(comparison.resampling)}",
        ]
    )


def _sections(evaluation: "Evaluation") -> Iterator[str]:
    yield protocol_line(evaluation)
    yield _grid("class", evaluation.per_class)
    rows = [[metric_name(name), value] for name, value in evaluation.metrics.items()]
    if evaluation.resampling:
        spans = {name: _span(ends) for name, ends in evaluation.intervals.items()}
        spanned = [[*r, spans.get(n, "")] for r, n in zip(rows, evaluation.metrics, strict=True)]
        yield table(["metric", evaluation.protocol, "95% interval"], spanned)
        yield resampling_line(evaluation.resampling)
    else:
        yield table(["metric", evaluation.protocol], rows)
    if protocols := evaluation.protocols:
        keys = [key for key in SIDE_BY_SIDE if any(key in own for own in protocols.values())]
        yield _grid(
            "protocol", {n: {k: own.get(k, "") for k in keys} for n, own in protocols.items()}
        )
    if evaluation.operating_point:
        yield from _point(evaluation.operating_point)
    if evaluation.operating_point and (matrix := evaluation.confusion):
        counts = ([name, *row] for name, row in zip(matrix.rows, matrix.counts, strict=True))
        yield table(["true \\ predicted", *matrix.columns], counts)
    for name, slices in evaluation.slices.items():
        yield _grid("board" if name == "board" else "boards", slices)
    if evaluation.curves:
        curves = ([name, *curve[10::10]] for name, curve in evaluation.curves.items())
        yield table(["precision at recall", *(f"{k / 10}" for k in range(1, 11))], curves)


def _point(point: "OperatingPoint") -> Iterator[str]:
    yield f"At IoU {point.iou} and scores from {point.score_threshold:g}{chosen_line(point)}:"
    yield _grid("class", point.per_class)
    yield _grid("size", point.per_size)
    yield table(
        ["overall", ""], ([metric_name(name), value] for name, value in point.overall.items())
    )
    yield table(["error", "count"], ([metric_name(name), n] for name, n in point.errors.items()))
    units = {"images": point.per_image} | ({"boards": point.per_board} if point.per_board else {})
    rows = ([metric_name(name), *(own[name] for own in units.values())] for name in point.per_image)
    yield table(["", *units], rows)


def _grid(corner: str, rows: Mapping[str, Mapping[str, object]]) -> str:
    columns = next(iter(rows.values()), {})
    return table(
        [corner, *map(metric_name, columns)], ([n, *own.values()] for n, own in rows.items())
    )


def _span(ends: tuple[float, float] | None) -> str | None:
    return ends and f"{ends[0]:.4f} to {ends[1]:.4f}"
