"""File and folder names: what they mean, how they compare and how they are made safe."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from pcbbench.core.images import stem_of
from pcbbench.core.splits import usual_split

IMAGE_EXTENSIONS = frozenset(
    ["jpg", "jpeg", "jpe", "jfif", "png", "bmp", "tif", "tiff", "webp", "pgm", "ppm", "gif"]
)

ARCHIVE_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
IMAGE_FOLDER = re.compile(r"(jpe?g|png)?_?(images?|imgs?)(_dir)?", re.IGNORECASE)
TEMPLATE_FOLDER = re.compile(r"templates", re.IGNORECASE)
MASK_FOLDER = re.compile(
    r"((train|val|test|binary|gt|seg|defect)\w*[-_ ])?masks?|ground_?truths?"
    r"|segmentation_?(class(aug|png)?)?",
    re.IGNORECASE,
)
LABEL_FOLDER = re.compile(
    r"labels?|annotations?|anns?(_dir)?|annots?|xmls?|jsons?|txts?|gt|seg", re.IGNORECASE
)
DERIVED_FOLDER = re.compile(r"segmentationobject.*|.*visuali[sz]ations?", re.IGNORECASE)

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff<>:"/\\|?*]')
_UNSAFE_ENDS = re.compile(r"^\.[._]|^\.$|^\s|\s$")
_LONGEST_NAME = 200


def fold(name: str) -> str:
    """The same for names that Windows or macOS take for one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def parts_of(written: str) -> list[str]:
    """The folders and name in a path from any system."""
    return [part for part in written.strip().replace("\\", "/").split("/") if part not in ("", ".")]


def extension_of(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def image_stem(name: str) -> str:
    """The stem of a name that may have been written with or without its extension."""
    return stem_of(name) if extension_of(name) in IMAGE_EXTENSIONS else name


def within(folder: str, *roles: re.Pattern[str]) -> bool:
    return any(role.fullmatch(part) for part in folder.split("/") for role in roles)


@lru_cache(maxsize=4096)
def role_of(folder: str) -> re.Pattern[str] | None:
    """What the innermost telling folder says that its pictures are."""
    role = None
    for part in folder.split("/"):
        roles = IMAGE_FOLDER, TEMPLATE_FOLDER, MASK_FOLDER, DERIVED_FOLDER
        role = next((known for known in roles if known.fullmatch(part)), role)
    return role


@lru_cache(maxsize=4096)
def split_of(folder: str) -> str | None:
    """The innermost split that a folder's path names, also as in `obj_train_data`."""
    for part in reversed(folder.split("/")):
        words = [word for word in re.split(r"[-_ ]", part) if not _is_filler(word)]
        if split := usual_split(part) or (len(words) == 1 and usual_split(words[0])):
            return split
    return None


@lru_cache(maxsize=4096)
def place_of(folder: str) -> tuple[str, ...]:
    """What a folder of images and the folder of their labels have in common."""
    parts = (part for part in folder.split("/") if part and not _is_role(part))
    return tuple(split_of(part) or fold(part) for part in parts)


def split_in_name(stem: str) -> str | None:
    """The last split that a file's stem names, as in `pcb_test_rig_train`."""
    words = filter(None, map(usual_split, reversed(re.split(r"[-_. ]", stem))))
    return usual_split(stem) or next(words, None)


def _is_role(part: str) -> bool:
    roles = IMAGE_FOLDER, TEMPLATE_FOLDER, MASK_FOLDER, LABEL_FOLDER
    return within(part, *roles) and not split_of(part)


def _is_filler(word: str) -> bool:
    return word.lower() in ("obj", "data") or within(word, IMAGE_FOLDER, MASK_FOLDER, LABEL_FOLDER)


def safe(name: str) -> str:
    """A name that stays one file name on every system."""
    if len(name) > _LONGEST_NAME // 4:
        name = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
    return _UNSAFE_ENDS.sub("_", _UNSAFE.sub("_", name)) or "_"


def all_safe(names: list[str]) -> list[str]:
    """`safe` for names that end in an extension, with one look settling the usual case."""
    starts = "".join({name[:1] for name in names})
    plain = not _UNSAFE.search("".join(names)) and not re.search(r"[.\s]", starts)
    return names if plain and max(map(len, names)) <= _LONGEST_NAME // 4 else list(map(safe, names))


def distinct(
    names: Sequence[str], scopes: Sequence[str], prefix: Callable[[int], list[str]]
) -> list[str]:
    """Make safe names' stems differ within a scope: clashing ones get a prefix, or a number."""
    renamed = list(names)
    stems = [name.rpartition(".")[0] or name for name in fold("/".join(names)).split("/")]
    if len(set(stems)) == len(stems):
        return renamed
    keys = list(zip(scopes, stems, strict=True))
    counts = Counter(keys)
    taken = {key for key, count in counts.items() if count == 1}
    tries: Counter[str] = Counter()
    for row, key in enumerate(keys):
        if counts[key] == 1:
            continue
        first = name = safe("_".join([*prefix(row), names[row]]))
        while (key[0], fold(stem_of(name))) in taken:
            tries[first] += 1
            name = f"{stem_of(first)}_{tries[first] + 1}{first[len(stem_of(first)) :]}"
        taken.add((key[0], fold(stem_of(name))))
        renamed[row] = name
    return renamed
