"""The formats, and telling which one a folder holds."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from pcbbench.core.dataset import Dataset
from pcbbench.core.images import stem_of
from pcbbench.core.problems import InputError
from pcbbench.formats.mask_layout import find_masks
from pcbbench.formats.names import IMAGE_EXTENSIONS
from pcbbench.formats.options import Holds, ReadOptions
from pcbbench.formats.reading import Reading
from pcbbench.formats.tree import Tree, folder_of, name_of

FORMATS = {
    "voc": ["xml"],
    "yolo": ["txt", "yaml", "yml"],
    "coco": ["json"],
    "masks": sorted(IMAGE_EXTENSIONS),
    "labelme": ["json"],
    "cvat": ["xml"],
    "deeppcb": ["txt"],
}
"""Each format's module in this package, and the extensions of its label files."""


class Format(Protocol):
    HOLDS: Holds

    def recognise(self, tree: Tree) -> str | None:
        """A file that shows the tree to be in this format."""

    def read(self, tree: Tree, options: ReadOptions) -> Reading: ...

    def image_place(self, split: str, name: str, board: str | None) -> str: ...

    def write(self, dataset: Dataset, root: Path) -> None:
        """Write the labels, which have been fitted to HOLDS."""


def get_format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    return cast(Format, import_module(f"pcbbench.formats.{name}"))


def has_files(tree: Tree, name: str) -> bool:
    return any(extension in tree.by_extension for extension in FORMATS[name])


def detect(tree: Tree) -> str:
    signs = {name: get_format(name).recognise(tree) for name in FORMATS if has_files(tree, name)}
    found = {name: path for name, path in signs.items() if path}
    if "deeppcb" in found and found.get("yolo", "").lower().endswith(".txt"):
        del found["yolo"]  # both are rows of five numbers
    if len(found) > 1:
        evidence = ", ".join(f"{name} ({path})" for name, path in found.items())
        raise InputError(f"{tree.shown}: it holds several formats: {evidence}. Choose with --from.")
    if found:
        return next(iter(found))
    # With no sure sign, a reader can at least say what is wrong with its kind of file.
    for extension, name in (("xml", "voc"), ("json", "coco"), ("txt", "yolo")):
        files = tree.files(extension)
        if any(tree.has_photo(folder_of(path), stem_of(name_of(path))) for path in files[:20]):
            return "labelme" if name == "coco" else name
        if tree.chosen in files or (extension == "xml" and files and not _masks(tree)):
            return name
    if _masks(tree):
        return "masks"
    raise InputError(
        f"{tree.show(tree.chosen or '')}: no labels were found in any known format"
        f" ({', '.join(FORMATS)}). Pass the folder that holds images and labels, or use --from."
    )


def _masks(tree: Tree) -> bool:
    return has_files(tree, "masks") and bool(find_masks(tree))
