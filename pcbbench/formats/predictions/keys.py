"""How predictions name their images and classes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias

import numpy as np

from pcbbench.core.checks import check_choice
from pcbbench.core.columns import Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.problems import EXAMPLES_KEPT, InputError, Kind, Problems
from pcbbench.formats.names import fold, image_stem, parts_of, place_of
from pcbbench.formats.text import BadFileError

Key: TypeAlias = int | str

_SUFFIX = re.compile(r"[-_.](test|mask|pred|prediction|gt|label|seg)$", re.IGNORECASE)
_NUMBER = re.compile(r"\s*[0-9]{1,18}\s*")
_OWN_IDS = Kind("image-ids", "image ids were read as those of the dataset's COCO file", "note")
_EXPORT_IDS = Kind(
    "image-ids", "image ids were read as those of the dataset's COCO export, from 1", "note"
)
_ALSO_STEMS = Kind(
    "ids-or-stems", "image ids are also the stems of other images; if so, pass --image-key name"
)


@dataclass(frozen=True)
class Keys:
    """image_key: whether COCO results mean images by `id` or by `name`. None works it out.
    class_offset: added to every class id. Giving one, even 0, vouches for the ids.
    """

    image_key: Literal["id", "name"] | None = None
    class_offset: int | None = None

    def __post_init__(self) -> None:
        check_choice("--image-key", self.image_key, ("id", "name"))
        if not isinstance(self.class_offset, Integral | None):
            raise InputError(f"--class-offset is a whole number, not {self.class_offset!r}.")


@dataclass(frozen=True)
class Predictions:
    """Predictions in the rows and classes of a dataset.

    numbered: whether classes were given by ids alone, which could be off by one or out of order.
    by_id: whether images were taken to be given by ids, which could be their file names.
    masks_only: whether the objects came with masks and no boxes.
    more_classes: predicted mask values that unnamed truth never uses, after its own classes.
    """

    found: Instances | LabelMaps
    numbered: bool = False
    masks_only: bool = False
    more_classes: tuple[str, ...] = ()
    by_id: bool = False


def some(values: Iterable[object]) -> str:
    shown = list(map(str, values))
    more = len(shown) - EXAMPLES_KEPT
    return ", ".join(shown[:EXAMPLES_KEPT]) + (f" and {more:,} more" if more > 0 else "")


def rows_by_name(images: Images, keys: Sequence[Key]) -> Ints:
    """The image that each file name, stem or numeric stem stands for, or -1."""
    exact = {stem: row for row, stem in enumerate(images.stem)}
    spelled = exact | {name: row for row, name in enumerate(images.name)}
    rows = np.array([spelled.get(key, -1) for key in keys], np.int64)
    if (rows < 0).any():
        loose = [_loose(stem) for stem in images.stem]
        times = Counter(loose)
        table = {stem: row for row, stem in enumerate(loose) if times[stem] == 1}
        for k in np.flatnonzero(rows < 0).tolist():
            *folders, name = parts_of(str(keys[k])) or [""]
            stem = image_stem(name)
            rows[k] = exact.get(stem, table.get(_loose(stem), -1))
            while rows[k] < 0 and folders:  # namesakes have their folders as a prefix
                stem = "_".join([*place_of(folders.pop()), stem])
                rows[k] = table.get(_loose(stem), -1)
    return rows


def _loose(stem: str) -> str:
    """Ultralytics turns a numeric stem into a number, and mask files often carry a suffix."""
    stem = _SUFFIX.sub("", fold(stem))
    return stem.lstrip("0") if stem.isdecimal() else stem


def rows_by_id(dataset: Dataset, keys: Sequence[Key], given: Keys, problems: Problems) -> Ints:
    """The image of each `image_id`, or -1. One reading holds for all of them."""
    images = dataset.images
    if given.image_key == "name":
        return rows_by_name(images, keys)
    table = {str(key): row for row, key in enumerate(images.coco_ids())}
    rows = np.array([table.get(str(key), -1) for key in keys], np.int64)
    fits = (rows >= 0).all()
    if given.image_key is None and keys and not (fits and images.id is not None):
        named = rows_by_name(images, keys)
        if (named >= 0).sum() + isinstance(keys[0], str) > (rows >= 0).sum():
            return named
        problems.add(_ALSO_STEMS, count=int((named != rows).sum()) if (named >= 0).all() else 0)
    problems.add(_EXPORT_IDS if images.id is None else _OWN_IDS, count=len(keys))
    return rows


def known_images(dataset: Dataset, keys: Sequence[Key], rows: Ints) -> Ints:
    if unknown := [keys[k] for k in np.flatnonzero(rows < 0).tolist()]:
        images = dataset.images
        raise BadFileError(
            f"it has predictions for images that are not in the split {images.split[0]}:"
            f" {some(unknown)}. The split has {some(images.name[:2])} (ids"
            f" {some(images.coco_ids()[:2])}) and so on. Choose the right --split or"
            " --image-key, or remove those predictions."
        )
    return rows


def require_sizes(dataset: Dataset, need: str) -> None:
    if not dataset.images.width.all():
        unsized = some(dataset.images.name[dataset.images.width == 0])
        raise InputError(
            f"{dataset.source}: {need} the size of each image, and there is none for {unsized}."
            " State the sizes in the labels, or give the folder that also holds the images."
        )


def one_per_image(dataset: Dataset, names: Sequence[str], rows: Ints, every: bool) -> None:
    """Refuse a second prediction for an image and, if `every` image needs one, a missing one."""
    times = np.bincount(rows, minlength=len(dataset))
    if (times > 1).any():
        repeated = sorted(np.flatnonzero(times[rows] > 1).tolist(), key=rows.__getitem__)
        raise BadFileError(
            f"several names stand for one image: {some(names[k] for k in repeated)}. Keep the"
            " predictions under one."
        )
    if every and not times.all():
        raise BadFileError(
            f"there is no predicted mask for {some(dataset.images.name[times == 0])}. Give every"
            " image one, even if it is empty."
        )


def classes_of(
    dataset: Dataset, keys: Sequence[Key], table: Mapping[Key, int], given: Keys
) -> Ints:
    """The class of each id in `table`, or of each class name."""
    named = {name: k for k, name in enumerate(dataset.classes)}

    def look_up(key: Key, offset: int) -> int:
        if key in table and not offset:
            return table[key]
        if isinstance(key, str) and not _NUMBER.fullmatch(key):
            return named.get(key.strip(), -1)
        number = int(key) + offset
        return table.get(number, table.get(str(number), -1))

    classes = np.array([look_up(key, given.class_offset or 0) for key in keys], np.int64)
    if unknown := [keys[k] for k in np.flatnonzero(classes < 0).tolist()]:
        fitting = [n for n in (1, -1) if all(look_up(key, n) >= 0 for key in keys)]
        fix = f"If they are off by one, pass --class-offset {fitting[0]}" if fitting else ""
        listed = some(f"{key} = {dataset.classes[k]}" for key, k in table.items())
        raise BadFileError(
            f"it predicts classes that the dataset lacks: {some(unknown)}. The dataset has"
            f" {listed}. {fix or 'Correct or remove those predictions'}."
        )
    return classes
