"""What `predict` and `run` print."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pcbbench.cli.output import table
from pcbbench.report.text import counted
from pcbbench.report.wording import TASK_HEADLINES, chosen_line, metric_name

if TYPE_CHECKING:
    from pcbbench.benchmark.result import Result
    from pcbbench.benchmark.run import Run
    from pcbbench.inference.tile_layout import Tiling

_IMAGES_SHOWN = 10


def render_calls(
    score_threshold: float | None, defects: dict[str, int], per_image: dict[str, int]
) -> str:
    called = sorted(((name, n) for name, n in per_image.items() if n), key=lambda row: -row[1])
    least = "" if score_threshold is None else f" from a score of {score_threshold:g}"
    parts = [
        f"{counted(sum(defects.values()), 'call')}{least}, in {len(called):,} of"
        f" {counted(len(per_image), 'image')}",
        table(["class", "found"], defects.items()),
    ]
    if called and len(per_image) > 1:
        rest = len(called) - _IMAGES_SHOWN
        more = f"\n... and {rest:,} more, which --json lists." * (rest > 0)
        parts.append(table(["image", "found"], called[:_IMAGES_SHOWN]) + more)
    return "\n\n".join(parts)


def render_run(done: "Run") -> str:
    return "\n".join(_lines(done))


def _lines(done: "Run") -> Iterator[str]:
    from pcbbench.cli.score_tables import render_evaluation
    from pcbbench.evaluation.scorecard import RESULT_FILE

    result, speed = done.result, done.result.speed
    yield f"{result.model} on {result.dataset}"
    yield render_evaluation(replace(done.evaluation, operating_point=None, curves={}))
    if result.robustness:
        yield f"\n{_robustness(result)}\n"
    if cap := _unusual_cap(result):
        yield f"Up to {cap:,} detections of a class count in each image: --max-detections {cap}"
    if point := result.operating_point:
        own = point.overall
        yield (
            f"From a score of {point.score_threshold:g}{chosen_line(point)}:"
            f" {own['escapes']:,} of {own['objects']:,}"
            f" defects escape, with {own['false_calls']:,} false calls"
        )
    if result.tiling:
        yield render_tiling(result.tiling)
    ran = f" ({how})" if (how := _runtime(result)) else ""
    yield f"Speed: {_fps(result)} images a second, median {speed.latency_ms['median']:,.1f} ms{ran}"
    yield f"Result: {done.folder / RESULT_FILE}"
    if done.report:
        yield f"Report: {done.folder / done.report}"


def render_tiling(tiling: "Tiling") -> str:
    boards = counted(tiling.boards, "board")
    other = "" if tiling.reason == "as asked" else " Change this with --tile SIZE or --tile off."
    return (
        f"Cut {boards} into {tiling.tiles:,} tiles of {tiling.size:,} px that share"
        f" {tiling.overlap:,}, {tiling.reason}.{other}\n"
        f"Seconds per board: {tiling.seconds_per_board:,.2f}"
    )


def render_side_by_side(runs: Sequence["Run"], dataset: str, format: str | None) -> str:
    """A table for each task, best first."""
    sections = []
    for task, headlines in TASK_HEADLINES.items():
        alike = [each for each in runs if each.result.task == task]
        if not alike:
            continue
        alike.sort(key=lambda each: -(each.result.metrics[each.result.main_metric] or 0))
        rows = [_row(each.result, headlines) for each in alike]
        header = [name for name in rows[0] if any(row[name] != "" for row in rows)]
        sections.append(table(header, ([row[name] for name in header] for row in rows)))
        if len(alike) > 1 and (best := alike[0].result).resampling:
            files = [str(each.folder / each.result.predictions) for each in alike[:2]]
            command = shlex.join(["pcbbench", "compare", dataset, *files, "--split", best.split])
            command += f" --from {format}" if format else ""
            command += f" --max-detections {cap}" if (cap := _unusual_cap(best)) else ""
            sections.append(f"To test whether the first two differ:\n  {command}")
    return "\n\n".join(sections)


def _row(result: "Result", headlines: tuple[str, str]) -> dict[str, object]:
    main, second = headlines
    ends, point = result.intervals.get(main), result.operating_point
    drops = [stress.drop for stress in result.robustness if stress.drop is not None]
    return {
        "model": result.model,
        metric_name(main): result.metrics[main],
        "95% interval": f"{ends[0]:.3f} to {ends[1]:.3f}" if ends else "",
        metric_name(second): result.metrics[second],
        "escapes": point.overall["escapes"] if point else "",
        "false calls": point.overall["false_calls"] if point else "",
        "worst drop": max(drops, default=""),
        "FPS": _fps(result),
        "tile": result.tiling.size if result.tiling else "",
        "runtime": _runtime(result),
    }


def _robustness(result: "Result") -> str:
    headlines, point = TASK_HEADLINES[result.task], result.operating_point
    main = metric_name(result.main_metric)
    counts = [point.overall["escapes"], point.overall["false_calls"]] if point else []
    rows: list[list[object]] = [["none", "", *(result.metrics[k] for k in headlines), "", *counts]]
    for own in result.robustness:
        scores = [*(own.metrics[key] for key in headlines), own.drop]
        rows.append([own.corruption, own.setting, *scores, own.escapes, own.false_calls])
    header = ["corruption", "setting", *map(metric_name, headlines), f"drop in {main}"]
    header += ["escapes", "false calls"] * bool(point)
    return table(header, (row[: len(header)] for row in rows))


def _unusual_cap(result: "Result") -> int | None:
    from pcbbench.metrics.protocols import PROTOCOLS

    return None if result.max_detections == PROTOCOLS["coco"].cap else result.max_detections


def _runtime(result: "Result") -> str:
    speed = result.speed
    precision = None if str(speed.precision) in str(speed.runtime) else speed.precision
    return ", ".join(filter(None, [speed.runtime, precision, speed.device]))


def _fps(result: "Result") -> str:
    fps = result.speed.fps
    return f"{fps:,.1f}" if fps >= 1 else f"{fps:.2g}"
