"""The one protocol by which `speed` and `run` time any predictor. docs/speed.md describes it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any, TypeAlias

import numpy as np

from pcbbench.core.checks import require_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.pixels import Rgb
from pcbbench.core.problems import InputError
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.inference.peak_memory import device_name, peak_memory_mb, reset_peak_memory
from pcbbench.inference.predictor import Predictor, check_inputs, read_inputs
from pcbbench.inference.stages import timed_stages

Inputs: TypeAlias = tuple[list[Rgb], list[Rgb] | None]
"""A predictor's arguments: images and their templates."""

LARGEST_BATCH = 256

_WARM_UP_CALLS = 3
_FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Speed:
    """One image at a time, from decoded pixels to final predictions. None stands for unknown.

    fps: 1 over the mean latency.
    latency_ms, stages_ms: the `median` and `p95`, end to end and of each stage.
    samples, images: the timed calls, and the dataset's images among them.
    threshold: the score from which a detector kept boxes.
    image_size, input_size: the first image's width and height, and those that the network saw.
    batched_fps: images a second, with `batch` of them in a call.
    peak_memory_mb: that of the process under `host`, and that of a GPU under `device`.
    """

    fps: float
    latency_ms: dict[str, float]
    stages_ms: dict[str, dict[str, float]] = field(default_factory=dict)
    samples: int = 0
    images: int = 0
    device: str | None = None
    device_name: str | None = None
    threads: int | None = None
    runtime: str | None = None
    precision: str | None = None
    threshold: float | None = None
    image_size: tuple[int, int] | None = None
    input_size: tuple[int, int] | None = None
    batch: int | None = None
    batched_fps: float | None = None
    peak_memory_mb: dict[str, int] = field(default_factory=dict)
    parameters: int | None = None
    gflops: float | None = None


@dataclass(frozen=True)
class Timing:
    """samples: the calls to time, unless `seconds` run out first. batch: 1 times no batches."""

    threshold: float = DEFAULT_THRESHOLD
    samples: int = 30
    seconds: float = 10.0
    batch: int = 1
    warm_up: bool = True

    def __post_init__(self) -> None:
        require_number("--score-threshold", self.threshold, 0, 1)
        require_number("--samples", self.samples, 1, 100_000, whole=True)
        require_number("--seconds", self.seconds, 0, 86_400)
        require_number("--batch", self.batch, 1, LARGEST_BATCH, whole=True)


def measure_speed(predictor: Predictor, dataset: Dataset, timing: Timing | None = None) -> Speed:
    """Time `predictor` on images spread evenly over `dataset`. Reading them is not timed."""
    timing = timing or Timing()
    if not len(dataset):
        raise InputError(f"{dataset.source}: there are no images to time a model on.")
    check_inputs(dataset, predictor.name, predictor.uses_template)
    rows = np.linspace(0, len(dataset) - 1, min(timing.samples, len(dataset))).astype(np.int64)
    network: Any = predictor
    while hasattr(network, "inner"):
        network = network.inner
    device = getattr(network, "device", None)

    def inputs() -> Iterator[Inputs]:
        for row in cycle(rows):
            yield from read_inputs(dataset.take(np.array([row])), predictor.uses_template)

    with _at_threshold(network, timing.threshold) as threshold:
        reset_peak_memory(device)
        calls = _time_calls(predictor, inputs(), timing)
        memory = peak_memory_mb(device)
        batched = _batched_fps(predictor, inputs(), timing) if timing.batch > 1 else None
    size = int(dataset.images.width[0]), int(dataset.images.height[0])
    known = network is predictor and hasattr(network, "input_size")
    seen = network.input_size(*size) if known else None
    gflops = network.gflops(seen) if known and hasattr(network, "gflops") else None
    totals = [total for total, _ in calls]
    names = dict.fromkeys(name for _, stages in calls for name in stages)
    return Speed(
        fps=round(len(totals) / sum(totals), 3),
        latency_ms=_spread(totals),
        stages_ms={name: _spread([stages.get(name, 0) for _, stages in calls]) for name in names},
        samples=len(calls),
        images=min(len(calls), len(rows)),
        device=device,
        device_name=device_name(device),
        threads=getattr(network, "threads", None),
        runtime=getattr(network, "runtime", None),
        precision=getattr(network, "precision", None),
        threshold=threshold,
        image_size=size,
        input_size=seen,
        batch=timing.batch if batched else None,
        batched_fps=batched,
        peak_memory_mb=memory,
        parameters=getattr(network, "parameters", None),
        gflops=gflops and round(gflops, 2),
    )


@contextmanager
def _at_threshold(network: Any, threshold: float) -> Iterator[float | None]:
    if network.task != "detection" or not hasattr(network, "threshold"):
        yield None
        return
    before, network.threshold = network.threshold, threshold
    try:
        yield threshold
    finally:
        network.threshold = before


def _time_calls(
    predictor: Predictor, inputs: Iterator[Inputs], timing: Timing
) -> list[tuple[float, dict[str, float]]]:
    """Each call's seconds, in all and by stage. A predictor returns only when it has finished."""
    calls: list[tuple[float, dict[str, float]]] = []
    spent = 0.0
    for arguments in inputs:
        if timing.warm_up and not calls:
            _warm_up(predictor, arguments, timing.seconds / 2)
        with timed_stages() as stages:
            start = time.perf_counter()
            predictor(*arguments)
            calls.append((time.perf_counter() - start, stages))
        spent += calls[-1][0]
        if len(calls) >= timing.samples or (
            spent > timing.seconds and len(calls) >= _FEWEST_SAMPLES
        ):
            break
    return calls


def _warm_up(predictor: Predictor, arguments: Inputs, seconds: float) -> None:
    deadline = time.perf_counter() + seconds
    for _ in range(_WARM_UP_CALLS):
        predictor(*arguments)
        if time.perf_counter() > deadline:
            return


def _batched_fps(predictor: Predictor, inputs: Iterator[Inputs], timing: Timing) -> float:
    pairs = list(islice(inputs, timing.batch))
    images = [image for (image,), _ in pairs]
    templates = [template for _, own in pairs for template in own or ()] or None
    shorter = Timing(samples=max(timing.samples // timing.batch, 1), seconds=timing.seconds / 2)
    calls = _time_calls(predictor, cycle([(images, templates)]), shorter)
    return round(timing.batch * len(calls) / sum(total for total, _ in calls), 3)


def _spread(seconds: Sequence[float]) -> dict[str, float]:
    median, p95 = (1000 * np.percentile(seconds, [50, 95])).round(3).tolist()
    return {"median": median, "p95": p95}
