"""Whether one model really beats another: a paired bootstrap."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from pcbbench.core.columns import Floats
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.evaluation.groups import plan_resampling
from pcbbench.evaluation.results import Comparison, Difference
from pcbbench.evaluation.scorer import Scorer, load_truth
from pcbbench.evaluation.scoring import Scored, ScoredPixels, default_protocol
from pcbbench.formats.predictions import Keys, Source, label_of
from pcbbench.metrics.bootstrap import bootstrap, interval


def compare(
    dataset: PathLike | Dataset,
    a: Source,
    b: Source,
    *,
    split: str | None = None,
    protocol: str | None = None,
    max_detections: int | None = None,
    class_offset: int | None = None,
    image_key: Literal["id", "name"] | None = None,
    score_threshold: float | None = None,
    resamples: int = 1000,
    resample_by: str | None = None,
    seed: int = 0,
    on_scored: Callable[[Scored], object] | None = None,
    **read_options: Any,
) -> Comparison:
    """A minus B, with its interval over resamples that both share. Options are `evaluate`'s.

    class_offset: it leaves alone a file that names its classes, as those of `run` do.
    score_threshold: under `semantic`, where objects are painted and grey masks are cut.
    """
    whole = load_truth(dataset, read_options)
    chosen, keys = whole.split(split), Keys(image_key, class_offset)
    scorer = Scorer(chosen, protocol, max_detections, score_threshold, keys, whole=whole)
    resampling, unit = plan_resampling(chosen, resamples, seed, resample_by)
    read_a, read_b = map(scorer.read_one_of_several, (a, b))
    if protocol is None and default_protocol(read_a) != default_protocol(read_b):
        raise InputError(
            f"{label_of(a)} would be scored by {default_protocol(read_a)} and {label_of(b)} by"
            f" {default_protocol(read_b)}. Choose one for both with --protocol."
        )
    first = scorer.score(read_a, label_of(a))
    if isinstance(first, ScoredPixels):  # paint the truth once, and count its losses once
        scorer.dataset = replace(scorer.dataset, label_maps=first.truth)
    second = scorer.score(read_b, label_of(b))
    if on_scored:
        on_scored(first)
        on_scored(second)
    draws = bootstrap([first.resampler(), second.resampler()], unit, resamples, seed)
    metrics = {
        name: _difference(first.figures[0][name], second.figures[0][name], own - draws[1][name])
        for name, own in draws[0].items()
    }
    main = metrics[first.main_metric]
    low, high = main.interval or (0, 0)
    return Comparison(
        **vars(main),
        better="a" if low > 0 else "b" if high < 0 else None,
        metric=first.main_metric,
        protocol=first.protocol,
        split=chosen.images.split[0],
        images=len(chosen),
        resampling=resampling,
        metrics=metrics,
        problems=scorer.found_problems(),
    )


def _difference(a: float | None, b: float | None, gaps: Floats) -> Difference:
    if a is None or b is None:
        return Difference(a, b, None, None, None)
    gaps = gaps[~np.isnan(gaps)]
    fewer = int(min((gaps <= 0).sum(), (gaps >= 0).sum()))
    return Difference(a, b, a - b, interval(gaps), min(2 * (fewer + 1) / (len(gaps) + 1), 1.0))
