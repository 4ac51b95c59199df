"""What the gate found. This is also the JSON of `gate`."""

from dataclasses import dataclass

from pcbbench.benchmark.gate_checks import Check, Tolerances
from pcbbench.report.tables import Column, Table, markdown_text
from pcbbench.report.text import counted
from pcbbench.report.wording import metric_name

_SPECS = {"escapes": ",.0f", "false_calls": ",.0f", "latency": ",.2f"}


@dataclass(frozen=True)
class Verdict:
    """not_compared: what was left out, and why, as sentences."""

    passed: bool
    model: str
    stored_model: str
    dataset: str
    split: str
    images: int
    protocol: str
    score_threshold: float | None
    tolerances: Tolerances
    checks: list[Check]
    not_compared: list[str]

    @property
    def regressions(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    def headline(self) -> str:
        checks = counted(len(self.checks), "check")
        if self.passed:
            return f"Gate passed: {self.model}, {checks}"
        return f"Gate failed: {self.model}, {len(self.regressions):,} of {checks}"

    def notes(self) -> list[str]:
        allowed, kinds = self.tolerances, {check.kind for check in self.checks}
        terms = {
            "overall": f"overall scores may drop by {allowed.overall:g}",
            "class": f"a class's by {allowed.per_class:g}",
            "robustness": f"those under a corruption by {allowed.per_class:g}",
            "escapes": f"escapes may rise by {allowed.escapes:,}",
            "false_calls": f"false calls by {allowed.false_calls:g} per image",
            "latency": f"latency may rise by {100 * allowed.latency:g}%",
        }
        threshold = self.score_threshold
        return [
            f"Against {self.stored_model}, on {counted(self.images, 'image')} of {self.dataset}'s"
            f" {self.split} split, under the {self.protocol} protocol"
            + ("." if threshold is None else f", with calls at scores from {threshold:g}."),
            f"Tolerances: {'; '.join(text for kind, text in terms.items() if kind in kinds)}.",
            *self.not_compared,
        ]

    def table(self) -> Table:
        """Regressions come first."""
        numbers = [Column(title, "g") for title in ("stored", "now", "change", "limit")]
        rows = [_row(check) for check in sorted(self.checks, key=lambda check: check.passed)]
        return Table([Column("check"), *numbers, Column("outcome")], rows)

    def markdown(self) -> str:
        notes = "".join(f"- {markdown_text(note)}\n" for note in self.notes())
        return f"### {markdown_text(self.headline())}\n\n{notes}\n{self.table().markdown()}\n"


def _row(check: Check) -> list[str]:
    spec, value = _SPECS.get(check.kind, ".4f"), check.value
    now = ["missing", "n/a"]
    if value is not None:
        now = [f"{value:{spec}}", f"{value - check.stored:+z{spec}}"]
    outcome = "ok" if check.passed else "REGRESSED"
    return [_title(check), f"{check.stored:{spec}}", *now, f"{check.limit:{spec}}", outcome]


def _title(check: Check) -> str:
    """Its name, with the metric spelt as in every other table."""
    words = check.name.split(" ")
    if check.kind in ("overall", "robustness", "class"):
        place = -1 if check.kind == "class" else 0
        words[place] = metric_name(words[place])
    return " ".join(words)
