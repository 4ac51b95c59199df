"""The labels of a dataset's tiles. Every piece of an object that a tile shows is labelled in it."""

from dataclasses import dataclass, replace

import numpy as np

from pcbbench.audit.boards import boards_for_derived
from pcbbench.audit.clipping import clip_instances, clip_runs
from pcbbench.audit.statistics import labelled
from pcbbench.audit.windows import default_overlap, grid, pixel_boxes, with_own_tiles
from pcbbench.core.columns import Ints, objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.problems import InputError, Kind, Problems
from pcbbench.core.progress import progress

MOST_TILES = 2_000_000
_NEVER_WHOLE = Kind(
    "never-whole", "objects are whole in no tile; raise --size, or leave --overlap at its default"
)
_SLIVERS = Kind("slivers", "pieces of cut objects cover no pixel and have no label", "note")


@dataclass(frozen=True)
class CutObject:
    """An object that a tile's edge crosses. xyxy: its box in `image`, the uncut image."""

    image: str
    class_name: str
    xyxy: list[float]
    pieces: int
    whole_in_some_tile: bool


@dataclass(frozen=True)
class TilePlan:
    """tiles: without paths, and sorted by `source`, their image's row in the uncut dataset."""

    tiles: Dataset
    source: Ints
    windows: Ints
    overlap: int
    objects: int
    cut: list[CutObject]


def plan_tiles(
    dataset: Dataset, size: int, overlap: int | None, skip_empty: bool, problems: Problems
) -> TilePlan:
    """With no `overlap`, every object that fits in a tile is whole in at least one."""
    images, instances = dataset.images, dataset.to_instances()
    frames = np.column_stack([images.width, images.height])
    boxes = pixel_boxes(instances.xyxy).clip(0, np.tile(frames[instances.image], 2))
    shared = default_overlap(boxes, size) if overlap is None else overlap
    count = np.ceil((frames - shared) / (size - shared)).clip(min=1).prod(axis=1).sum()
    if count > MOST_TILES:
        raise InputError(
            f"{dataset.source}: that makes {count:,.0f} tiles, and the limit is {MOST_TILES:,}."
            " Raise --size or lower --overlap."
        )
    offsets = instances.offsets(len(images))
    placed: list[tuple[int, Ints]] = []
    shown: list[Ints] = []
    for row in progress(range(len(images)), len(images), "Placing tiles"):
        own = boxes[offsets[row] : offsets[row + 1]]
        windows = grid(images.width[row], images.height[row], size, shared)
        for window in with_own_tiles(windows, own) if overlap is None else windows:
            touched = np.flatnonzero(((own[:, :2] < window[2:]) & (own[:, 2:] > window[:2])).all(1))
            placed.append((row, window))
            shown.append(touched + offsets[row])
    source, windows = (np.array(column) for column in zip(*placed, strict=True))
    tile, origin = np.repeat(np.arange(len(shown)), [*map(len, shown)]), np.concatenate(shown)
    whole = ((boxes[origin] - windows[tile]) * [1, 1, -1, -1] >= 0).all(axis=1)
    pieces, visible = clip_instances(instances.take(origin), windows[tile], whole)
    pieces = replace(pieces, image=tile).take(visible)
    problems.add(_SLIVERS, *images.name[source[tile[~visible]]])

    tiles = replace(
        dataset,
        images=_tile_images(images, source, windows),
        instances=None if dataset.instances is None else pieces,
        label_maps=_tile_maps(dataset.label_maps, source, windows),
    )
    if skip_empty:
        used = np.flatnonzero(labelled(tiles))
        tiles, source, windows = tiles.take(used), source[used], windows[used]
    cut = _cut_objects(dataset, instances, origin[visible & ~whole], origin[whole])
    lost = (each for each in cut if not each.whole_in_some_tile)
    problems.add(_NEVER_WHOLE, *(f"{each.class_name} in {each.image}" for each in lost))
    return TilePlan(tiles, source, windows, shared, len(instances), cut)


def _tile_images(images: Images, source: Ints, windows: Ints) -> Images:
    names = [
        f"{stem}_x{left}_y{top}.{tile_extension(name)}"
        for stem, name, (left, top, _, _) in zip(
            images.stem[source], images.name[source], windows.tolist(), strict=True
        )
    ]
    width, height = (windows[:, 2:] - windows[:, :2]).T
    boards = boards_for_derived(images)[source]
    return Images(objects(names), width, height, images.split[source], board=boards)


def tile_extension(name: str) -> str:
    """Tiles of a JPEG are JPEG, and those of anything else are lossless PNG."""
    return "jpg" if name.lower().endswith((".jpg", ".jpeg")) else "png"


def _tile_maps(maps: LabelMaps | None, source: Ints, windows: Ints) -> LabelMaps | None:
    if maps is None:
        return None
    runs = [
        clip_runs(maps.runs[row], int(maps.height[row]), window)
        for row, window in zip(source.tolist(), windows.tolist(), strict=True)
    ]
    width, height = (windows[:, 2:] - windows[:, :2]).T
    return LabelMaps(objects(runs), width, height)


def _cut_objects(dataset: Dataset, instances: Instances, cut: Ints, whole: Ints) -> list[CutObject]:
    """`cut` and `whole` hold an object's row once for each tile that shows it that way."""
    rows, pieces = np.unique(cut, return_counts=True)
    return [
        CutObject(
            dataset.images.name[instances.image[row]],
            dataset.classes[instances.class_id[row]],
            instances.xyxy[row].tolist(),
            int(count),
            bool(survives),
        )
        for row, count, survives in zip(rows, pieces, np.isin(rows, whole), strict=True)
    ]
