"""YOLO's descriptions of a dataset: Ultralytics' `data.yaml`, and Darknet's lists."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Kind, Problems
from pcbbench.core.splits import TRAINED_ON, usual_split
from pcbbench.formats.class_lists import MAX_CLASSES, clean, read_class_list
from pcbbench.formats.names import fold, parts_of, split_of
from pcbbench.formats.split_lists import MISSING_SPLIT, named_lists
from pcbbench.formats.text import BadFileError, blaming, glimpse, parse_yaml, read_bytes, read_lines
from pcbbench.formats.tree import Tree, folder_of, name_of

_USUAL_NAMES = ("data.yaml", "dataset.yaml", "data.yml", "dataset.yml")

_OTHER_LIST = Kind(
    "class-lists-differ", "class lists disagree with the YAML or .data file, which was used"
)
_WRONG_COUNT = Kind("class-count-differs", "YAML files give an `nc` unlike their number of names")


@dataclass
class Config:
    """`names` has an empty name for each id that the list skips."""

    names: list[str] | None = None
    split_lists: list[tuple[str, str]] = field(default_factory=list)
    split_folders: list[tuple[str, str]] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)

    @property
    def has_splits(self) -> bool:
        return bool(self.split_lists or self.split_folders)


def read_config(tree: Tree) -> Config:
    configs = {}
    paths = tree.files("yaml", "yml")
    for path in [tree.chosen] if tree.chosen in paths else paths:
        expected = path == tree.chosen or name_of(path).lower() in _USUAL_NAMES
        if expected or "names" in glimpse(tree.root + path).lower():
            with blaming(tree.show(path)):
                document = _document(tree.root + path)
                if expected and not document:
                    raise BadFileError("it describes no dataset. Restore or remove it.")
                if expected or "names" in document:
                    configs[path] = _describe(tree, path, document)
    layouts = {repr((c.split_lists, c.split_folders)) for c in configs.values() if c.has_splits}
    if len(layouts) > 1 or len({repr(c.names) for c in configs.values()}) > 1:
        raise InputError(
            f"{tree.shown}: {' and '.join(configs)} describe the dataset differently. Pass the"
            " right one in place of the folder."
        )
    config = max(configs.values(), key=lambda config: config.has_splits, default=_darknet(tree))
    try:
        listed = read_class_list(tree)
    except InputError:
        if not config.names:
            raise
        listed = [""]
    if config.names and listed and listed != config.names[: len(listed)]:
        config.problems.add(_OTHER_LIST, count=1)
    config.names = config.names or listed
    if not config.has_splits:
        config.split_lists = named_lists(tree)
    return config


def _darknet(tree: Tree) -> Config:
    """What a `.data` file says. Its paths start at Darknet's own folder, so names are matched."""
    config, paths = Config(), tree.files("data")
    chosen = tree.chosen if tree.chosen in paths else paths[0] if len(paths) == 1 else None
    settings = (
        re.findall(r"(?m)^\s*(\w+)\s*=\s*(.*\S)", glimpse(tree.root + chosen)) if chosen else []
    )
    files = {name_of(path): path for path in tree.files("txt", "names")} if settings else {}
    for key, written in settings:
        path, split = files.get("".join(parts_of(written)[-1:])), usual_split(key)
        if path and split:
            config.split_lists.append((split, path))
        elif path and key == "names":
            with blaming(tree.show(path)):
                config.names = list(map(clean, read_lines(tree.root + path)))
    return config


def _document(path: str) -> dict[str, Any]:
    document = parse_yaml(read_bytes(path))
    return {key.lower(): v for key, v in document.items()} if isinstance(document, dict) else {}


def _describe(tree: Tree, path: str, document: dict[str, Any]) -> Config:
    if "kpt_shape" in document:
        raise BadFileError("kpt_shape marks pose labels, which are not read. Export boxes instead.")
    config = Config(_names(document.get("names", "")))
    if config.names and document.get("nc", str(len(config.names))) != str(len(config.names)):
        config.problems.add(_WRONG_COUNT, path)
    entries = [
        (split, written)
        for key, value in document.items()
        if (split := usual_split(key))
        for written in map(_text, value if isinstance(value, list) else [value])
        if written.lower() not in ("", "null", "none", "~")
    ]
    with_lists = any(written.lower().endswith(".txt") for _, written in entries)
    places = {fold(place): place for place in _places(tree, with_lists)}
    for split, written in entries:
        found = _resolve(written, folder_of(path), _text(document.get("path")), places)
        if found is None:
            config.problems.add(MISSING_SPLIT, f"{split}: {written}")
        elif found.lower().endswith(".txt"):
            config.split_lists.append((split, found))
        else:
            both = split == "train" and split_of(found) == "trainval"
            config.split_folders.append(("trainval" if both else split, found))
    return config


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _names(names: object) -> list[str] | None:
    if isinstance(names, list):
        names = dict(enumerate(names))
    if isinstance(names, str):  # the name of a Darknet list, which is found by its extension
        return None
    try:
        by_id = {int(key): clean(name) for key, name in names.items()}  # type: ignore[attr-defined]
    except (AttributeError, ValueError):
        by_id = {-1: ""}
    if not all(0 <= key < MAX_CLASSES for key in by_id):
        raise BadFileError("`names` must be a list of names, or map ids from 0 up to names.")
    return [by_id.get(key, "") for key in range(max(by_id, default=-1) + 1)]


def _places(tree: Tree, with_lists: bool) -> set[str]:
    """The folders that hold images, and the text files that could list them."""
    places = {""}
    for folder in tree.photos:
        parts = folder.split("/")[:-1]
        places.update("/".join(parts[: k + 1]) + "/" for k in range(len(parts)))
    return places.union(tree.files("txt") if with_lists else ())


def _resolve(written: str, near: str, base: str, places: dict[str, str]) -> str | None:
    """The folder or list that a path means, which is often stale or from another computer."""
    parts = parts_of(written)
    tails = [parts_of(base) + parts]
    for k in range(len(tails[0]) - 1):
        if split_of(tails[0][k]) and k >= len(parts_of(base)):
            break  # without `valid`, `valid/images` is another folder
        tails.append(tails[0][k + 1 :])
    for start in (near, ""):
        for tail in [parts, *tails]:
            guess = fold(posixpath.normpath(start + "/".join(tail) or "."))
            for key in (guess, "" if guess == "." else guess + "/"):
                if key in places:
                    return places[key]
    return None


def dataset_folder(path: str) -> str | None:
    """Where a YAML file with no images beside it says that its dataset is, if that exists."""
    with blaming(path):
        base = _text(_document(path).get("path"))
    folder = os.path.join(os.path.dirname(path), os.path.expanduser(base))
    return folder if base and os.path.isdir(folder) else None


def write_config(dataset: Dataset, root: Path) -> None:
    """With no `path`, Ultralytics looks beside this file, so the folder can be moved."""
    import yaml

    splits = dataset.images.split_sizes
    training = [f"images/{split}" for split in TRAINED_ON if split in splits]
    document: dict[str, Any] = (
        {"train": training if training[1:] else training[0]} if training else {}
    )
    document |= {split: f"images/{split}" for split in ("val", "test") if split in splits}
    document["names"] = dict(enumerate(dataset.classes))
    (root / "data.yaml").write_bytes(
        yaml.safe_dump(document, allow_unicode=True, sort_keys=False, encoding="utf-8")
    )
