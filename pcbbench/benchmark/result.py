"""`result.json`: a model's scores, with all that is needed to compare them with another's."""

from dataclasses import dataclass, field
from typing import Any

from pcbbench.benchmark.environment import Environment
from pcbbench.core.records import read_record
from pcbbench.core.staging import PathLike
from pcbbench.evaluation.results import Resampling
from pcbbench.evaluation.scorecard import FORMAT_VERSION, Scorecard, result_file
from pcbbench.inference.tile_layout import Tiling
from pcbbench.inference.timing import Speed
from pcbbench.metrics.figures import Figures


@dataclass(frozen=True)
class Stress:
    """The scores under one corruption of the images.

    setting: what the severity stands for, such as "9 px".
    drop: the main metric on clean images minus its value here.
    escapes, false_calls: at the result's score threshold; None for masks.
    """

    corruption: str
    severity: int
    setting: str
    metrics: Figures
    drop: float | None
    escapes: int | None
    false_calls: int | None


@dataclass(frozen=True, kw_only=True)
class Result(Scorecard):
    """Every figure outside `robustness` is for the images as they are.

    details: the model's own account of its settings and training.
    predictions: the name of the file beside this one that was scored.
    intervals, resampling: the main metrics' 95% intervals; a single image has none.
    weights_sha256: None for a model with no weights file.
    tiling: None if every image was predicted whole.
    """

    uses_template: bool
    details: dict[str, Any]
    speed: Speed
    predictions: str
    environment: Environment
    created: str
    intervals: dict[str, tuple[float, float] | None] = field(default_factory=dict)
    resampling: Resampling | None = None
    weights_sha256: str | None = None
    tiling: Tiling | None = None
    robustness: list[Stress] = field(default_factory=list)


def read_result(path: PathLike) -> Result:
    """What `run` wrote, from the file or its folder."""
    return read_record(result_file(path), Result, FORMAT_VERSION, "Run `pcbbench run` again.")
