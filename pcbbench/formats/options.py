"""Choices about reading, and what a format can hold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pcbbench.core.checks import check_number
from pcbbench.core.problems import InputError

ImageMode: TypeAlias = Literal["copy", "link", "none", "move"]
IMAGE_CHOICES = ("copy", "link", "none")
"""The modes that users may ask for."""
ShapeMode: TypeAlias = Literal["keep", "polygons", "boxes"]


@dataclass(frozen=True)
class ReadOptions:
    """format: None detects it.

    classes: the class list, in order. It also names the ids of a dataset that has no list.
    rename: old name to new; two that share a new name are merged.
    drop: classes whose objects are left out.
    one_based: subtract 1 from the corners of VOC boxes.
    threshold: read masks as one class, from this grey level up.
    skip_bad: pass over bad files, with their images, in place of refusing the dataset.
    repair: clip, turn round and drop impossible boxes. Scoring takes them as they are.
    drop_repeats: in repairing, keep only the first of objects that are exactly alike.
    """

    format: str | None = None
    classes: Sequence[str] | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    drop: Collection[str] = ()
    one_based: bool = False
    threshold: int | None = None
    skip_bad: bool = False
    repair: bool = True
    drop_repeats: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.classes, str) or isinstance(self.drop, str):
            raise InputError("classes and drop are lists of names, not one string.")
        if self.classes is not None and not 0 < len(set(self.classes)) == len(self.classes):
            raise InputError(f"--classes must name each class once, not {list(self.classes)}.")
        check_number("--threshold", self.threshold, 1, 65535)


@dataclass(frozen=True)
class Holds:
    """What a format can store beyond classes and boxes."""

    label_maps: bool = False
    rle: bool = False
    polygons: bool = False
    several_parts: bool = False
    box_beside_shape: bool = False
    fractions: bool = True
    sizes: bool = True
    score: bool = False
    crowd: bool = False
    difficult: bool = False
    folder_per_split: bool = True
