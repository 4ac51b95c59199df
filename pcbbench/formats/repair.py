"""Making boxes and outlines possible, and saying what that took."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pcbbench.core import outlines
from pcbbench.core.columns import Bools, Floats, Ints
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.problems import EXAMPLES_KEPT, Kind, Problems
from pcbbench.core.shapes import polygon_box

_ROUNDING = 0.51

_SWAPPED = Kind(
    "swapped-corners",
    "boxes had min and max exchanged and were turned round. Check them: some tools wrongly store"
    " the width in xmax",
)
_CLIPPED = Kind("clipped", "objects overhang their image and were clipped")
_NO_AREA = Kind("no-area", "objects have no area or lie outside their image, and were left out")
_FRACTIONS = Kind(
    "looks-normalised",
    "all boxes lie within two pixels of the corner. This format counts in pixels, so multiply"
    " fractions by the image's size",
)
_FROM_ONE = replace(
    _CLIPPED,
    message="objects overhang their image, most by exactly a pixel, and were clipped. If the boxes"
    " count from 1, as Roboflow's do, convert them with --one-based",
)
_DUPLICATE = Kind(
    "duplicate-box",
    "boxes repeat another exactly, and were kept; `convert --drop-repeats` leaves them out",
)
_DROPPED = Kind("dropped-repeat", "boxes repeat another exactly, and were left out", "note")


def report(
    problems: Problems, kind: Kind, flagged: ArrayLike, name_of: Callable[[int], str]
) -> None:
    """Count the flagged rows, and name the files of the first few."""
    rows = np.flatnonzero(flagged)
    examples = dict.fromkeys(map(name_of, rows[: 50 * EXAMPLES_KEPT].tolist()))
    problems.add(kind, *examples, count=len(rows))


def repair(
    instances: Instances,
    images: Images,
    source_of: Callable[[int], str],
    problems: Problems,
    drop_repeats: bool = False,
    maybe_one_based: bool = False,
) -> Instances:
    """`source_of` names the label file of an image's row."""

    def name_of(row: int) -> str:
        return source_of(int(instances.image[row]))

    near, far = instances.xyxy[:, :2], instances.xyxy[:, 2:]
    report(problems, _SWAPPED, (far < near).any(axis=1), name_of)
    ordered = np.hstack([np.minimum(near, far), np.maximum(near, far)])
    limits = np.column_stack([images.width, images.height] * 2)[instances.image]
    xyxy = ordered.clip(0, limits) + 0.0  # no negative zero
    overhang = np.abs(xyxy - ordered).max(axis=1, initial=0)
    instances = _clip_outlines(replace(instances, xyxy=xyxy), limits, overhang)
    solid = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
    if len(xyxy) and xyxy.max() <= 2 and (xyxy % 1).any():
        report(problems, _FRACTIONS, solid, name_of)
    clipped = solid & (overhang > _ROUNDING)
    by_one = clipped & (overhang == 1) & (ordered >= 1).all(axis=1)
    from_one = maybe_one_based and 2 * by_one.sum() > clipped.sum()
    report(problems, _FROM_ONE if from_one else _CLIPPED, clipped, name_of)
    report(problems, _NO_AREA, ~solid, name_of)
    repeats = solid & _repeats(instances)
    dropped = _wholly_alike(instances, repeats) if drop_repeats else np.zeros_like(repeats)
    report(problems, _DUPLICATE, repeats & ~dropped, name_of)
    report(problems, _DROPPED, dropped, name_of)
    solid &= ~dropped
    if instances.area is not None:
        instances = replace(instances, area=np.where(overhang > _ROUNDING, np.nan, instances.area))
    return instances if solid.all() else instances.take(solid)


def _clip_outlines(instances: Instances, limits: Ints, overhang: Floats) -> Instances:
    if instances.shape is None:
        return instances
    shapes = instances.shape.copy()
    for row, (shape, (width, height)) in enumerate(
        zip(shapes, limits[:, :2].tolist(), strict=True)
    ):
        if isinstance(shape, list):
            left, top, right, bottom = polygon_box(shape)
            beyond = max(-left, -top, right - width, bottom - height)
            if beyond > 0:
                shapes[row] = outlines.clip(shape, width, height) or None
                overhang[row] = max(overhang[row], beyond)
    return replace(instances, shape=shapes)


def _repeats(instances: Instances) -> Bools:
    # Sorting on one mixed key is far cheaper than on six, and brings equal rows together.
    table = np.column_stack([instances.xyxy, instances.class_id, instances.image])
    order = np.argsort(
        (table * [2**0.5, 3**0.5, 5**0.5, 7**0.5, np.pi, 2**22]).sum(axis=1), kind="stable"
    )
    repeats = np.zeros(len(table), bool)
    repeats[order[1:]] = (table[order[1:]] == table[order[:-1]]).all(axis=1)
    return repeats


def _wholly_alike(instances: Instances, repeats: Bools) -> Bools:
    """The repeats whose outline and flags are an earlier object's too. Two cracks can cross."""
    rest = [c for c in (instances.shape, instances.crowd, instances.difficult) if c is not None]
    columns = [instances.image, instances.class_id, instances.xyxy, *rest]
    alike, first = np.zeros_like(repeats), dict[str, int]()
    for row in np.flatnonzero(np.isin(instances.image, instances.image[repeats])).tolist():
        key = repr([column[row : row + 1].tolist() for column in columns])
        alike[row] = first.setdefault(key, row) != row
    return alike & repeats
