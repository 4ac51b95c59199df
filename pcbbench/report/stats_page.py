"""The report of `stats`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from pcbbench.audit.statistics import Stats, describe
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.staging import PathLike
from pcbbench.datasets.load import load
from pcbbench.report.crops import Pictures, Window, by_turns, jpegs
from pcbbench.report.document import Block, Card, Gallery, Report, Section, Tile
from pcbbench.report.object_mistakes import TRUE
from pcbbench.report.sharing import problem_sections, synthetic_notice, warning_lines
from pcbbench.report.stats_charts import panel_charts
from pcbbench.report.tables import Cell, Column, Table
from pcbbench.report.text import counted, listed, shortened
from pcbbench.report.wording import splits_line

_EXAMPLES = 24
_FEW = 30
_UNEVEN = 5
_TINY = 8


def stats_report(
    dataset: PathLike | Dataset, *, split: str | None = None, **read_options: Any
) -> Report[Stats]:
    """Describe a dataset on a page. The arguments and the `result` are those of `stats`."""
    data = load(dataset, split=split, **read_options)
    found = data.to_instances()
    stats = describe(data)
    charts, clean = panel_charts(stats), sum(stats.instances_per_image[:1])
    tiles = [
        Tile("Images", f"{stats.images:,}", f"{clean:,} with no defect"),
        Tile(
            "Defects",
            f"{stats.instances:,}",
            f"{stats.instances / max(stats.images, 1):.2f} per image",
        ),
        Tile("Classes", f"{len(stats.per_class):,}"),
    ]
    if len(found):
        width, height = np.median(found.wh, axis=0)
        tiles.append(Tile("Median defect", f"{width:.0f} x {height:.0f}", "pixels"))
    classes: list[Block] = [charts.pop(name) for name in ("instances", "pixels") if name in charts]
    sections = [
        Section("Classes", [*classes, _class_table(stats)]),
        Section("Examples", _examples(data, found)),
        Section("Places, sizes and counts", [*charts.values(), *_spread_table(stats)]),
        *problem_sections(stats.problems, [data.source]),
    ]
    lead = splits_line(stats.splits) + synthetic_notice(data)
    findings = [*warning_lines(stats.problems, [data.source]), *_findings(stats, found)]
    return Report(stats, f"What {data.name} holds", lead, tiles, findings, sections, data)


def _findings(stats: Stats, found: Instances) -> Iterator[str]:
    used = {name: own.instances for name, own in stats.per_class.items() if own.instances}
    if unused := [name for name in stats.per_class if name not in used]:
        yield f"No image shows {listed(unused)}."
    if not used:
        return
    most, least = max(used, key=used.__getitem__), min(used, key=used.__getitem__)
    if (times := used[most] / used[least]) >= _UNEVEN:
        yield f"The classes are uneven: “{most}” is {times:,.0f} times as common as “{least}”."
    for split in [name for name in ("val", "test") if name in stats.splits]:
        if few := [n for n in used if stats.per_class[n].instances_by_split[split] < _FEW]:
            yield f"Scores on {split} will be noisy for {listed(few)}, with under {_FEW} examples."
    if tiny := int((found.wh.min(axis=1) < _TINY).sum()):
        yield (
            f"A side is under {_TINY} pixels in {counted(tiny, 'defect')}, so shrinking the images"
            " for a model can erase them."
        )
    if not stats.instances_per_image[0]:
        yield "Every image has a defect, so these cannot show how often a good board would fail."


def _class_table(stats: Stats) -> Table:
    masks = stats.background_share is not None
    columns = [*map(Column, ["class", "instances", *stats.splits, "in images"])]
    rows: list[list[Cell]] = [
        [
            name,
            own.instances,
            *own.instances_by_split.values(),
            own.images,
            *[own.pixel_share] * masks,
        ]
        for name, own in stats.per_class.items()
    ]
    return Table(
        columns + [Column("pixels", ".3%")] * masks, rows, "per-class", "By class and split"
    )


def _spread_table(stats: Stats) -> list[Table]:
    if not (spreads := stats.percentiles()):
        return []
    columns = [Column(""), *(Column(name, ".1%") for name in spreads["width"])]
    rows: list[list[Cell]] = [[name, *values.values()] for name, values in spreads.items()]
    return [Table(columns, rows, "spread", "As shares of the image's side")]


def _examples(data: Dataset, found: Instances) -> list[Block]:
    shuffled = np.random.default_rng(0).permutation(len(found))
    rows = by_turns(shuffled, found.class_id)[:_EXAMPLES]
    rows = rows[np.argsort(found.class_id[rows], kind="stable")]
    files = Pictures(data.images)
    cards = files.cards(
        partial(_example, data, found, files), rows.tolist(), found.image[rows].tolist()
    )
    return [Gallery("", cards, "Drawn at random from each class in turn.")] if cards else []


def _example(data: Dataset, found: Instances, files: Pictures, row: int) -> Card | None:
    image, box = int(found.image[row]), found.xyxy[row]
    if (pixels := files.image(image)) is None:
        return None
    window = Window.around(box, pixels)
    view = window.outlined(window.cut(pixels), box[None], TRUE)
    name = shortened(data.classes[found.class_id[row]], 40)
    return Card(name, [data.images.name[image]], jpegs({name: view}))
