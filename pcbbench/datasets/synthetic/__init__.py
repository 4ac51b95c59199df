"""Seeded pictures of boards that were never made, with templates, boxes and masks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from pcbbench.core.checks import require_number
from pcbbench.core.columns import objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.images import Images
from pcbbench.core.instances import Instances
from pcbbench.core.parallel import map_chunks
from pcbbench.core.pixels import write_image
from pcbbench.core.shapes import Rle, rle_box, rle_of_crop
from pcbbench.core.staging import PathLike, staged_folder
from pcbbench.datasets.synthetic.defects import CLASSES, plant_defects
from pcbbench.datasets.synthetic.layout import design_board
from pcbbench.datasets.synthetic.photo import paint_board, photograph

__all__ = ["CLASSES", "generate"]

_SPLITS = ("train", "test", "val", "train", "train")
_GOOD_BOARD_EVERY = 8


def generate(folder: PathLike, *, count: int = 100, seed: int = 0, size: int = 512) -> Dataset:
    """Write `count` square pictures and their templates to a new folder, and give their labels.

    Of each five, three are train, one val and one test; every eighth has no defect. A picture
    depends only on `seed`, `size` and its number. A defect's mask is exactly the copper that was
    added or removed, and its box is the mask's.
    """
    require_number("count", count, 1, 100_000, whole=True)
    require_number("seed", seed, 0, 2**63, whole=True)
    require_number("size", size, 128, 2048, whole=True)
    with staged_folder(folder) as stage:
        work = partial(_make_boards, stage, seed, size)
        chunks = map_chunks(work, range(count), 4, "Generating boards")
        found = [defect for chunk in chunks for defect in chunk]
    root = Path(folder).resolve()
    paths, templates = zip(*(_files(root, number) for number in range(count)), strict=True)
    images = Images(
        name=objects([path.name for path in paths]),
        width=np.full(count, size),
        height=np.full(count, size),
        split=objects([path.parent.name for path in paths]),
        path=objects([str(path) for path in paths]),
        board=objects([path.stem for path in paths]),
        template=objects([str(path) for path in templates]),
    )
    instances = Instances(
        image=np.array([number for number, _, _ in found], np.int64),
        xyxy=np.array([rle_box(mask) for _, _, mask in found]),
        class_id=np.array([class_id for _, class_id, _ in found], np.int64),
        shape=objects([mask for _, _, mask in found]),
    )
    return Dataset(CLASSES, images, instances, source=str(folder))


def _files(root: Path, number: int) -> tuple[Path, Path]:
    place = Path(_SPLITS[number % len(_SPLITS)], f"board_{number:05}.jpg")
    return root / "images" / place, root / "templates" / place


def _make_boards(
    root: Path, seed: int, size: int, numbers: Sequence[int]
) -> list[tuple[int, int, Rle]]:
    found = []
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        layout, finish = design_board(rng, size), int(rng.integers(2))
        wanted = int(rng.integers(3, 7)) if (number + 1) % _GOOD_BOARD_EVERY else 0
        copper = layout.copper.copy()
        for defect in plant_defects(rng, layout, rng.permutation(len(CLASSES))[:wanted].tolist()):
            copper ^= defect.pixels
            left, top, width, height = cv2.boundingRect(defect.pixels)
            crop = defect.pixels[top : top + height, left : left + width]
            found.append((number, defect.class_id, rle_of_crop(crop, left, top, size, size)))
        pictures = (
            photograph(rng, paint_board(layout, copper, finish)),
            photograph(rng, paint_board(layout, layout.copper, finish), misplaced=True),
        )
        for path, picture in zip(_files(root, number), pictures, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_image(str(path), picture)
    return found
