"""The figures that the gate compares, each with the worst value that passes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pcbbench.benchmark.gate_input import Gated
from pcbbench.core.checks import check_number

Kind: TypeAlias = Literal["overall", "class", "robustness", "escapes", "false_calls", "latency"]

_OVERALL = ("map", "map50", "map75", "miou", "miou_defects", "mpa")
_PER_CLASS = ("ap", "ap50", "iou")
_ROUNDING = 1e-9  # so that a change of exactly the tolerance passes


@dataclass(frozen=True)
class Tolerances:
    """How much worse a result may be.

    overall, per_class: the drop in a score, on its scale of 0 to 1.
    escapes: more escaped defects in the whole split.
    false_calls: more false calls per image.
    latency: the rise in the median, as a share of the stored one.
    """

    overall: float = 0.005
    per_class: float = 0.02
    escapes: int = 0
    false_calls: float = 0.05
    latency: float = 0.25

    def __post_init__(self) -> None:
        check_number("--overall", self.overall, 0, 1)
        check_number("--per-class", self.per_class, 0, 1)
        check_number("--escapes", self.escapes, 0, 10**9, whole=True)
        check_number("--false-calls", self.false_calls, 0, 10**6)
        check_number("--latency", self.latency, 0, 10**6)


@dataclass(frozen=True)
class Check:
    """limit: the worst value that passes. A `value` that is missing fails."""

    kind: Kind
    name: str
    stored: float
    value: float | None
    limit: float
    passed: bool


def score_checks(new: Gated, stored: Gated, tolerances: Tolerances) -> Iterator[Check]:
    for name in _OVERALL:
        if (before := stored.metrics.get(name)) is not None:
            yield _at_least("overall", name, before, new.metrics.get(name), tolerances.overall)
    for label, figures in stored.per_class.items():
        # The IoU of a class with no true pixels is 0 if it is predicted, and undefined if not.
        if figures.get("pixels") == 0:
            continue
        for name in _PER_CLASS:
            if (before := figures.get(name)) is not None:
                value = new.per_class.get(label, {}).get(name)
                yield _at_least("class", f"{label} {name}", before, value, tolerances.per_class)
    metric = stored.main_metric
    stressed = {(each.corruption, each.setting): each.metrics for each in new.robustness}
    for each in stored.robustness:
        metrics, before = stressed.get((each.corruption, each.setting)), each.metrics.get(metric)
        if metrics is not None and before is not None:
            name = f"{metric} under {each.corruption} {each.setting}"
            yield _at_least("robustness", name, before, metrics.get(metric), tolerances.per_class)


def inspection_checks(new: Gated, stored: Gated, tolerances: Tolerances) -> Iterator[Check]:
    """False calls are limited too, since calling everything would let nothing escape."""
    if not (new.operating_point and stored.operating_point):
        return
    counts = new.operating_point.overall
    slack: dict[Kind, int] = {
        "escapes": tolerances.escapes,
        "false_calls": int(tolerances.false_calls * stored.images + _ROUNDING),
    }
    for kind, more in slack.items():
        if (before := stored.operating_point.overall.get(kind)) is not None:
            yield _at_most(kind, kind.replace("_", " "), before, counts.get(kind), more)


def latency_check(new_ms: float, stored_ms: float, tolerances: Tolerances) -> Check:
    slack = stored_ms * tolerances.latency
    return _at_most("latency", "median latency, ms", stored_ms, new_ms, slack)


def _at_least(kind: Kind, name: str, stored: float, value: float | None, slack: float) -> Check:
    limit = max(stored - slack, 0)
    return Check(kind, name, stored, value, limit, value is not None and value >= limit - _ROUNDING)


def _at_most(kind: Kind, name: str, stored: float, value: float | None, slack: float) -> Check:
    limit = stored + slack
    return Check(kind, name, stored, value, limit, value is not None and value <= limit + _ROUNDING)
