"""The figures at one score threshold."""

import numpy as np

from pcbbench.core.dataset import Dataset
from pcbbench.evaluation.groups import boards_of
from pcbbench.evaluation.results import OperatingPoint
from pcbbench.metrics import inspection
from pcbbench.metrics.figures import ratio, rows_of
from pcbbench.metrics.outcomes import Outcomes
from pcbbench.metrics.protocols import SIZE_BANDS


def operating_point(
    dataset: Dataset, outcomes: Outcomes, opportunities: float | None
) -> OperatingPoint:
    truth, found = outcomes.matching.truth, outcomes.matching.found
    overall = inspection.counts_by(outcomes, truth.image * 0, found.image * 0, 1)
    overall["escape_rate"] = ratio(overall["escapes"], overall["objects"])
    overall["false_calls_per_defect"] = ratio(overall["false_calls"], overall["objects"])
    if opportunities:
        millions = opportunities * len(dataset) / 1e6
        overall["escape_ppm"] = overall["escapes"] / millions
        overall["false_call_ppm"] = overall["false_calls"] / millions
    classes = inspection.counts_by(outcomes, truth.class_id, found.class_id, len(dataset.classes))
    sizes, boards = inspection.counts_by_size(outcomes), boards_of(dataset)
    return OperatingPoint(
        score_threshold=float(outcomes.score_threshold),
        iou=round(outcomes.matching.protocol.thresholds[0], 2),
        overall=rows_of(overall)[0],
        errors=inspection.errors(outcomes),
        per_class=dict(zip(dataset.classes, rows_of(classes), strict=True)),
        per_size=dict(zip(list(SIZE_BANDS)[1:], rows_of(sizes), strict=True)),
        per_image=inspection.unit_figures(outcomes, np.arange(len(dataset))),
        per_board=None if boards is None else inspection.unit_figures(outcomes, boards),
    )
