"""Where a sweep stands: its cells, and each model's mean and spread. This is `summary.json`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Literal, Self, TypeAlias

from pcbbench.benchmark.sweeps.job import Finished
from pcbbench.benchmark.sweeps.plan import Cell, Plan
from pcbbench.metrics.figures import Figures
from pcbbench.recipes.parsing import Task
from pcbbench.recipes.schedules import Schedule

FORMAT_VERSION = 1

State: TypeAlias = Literal["waiting", "started", "done", "failed"]


@dataclass(frozen=True)
class CellState(Cell):
    state: State
    error: str | None = None


@dataclass(frozen=True)
class Spread:
    """sd: the sample standard deviation of the `count` seeds that gave a value; one gives none."""

    mean: float
    sd: float | None
    count: int

    @classmethod
    def of(cls, values: Iterable[float | None]) -> Self | None:
        given = [float(value) for value in values if value is not None]
        if not given:
            return None
        return cls(fmean(given), stdev(given) if len(given) > 1 else None, len(given))


@dataclass(frozen=True)
class Row:
    """One model on one dataset under one protocol, over the `finished` of its `planned` cells.

    samples: the mean that a cell trained on.
    fps, timed_on: None unless each cell was timed alone, and all on like hardware.
    """

    model: str
    dataset: str
    split: str
    protocol: str
    finished: int
    planned: int
    metrics: dict[str, Spread | None]
    per_class: dict[str, dict[str, Spread | None]]
    parameters: int | None
    pretrained: bool
    samples: int | None
    trained_on: list[str]
    fps: Spread | None
    timed_on: str | None


@dataclass(frozen=True)
class Swept:
    """schedule: that of every network, but for its `own_rates`.

    not_ready: in a plan, why a dataset cannot be used.
    """

    format_version: int
    name: str
    summary: str
    task: Task
    schedule_name: str
    schedule: Schedule | None
    cells: list[CellState]
    rows: list[Row]
    not_ready: list[str]
    own_rates: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def failed(self) -> list[CellState]:
        return [cell for cell in self.cells if cell.state == "failed"]


def make_rows(
    plan: Plan, splits: Mapping[str, str], finished: Mapping[Cell, Finished]
) -> list[Row]:
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in plan.cells:
        groups.setdefault((cell.model, cell.dataset), []).append(cell)
    rows = []
    for (model, dataset), cells in groups.items():
        if done := [finished[cell] for cell in cells if cell in finished]:
            default = next(iter(done[0].scores))
            for protocol in dict.fromkeys([default, plan.recipe.protocol or default]):
                rows.append(_row(plan, model, dataset, splits[dataset], protocol, len(cells), done))
    return rows


def _row(
    plan: Plan,
    model: str,
    dataset: str,
    split: str,
    protocol: str,
    planned: int,
    done: Sequence[Finished],
) -> Row:
    scores = [each.scores[protocol] for each in done]
    trained = [each.training for each in done if each.training]
    classes = dict.fromkeys(name for each in scores for name in each.per_class)
    timed_on = done[0].timed_on if len({each.timed_on for each in done}) == 1 else None
    return Row(
        model=model,
        dataset=dataset,
        split=split,
        protocol=protocol,
        finished=len(done),
        planned=planned,
        metrics=_spreads([each.metrics for each in scores]),
        per_class={
            name: _spreads([each.per_class.get(name, {}) for each in scores]) for name in classes
        },
        parameters=trained[0].parameters if trained else None,
        pretrained=bool(getattr(plan.models[model], "pretrained", "")),
        samples=round(fmean(each.samples for each in trained)) if trained else None,
        trained_on=sorted({each.hardware for each in trained}),
        fps=Spread.of(each.fps for each in done) if timed_on else None,
        timed_on=timed_on,
    )


def _spreads(seeds: Sequence[Figures]) -> dict[str, Spread | None]:
    names = dict.fromkeys(name for figures in seeds for name in figures)
    return {name: Spread.of(figures.get(name) for figures in seeds) for name in names}
