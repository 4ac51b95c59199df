"""A sweep's summary as tables and sentences for people."""

from collections.abc import Iterator, Sequence
from statistics import mode

from pcbbench.benchmark.sweeps.summary import Row, Spread, Swept
from pcbbench.report.tables import Cell, Column, Table, markdown_text
from pcbbench.report.text import counted
from pcbbench.report.wording import metric_name

_OVERALL = ("map", "map50", "precision", "recall", "miou", "miou_defects", "mpa")
_PER_CLASS = ("ap50", "ap", "iou")


def budget_line(swept: Swept) -> str:
    schedule = swept.schedule
    if schedule is None:
        return "Nothing is trained."
    own = "".join(
        f" {name} has its own {key}, {rate:g}."
        for name, rates in swept.own_rates.items()
        for key, rate in rates.items()
    )
    return (
        f"Every network: schedule {swept.schedule_name}, {schedule.budget} in batches of"
        f" {schedule.batch}, {schedule.preset} at {schedule.size} px, {schedule.optimiser} at"
        f" {schedule.rate:g}.{own}"
    )


def cell_table(swept: Swept) -> Table:
    columns = [Column(title) for title in ("model", "dataset", "seed", "state")]
    rows = [
        [cell.model, cell.dataset, "none" if cell.seed is None else str(cell.seed), cell.state]
        for cell in swept.cells
    ]
    return Table(columns, rows)


def score_tables(swept: Swept) -> Iterator[Table]:
    """For each dataset and protocol, the overall scores and then each class's."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in swept.rows:
        groups.setdefault((row.dataset, row.protocol), []).append(row)
    for rows in groups.values():
        title = f"{rows[0].dataset}, {rows[0].split} split, {rows[0].protocol} protocol"
        yield _overall(rows, title)
        yield _by_class(rows, title)


def long_table(swept: Swept) -> Table:
    """Every figure, one to a line. `class` is empty for an overall one."""
    titles = "dataset", "split", "protocol", "model", "class", "metric", "mean", "sd", "seeds"
    lines: list[list[Cell]] = [
        [row.dataset, row.split, row.protocol, row.model, label, name, own.mean, own.sd, own.count]
        for row in swept.rows
        for label, figures in [("", row.metrics), *row.per_class.items()]
        for name, own in figures.items()
        if own
    ]
    return Table([Column(title) for title in titles], lines)


def markdown(swept: Swept, figures: Sequence[str]) -> str:
    """figures: the addresses of pictures to show."""
    done = sum(cell.state == "done" for cell in swept.cells)
    progress = f"Finished {done:,} of {counted(len(swept.cells), 'cell')}."
    parts = [f"# {markdown_text(swept.name)}", markdown_text(swept.summary)]
    parts += [markdown_text(f"{budget_line(swept)} {progress}")]
    parts += [f"- Failed: {markdown_text(f'{cell}: {cell.error}')}" for cell in swept.failed]
    for table in score_tables(swept):
        heading = f"## {markdown_text(table.title)}"
        parts += [heading, table.markdown().rstrip(), markdown_text(table.note)]
    parts += [f"![Loss and score curves]({address})" for address in figures]
    return "\n\n".join(filter(None, parts)) + "\n"


def _overall(rows: Sequence[Row], title: str) -> Table:
    names = [name for name in _OVERALL if name in rows[0].metrics]
    place = mode([row.timed_on for row in rows if row.timed_on] or [""])
    timed = bool(place)
    titles = [*map(metric_name, names), "seeds", "parameters", "samples", *["FPS"] * timed]
    lines: list[list[Cell]] = [
        [
            row.model,
            *(_shown(row.metrics.get(name)) for name in names),
            _seeds(row),
            row.parameters,
            row.samples,
            *[_shown(row.fps if row.timed_on == place else None, ",.1f")] * timed,
        ]
        for row in rows
    ]
    columns = [Column("model"), *(Column(title, ",") for title in titles)]
    speed = (
        f"FPS: one image at a time, networks in eager fp32, on {place}."
        if timed
        else "FPS is left out, since cells were timed beside others or on unlike hardware."
    )
    return Table(columns, lines, title=title, note=" ".join([*_training_notes(rows), speed]))


def _training_notes(rows: Sequence[Row]) -> Iterator[str]:
    if hardware := sorted({name for row in rows for name in row.trained_on}):
        yield f"Mean ± standard deviation over seeds. Trained on {' and '.join(hardware)}."
        pretrained = ", ".join(row.model for row in rows if row.pretrained)
        yield f"Pretrained encoders: {pretrained or 'none'}."
        if rows[0].split == "val":
            yield "The weights were chosen on val, so these scores are optimistic."


def _by_class(rows: Sequence[Row], title: str) -> Table:
    classes = list(rows[0].per_class)
    metric = next(name for name in _PER_CLASS if name in rows[0].per_class[classes[0]])
    lines = [
        [row.model, *(_shown(row.per_class.get(name, {}).get(metric)) for name in classes)]
        for row in rows
    ]
    columns = [Column("model"), *(Column(name, ",") for name in classes)]
    return Table(columns, lines, title=f"{title}: {metric_name(metric)} by class")


def _seeds(row: Row) -> str | None:
    if row.samples is None:
        return None
    return f"{row.finished}" + f" of {row.planned}" * (row.finished < row.planned)


def _shown(spread: Spread | None, spec: str = ".4f") -> str | None:
    if spread is None:
        return None
    return f"{spread.mean:{spec}}" + ("" if spread.sd is None else f" ± {spread.sd:{spec}}")
