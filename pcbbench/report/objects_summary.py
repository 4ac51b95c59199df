"""The headline figures and sentences of an evaluation of objects."""

from collections.abc import Iterator

import numpy as np

from pcbbench.evaluation.results import Evaluation, OperatingPoint
from pcbbench.evaluation.review import Review
from pcbbench.metrics.outcomes import Outcome
from pcbbench.report.document import Tile
from pcbbench.report.score_tables import commonest_mix_up
from pcbbench.report.text import counted
from pcbbench.report.wording import chosen_line, percent


def tiles(point: OperatingPoint) -> list[Tile]:
    overall = point.overall
    escaped = f"{percent(overall['escape_rate'])} of {counted(overall['objects'], 'defect')}"
    each = f"{point.per_image['false_calls_each']:.2f} per image"
    if "escape_ppm" in overall:
        escaped += f", {overall['escape_ppm']:,.0f} ppm"
        each += f", {overall['false_call_ppm']:,.0f} ppm"
    return [
        Tile("Escapes", f"{overall['escapes']:,}", escaped),
        Tile("False calls", f"{overall['false_calls']:,}", each),
    ]


def threshold_line(point: OperatingPoint) -> str:
    least = f"{point.score_threshold:g}{chosen_line(point)}"
    return f" Escapes and false calls count from score {least}."


def findings(evaluation: Evaluation, point: OperatingPoint, seen: Review) -> Iterator[str]:
    if passed := point.per_image["defective_passed"]:
        yield f"{counted(passed, 'defective image')} would pass, with no detection at all."
    if not point.overall["detections"] and len(seen.found):
        best = seen.outcomes.matching.scores.max()
        yield f"The best score is {best:.3g}, under the threshold. Lower --score-threshold."
    if seen.escaped.any():
        yield _escapes_line(point, seen)
    if seen.false_call.any():
        yield _false_calls_line(point, seen)
    if evaluation.confusion and (pair := commonest_mix_up(evaluation.confusion, slice(-1))):
        yield f"The commonest mix-up is “{pair[0]}” called “{pair[1]}”, {counted(pair[2], 'time')}."
    if not seen.escaped.any() and not seen.false_call.any():
        yield "No defect escaped, and no call was false."


def _escapes_line(point: OperatingPoint, seen: Review) -> str:
    loose = seen.outcomes.truth[seen.escaped] == Outcome.BADLY_PLACED
    faint = np.isfinite(seen.outcomes.flagged_at[seen.escaped]) & ~loose
    causes = {
        "scored under the threshold": faint.sum(),
        "had a detection that fits too loosely": loose.sum(),
        "went undetected": (~faint & ~loose).sum(),
    }
    listed = "; ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
    return f"Escapes: {listed}.{_worst_class(point, 'escapes')}"


def _false_calls_line(point: OperatingPoint, seen: Review) -> str:
    places = {"on no labelled defect": "background", "too loose on one": "badly_placed"}
    counts = {place: point.errors[kind] for place, kind in places.items() if point.errors[kind]}
    listed = "; ".join(f"{n:,} {'is' if n == 1 else 'are'} {place}" for place, n in counts.items())
    calls = np.bincount(seen.found.image[seen.false_call])
    line = f"False calls: {listed}.{_worst_class(point, 'false_calls')}"
    if calls.max() >= max(10, 0.1 * calls.sum(), 5 * calls.sum() / len(seen.dataset)):
        line += f" One image, {seen.dataset.images.name[calls.argmax()]}, has {calls.max():,}."
    return line


def _worst_class(point: OperatingPoint, key: str) -> str:
    counts = {name: own[key] or 0 for name, own in point.per_class.items()}
    worst = [name for name, count in counts.items() if count == max(counts.values())]
    alone = len(worst) == 1 and len(counts) > 1
    return f" “{worst[0]}” has the most, {counts[worst[0]]:,}." * alone
