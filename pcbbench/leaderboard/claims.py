"""What an entry says of its model: taken from a run where there is one, and from the submitter."""

from collections.abc import Mapping
from typing import Any

import msgspec

from pcbbench.benchmark.result import Result
from pcbbench.core.problems import InputError
from pcbbench.leaderboard.entry import LONGEST_TEXT, Address, Rate, Seed, Text
from pcbbench.report.text import counted

_TEXT = Text, f"some text, of at most {LONGEST_TEXT} characters"
_FORMS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["author", "notes", "training_data", "budget", "pretraining"], _TEXT),
    **dict.fromkeys(["hardware", "runtime"], _TEXT),
    "url": (Address, f"an http or https address of at most {LONGEST_TEXT} characters"),
    "seed": (Seed, "a whole number from 0 up"),
    "fps": (Rate, "a number above 0"),
    "template": (bool, "True or False"),
}
_NEEDED = {
    "training_data": "--training-data",
    "budget": "--budget",
    "pretraining": "--pretraining",
    "template": "--template or --no-template",
}


def checked_claims(**given: object) -> dict[str, Any]:
    """Those that were given, with text on one line."""
    claims = {}
    for key, value in given.items():
        if value is None and key != "author":
            continue
        kind, form = _FORMS[key]
        try:
            tidy = " ".join(value.encode().decode().split()) if isinstance(value, str) else value
            claims[key] = msgspec.convert(tidy, kind)
        except (msgspec.ValidationError, UnicodeError):
            option = key.replace("_", "-")
            raise InputError(f"--{option} takes {form}, not {value!r:.60}.") from None
    if ("fps" in claims) != ("hardware" in claims):
        raise InputError("--fps and --hardware go together: a speed means nothing without it.")
    return claims


def require_claims(claims: Mapping[str, Any], label: str, named: bool = True) -> None:
    missing = [option for key, option in _NEEDED.items() if key not in claims]
    if not (missing or named):
        raise InputError(f"{label}: predictions do not name their model. Add --name.")
    if missing:
        missing = ["--name"] * (not named) + missing
        raise InputError(
            f"{label}: this does not say how the model was made. Add {', '.join(missing)}; the"
            ' answer may be "none" or "unknown".'
        )


def claims_of(result: Result, given: Mapping[str, Any]) -> dict[str, Any]:
    """The submitter's words win, bar a fact that the run knows better."""
    if given.get("template", result.uses_template) != result.uses_template:
        uses = "uses" if result.uses_template else "does not use"
        raise InputError(f"{result.model}: it {uses} templates. Leave out the template option.")
    known = _training(result.details) | {"template": result.uses_template}
    return known | ({} if "fps" in given else _speed(result)) | dict(given)


def training_notes(result: Result) -> Mapping[str, Any]:
    notes = result.details.get("training")
    return notes if isinstance(notes, dict) else {}


def _training(details: Mapping[str, Any]) -> dict[str, Any]:
    match details:
        case {"settings": dict(), "training": str(data)}:  # a classical baseline
            return {"training_data": data, "budget": "none", "pretraining": "none"}
        case {
            "pretrained": str() | None as start,
            "training": {
                "dataset": name,
                "split": split,
                "budget": budget,
                "hardware": hardware,
            } as notes,
        }:
            spent = f"{budget}, {hardware}"
            if notes.get("budget_spent", 1) < 1 or "samples" not in str(budget):
                spent += f"; weights kept at {notes.get('samples', 0):,} samples"
            return {
                "training_data": f"{name}, {split} split",
                "budget": spent,
                "pretraining": start or "none",
                "seed": notes.get("seed"),
            }
    return {}


def _speed(result: Result) -> dict[str, Any]:
    speed, machine = result.speed, result.environment
    hardware = f"{machine.processor}, {counted(machine.cores, 'core')}"
    if speed.device not in (None, "cpu"):
        hardware = f"{speed.device_name or speed.device}, with {hardware}"
    runtime = speed.runtime or ""
    precision = None if (speed.precision or "") in runtime else speed.precision
    how = [runtime, precision, speed.threads and counted(speed.threads, "thread")]
    return {
        "fps": speed.fps,
        "latency_ms": speed.latency_ms,
        "hardware": hardware,
        "runtime": ", ".join(part for part in how if part) or None,
    }
