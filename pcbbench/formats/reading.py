"""What a format's reader hands over. `assemble` does the rest, once for all formats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from pcbbench.core.images import stem_of
from pcbbench.core.label_maps import Runs
from pcbbench.formats.names import parts_of, place_of, split_of
from pcbbench.formats.pairing import Doubt, Finder, pair_by_stem
from pcbbench.formats.sheets import Parser, Sheets, parse_files
from pcbbench.formats.text import BadFileError
from pcbbench.formats.tree import Listing, Tree, folder_of, paths_in


@dataclass
class Reading:
    """Paths are relative to the tree's root.

    image: each sheet's image, if it was found among `photos`.
    ambiguous: the sheets whose image is in doubt.
    absorbed: the sheets whose labels were merged into another.
    split: each sheet's split, in formats whose files list their images.
    split_lists, split_folders: files and folders that the dataset names as its splits.
    classes: the dataset's own class list.
    numbered: whether labels are ids, which `classes` or the user's list names.
    relative: whether coordinates are fractions of the image's size.
    maybe_one_based: whether boxes could count from 1 without the user having said so.
    photo_stem: the part of an image's file name that names the sample.
    describe: the board and template of an image, in formats that have them.
    columns: further columns of `Instances`.
    category_names: for each COCO file, the names of its category ids.
    runs: each sheet's label map, whose values count `sheets.labels` from 1.
    """

    sheets: Sheets
    photos: Listing
    image: list[str | None]
    split: list[str] | None = None
    ambiguous: dict[int, Doubt] = field(default_factory=dict)
    absorbed: set[int] = field(default_factory=set)
    split_lists: Sequence[tuple[str, str]] = ()
    split_folders: Sequence[tuple[str, str]] = ()
    classes: list[str] | None = None
    numbered: bool = False
    relative: bool = False
    maybe_one_based: bool = False
    photo_stem: Callable[[str], str] = stem_of
    describe: Callable[[str], tuple[str | None, str | None]] | None = None
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    ids: list[int | str] | None = None
    category_names: Mapping[str, Mapping[int | str, str]] = field(default_factory=dict)
    runs: list[Runs] | None = None
    mask_values: Mapping[int, int] = field(default_factory=dict)

    def located(self, tree: Tree) -> list[str | None]:
        """The absolute path of each sheet's image."""
        root, embedded = tree.root, self.sheets.embedded
        return [path and (path if path in embedded else root + path) for path in self.image]


def read_files(
    tree: Tree,
    labels: Listing,
    parse: Parser,
    photos: Listing | None = None,
    photo_stem: Callable[[str], str] = stem_of,
) -> Reading:
    """Read a format that has one label file per image, named after it."""
    photos = tree.photos if photos is None else photos
    sheets = parse_files(tree.root, paths_in(labels), parse)
    image, ambiguous = pair_by_stem(labels, photos, photo_stem=photo_stem)
    return Reading(sheets, photos, image, ambiguous=ambiguous, photo_stem=photo_stem)


def read_listed(tree: Tree, sheets: Sheets, split: list[str]) -> Reading:
    """Find the images of a format whose files list them by name."""
    finder = Finder(paths_in(tree.photos))
    near = {source: folder_of(source) for source in set(sheets.source)}
    image: list[str | None] = [None] * len(sheets)
    for sheet, named in sheets.named.items() if tree.photos else ():
        try:
            image[sheet] = finder.find(named, near[sheets.source[sheet]], split[sheet])
        except BadFileError as error:
            sheets.blame(sheet, str(error))
    _release_namesakes(image, sheets.named, split, tree.photos)
    return Reading(sheets, tree.photos, image, split)


def _release_namesakes(
    image: list[str | None], named: dict[int, str], split: list[str], photos: Listing
) -> None:
    """An entry whose image is missing must not borrow one from another folder or split."""
    folders = {part for folder in photos for part in place_of(folder)}
    contested = len(set(image)) < len(image)
    claims = set(zip(image, split, strict=True)) if contested else set()
    owned = set()
    for sheet, written in named.items() if contested else ():
        if f"/{image[sheet]}".endswith("/".join(["", *parts_of(written)])):
            owned.add(image[sheet])
    for sheet, written in named.items():
        path = image[sheet]
        if not path or not (contested or "/" in written or "\\" in written):
            continue
        parts, home = parts_of(written), split_of(folder_of(path))
        in_full = f"/{path}".endswith("/".join(["", *parts]))
        wanted = set(place_of("".join(parts[-2:-1]))) - set(place_of(folder_of(path)))
        other_folder = wanted and (wanted <= folders or (path in owned and not in_full))
        other_split = home != split[sheet] and (path, home) in claims and split[sheet] in folders
        if other_folder or other_split:
            image[sheet] = None
