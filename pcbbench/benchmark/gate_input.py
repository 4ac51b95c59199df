"""The part of a `result.json` that the gate reads. A leaderboard entry's has it too."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from pcbbench.benchmark.environment import Environment
from pcbbench.benchmark.result import Result, Stress
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.evaluation.scorecard import Scorecard, read_scorecard, result_file


@dataclass(frozen=True)
class _Speed:
    latency_ms: dict[str, float]
    device: str | None = None
    device_name: str | None = None
    threads: int | None = None
    runtime: str | None = None
    precision: str | None = None
    threshold: float | None = None


@dataclass(frozen=True, kw_only=True)
class Gated(Scorecard):
    speed: _Speed | None = None
    environment: Environment | None = None
    robustness: list[Stress] = field(default_factory=list)

    @property
    def median_ms(self) -> float | None:
        return self.speed.latency_ms.get("median") if self.speed else None

    def timed_under(self) -> dict[str, object] | None:
        """What must be equal for latencies to compare. Libraries' versions may change."""
        speed, machine = self.speed, self.environment
        if not (speed and machine):
            return None
        return {
            "processor": machine.processor,
            "core count": machine.cores,
            "system": machine.system,
            "device": speed.device_name or speed.device,
            "thread count": speed.threads,
            "runtime": speed.runtime,
            "precision": speed.precision,
            "score threshold for timing": speed.threshold,
        }


def open_result(source: PathLike | Result) -> tuple[Gated, Path | None]:
    """The result, and its file if it has one."""
    if isinstance(source, Result):
        result, file = msgspec.json.decode(msgspec.json.encode(source), type=Gated), None
    else:
        result, file = read_scorecard(source, Gated), result_file(source)
    metric = result.main_metric
    score = result.metrics.get(metric)
    if score is None or not 0 <= score <= 1:  # such a result would pass, or let all others pass
        raise InputError(
            f"{file or result.model}: its {metric} is {'undefined' if score is None else score},"
            " and not from 0 to 1. Run `pcbbench run` again, on a split that has defects."
        )
    return result, file
