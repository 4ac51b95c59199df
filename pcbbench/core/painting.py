"""Instances to label maps, painted on runs so that the cost follows the objects' size."""

import numpy as np

from pcbbench.core.columns import Ints, objects, spans
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps, Runs
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.progress import progress
from pcbbench.core.shapes import box_polygon, rasterise, stretches_of_rle

_FILLED_BOX = Kind("filled-box", "objects with no outline were painted as filled boxes", "note")
OVERWRITTEN = Kind(
    "overwritten-pixels", "pixels were painted over by an object of another class", "loss"
)
_NO_PIXELS = Kind(
    "no-pixels", "objects are too thin to cover a pixel, or are hidden under others", "loss"
)


def paint(images: Images, instances: Instances, depths: Ints, problems: Problems) -> LabelMaps:
    """Paint classes by rising `depths`, and at one depth the larger objects first."""
    offsets = instances.offsets(len(images))
    shapes = [None] * len(instances) if instances.shape is None else instances.shape
    maps = []
    for row in progress(range(len(images)), len(images), "Painting masks"):
        own = slice(offsets[row], offsets[row + 1])
        height, width, name = int(images.height[row]), int(images.width[row]), images.name[row]
        problems.add(_FILLED_BOX, name, count=sum(shape is None for shape in shapes[own]))
        masks = [
            rasterise(shape or box_polygon(box), height, width)
            for shape, box in zip(shapes[own], instances.xyxy[own].tolist(), strict=True)
        ]
        classes = instances.class_id[own]
        runs, overwritten, hidden = overlay(
            list(map(stretches_of_rle, masks)), classes + 1, depths[classes], height
        )
        problems.add(OVERWRITTEN, name, count=overwritten)
        problems.add(_NO_PIXELS, name, count=hidden)
        maps.append(runs)
    return LabelMaps(objects(maps), images.width, images.height)


def overlay(
    stretches: list[Ints], values: Ints, depths: Ints, height: int
) -> tuple[Runs, int, int]:
    """Paint objects, each given as rows of `start, stop`, into one image's runs.

    Also returns how many pixels changed class, and how many objects left no pixel.
    """
    if not stretches:
        return np.zeros((0, 3), np.int32), 0, 0
    areas = np.array([np.diff(stretch).sum() for stretch in stretches])
    start, stop = np.concatenate(stretches).T
    first_column = start // height
    columns = spans(first_column, np.maximum((stop - 1) // height - first_column + 1, 0))
    # Between two cuts nothing changes, so each such piece is painted as one cell.
    cuts = np.unique(np.concatenate([start, stop, columns * height]))
    sizes = np.diff(cuts)
    painted, owner = np.zeros(len(sizes), np.int64), np.full(len(sizes), -1)
    changed = np.zeros(len(sizes), bool)
    for k in np.lexsort((values, -areas, depths)):
        begin, end = np.searchsorted(cuts, stretches[k]).T
        cells = spans(begin, end - begin)
        changed[cells] |= (painted[cells] != 0) & (painted[cells] != values[k])
        painted[cells], owner[cells] = values[k], k
    opens = np.flatnonzero((np.diff(painted, prepend=-1) != 0) | (cuts[:-1] % height == 0))
    edges = np.append(cuts[opens], cuts[-1:])
    runs = np.column_stack([edges[:-1], edges[1:], painted[opens]]).astype(np.int32)
    visible = len(np.unique(owner[owner >= 0]))
    return runs[runs[:, 2] != 0], int(sizes[changed].sum()), len(stretches) - visible
