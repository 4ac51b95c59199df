"""The report of `check`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.staging import PathLike
from pcbbench.curation.check import Findings, Pair, check, closest_first, leaked_images
from pcbbench.datasets.load import load
from pcbbench.report.crops import Pictures, Window, by_turns, jpegs
from pcbbench.report.document import Block, Card, Folded, Gallery, Report, Section, Tile
from pcbbench.report.sharing import problem_sections, warning_lines, without_folders
from pcbbench.report.tables import Cell, Column, Table
from pcbbench.report.text import counted
from pcbbench.report.wording import splits_line

_LEAKS = (
    "A model that has seen one of a pair has seen the other's background, whatever its defects."
)


def check_report(
    dataset: PathLike | Dataset,
    *,
    board: str | None = None,
    ignore_content: bool = False,
    **read_options: Any,
) -> Report[Findings]:
    """Check a dataset, and show the findings on a page. Arguments and `result` are `check`'s."""
    data = load(dataset, **{"skip_bad": True, **read_options})
    found, sources = check(data, board=board, ignore_content=ignore_content), [data.source]
    faults = sum(problem.count for problem in found.problems if problem.level != "note")
    counts = {
        "Leaks": (len(found.leaks), "pairs alike across splits"),
        "Shared boards": (len(found.shared_boards), "in more than one split"),
        "Problems": (faults, "in labels or files"),
    }
    tiles = [
        Tile("Check", "Passed", tone="good")
        if found.passed
        else Tile("Check", "Failed", tone="bad"),
        *(Tile(name, f"{n:,}", why, "bad" if n else "") for name, (n, why) in counts.items()),
        Tile("Copies", f"{len(found.duplicates):,}", "pairs within one split"),
    ]
    skipped = [[without_folders(fault, sources)] for fault in found.skipped]
    unread = [Table([Column("fault")], skipped, "unread-files")] if skipped else []
    sections = [
        Section("Leaks between splits", _pairs(data, found.leaks, "leaks", 12), _LEAKS),
        Section("Boards in several splits", _boards(found)),
        *problem_sections(found.problems, sources, "Problems and notes"),
        Section("Files that could not be read", unread),
        Section(
            "Copies within a split",
            _pairs(data, found.duplicates, "duplicates", 6),
            "These do not fail the check.",
        ),
    ]
    findings = [*_findings(found), *warning_lines(found.problems, sources, losses=True)]
    title = f"Check of {data.name}"
    return Report(found, title, splits_line(found.splits), tiles, findings, sections, data)


def _findings(found: Findings) -> Iterator[str]:
    for (split, other), count in leaked_images(found).items():
        size = found.splits[split]
        yield f"{count:,} of {size:,} {split} images ({count / size:.1%}) match one in {other}."
    if boards := len(found.shared_boards):
        yield f"{counted(boards, 'board is', 'boards are')} in more than one split."
    if found.leaks or found.shared_boards:
        yield (
            "Scores on these splits can flatter a model, and may not hold on new boards."
            " The command “pcbbench split” makes splits without leaks."
        )
    if unseen := sum(each.count for each in found.problems if each.kind == "not-compared"):
        yield f"The search for leaks left out {counted(unseen, 'image')} with no file."


def _pairs(data: Dataset, pairs: Sequence[Pair], name: str, most: int) -> list[Block]:
    if not pairs:
        return []
    closest = closest_first(pairs)
    _, kinds = np.unique([pair.kind for pair in closest], return_inverse=True)
    shown = [closest[k] for k in by_turns(np.arange(len(closest)), kinds)[:most]]
    columns = [*map(Column, ["image", "its match", "kind"]), Column("similarity", ".3f")]
    rows: list[list[Cell]] = [[*pair.images, pair.kind, pair.similarity] for pair in closest]
    note = f"{len(shown)} of {counted(len(pairs), 'pair')}: the closest of each kind in turn."
    table = Table(columns, rows, name, "List of pairs")
    return [Gallery("", _cards(data.images, shown), note), Folded(table)]


def _cards(images: Images, pairs: list[Pair]) -> list[Card]:
    assert images.path is not None
    files, row_of = Pictures(images), {path: row for row, path in enumerate(images.path)}

    def card(pair: Pair) -> Card | None:
        captions = pair.splits if len(set(pair.splits)) > 1 else ("image", "its match")
        views = {}
        for caption, path in zip(captions, pair.paths, strict=True):
            if (pixels := files.image(row_of[path])) is None:
                return None
            views[caption] = Window.whole(pixels).cut(pixels)
        return Card(f"{pair.kind}, similarity {pair.similarity:.2f}", pair.images, jpegs(views))

    return files.cards(card, pairs, [row_of[pair.paths[0]] for pair in pairs])


def _boards(found: Findings) -> list[Block]:
    rows: list[list[Cell]] = [
        [shared.board, *(shared.images.get(split, 0) for split in found.splits)]
        for shared in found.shared_boards
    ]
    columns = [Column("board"), *(Column(f"{split} images") for split in found.splits)]
    return [Table(columns, rows, "shared-boards")] if rows else []
