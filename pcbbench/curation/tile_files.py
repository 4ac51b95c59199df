"""Cutting the image files, with no more than one large board in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin

from pcbbench.audit.tiling import TilePlan, tile_extension
from pcbbench.core.columns import Objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.parallel import core_count
from pcbbench.core.problems import InputError
from pcbbench.core.progress import progress
from pcbbench.formats.headers import open_image
from pcbbench.formats.text import blaming

_PIXELS_AT_ONCE = 2**26
_WRITABLE_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")


class _Board(NamedTuple):
    path: str
    size: tuple[int, int]
    tiles: list[tuple[str, tuple[int, int, int, int]]]


def cut_files(images: Images, tiling: TilePlan, folder: Path) -> Dataset:
    """Write each tile and its template to `folder`, and give the tiles with those paths."""
    boards: list[_Board] = []

    def plan(sources: Objects | None, role: str) -> Objects | None:
        if sources is None:
            return None
        targets = np.full(len(tiling.source), None)
        # A file that two splits list gives one set of tiles, which is then written in one split.
        made: dict[object, str] = {}
        for row, tiles in groupby(range(len(targets)), tiling.source.__getitem__):
            if path := sources[row]:
                boards.append(_Board(path, (int(images.width[row]), int(images.height[row])), []))
                extension = tile_extension(images.name[row] if role == "image" else path)
                for tile in tiles:
                    window = tuple(tiling.windows[tile].tolist())
                    target = f"{folder}/{role}{tile}.{extension}"
                    targets[tile] = made.setdefault((path, window), target)
                    if targets[tile] == target:
                        boards[-1].tiles.append((target, window))
        return targets

    paths, templates = plan(images.path, "image"), plan(images.template, "template")
    total = sum(len(board.tiles) for board in boards)
    for _ in progress(_cut(boards), total, "Cutting tiles"):
        pass
    tiles = tiling.tiles
    return replace(tiles, images=replace(tiles.images, path=paths, template=templates))


def _cut(boards: list[_Board]) -> Iterator[None]:
    """Yield once for each tile written. Threads share a board, where processes would copy it."""
    largest = max(board.size[0] * board.size[1] for board in boards)
    together = min(max(_PIXELS_AT_ONCE // largest, 1), 32)
    with ThreadPoolExecutor(core_count()) as pool:
        for start in range(0, len(boards), together):
            batch = boards[start : start + together]
            pictures, saving = [], []
            for board in batch:  # on this thread, as `open_image` sets a global
                pictures.append(_open(board))
                saving += [pool.submit(_save, pictures[-1], *tile) for tile in board.tiles]
            yield from (job.result() for job in saving)
            for picture in pictures:
                picture.close()


def _open(board: _Board) -> Image.Image:
    """Pillow decodes in place and keeps grey as grey; OpenCV would hold the board twice."""
    with blaming(board.path), open_image(board.path) as picture:
        ImageOps.exif_transpose(picture, in_place=True)
        picture.load()
    if picture.mode == "F" or (picture.mode == "I" and picture.format != "PPM"):
        raise InputError(
            f"{board.path}: tiles cannot hold its signed or 32-bit levels. Save it with 8 or 16"
            " unsigned bits."
        )
    if picture.size != board.size:
        raise InputError(
            f"{board.path}: this is {picture.width} x {picture.height} pixels, but its labels are"
            f" for {board.size[0]} x {board.size[1]}. Make the sizes agree."
        )
    return picture


def _save(picture: Image.Image, path: str, window: tuple[int, int, int, int]) -> None:
    tile = picture.crop(window)
    if tile.mode == "I":  # how Pillow opens 16-bit PGM, which RGB would clip to white
        tile = tile.convert("I;16")
    if tile.mode not in (("L", "RGB") if path.endswith(".jpg") else _WRITABLE_MODES):
        tile = tile.convert("RGB")
    tile.save(path, quality=95, subsampling=JpegImagePlugin.get_sampling(picture), compress_level=1)
