"""Compare a result with a stored one, under tolerances."""

import os
from typing import Literal, TypeAlias, get_args

from pcbbench.benchmark.gate_checks import (
    Tolerances,
    inspection_checks,
    latency_check,
    score_checks,
)
from pcbbench.benchmark.gate_input import Gated, open_result
from pcbbench.benchmark.gate_verdict import Verdict
from pcbbench.benchmark.result import Result
from pcbbench.core.checks import require_choice
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike, staged_file

__all__ = ["Verdict", "gate"]

SpeedRule: TypeAlias = Literal["auto", "require", "skip"]


def gate(
    result: PathLike | Result,
    against: PathLike | Result,
    *,
    overall: float = Tolerances.overall,
    per_class: float = Tolerances.per_class,
    escapes: int = Tolerances.escapes,
    false_calls: float = Tolerances.false_calls,
    latency: float = Tolerances.latency,
    speed: SpeedRule = "auto",
    summary: PathLike | None = None,
    overwrite: bool = False,
) -> Verdict:
    """Whether `result` is no worse than `against`. Results that are not comparable are refused.

    result, against: a `result.json`, its folder, or a `Result`.
    overall, per_class, escapes, false_calls, latency: see `Tolerances`.
    speed: `auto` compares latency if both were timed alike, `require` refuses them if they were
        not, and `skip` leaves it out.
    summary: a file for the verdict as Markdown. An empty one counts as free.
    """
    tolerances = Tolerances(overall, per_class, escapes, false_calls, latency)
    require_choice("--speed", speed, get_args(SpeedRule))
    (new, new_file), (stored, stored_file) = open_result(result), open_result(against)
    pair = f"{new_file or 'the result'} against {stored_file or 'the stored result'}"
    if new_file and stored_file and new_file.samefile(stored_file):
        raise InputError(
            f"{pair}: these are one file, so the gate could not fail. Copy the stored result out"
            " of the folder that `run` replaces."
        )
    if reason := _unlike(new, stored):
        raise InputError(f"{pair}: {reason}")

    checks = [*score_checks(new, stored, tolerances), *inspection_checks(new, stored, tolerances)]
    left_out = _left_out(new, stored)
    if speed == "skip":
        left_out.append("Latency was not compared, as asked.")
    elif not (changes := _timing_changes(new, stored)) and new.median_ms and stored.median_ms:
        checks.append(latency_check(new.median_ms, stored.median_ms, tolerances))
    elif speed == "auto":
        left_out.append(f"Latency was not compared, because {changes}.")
    else:
        raise InputError(
            f"{pair}: latency cannot be compared, because {changes}. Run both models on one"
            " machine with the same options, or leave out --speed require."
        )
    calls = new.operating_point and stored.operating_point
    verdict = Verdict(
        passed=all(check.passed for check in checks),
        model=new.model,
        stored_model=stored.model,
        dataset=new.dataset,
        split=new.split,
        images=new.images,
        protocol=new.protocol,
        score_threshold=calls.score_threshold if calls else None,
        tolerances=tolerances,
        checks=checks,
        not_compared=left_out,
    )
    if summary is not None:
        # GitHub Actions gives each step an empty file for its summary.
        empty = os.path.isfile(summary) and not os.path.getsize(summary)
        inputs = filter(None, [new_file, stored_file])
        with staged_file(summary, overwrite or empty, inputs) as stage:
            stage.write_text(verdict.markdown(), "utf-8")
    return verdict


def _unlike(new: Gated, stored: Gated) -> str | None:
    if new.task != stored.task:
        return f"one is for {new.task} and the other for {stored.task}. Compare models of one task."
    if new.protocol != stored.protocol:
        return (
            f"they were scored under different protocols, {new.protocol} and {stored.protocol}."
            " Score both under one."
        )
    if (new.labels_hash, new.images) != (stored.labels_hash, stored.images):
        return (
            f"they were scored on different data: {_data(new)} and {_data(stored)}. Run on the"
            " stored result's dataset and split. If the labels were changed on purpose, run the"
            " stored model again and keep that result."
        )
    cap, stored_cap = new.max_detections, stored.max_detections
    if cap and stored_cap and cap != stored_cap:
        return (
            f"they were scored with different caps on detections, {cap} and {stored_cap}. Run again"
            f" with --max-detections {stored_cap}."
        )
    now, before = new.operating_point, stored.operating_point
    if now and before and now.score_threshold != before.score_threshold:
        return (
            f"their escapes were counted at different score thresholds, {now.score_threshold} and"
            f" {before.score_threshold}. Run again with --score-threshold {before.score_threshold}."
        )
    return None


def _data(result: Gated) -> str:
    return (
        f"{result.dataset}'s {result.split} split ({result.images:,} images, labels"
        f" {result.labels_hash[:12]})"
    )


def _left_out(new: Gated, stored: Gated) -> list[str]:
    notes = []
    if not (new.operating_point and stored.operating_point):
        masks = stored.task == "segmentation"
        cause = "masks have no scores to set a threshold on" if masks else "a result has none"
        notes.append(f"Escapes and false calls were not compared, because {cause}.")
    tried = {(each.corruption, each.setting) for each in new.robustness}
    if lacking := sum((each.corruption, each.setting) not in tried for each in stored.robustness):
        notes.append(
            f"{lacking} of the stored scores under corruptions were not compared, because the"
            " result has none for them. `run --robustness` adds them."
        )
    return notes


def _timing_changes(new: Gated, stored: Gated) -> str:
    now, before = new.timed_under(), stored.timed_under()
    if not (now and before and new.median_ms and stored.median_ms):
        return "a result does not record its latency and how that was measured"
    return "; ".join(
        f"the {name} was {before[name] or 'unknown'} and is now {now[name] or 'unknown'}"
        for name in now
        if now[name] != before[name]
    )
