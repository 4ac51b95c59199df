"""Checks of an option's value, worded alike in every command."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from pcbbench.core.problems import InputError


def check_number(option: str, value: Any, least: float, most: float, whole: bool = False) -> None:
    """None passes, since it stands for an option that was left out."""
    if value is not None:
        require_number(option, value, least, most, whole)


def require_number(option: str, value: Any, least: float, most: float, whole: bool = False) -> None:
    kind = Integral if whole else Real
    if isinstance(value, bool) or not (isinstance(value, kind) and least <= float(value) <= most):
        noun = "a whole number" if whole else "a number"
        raise InputError(f"{option} must be {noun} from {least:,} to {most:,}, not {value!r}.")


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """None passes, as in `check_number`."""
    if value is not None:
        require_choice(option, value, choices)


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        *others, last = choices
        raise InputError(f"{option} must be {', '.join(others)} or {last}, not {value!r}.")
