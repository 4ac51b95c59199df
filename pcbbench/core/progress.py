"""Progress on stderr, for work that turns out to be long."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pcbbench.core.text import printable

T = TypeVar("T")

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 10.0


def progress(
    steps: Iterable[T],
    total: int | None,
    label: str,
    size: Callable[[T], int] = lambda _: 1,
    unit: str = "it",
) -> Iterator[T]:
    """Yield `steps`, each worth `size(step)` of `total`.

    A terminal gets a bar, and a log a few plain lines. TQDM_DISABLE=1 hides both.
    """
    if os.environ.get("TQDM_DISABLE"):
        return iter(steps)
    return (_with_bar if sys.stderr.isatty() else _with_lines)(steps, total, label, size, unit)


def _with_bar(
    steps: Iterable[T], total: int | None, label: str, size: Callable[[T], int], unit: str
) -> Iterator[T]:
    remaining, done = iter(steps), 0
    deadline = time.monotonic() + _QUIET_SECONDS
    for step in remaining:
        yield step
        done += size(step)
        if time.monotonic() > deadline and done != total:
            break
    else:
        return
    from tqdm import tqdm  # short jobs never pay for this import

    with tqdm(
        desc=label, total=total, initial=done, leave=False, unit=unit, unit_scale=unit == "B"
    ) as bar:
        for step in remaining:
            yield step
            bar.update(size(step))


def _with_lines(
    steps: Iterable[T], total: int | None, label: str, size: Callable[[T], int], unit: str
) -> Iterator[T]:
    """At most a line for each tenth of the work, and none sooner than ten seconds apart."""
    start = said_at = time.monotonic()
    done = said = 0
    for step in steps:
        yield step
        done += size(step)
        now = time.monotonic()
        news = not total or said + total / 10 <= done < total
        if news and now - said_at >= _SECONDS_BETWEEN_LINES:
            amount = f"{100 * done // total}%" if total else f"{done:,} {unit}"
            print(f"{printable(label)}: {amount} after {now - start:,.0f} s", file=sys.stderr)
            said, said_at = done, now
