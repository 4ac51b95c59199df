"""Which of a sweep's cells are done, and the files that tell of it."""

from collections.abc import Mapping
from urllib.parse import quote

from pcbbench.benchmark.sweeps import tables
from pcbbench.benchmark.sweeps.data import Data
from pcbbench.benchmark.sweeps.folder import SweepFolder
from pcbbench.benchmark.sweeps.job import Finished, Training, read_finished
from pcbbench.benchmark.sweeps.overlay import overlay
from pcbbench.benchmark.sweeps.plan import Cell, Plan
from pcbbench.benchmark.sweeps.summary import FORMAT_VERSION, CellState, State, Swept, make_rows
from pcbbench.core.records import write_record
from pcbbench.core.staging import staged_file
from pcbbench.evaluation.scorecard import main_metric_of
from pcbbench.report.wording import metric_name


class Ledger:
    """Without a `folder`, every cell is waiting."""

    def __init__(self, plan: Plan, data: Mapping[str, Data], folder: SweepFolder | None) -> None:
        self.plan, self.folder = plan, folder
        self.splits = {name: each.split for name, each in data.items()}
        self.finished: dict[Cell, Finished] = {}
        self.errors: dict[Cell, str] = {}
        for cell in plan.cells:
            self._look_for(cell)

    def record(self, cell: Cell, failure: str | None) -> str:
        """Note that a cell has ended, and say how."""
        self._look_for(cell)
        if done := self.finished.get(cell):
            metric = main_metric_of(self.plan.task)
            score = next(iter(done.scores.values())).metrics[metric]
            shown = "undefined" if score is None else f"{score:.4f}"
            return f"Finished {cell}: {metric_name(metric)} {shown}"
        self.errors[cell] = failure or "its scores are not here. All machines must share --out."
        return f"Failed {cell}: {self.errors[cell]}"

    def swept(self) -> Swept:
        plan = self.plan
        return Swept(
            format_version=FORMAT_VERSION,
            name=plan.name,
            summary=plan.recipe.summary,
            task=plan.task,
            schedule_name=plan.recipe.schedule,
            schedule=plan.schedule,
            cells=[
                CellState(c.model, c.dataset, c.seed, self._state(c), self.errors.get(c))
                for c in plan.cells
            ],
            rows=make_rows(plan, self.splits, self.finished),
            not_ready=[],
            own_rates=plan.own_rates,
        )

    def write(self, drawing: list[str]) -> None:
        """Write the tables, and the curves of the datasets in `drawing`."""
        assert self.folder
        out, swept, figures = self.folder.path, self.swept(), []
        for dataset in self.plan.datasets:
            runs, file = self._runs(dataset), out / f"curves-{dataset}.png"
            if runs and dataset in drawing:
                metric = metric_name(main_metric_of(swept.task))
                overlay(runs, dataset, metric).save(file, overwrite=True)
            figures += [quote(file.name)] * bool(runs)
        tables.long_table(swept).save(out / "summary.csv", overwrite=True)
        with staged_file(out / "summary.md", overwrite=True) as stage:
            stage.write_text(tables.markdown(swept, figures), "utf-8")
        with staged_file(out / "summary.json", overwrite=True) as stage:
            write_record(stage, swept)

    def _look_for(self, cell: Cell) -> None:
        if self.folder and cell.dataset in self.splits:
            scores = self.folder.scores(cell, self.splits[cell.dataset])
            if found := read_finished(scores, self.plan.recipe.protocol):
                self.finished[cell] = found

    def _state(self, cell: Cell) -> State:
        if cell in self.finished:
            return "done"
        if cell in self.errors:
            return "failed"
        return "started" if self.folder and self.folder.training(cell).exists() else "waiting"

    def _runs(self, dataset: str) -> dict[str, list[Training]]:
        runs: dict[str, list[Training]] = {model: [] for model in self.plan.models}
        for cell, done in self.finished.items():
            if cell.dataset == dataset and done.training:
                runs[cell.model].append(done.training)
        return {model: seeds for model, seeds in runs.items() if seeds}
