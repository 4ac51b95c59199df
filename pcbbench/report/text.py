"""Users' names, made fit to show."""

from collections.abc import Sequence

from pcbbench.core.text import printable


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names tend to differ at an end."""
    text, half = printable(text), (most - 1) // 2
    return text if len(text) <= most else f"{text[: most - 1 - half]}…{text[-half:]}"


def counted(count: float | None, noun: str, plural: str = "") -> str:
    return f"{count or 0:,.0f} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    quoted = [f"“{shortened(name, 40)}”" for name in names[:most]]
    *others, last = quoted + [f"{len(names) - most:,} more"] * (len(names) > most)
    return f"{', '.join(others)} and {last}" if others else last
