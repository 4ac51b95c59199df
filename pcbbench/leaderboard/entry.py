"""An entry's folder: `result.json`, the predictions, and perhaps the weights. All are data."""

import gzip
import re
import zlib
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pcbbench.core.fingerprint import file_hash
from pcbbench.core.problems import InputError
from pcbbench.core.records import read_record
from pcbbench.evaluation.scorecard import RESULT_FILE
from pcbbench.leaderboard.locating import CLUTTER
from pcbbench.metrics.figures import Figures
from pcbbench.recipes.dataset import Sha256
from pcbbench.recipes.parsing import Record, Task

FORMAT_VERSION = 1
PREDICTIONS_FILE = "predictions.json.gz"
WEIGHTS_FILE = "weights.safetensors"
LARGEST_FILE = 8_000_000
LARGEST_UNPACKED = 200_000_000
LONGEST_TEXT = 300
SUBMIT_AGAIN = "Run `pcbbench submit` again, and edit nothing that it writes."

Text: TypeAlias = Annotated[str, Meta(pattern=r"\S", max_length=LONGEST_TEXT)]
Address: TypeAlias = Annotated[
    str, Meta(pattern=r"^https?://[\w.-]+(:\d+)?([/?#]\S*)?\Z", max_length=LONGEST_TEXT)
]
Rate: TypeAlias = Annotated[float, Meta(ge=1e-6, le=1e9)]
Seed: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]

_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")


class Training(Record, frozen=True):
    data: Text
    budget: Text
    pretraining: Text
    seed: Seed | None


class EntrySpeed(Record, frozen=True):
    """As the submitter measured it. Only entries with one `hardware` are compared."""

    fps: Rate
    latency_ms: dict[str, float]
    hardware: Text
    runtime: Text | None


class Entry(Record, frozen=True):
    """`result.json`. Keys that a run's result also has mean the same.

    model: the entry's name, and its folder's.
    tile, overlap: the options with which `submit` ran the model, if it did.
    slices: the scores of seen and unseen boards, where the leaderboard keeps them apart.
    """

    format_version: int
    model: str
    author: Text
    url: Address | None
    notes: Text | None
    training: Training
    uses_template: bool
    weights_sha256: Sha256 | None
    tile: int | Literal["auto", "off"] | None
    overlap: int | None
    speed: EntrySpeed | None
    created: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT[\d:+]{14}\Z")]
    leaderboard: str
    rules_hash: Sha256
    dataset: str
    task: Task
    split: str
    images: int
    labels_hash: Sha256
    protocol: str
    max_detections: int | None
    metrics: Figures
    per_class: dict[str, Figures]
    slices: dict[str, Figures]


def check_name(name: str, option: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r}: a name has up to 64 ASCII letters, digits, dots, dashes and underscores,"
            f" and starts and ends with a letter or digit. {option}"
        )


def read_entry(folder: Path) -> Entry:
    """The entry, if its folder holds what it should and no more. This needs no dataset."""
    _check_files(folder)
    entry = read_record(folder / RESULT_FILE, Entry, FORMAT_VERSION, SUBMIT_AGAIN)
    check_name(folder.name, SUBMIT_AGAIN)
    if entry.model != folder.name:
        raise InputError(f"{folder}: its {RESULT_FILE} names it {entry.model!r}. {SUBMIT_AGAIN}")
    weights = folder / WEIGHTS_FILE
    if weights.exists() and file_hash(weights) != entry.weights_sha256:
        raise InputError(f"{weights}: its SHA-256 is not the one in {RESULT_FILE}. {SUBMIT_AGAIN}")
    _check_unpacked_size(folder / PREDICTIONS_FILE)
    return entry


def _check_files(folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        raise InputError(f"{folder}: an entry is a folder, and this is a file or link. Remove it.")
    if folder.name.startswith("."):
        raise InputError(f"{folder}: not an entry, and perhaps left by a killed submit. Remove it.")
    needed = (RESULT_FILE, PREDICTIONS_FILE)
    for path in sorted(folder.iterdir()):
        if path.name not in (*needed, WEIGHTS_FILE, *CLUTTER):
            raise InputError(
                f"{path}: an entry holds only {', '.join(needed)} and {WEIGHTS_FILE}. Remove it."
            )
        if path.is_symlink() or not path.is_file():
            raise InputError(f"{path}: this is a link or a folder, not a file. {SUBMIT_AGAIN}")
        if (size := path.stat().st_size) > LARGEST_FILE:
            raise InputError(
                f"{path}: it has {size:,} bytes, over the limit of 8 MB. {SUBMIT_AGAIN}"
            )
    for name in needed:
        if not (folder / name).exists():
            raise InputError(f"{folder}: it has no {name}. {SUBMIT_AGAIN}")


def _check_unpacked_size(path: Path) -> None:
    try:
        with gzip.open(path) as file:
            size = file.seek(LARGEST_UNPACKED + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: it cannot be unpacked ({error}). {SUBMIT_AGAIN}") from error
    if size > LARGEST_UNPACKED:
        raise InputError(f"{path}: it unpacks to more than the limit of 200 MB. {SUBMIT_AGAIN}")
