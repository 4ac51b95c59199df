"""Decoding and encoding image files."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pcbbench.core.problems import InputError

Rgb: TypeAlias = NDArray[np.uint8]

MAX_SIDE = 2**17
MAX_PIXELS = 2**30


def read_rgb(path: str) -> Rgb:
    """The image as displayed, with the shape (height, width, 3)."""
    import cv2

    try:
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError(f"{path}: the image is damaged or too large. Replace or remove it.")
    return np.asarray(pixels, np.uint8)


def is_decodable(path: str) -> bool:
    import cv2

    try:
        return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) is not None
    except (OSError, cv2.error):
        return False


def write_image(path: str, pixels: NDArray[Any]) -> None:
    """Write RGB or grey pixels in the format that the extension names, JPEG at quality 95."""
    import cv2

    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    _, encoded = cv2.imencode("." + path.rpartition(".")[2], ordered)
    with open(path, "wb") as file:
        file.write(encoded.data)
