"""Work on several inputs at once. The decoders and the runtime release the GIL, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

import cv2

MAX_WORKERS = 8  # each may hold a decoded photo and a network's activations
AHEAD = 48


@cache
def cores() -> int:
    """Count the cores that this process may use. Unlike `os.cpu_count`, this heeds a container's CPU quota."""
    return cv2.getNumberOfCPUs()


def workers() -> int:
    """Return how many inputs are worked on at once."""
    return min(MAX_WORKERS, cores())


def in_order[A, B](
    function: Callable[[A], B],
    items: Iterable[A],
    lasts: Callable[[A], bool] = lambda item: True,
    threads: int | None = None,
    ahead: int = AHEAD,
) -> Iterator[B]:
    """Map a function over items in threads, ahead of the reader.

    Args:
        function: Called from several threads at once.
        items: Read lazily.
        lasts: Whether an item stays valid once the next is asked for. One that does not, such as a buffer that its
            source reuses, is finished first.
        threads: By default `workers()`.
        ahead: The most results that may wait for the reader.

    Yields:
        The results, in the order of the items.
    """
    pool, pending = ThreadPoolExecutor(threads or workers()), deque[Future[B]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if not lasts(item):
                wait([pending[-1]])
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
