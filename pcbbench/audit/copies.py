"""Finding the images of a dataset that show the same thing.

Signatures give each image a shortlist, spectra rank it, and the likeliest few are aligned and
compared. Only that last step can make a match, so boards that merely look alike do not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from pcbbench.audit.comparison import Candidate, Effort, Match, Shortlist, find_matches, save_views
from pcbbench.audit.neighbours import nearest
from pcbbench.audit.statistics import labelled
from pcbbench.audit.views import Fingerprint, fingerprint
from pcbbench.core.columns import Ints, Objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.parallel import map_chunks

# Each image looks in every split, and hardest from a held-out split into the training data.
_INTO_LARGER = Effort(candidates=20, matches=3, failures=4)
_INTO_OWN = Effort(candidates=6, matches=1, failures=2)
_INTO_SMALLER = Effort(candidates=2, matches=1, failures=1)
_SMALL_DATASET = 500  # images, up to which a longer search costs only seconds


class CopyFinder:
    """Reads each image once, and can then search any division of them into splits.

    absent, unreadable: rows that have no file, and those whose file cannot be read.
    blank: rows of one flat colour. They match only as identical files, and only if labelled.
    """

    def __init__(self, dataset: Dataset) -> None:
        images = dataset.images
        paths = [None] * len(images) if images.path is None else images.path
        self._sizes = list(zip(images.width.tolist(), images.height.tolist(), strict=True))
        files = {path: min(size) for path, size in zip(paths, self._sizes, strict=True) if path}
        with _one_thread():
            chunks = map_chunks(_fingerprints, list(files.items()), 16, "Reading images")
            read = dict(zip(files, (mark for chunk in chunks for mark in chunk), strict=True))
        self.absent = [row for row, path in enumerate(paths) if not path]
        self.unreadable = [row for row, path in enumerate(paths) if path and not read[path]]
        marks = {row: mark for row, path in enumerate(paths) if (mark := read.get(path))}
        self.blank = [row for row, mark in marks.items() if not mark.views]

        has_labels = labelled(dataset)
        self._marks = {row: mark for row, mark in marks.items() if mark.views or has_labels[row]}
        self._views = [view for mark in marks.values() for view in mark.views]
        counts = [len(mark.views) for mark in marks.values()]
        self._owner = np.repeat(np.array(list(marks), np.int64), counts)
        self._signatures = np.array([each for mark in marks.values() for each in mark.signatures])
        if self._views:  # what all these boards share tells none of them apart
            self._signatures -= self._signatures.mean(axis=0)
            self._signatures /= np.linalg.norm(self._signatures, axis=1, keepdims=True) + 1e-9
        self._searched: set[tuple[int, ...]] = set()
        self._matches: dict[tuple[int, int], Match] = {}

    def find(self, splits: Objects, *, within: bool = True, alike: bool = True) -> list[Match]:
        """Search across `splits`, and by default within each. Gives all matches found so far.

        alike: also compare the pictures, where the files are not identical.
        """
        for first, second in self._identical(splits):
            self._matches[first, second] = Match(first, second, "identical", 1.0)
        if not alike:
            return sorted(self._matches.values())
        names, split_of, sizes = np.unique(splits, return_inverse=True, return_counts=True)
        members = [np.flatnonzero(split_of[self._owner] == k) for k in range(len(names))]
        shortlists: list[Shortlist] = []
        for own, other in np.ndindex(len(names), len(names)):
            effort = _INTO_LARGER if sizes[own] <= sizes[other] else _INTO_SMALLER
            if (within or own != other) and len(members[own]) and len(members[other]):
                effort = _INTO_OWN if own == other else effort
                if len(splits) <= _SMALL_DATASET:
                    effort = Effort(effort.candidates + 10, effort.matches + 7, effort.failures)
                shortlists += self._shortlists(members[own], members[other], effort)
        if shortlists:
            self._compare(shortlists)
        return sorted(self._matches.values())

    def _compare(self, shortlists: list[Shortlist]) -> None:
        with _one_thread(), TemporaryDirectory(prefix="pcbbench-") as folder:
            save_views(self._views, f"{folder}/views")
            work = partial(find_matches, f"{folder}/views")
            for matches in map_chunks(work, shortlists, 64, "Comparing images"):
                for match in matches:
                    first, second = sorted(match[:2])
                    self._matches.setdefault((first, second), Match(first, second, *match[2:]))

    def _identical(self, splits: Objects) -> Iterator[tuple[int, int]]:
        """Each identical file with the first of its kind in every split that has one."""
        firsts: dict[bytes, dict[str, int]] = defaultdict(dict)
        for row, mark in self._marks.items():
            firsts[mark.digest].setdefault(splits[row], row)
        for row, mark in self._marks.items():
            for first in firsts[mark.digest].values():
                if first != row:
                    yield min(first, row), max(first, row)

    def _shortlists(self, own: Ints, pool: Ints, effort: Effort) -> Iterator[Shortlist]:
        """For the owner of each view in `own`, the images nearest to it among `pool`."""
        length = effort.candidates
        found, cosines = nearest(self._signatures[own], self._signatures[pool], length + 2)
        owners, marks, sizes = self._owner.tolist(), self._marks, self._sizes
        for row, queries in groupby(range(len(own)), lambda query: owners[own[query]]):
            near = [
                (-cosine, view, int(own[query]))
                for query in queries
                for cosine, view in zip(
                    cosines[query].tolist(), pool[found[query]].tolist(), strict=True
                )
                if cosine > -np.inf
            ]
            chosen: dict[int, Candidate] = {}
            for _, view, own_view in sorted(near):
                other = owners[view]
                fresh = other not in chosen and marks[other].digest != marks[row].digest
                if fresh and len(chosen) < length:
                    same_size = sizes[row] == sizes[other]
                    chosen[other] = Candidate(other, own_view, view, same_size)
            if chosen and (search := (row, *effort, *chosen)) not in self._searched:
                self._searched.add(search)
                yield Shortlist(row, list(chosen.values()), effort)


def _fingerprints(files: Sequence[tuple[str, int]]) -> list[Fingerprint | None]:
    return [fingerprint(path, short_side) for path, short_side in files]


@contextmanager
def _one_thread() -> Iterator[None]:
    """The work is already spread over processes, and OpenCV's threads do not survive a fork."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
