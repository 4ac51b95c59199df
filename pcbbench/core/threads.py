"""An ordered map in threads, for work during which NumPy, OpenCV or a file releases the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from typing import TypeVar

from pcbbench.core.parallel import core_count
from pcbbench.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8


def map_threads(
    work: Callable[[T], R], items: Sequence[T], label: str, worthwhile: bool = True
) -> Generator[R, None, None]:
    """Yield `work(item)` in order, with progress, holding only a few results at a time."""
    threads = min(core_count(), len(items), _MOST_THREADS)
    if threads < 2 or not worthwhile:
        yield from progress(map(work, items), len(items), label)
        return
    with closing(map_ahead(work, items, threads)) as results:
        yield from progress(results, len(items), label)


def map_ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    """Yield `work(item)` in order, while each thread works up to two items ahead."""
    from concurrent.futures import Future, ThreadPoolExecutor  # small jobs skip this import

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
