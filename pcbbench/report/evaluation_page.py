"""The report of `eval`."""

from dataclasses import replace
from typing import Any

from pcbbench.core.dataset import Dataset
from pcbbench.core.staging import PathLike
from pcbbench.evaluation.results import Evaluation
from pcbbench.evaluation.review import Review, completed, review
from pcbbench.evaluation.scoring import ScoredPixels
from pcbbench.formats.predictions import Source, model_name
from pcbbench.report import objects_page, objects_summary, pixels_page
from pcbbench.report.document import Report, Section, Tile
from pcbbench.report.score_tables import all_scores
from pcbbench.report.sharing import (
    paths_among,
    problem_sections,
    synthetic_notice,
    warning_lines,
)
from pcbbench.report.wording import interval_line, metric_name, percent, protocol_line

ALL_SCORES = "All scores"


def evaluation_report(
    dataset: PathLike | Dataset, predictions: Source, *, name: str | None = None, **options: Any
) -> Report[Evaluation]:
    """Score predictions, and lay the result out as a page.

    name: what to call the model; by default its predictions' file.
    options: those of `evaluate`, whose result is the report's `result`.
    """
    evaluation, seen = review(dataset, predictions, **options)
    full = completed(evaluation, seen, options.get("seed", 0), options.get("resample_by"))
    inputs = paths_among(predictions, options.get("calibration"))
    return replace(
        scores_report(full, seen, name or model_name(predictions), inputs), result=evaluation
    )


def scores_report(
    evaluation: Evaluation, seen: Review, name: str, inputs: list[PathLike]
) -> Report[Evaluation]:
    """evaluation: one that is `completed`."""
    scored, point = seen.scored, evaluation.operating_point
    lead = f"{protocol_line(evaluation)}."
    if isinstance(scored, ScoredPixels):
        keys, tiles = ["miou", "miou_defects"], pixels_page.tiles(scored)
        findings = pixels_page.findings(evaluation, scored)
        sections = pixels_page.sections(evaluation, scored, seen)
    else:
        assert point
        lead += objects_summary.threshold_line(point)
        keys = ["map", "map50"] if len(scored.matching.protocol.thresholds) > 1 else ["map"]
        tiles, findings = (
            objects_summary.tiles(point),
            objects_summary.findings(evaluation, point, seen),
        )
        sections = objects_page.sections(evaluation, point, seen)
    scores = [
        Tile(
            metric_name(k),
            percent(evaluation.metrics[k]),
            interval_line(evaluation.intervals.get(k)),
        )
        for k in keys
    ]
    sources = [seen.dataset.source, *inputs]
    return Report(
        result=evaluation,
        title=f"{name} on {seen.dataset.name}",
        lead=lead + synthetic_notice(seen.dataset),
        tiles=scores + tiles,
        findings=[*warning_lines(evaluation.problems, sources), *findings],
        sections=[
            *sections,
            Section(ALL_SCORES, list(all_scores(evaluation))),
            *problem_sections(evaluation.problems, sources),
        ],
        dataset=seen.dataset,
        inputs=inputs,
    )
