"""Class lists: finding a dataset's own, and settling the final one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from pcbbench.core.problems import InputError, Kind, Problems
from pcbbench.formats.names import fold
from pcbbench.formats.options import ReadOptions
from pcbbench.formats.text import blaming, read_lines
from pcbbench.formats.tree import Tree, name_of

MAX_CLASSES = 65_534

BACKGROUND_NAME = re.compile(r"_*(background|back ground|bg|bkg|背景)_*", re.IGNORECASE)

_LIST_NAME = re.compile(r"(.*classes|class_?names|labels)\.txt", re.IGNORECASE)
_UNWRITABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")

_UNLISTED = Kind("unlisted-class", "classes are missing from the class list and were added to it")
_LOOK_ALIKE = Kind(
    "similar-classes",
    "groups of class names differ only in case or spacing. They were kept apart; merge them with"
    " `convert --rename OLD=NEW`",
)
_REPEATED = Kind("repeated-class", "names stand twice in the class list, and are one class")


def class_list_files(tree: Tree) -> list[str]:
    lists = [path for path in tree.notes if _LIST_NAME.fullmatch(name_of(path))]
    return lists + tree.files("names", "labels")


def read_class_list(tree: Tree) -> list[str] | None:
    """The dataset's `classes.txt` or the like. Where there are several, they must agree."""
    lists = {}
    for path in class_list_files(tree):
        with blaming(tree.show(path)):
            lists[path] = [clean(line) for line in read_lines(tree.root + path)]
    longest = max(lists, key=lambda path: len(lists[path]), default="")
    for path, names in lists.items():
        if names != lists[longest][: len(names)]:
            raise InputError(
                f"{tree.show(path)}: this class list disagrees with {longest}, so the classes are"
                " ambiguous. Convert each folder by itself, or remove the wrong list."
            )
    names = lists.get(longest, [])
    return names[names[:2] == ["__ignore__", "_background_"] :] or None  # LabelMe's id -1


def read_object_classes(tree: Tree) -> list[str] | None:
    """The list for labels that name their classes, where a leading background is no class."""
    if listed := read_class_list(tree):
        return listed[listed[0] == "_background_" :]
    for path in tree.notes:
        if name_of(path).lower() == "labelmap.txt":
            with blaming(tree.show(path)):
                lines = (line for line in read_lines(tree.root + path) if line[0] != "#")
                names = [clean(line.partition(":")[0]) for line in lines]
            return [name for name in names if name and name != "background"] or None
    return None


def write_class_list(classes: Sequence[str], root: Path) -> None:
    (root / "classes.txt").write_bytes("".join(f"{name}\n" for name in classes).encode())


def clean(name: str) -> str:
    """Without outer white space, and with accents composed as a keyboard types them."""
    return unicodedata.normalize("NFC", name.strip())


def settle_classes(
    listed: Sequence[str] | None, used: Collection[str], options: ReadOptions, problems: Problems
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The final classes, and each original name's place among them, or -1 if it is dropped.

    Raises InputError with causes that lack the dataset's name.
    """
    extra = sorted(set(used).difference(listed or ()))
    original = list(dict.fromkeys([*(listed or ()), *extra]))
    rename = {clean(old): clean(new) for old, new in options.rename.items()}
    drop = set(map(clean, options.drop))
    known = f"Its classes are: {', '.join(original[:50])}."
    if unknown := sorted({*rename, *drop.difference(rename.values())}.difference(original)):
        raise InputError(f"there is no class {', '.join(unknown)} to rename or drop. {known}")
    kept = {old: rename.get(old, old) for old in original if old not in drop}
    kept = {old: new for old, new in kept.items() if new not in drop or new in original}
    if options.classes is not None:
        classes = list(dict.fromkeys(map(clean, options.classes)))
        if lacking := sorted({kept[old] for old in used if old in kept}.difference(classes)):
            raise InputError(
                f"--classes lacks {', '.join(lacking)}, which the labels use. Add them to it, or"
                " use --rename or --drop."
            )
    elif listed is None:
        classes = sorted(set(kept.values()))
    else:
        classes = list(dict.fromkeys(kept.values()))
        problems.add(_UNLISTED, *extra)
    problems.add(_REPEATED, *(name for name, times in Counter(listed).items() if times > 1))
    check_names(classes)
    _warn_of_look_alikes(classes, problems)
    place = {name: k for k, name in enumerate(classes)}
    return tuple(classes), {old: place.get(kept.get(old, ""), -1) for old in original}


def check_names(classes: Sequence[str]) -> None:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"there are more classes than the limit of {MAX_CLASSES:,}.")
    for name in classes:
        if not name or _UNWRITABLE.search(name):
            raise InputError(
                f"the class name {name!r} is empty or has a control character. Use --rename."
            )


def _warn_of_look_alikes(classes: Sequence[str], problems: Problems) -> None:
    groups: dict[str, list[str]] = {}
    for name in classes:
        groups.setdefault(re.sub(r"[\s_-]", "", fold(name)), []).append(name)
    alike = (" / ".join(map(repr, group)) for group in groups.values() if len(group) > 1)
    problems.add(_LOOK_ALIKE, *alike)
