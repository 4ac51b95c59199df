"""A run's files. Each is replaced whole, so a run can be killed at any moment."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, field
from torch import Tensor

from pcbbench import models
from pcbbench.core.problems import InputError
from pcbbench.core.records import decode_record, read_record, write_record
from pcbbench.core.staging import PathLike, check_output, staged_file, staged_folder
from pcbbench.models.checkpoints import WEIGHTS_FILE, open_tensors, write_tensors
from pcbbench.training.plan import Plan

FORMAT_VERSION = 1
_STATE_KEY = "pcbbench-state"
_START_AGAIN = "Start again with --overwrite in place of --resume."
VAL = "val_"
"""What the names of validation scores begin with, in the log and in a checkpoint's notes."""


class Position(Struct):
    """How far a run has come. done: the share of its budget. log: the rows of `log.csv`."""

    steps: int = 0
    samples: int = 0
    done: float = 0.0
    seconds: float = 0.0
    stepping_seconds: float = 0.0
    loading_seconds: float = 0.0
    validations_without_gain: int = 0
    log: list[dict[str, int | float]] = field(default_factory=list)


class Outcome(Struct, frozen=True):
    """validation: the kept weights' scores on val. kept_at: the samples that they had seen."""

    hardware: str
    steps: int
    samples: int
    seconds: float
    samples_per_second: float
    loading_share: float
    stopped_early: bool
    kept_at: int
    validation: dict[str, float]


class Trained(Struct, frozen=True):
    """`run.json`. It has no outcome until the run has ended."""

    format_version: int
    plan: Plan
    outcome: Outcome | None = None


class _State(Struct):
    format_version: int
    description: models.Description
    position: Position


class RunFolder:
    def __init__(self, out: PathLike) -> None:
        self.path = Path(out)
        self.weights, self.curves = self.path / WEIGHTS_FILE, self.path / "curves.png"
        self.record, self.state = self.path / "run.json", self.path / "state.safetensors"
        self._lock = FileLock(self.path / ".lock", timeout=0)

    def read(self) -> Trained:
        return read_record(self.record, Trained, FORMAT_VERSION, _START_AGAIN)

    def check_free(self, overwrite: bool, inputs: Iterable[PathLike]) -> None:
        """Refuse, before any work, a place where a new run may not go."""
        if self.record.is_file():
            if not overwrite:
                raise InputError(
                    f"{self.path}: it holds a run already. Pass --resume to continue that, or"
                    " --overwrite to replace it, or choose another name."
                )
            with self.held():
                pass
        check_output(self.path, True, inputs)
        taken = any(self.path.iterdir()) if self.path.is_dir() else self.path.exists()
        if taken and not self.record.is_file():
            raise InputError(
                f"{self.path}: it already exists and is not a run, so even --overwrite leaves it"
                " alone. Name a new folder."
            )

    def check_own(self, file: Path, description: models.Description, plan: Plan) -> None:
        """Another run's weights or state would pass for this one's wherever their shapes fit."""
        for key, own in plan.notes.items():
            if description.notes.get(key, own) != own:
                raise InputError(
                    f"{file}: it is from a run with another {key} than {self.record.name} gives."
                    f" {_START_AGAIN}"
                )

    def create(self, plan: Plan, overwrite: bool) -> None:
        with staged_folder(self.path, overwrite) as stage:
            write_record(stage / self.record.name, Trained(FORMAT_VERSION, plan))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other runs out. The system lets go if this process is killed."""
        try:
            self._lock.acquire()
        except Timeout as error:
            raise InputError(
                f"{self.path}: another process is training here. Wait for it, or stop it."
            ) from error
        try:
            yield
        finally:
            self._lock.release()

    def kept(self) -> tuple[dict[str, float], int]:
        """The scores of the weights kept so far, and the samples that they had seen."""
        notes = models.read_description(self.weights).notes if self.weights.exists() else {}
        scores = {name[len(VAL) :]: float(notes[name]) for name in notes if name.startswith(VAL)}
        return scores, int(notes.get("samples", 0))

    def write_state(
        self, description: models.Description, position: Position, tensors: Mapping[str, Tensor]
    ) -> None:
        header = msgspec.json.encode(_State(FORMAT_VERSION, description, position)).decode()
        packed = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        write_tensors(self.state, packed, {_STATE_KEY: header}, overwrite=True)

    def read_state(self) -> tuple[models.Description, Position, dict[str, Tensor]]:
        with open_tensors(self.state) as file:
            try:
                state = decode_record(
                    (file.metadata() or {})[_STATE_KEY], _State, FORMAT_VERSION, self.state
                )
            except (KeyError, msgspec.DecodeError, RecursionError) as error:
                raise self.bad_state(error) from error
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return state.description, state.position, tensors

    def bad_state(self, cause: Exception) -> InputError:
        return InputError(f"{self.state}: this is not the run's state ({cause}). {_START_AGAIN}")

    def write_log(self, rows: list[dict[str, Any]]) -> None:
        columns = list(dict.fromkeys(name for row in rows for name in row))
        with (
            staged_file(self.path / "log.csv", overwrite=True) as stage,
            stage.open("w", newline="") as file,
        ):
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows)

    def finish(self, plan: Plan, outcome: Outcome) -> None:
        with staged_file(self.record, overwrite=True) as stage:
            write_record(stage, Trained(FORMAT_VERSION, plan, outcome))
        self.state.unlink(missing_ok=True)
