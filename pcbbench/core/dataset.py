"""A dataset: classes, images and their labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pcbbench.core.columns import Rows
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.problems import Problem, Problems
from pcbbench.core.splits import choose_split
from pcbbench.core.text import printable


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Images with instances, label maps or both. Background is never one of the `classes`.

    problems: what was repaired or left out while reading.
    skipped: the faults of the files that were passed over on request.
    source, format: the path or name that it was read from, and its format there.
    folders: the folders that its files were read from, with links resolved.
    category_ids: for COCO input, each split's category ids and the class that each stands for.
    mask_values: for mask input, the label-map value that each raw pixel value stands for.
    paint_order: classes from bottom to top where objects overlap in a label map. Without it,
        smaller objects cover larger ones.
    """

    classes: tuple[str, ...]
    images: Images
    instances: Instances | None = None
    label_maps: LabelMaps | None = None
    problems: tuple[Problem, ...] = ()
    skipped: tuple[str, ...] = ()
    source: str = ""
    format: str = ""
    folders: tuple[str, ...] = ()
    category_ids: Mapping[str, Mapping[int | str, int]] = field(default_factory=dict)
    mask_values: Mapping[int, int] = field(default_factory=dict)
    paint_order: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"Dataset({self.source!r}, images={self.images.split_sizes}, classes={self.classes})"

    @property
    def name(self) -> str:
        """What results and pages call it. They get shared, so this holds no folder."""
        return printable(Path(self.source).resolve().name) if self.source else "dataset"

    def take(self, rows: Rows) -> "Dataset":
        """The given images, each at most once, with their labels."""
        picked = np.arange(len(self))[rows]
        instances, maps = self.instances, self.label_maps
        return replace(
            self,
            images=self.images.take(picked),
            instances=None if instances is None else instances.of_images(picked, len(self)),
            label_maps=None if maps is None else maps.take(picked),
        )

    def split(self, name: str | None = None) -> "Dataset":
        """One split: by default test, else val, else the only one."""
        chosen = choose_split(self.images.split_sizes, name, self.source)
        return self if len(self.images.split_sizes) == 1 else self.take(self.images.split == chosen)

    def coco_categories(self, split: str) -> Mapping[int | str, int]:
        """Class indices by the source's category ids, or else by those of our COCO export."""
        return self.category_ids.get(split) or {k + 1: k for k in range(len(self.classes))}

    def to_instances(self) -> Instances:
        """The instances, or else one for each 8-connected region of the label maps."""
        from pcbbench.core.regions import find_regions

        if self.instances is not None:
            return self.instances
        return Instances.empty() if self.label_maps is None else find_regions(self.label_maps)

    def to_label_maps(self, problems: Problems | None = None) -> LabelMaps:
        """The label maps, or else the instances painted; `problems` hears what that loses."""
        from pcbbench.core.painting import paint

        if self.label_maps is not None:
            return self.label_maps
        depth = {name: place for place, name in enumerate(self.paint_order)}
        depths = np.array([depth.get(name, 0) for name in self.classes], np.int64)
        return paint(self.images, self.to_instances(), depths, problems or Problems())
