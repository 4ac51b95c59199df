"""A run's losses and validation scores: their figure, and their points."""

import csv
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from pcbbench.report.charts import Chart
from pcbbench.report.wording import metric_name
from pcbbench.training.run_folder import VAL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LOSS = "loss_"

Curve: TypeAlias = list[tuple[float, float]]


def read_curves(folder: Path, metric: str) -> tuple[Curve, Curve]:
    """The total loss and a score on val, against samples, from a run folder's log."""
    with (folder / "log.csv").open(newline="") as file:
        log = [
            {name: float(text) for name, text in row.items() if text}
            for row in csv.DictReader(file)
        ]
    loss = [
        (row["samples"], sum(row[name] for name in row if name.startswith(LOSS))) for row in log
    ]
    return loss, [(row["samples"], row[VAL + metric]) for row in log if VAL + metric in row]


def draw_curves(log: Sequence[Mapping[str, float]], path: Path) -> None:
    Chart(partial(_draw, log), size=(8, 3.2)).save(path, overwrite=True)


def _draw(log: Sequence[Mapping[str, float]], figure: "Figure") -> None:
    losses, scores = figure.subplots(1, 2, sharex=True)
    losses.set(title="Training loss", xlabel="samples")
    scores.set(title="Scores on val", xlabel="samples", ylim=(0, 1))
    for axes, prefix, style in (losses, LOSS, "-"), (scores, VAL, ".-"):
        names = dict.fromkeys(name for row in log for name in row if name.startswith(prefix))
        for name in names:
            samples, values = zip(*((r["samples"], r[name]) for r in log if name in r), strict=True)
            axes.plot(samples, values, style, label=metric_name(name.removeprefix(prefix)))
        if names:
            axes.grid(alpha=0.3)
            axes.legend()
        else:
            axes.remove()
