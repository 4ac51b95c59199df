"""The table of a dataset's images."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pcbbench.core.columns import Columns, Ints, Objects, objects


def stem_of(name: str) -> str:
    """A file name without its last extension, so `panel.v1.2.jpg` gives `panel.v1.2`."""
    return name.rpartition(".")[0] or name


@dataclass(frozen=True, eq=False)
class Images(Columns):
    """One row per image. Cells of the optional columns may be None too.

    name: the file name, whose stem is unique within its split.
    width, height: the size as displayed, after any EXIF rotation.
    path: where the file is; None for labels that came without images.
    board: the physical board or source photo that the image shows.
    template: the path of a defect-free image of the same place.
    id: the id in the COCO file that the image came from.
    """

    name: Objects
    width: Ints
    height: Ints
    split: Objects
    path: Objects | None = None
    board: Objects | None = None
    template: Objects | None = None
    id: Objects | None = None

    _dtypes: ClassVar[dict[str, type]] = {"width": np.int64, "height": np.int64}

    @cached_property
    def stem(self) -> Objects:
        return objects([stem_of(name) for name in self.name])

    @cached_property
    def full_name(self) -> Objects:
        """`split/name`, since a name alone may stand in several splits."""
        return objects([f"{a}/{b}" for a, b in zip(self.split, self.name, strict=True)])

    @cached_property
    def split_sizes(self) -> dict[str, int]:
        return dict(Counter(self.split.tolist()))

    def coco_ids(self) -> Objects:
        """The source's COCO ids or else those of our COCO export, from 1 in each split."""
        if self.id is not None:
            return self.id
        ids = np.zeros(len(self), np.int64)
        for split, size in self.split_sizes.items():
            ids[self.split == split] = np.arange(1, size + 1)
        return ids.astype(object)
