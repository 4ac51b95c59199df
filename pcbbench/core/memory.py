"""Keeping memory management out of the way of hot loops."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@contextmanager
def paused_collector() -> Iterator[None]:
    """For work that builds many small containers and no cycles, which it would keep scanning."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def reuse_large_blocks() -> None:
    """Make glibc keep freed image-sized blocks, in place of faulting their pages in each time.

    It raises its thresholds to the largest block freed so far; this one is never touched.
    Reading sparse masks takes less than half the time with it.
    """
    bytes(2**24)


def keep_freed_memory() -> None:
    """The same for a training step's tensors, which outgrow what glibc would keep by itself.

    It holds up to 1 GiB for the rest of the process, so readers do not use it.
    """
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
