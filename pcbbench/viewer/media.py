"""The file that the App shows for each image, and a lasting one to read back."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcbbench.core.images import Images
from pcbbench.core.parallel import map_chunks
from pcbbench.core.pixels import read_rgb, write_image
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.text import printable
from pcbbench.formats.names import extension_of
from pcbbench.formats.scratch import is_scratch

_BROWSERS_SHOW = ("jpg", "jpeg", "png", "bmp", "gif", "webp")
_BLANK_SIDE = 1024
_NO_FILE = Kind("no-image", "labels came without their image, and are shown on grey")


class Medium(NamedTuple):
    shown: str
    original: str | None


def media_of(
    images: Images, folder: Path, problems: Problems
) -> tuple[list[Medium], list[Medium | None]]:
    """For the images and for their templates. `folder` gets whatever has to be made.

    That is a copy of a file from an archive or with a name that the database cannot store, and a
    PNG of a format that browsers do not show.
    """
    jobs: list[tuple[str, str]] = []

    def place(path: str | None, key: str) -> Medium | None:
        if not path:
            return None
        source = lasting = os.path.abspath(path)
        extension = extension_of(source)
        if is_scratch(source) or printable(source) != source:
            jobs.append((source, lasting := f"{folder}/{key}.{extension}"))
        if extension in _BROWSERS_SHOW:
            return Medium(lasting, lasting)
        jobs.append((source, preview := f"{folder}/{key}.png"))
        return Medium(preview, lasting)

    def column(paths: Sequence[str | None] | None, kind: str) -> list[Medium | None]:
        cells = [None] * len(images) if paths is None else paths
        return [place(path, f"{kind}-{row}") for row, path in enumerate(cells)]

    pictures = column(None if images.path is None else images.path.tolist(), "image")
    templates = column(None if images.template is None else images.template.tolist(), "template")
    problems.add(_NO_FILE, *images.name[[picture is None for picture in pictures]])
    if jobs or None in pictures:
        folder.mkdir(parents=True, exist_ok=True)
    for _ in map_chunks(_make, jobs, 16, "Preparing images"):
        pass
    sized = zip(pictures, images.width.tolist(), images.height.tolist(), strict=True)
    return [picture or _blank(folder, width, height) for picture, width, height in sized], templates


def _make(jobs: Sequence[tuple[str, str]]) -> None:
    for source, target in jobs:
        if os.path.exists(target) and os.path.getmtime(target) >= os.path.getmtime(source):
            continue
        partial = f"{target}.{os.getpid()}.{extension_of(target)}"
        if extension_of(source) == extension_of(target):
            shutil.copyfile(source, partial)
        else:
            write_image(partial, read_rgb(source))
        os.replace(partial, target)


def _blank(folder: Path, width: int, height: int) -> Medium:
    scale = min(_BLANK_SIDE / max(width, height), 1)
    width, height = max(round(width * scale), 1), max(round(height * scale), 1)
    path = f"{folder}/blank-{width}x{height}.png"
    if not os.path.exists(path):
        write_image(path, np.full((height, width), 96, np.uint8))
    return Medium(path, None)
