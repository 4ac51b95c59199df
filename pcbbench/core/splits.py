"""Split names."""

import re
from collections.abc import Collection

from pcbbench.core.problems import InputError

UNSPLIT = "all"
"""The one split of a dataset that names none."""

TRAINED_ON = ("train", "trainval")

_SPELLING = re.compile(
    r"(?:(?P<trainval>train[-_]?val)|(?P<train>train(?:ing)?)|(?P<val>val(?:id(?:ation)?)?)"
    r"|(?P<test>test(?:ing|-dev)?))(?:[-_ ]?(?:set|data))?(?:[-_]?(?:19|20)\d\d)?",
    re.IGNORECASE,
)


def usual_split(name: str) -> str | None:
    """`train`, `val`, `test` or `trainval` for their usual spellings, such as `Valid`."""
    match = _SPELLING.fullmatch(name)
    return match.lastgroup if match else None


def choose_split(
    splits: Collection[str], name: str | None, source: str, option: str = "--split"
) -> str:
    """The named split or, for None, test, else val, else the only one."""
    wanted = ["test", "val"] if name is None else [name, usual_split(name) or name]
    if name is None and len(splits) == 1:
        wanted += splits
    for candidate in wanted:
        if candidate in splits:
            return candidate
    cause = "there is no test or val split" if name is None else f"there is no split {name!r}"
    raise InputError(f"{source}: {cause}. Choose one with {option}: {', '.join(splits)}.")
