"""Work on several inputs at once. The decoders and the runtime let go of Python's lock, so threads will do."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import cv2

A = TypeVar("A")
B = TypeVar("B")

MAX_WORKERS = 8  # each may hold a decoded photo and a network's activations
AHEAD = 48  # results that wait for their reader, at most


@cache
def workers() -> int:
    return min(MAX_WORKERS, cv2.getNumberOfCPUs())  # which, unlike os.cpu_count, heeds a container's limits


def in_order(
    function: Callable[[A], B], items: Iterable[A], lasts: Callable[[A], bool] = lambda item: True
) -> Iterator[B]:
    """As `map`, but working ahead of the reader. An item that may not last is done before the next is asked for."""
    pool, pending = ThreadPoolExecutor(workers()), deque[Future[B]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if not lasts(item):
                wait([pending[-1]])
            while pending and (len(pending) > AHEAD or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
