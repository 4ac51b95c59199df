"""Pictures too large to keep in memory: a 16,000 px board and its template take 1.5 GB.

Such a picture is an ordinary array over a mapped temporary file.
"""

import mmap
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from pcbbench.core.images import Images
from pcbbench.core.pixels import Rgb, read_rgb
from pcbbench.core.problems import InputError

LARGEST_IN_MEMORY = 2**25

_LARGEST_READ_AHEAD = 2**22
_STRIP_BYTES = 2**25
_RELEASE_SECONDS = 0.05
_UNTOUCHED = np.frombuffer(b"not yet decoded", np.uint8)


def can_read_ahead(images: Images) -> bool:
    """Whether several of these pictures may be in memory at once."""
    return bool((images.width * images.height <= _LARGEST_READ_AHEAD).all())


def read_board(path: str, width: int, height: int) -> Rgb:
    """As `read_rgb`, for a picture that is expected to have this size."""
    if width * height <= LARGEST_IN_MEMORY or _is_broken_jpeg(path):
        return read_rgb(path)
    pixels = _on_disk(width, height)
    start = pixels.reshape(-1)[: len(_UNTOUCHED)]
    start[:] = _UNTOUCHED
    try:
        # Only `imread` decodes in place. It crashes on text with bytes that are not UTF-8.
        with releasing(pixels):
            decoded = cv2.imread(os.fsencode(path), pixels, cv2.IMREAD_COLOR)  # type: ignore[call-overload]
    except cv2.error:
        decoded = None
    if decoded is None or (decoded is pixels and (start == _UNTOUCHED).all()):
        return read_rgb(path)  # which says what is wrong
    swap_red_and_blue(decoded)
    return np.asarray(decoded)


def swap_red_and_blue(pixels: Rgb) -> None:
    rows = max(_STRIP_BYTES // pixels[0].nbytes, 1)
    for top in range(0, len(pixels), rows):
        strip = pixels[top : top + rows]
        cv2.cvtColor(strip, cv2.COLOR_BGR2RGB, strip)
        release(pixels)


def release(pixels: Rgb) -> None:
    """Give back the memory of what has been read. The pixels stay in their file."""
    if isinstance(pixels.base, _Scratch) and hasattr(mmap, "MADV_DONTNEED"):
        pixels.base.madvise(mmap.MADV_DONTNEED)


@contextmanager
def releasing(pixels: Rgb) -> Iterator[None]:
    """`release` again and again, while one long call such as a decoder passes over the picture."""
    done = threading.Event()

    def keep_releasing() -> None:
        while not done.wait(_RELEASE_SECONDS):
            release(pixels)

    thread = threading.Thread(target=keep_releasing)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        release(pixels)


class _Scratch(mmap.mmap):
    """Marks our own mappings. Releasing a caller's private one would undo their changes."""


def _on_disk(width: int, height: int) -> Rgb:
    size = 3 * width * height
    try:
        with tempfile.TemporaryFile() as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # or a full disk would kill the process later
                os.posix_fallocate(file.fileno(), 0, size)
            return np.ndarray((height, width, 3), np.uint8, _Scratch(file.fileno(), size))
    except OSError as error:
        raise InputError(
            f"{tempfile.gettempdir()}: a board needs {size / 1e6:,.0f} MB here while it is read"
            f" ({error.strerror}). Free some space, or set TMPDIR to another folder."
        ) from error


def _is_broken_jpeg(path: str) -> bool:
    """`imread` would fill the missing part with grey."""
    if np.fromfile(path, np.uint8, 2).tobytes() != b"\xff\xd8":
        return False
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8) is None
