"""What went wrong with input: refusals, and problems that were dealt with."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

EXAMPLES_KEPT = 5

Level: TypeAlias = Literal["note", "warning", "loss"]
"""A note states a reading, a warning a repair or a doubt, a loss what the output cannot hold."""


class InputError(ValueError):
    """Input that cannot be used. Each of its `faults` gives the file, the cause and the fix."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


def skippable(*faults: str) -> InputError:
    """The refusal of bad files that a dataset could do without."""
    error = InputError(*faults)
    error.add_note("`pcbbench convert --skip-bad` writes a copy without the bad files.")
    return error


@dataclass(frozen=True)
class Kind:
    """One sort of problem. `name` is stable, for scripts; `message` is for people."""

    name: str
    message: str
    level: Level = "warning"


@dataclass(frozen=True)
class Problem:
    kind: str
    level: Level
    message: str
    count: int
    examples: tuple[str, ...]


class Problems:
    """Counts problems by kind and keeps the first few examples of each."""

    def __init__(self) -> None:
        self._counts: dict[Kind, int] = {}
        self._examples: dict[Kind, list[str]] = {}

    def add(self, kind: Kind, *examples: str, count: int | None = None) -> None:
        """Record one case per example, or `count` cases. With neither, nothing is recorded."""
        count = len(examples) if count is None else int(count)
        if not count:
            return
        self._counts[kind] = self._counts.get(kind, 0) + count
        kept = self._examples.setdefault(kind, [])
        for example in examples:
            if len(kept) == EXAMPLES_KEPT:
                break
            if example not in kept:
                kept.append(example)

    def merge(self, other: "Problems") -> None:
        for kind, count in other._counts.items():
            self.add(kind, *other._examples[kind], count=count)

    def found(self) -> tuple[Problem, ...]:
        return tuple(
            Problem(kind.name, kind.level, kind.message, count, tuple(self._examples[kind]))
            for kind, count in self._counts.items()
        )
