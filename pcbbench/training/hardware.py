"""The device, its precision, and the processes that train together."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from pcbbench.core.memory import keep_freed_memory
from pcbbench.core.parallel import core_count
from pcbbench.models.devices import choose_device, choose_precision

_MOST_WORKERS = 8
_LONGEST_WAIT = timedelta(hours=2)  # the others wait while the first process validates


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    rank: int = 0
    world_size: int = 1

    def __str__(self) -> str:
        processes = f"{self.world_size} x " if self.world_size > 1 else ""
        return f"{processes}{self.device.type} in {self.precision}"

    @property
    def leads(self) -> bool:
        """Whether this is the process that validates, reports and writes."""
        return self.rank == 0

    @property
    def workers(self) -> int:
        """Loader processes. On a CPU, each takes a core from the network."""
        cores = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        return max(min(cores // 4 if self.device.type == "cpu" else cores - 1, _MOST_WORKERS), 0)

    def agreed(self, value: float) -> float:
        """The leader's value, in every process. Each waits here for the leader."""
        if self.world_size == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def open_hardware(device: str, precision: str) -> Iterator[Hardware]:
    """Under torchrun, this joins the other processes. The caller's random state is kept."""
    chosen = choose_device(device)
    precision = choose_precision(precision, chosen)
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    if chosen.type == "cpu":
        keep_freed_memory()
    joining = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not _in_group()
    if joining:
        backend = "nccl" if chosen.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    ranks = (distributed.get_rank(), distributed.get_world_size()) if _in_group() else (0, 1)
    try:
        with torch.random.fork_rng([chosen] if chosen.type == "cuda" else []):
            yield Hardware(chosen, precision, *ranks)
    finally:
        if joining:
            distributed.destroy_process_group()


def _in_group() -> bool:
    return distributed.is_available() and distributed.is_initialized()
