"""Cut a dataset's images into overlapping tiles."""

import os
import shutil
from dataclasses import dataclass
from typing import Any

from pcbbench import formats
from pcbbench.audit.boards import with_boards
from pcbbench.audit.tiling import CutObject, plan_tiles
from pcbbench.core.checks import check_number, require_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Problem, Problems
from pcbbench.core.staging import PathLike, staged_folder
from pcbbench.curation.tile_files import cut_files
from pcbbench.datasets.destination import input_places, output_format
from pcbbench.datasets.load import load

_SMALLEST_TILE, _LARGEST_TILE = 16, 8192


@dataclass(frozen=True)
class Tiled:
    """What `tile` wrote.

    images, objects: how many the source has.
    splits: the number of tiles in each.
    cut: the objects that the edge of some tile crosses.
    """

    folder: str
    format: str
    size: int
    overlap: int
    images: int
    tiles: int
    splits: dict[str, int]
    objects: int
    cut: list[CutObject]
    problems: tuple[Problem, ...]


def tile(
    dataset: PathLike | Dataset,
    out: PathLike,
    *,
    size: int = 640,
    overlap: int | None = None,
    skip_empty: bool = False,
    board: str | None = None,
    to: str | None = None,
    overwrite: bool = False,
    **read_options: Any,
) -> Tiled:
    """Write tiles with their boxes, masks and templates. Each keeps its image's split and board.

    overlap: the fewest pixels that neighbours share. By default it follows from the objects' sizes,
        so that each object that fits in a tile is whole in at least one.
    skip_empty: leave out the tiles that show no object.
    board: a regular expression that finds the board in a file name.
    to: the output's format, by default the input's.
    """
    require_number("--size", size, _SMALLEST_TILE, _LARGEST_TILE, whole=True)
    check_number("--overlap", overlap, 0, size - 1, whole=True)
    problems = Problems()
    source = with_boards(load(dataset, **read_options), board, problems)
    _require_images(source)
    to = output_format(source, to)
    with staged_folder(out, overwrite, input_places(source, out)) as stage:
        tiling = plan_tiles(source, size, overlap, skip_empty, problems)
        if not len(tiling.tiles):
            raise InputError(f"{source.source}: no tile shows an object. Leave out --skip-empty.")
        scratch = stage / ".scratch"
        scratch.mkdir()
        tiles = cut_files(source.images, tiling, scratch)
        written = formats.write(tiles, stage, to, images="move")
        shutil.rmtree(scratch)
    return Tiled(
        folder=os.fspath(out),
        format=to,
        size=size,
        overlap=tiling.overlap,
        images=len(source),
        tiles=len(written.dataset),
        splits=written.dataset.images.split_sizes,
        objects=tiling.objects,
        cut=tiling.cut,
        problems=(*source.problems, *problems.found(), *written.problems),
    )


def _require_images(dataset: Dataset) -> None:
    paths = dataset.images.path
    if paths is None or not any(paths):
        raise InputError(f"{dataset.source}: there are no images to cut. Put them by the labels.")
    if absent := [name for name, path in zip(dataset.images.name, paths, strict=True) if not path]:
        raise InputError(
            f"{dataset.source}: {len(absent):,} labelled images are missing, such as {absent[0]}."
            " Add them, or remove their labels."
        )
