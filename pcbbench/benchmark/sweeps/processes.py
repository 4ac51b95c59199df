"""Each cell runs in a process of its own, so that a crash costs only that cell."""

import subprocess
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import TypeAlias

import msgspec

from pcbbench.benchmark.sweeps.job import Job
from pcbbench.core.children import child_command, child_environment
from pcbbench.core.parallel import core_count

ERROR = "error: "
FAILED = 2
"""The exit code of a cell whose log ends with the cause, on a line that starts with `ERROR`."""

Endings: TypeAlias = Generator[tuple[Job, str | None], None, None]
"""Jobs as they end, each with why it failed or None. Closing it stops the rest."""

_POLL_SECONDS = 0.05


class CellProcess:
    def __init__(self, job: Job) -> None:
        self.job, self.log = job, job.folder.log(job.cell)
        self.log.parent.mkdir(parents=True, exist_ok=True)
        changes = {"PYTHONIOENCODING": "utf-8"}
        if job.cores:
            changes["OMP_NUM_THREADS"] = str(job.cores)
        module = f"{__package__}.cell"
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                child_command(module, msgspec.json.encode(job).decode()),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=child_environment() | changes,
            )

    def ended(self) -> bool:
        return self._process.poll() is not None

    def failure(self) -> str | None:
        """Wait for the end, and say why the cell failed, if it did."""
        try:
            code = self._process.wait()
        finally:
            self.stop()
        if code == FAILED:
            lines = self.log.read_text("utf-8", "replace").splitlines()
            if causes := [line for line in lines if line.startswith(ERROR)]:
                return causes[-1].removeprefix(ERROR)
        if code < 0:
            return f"its process was killed by signal {-code}, perhaps for lack of memory."
        return f"its process ended with code {code}." if code else None

    def stop(self) -> None:
        with self._process:
            self._process.kill()


def run_locally(
    jobs: Sequence[Job], at_once: int, devices: Sequence[str], report: Callable[[str], None]
) -> Endings:
    """The `at_once` slots take the devices in turn, and share the cores."""
    at_once = min(at_once, len(jobs))
    cores = max(core_count() // at_once, 1) if at_once > 1 else None
    waiting = deque(jobs)
    running: dict[int, CellProcess] = {}
    try:
        while waiting or running:
            for slot in range(at_once):
                if slot in running and running[slot].ended():
                    process = running.pop(slot)
                    yield process.job, process.failure()
                if slot not in running and waiting:
                    device = devices[slot % len(devices)]
                    job = replace(waiting.popleft(), device=device, cores=cores)
                    running[slot] = CellProcess(job)
                    report(f"Started {job.cell}. Log: {running[slot].log}")
            time.sleep(_POLL_SECONDS)
    finally:
        for process in running.values():
            process.stop()
