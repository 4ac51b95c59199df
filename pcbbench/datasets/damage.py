"""Leaving out the images whose header is sound but whose pixels cannot be decoded."""

from dataclasses import replace

import numpy as np

from pcbbench.core.board_pixels import LARGEST_IN_MEMORY
from pcbbench.core.dataset import Dataset
from pcbbench.core.pixels import is_decodable
from pcbbench.core.problems import InputError, Kind, Problems
from pcbbench.core.threads import map_threads

_DAMAGED = Kind("damaged-image", "images cannot be decoded, and were skipped with their labels")


def without_damaged_images(dataset: Dataset) -> Dataset:
    images = dataset.images
    if images.path is None:
        return dataset
    small = (images.width * images.height).max(initial=0) <= LARGEST_IN_MEMORY
    sound = np.fromiter(map_threads(_is_sound, images.path.tolist(), "Decoding", small), bool)
    names = images.full_name[~sound]
    faults = [f"{dataset.source}: {name} is damaged or cut short. Replace it." for name in names]
    if faults and not sound.any():
        raise InputError(*faults)
    problems = Problems()
    problems.add(_DAMAGED, *names)
    return replace(
        dataset.take(sound),
        problems=dataset.problems + problems.found(),
        skipped=(*dataset.skipped, *faults),
    )


def _is_sound(path: str | None) -> bool:
    return not path or is_decodable(path)
