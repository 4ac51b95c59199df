"""Reading COCO JSON."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pcbbench.core.images import stem_of
from pcbbench.core.problems import Kind
from pcbbench.core.shapes import Rle, shape_box
from pcbbench.core.splits import UNSPLIT
from pcbbench.formats.class_lists import clean
from pcbbench.formats.coco_shapes import Segmentation, shape_of
from pcbbench.formats.names import safe, split_in_name, split_of
from pcbbench.formats.reading import Reading, read_listed
from pcbbench.formats.sheets import Sheets
from pcbbench.formats.text import BadFileError, parse_json, read_bytes
from pcbbench.formats.tree import Tree, folder_of, name_of

_NAN = float("nan")

_PARENT = Kind("parent-category", "unused parent categories are not counted as classes", "note")
_SAME_NAME = Kind("repeated-class", "names belong to several categories, which are one class")
_NO_ANNOTATIONS = Kind("no-annotations", "files list images with no annotations key at all")
_NOT_CARRIED = Kind(
    "coco-extras",
    "objects have keypoints, attributes or `ignore`, which are not carried over",
    "loss",
)


class _Image(msgspec.Struct, gc=False):
    id: int | str
    file_name: str | int | None = None
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct, gc=False):
    id: int | str
    name: str | int | None = None
    supercategory: Any = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    id: Any = None
    bbox: tuple[float, ...] | None = None
    segmentation: Segmentation = None
    area: float | None = None
    iscrowd: bool | float | None = None
    score: float | None = None
    keypoints: Any = None
    attributes: Any = None
    ignore: Any = None


class _Document(msgspec.Struct, gc=False):
    images: list[_Image]
    categories: list[_Category] | None = None
    annotations: list[_Annotation] | None = None


def read_documents(tree: Tree, paths: Sequence[str]) -> Reading:
    sheets, splits = Sheets(), []
    ids: list[int | str] = []
    columns: list[dict[str, NDArray[Any]]] = []
    categories: dict[str, list[_Category]] = {}
    used: set[str] = set()
    split_names = {path: _split_name(path, paths) for path in paths}
    for path in sorted(paths, key=lambda path: not split_names[path].startswith("train")):
        part = Sheets()
        try:
            document = parse_json(read_bytes(tree.root + path), _Document)
            columns.append(_fill(part, path, document))
            ids += [image.id for image in document.images]
            categories[path] = sorted(document.categories or (), key=lambda c: _order(c.id))
            used.update(
                f"{path}/{key}" for key in {a.category_id for a in document.annotations or ()}
            )
        except BadFileError as error:
            part = Sheets()
            part.begin(path)
            part.blame(0, str(error))
            ids.append(path)
        splits += [split_names[path]] * len(part)
        sheets.extend(part)
    reading = read_listed(tree, sheets, splits)
    reading.columns = (
        {key: np.concatenate([c[key] for c in columns]) for key in columns[0]} if columns else {}
    )
    if columns and not reading.columns["crowd"].any():
        del reading.columns["crowd"]
    file_per_split = len(set(split_names.values())) == len(paths)
    if file_per_split or len(set(zip(splits, ids, strict=True))) == len(ids):
        reading.ids = ids
    reading.classes = _class_list(categories, used, sheets)
    reading.category_names = {
        path: {c.id: _name(c) for c in table} for path, table in categories.items()
    }
    return reading


def _split_name(path: str, paths: Sequence[str]) -> str:
    stem = stem_of(name_of(path))
    own = re.sub(r"(?i)^(instances|image_info|annotations)_", "", stem)
    if split := split_in_name(own) or split_of(folder_of(path)):
        return split
    if own == "default" or "annotations" in own:
        return UNSPLIT
    telling = stem.startswith("instances_") or any(name_of(p) != name_of(path) for p in paths)
    return safe(own) if telling else UNSPLIT


def _order(key: int | str) -> tuple[bool, int | str]:
    return isinstance(key, str), key


def _name(category: _Category) -> str:
    return clean(str(category.id if category.name is None else category.name))


def _lookup(keys: Sequence[int | str], values: Sequence[int], wanted: list[int | str]) -> list[int]:
    """The value of each wanted key, or -1. An id in quotes is the same id."""
    found = list(map(dict(zip(keys, values, strict=True)).get, wanted))
    if None not in found:
        return found  # type: ignore[return-value]
    by_text = dict(zip(map(str, keys), values, strict=True))
    return [by_text.get(str(key), -1) for key in wanted]


def _fill(sheets: Sheets, path: str, document: _Document) -> dict[str, NDArray[Any]]:
    images, categories = document.images, document.categories or []
    images.sort(key=lambda image: _order(image.id))  # as pycocotools does, which settles ties
    sheets.source = [path] * len(images)
    sheets.named = {k: str(image.file_name) for k, image in enumerate(images) if image.file_name}
    sheets.size = array("d", [v for i in images for v in (i.width or 0, i.height or 0)])
    image_ids = [image.id for image in images]
    _check_ids(sheets, image_ids, categories)
    if document.annotations is None:
        sheets.problems.add(_NO_ANNOTATIONS, path)
    annotations = document.annotations or []
    owners = _lookup(image_ids, range(len(images)), [a.image_id for a in annotations])
    if -1 in owners:
        strays = (a for a, owner in zip(annotations, owners, strict=True) if owner < 0)
        causes = [
            f"annotation {a.id} belongs to image {a.image_id}, which is not listed. Add the image"
            " or remove the annotation."
            for a in strays
        ]
        sheets.begin(path)
        sheets.faults[len(images)] = causes
        owners = [len(images) if owner < 0 else owner for owner in owners]
        images.append(_Image(path))
    codes = sheets.codes(map(_name, categories))
    labels = _lookup([c.id for c in categories], codes, [a.category_id for a in annotations])
    boxes = [a.bbox or () for a in annotations]
    for row, a in enumerate(annotations):
        if a.segmentation or len(boxes[row]) != 4 or labels[row] < 0:
            try:
                boxes[row] = _unusual(sheets, row, a, labels[row])
            except BadFileError as error:
                sheets.blame(owners[row], f"annotation {a.id} of image {a.image_id}: {error}")
                boxes[row], labels[row] = (
                    (0, 0, 0, 0),
                    sheets.labels.setdefault("?", len(sheets.labels)),
                )
        if a.score is not None:
            sheets.score[row] = a.score
        if (
            a.keypoints
            or a.ignore
            or (isinstance(a.attributes, dict) and any(a.attributes.values()))
        ):
            sheets.problems.add(_NOT_CARRIED, path)
    xywh = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes)).reshape(-1, 4)
    with np.errstate(all="ignore"):
        xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
    sheets.add_columns(owners, labels, xyxy)
    return {
        "stated_wh": xywh[:, 2:],
        "area": np.array([_NAN if a.area is None else a.area for a in annotations], np.float64),
        "crowd": np.array([a.iscrowd or False for a in annotations], bool),
    }


def _check_ids(sheets: Sheets, image_ids: list[int | str], categories: list[_Category]) -> None:
    names: dict[str, str] = {}
    for category in categories:
        if names.setdefault(str(category.id), _name(category)) != _name(category):
            raise BadFileError(
                f"category id {category.id} is both {names[str(category.id)]} and"
                f" {_name(category)}. Give each its own id."
            )
    if len(set(map(str, image_ids))) == len(image_ids):
        return
    sharing: dict[str, list[int]] = {}
    for sheet, key in enumerate(image_ids):
        sharing.setdefault(str(key), []).append(sheet)
    for key, group in sharing.items():
        named = " and ".join(sheets.named.get(sheet, "an unnamed image") for sheet in group[:5])
        for sheet in group if len(group) > 1 else ():
            sheets.blame(sheet, f"{named} share the image id {key}. Give each its own.")


def _unusual(sheets: Sheets, row: int, annotation: _Annotation, label: int) -> tuple[float, ...]:
    """Record the annotation's shape, and return its box."""
    if label < 0:
        raise BadFileError(f"category {annotation.category_id} is not listed. Add it.")
    shape = shape_of(annotation.segmentation)
    solid = shape if isinstance(shape, Rle) else sheets.solid(shape)
    if solid:
        sheets.shape[row] = solid
    box = annotation.bbox or ()
    if len(box) == 4 and (any(box) or not shape):
        return box
    if len(box) not in (0, 4) or not shape:
        raise BadFileError("it needs a bbox of four numbers, or a segmentation. Correct it.")
    left, top, right, bottom = shape_box(shape)
    return left, top, right - left, bottom - top


def _class_list(
    categories: dict[str, list[_Category]], used: set[str], sheets: Sheets
) -> list[str]:
    """Classes in id order, joined across files by name."""
    classes: list[str] = []
    for path, table in categories.items():
        children = Counter(
            clean(c.supercategory) for c in table if isinstance(c.supercategory, str)
        )
        names = []
        for category in table:
            name = _name(category)
            is_parent = children[name] and category.supercategory != name
            if is_parent and f"{path}/{category.id}" not in used:
                sheets.problems.add(_PARENT, name)
            else:
                names.append(name)
        sheets.problems.add(_SAME_NAME, *(name for name, n in Counter(names).items() if n > 1))
        classes += names
    return list(dict.fromkeys(classes))
