"""What `check` finds, image by image."""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np

from pcbbench.audit.boards import known_boards, shared_boards
from pcbbench.audit.copies import CopyFinder
from pcbbench.audit.groups import connect
from pcbbench.audit.labels import check_labels
from pcbbench.core.columns import objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.text import printable
from pcbbench.formats.scratch import is_scratch
from pcbbench.viewer.labels import Document
from pcbbench.viewer.layers import Layer, Wanted
from pcbbench.viewer.record import key_of
from pcbbench.viewer.schema import Field

LEAK, DUPLICATE = "leak", "duplicate"
LABEL_FAULTS = ["invalid-box", "tiny-box", "labelled-twice", "two-classes", "copies-disagree"]


class _ByImage(Problems):
    """Keeps every example that names images, for a dataset whose names are its row numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds: dict[int, set[str]] = defaultdict(set)

    def add(self, kind: Kind, *examples: str, count: int | None = None) -> None:
        if kind.name in (*LABEL_FAULTS, "whole-image-box"):
            for row in (row for example in examples for row in example.split(" and ")):
                self.kinds[int(row)].add(kind.name)


def wanted_findings(dataset: Dataset) -> Wanted:
    paths = [] if dataset.images.path is None else dataset.images.path.tolist()
    files = [_version(path) for path in paths if path]
    return Wanted("findings", key_of(files), lambda name: _layer(dataset, name))


def _version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, 0 if is_scratch(path) else status.st_mtime_ns


def _layer(dataset: Dataset, name: str) -> Layer:
    images, finder, found = dataset.images, CopyFinder(dataset), _ByImage()
    matches = finder.find(images.split)
    numbered = replace(images, name=objects([str(row) for row in range(len(images))]))
    # Without a format, exact repeats are reported too, which is otherwise the reader's job.
    check_labels(replace(dataset, images=numbered, format=""), matches, found)
    shared = {board.board for board in shared_boards(images)}
    for kind, rows in {
        "unreadable-image": finder.unreadable,
        "blank-image": finder.blank,
        "shared-board": [row for row, own in enumerate(known_boards(images)) if own in shared],
    }.items():
        for row in rows:
            found.kinds[row].add(kind)

    copies: dict[int, list[str]] = defaultdict(list)
    for first, second, change, _ in matches:
        for own, other in ((first, second), (second, first)):
            found.kinds[own].add(DUPLICATE if images.split[own] == images.split[other] else LEAK)
            copies[own].append(printable(f"{images.full_name[other]} ({change})"))
    leaks = [(a, b) for a, b, _, _ in matches if images.split[a] != images.split[b]]
    group = connect(len(images), leaks)
    leaking = np.unique(np.array(leaks, np.int64))
    numbers = np.unique(group[leaking], return_inverse=True)[1] + 1

    values: dict[int, Document] = {
        row: {name: sorted(kinds), f"{name}_copies": copies[row]}
        for row, kinds in found.kinds.items()
    }
    for row, number in zip(leaking.tolist(), numbers.tolist(), strict=True):
        values[row][f"{name}_leak"] = number
    fields = {
        name: Field(list, "What `pcbbench check` finds in this image and its labels"),
        f"{name}_copies": Field(list, "The images that show the same thing"),
        f"{name}_leak": Field(int, "Images in different splits with one number are copies"),
    }
    return Layer(fields, values)
