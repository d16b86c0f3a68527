"""Keep networks working in a forked process, which inherits the libraries' thread pools without their threads."""

import ctypes
import os
import sys

_pool_owners: list[object] = []
_forked = False


def uses_thread_pool(owner: object = None) -> None:
    """Declare that this process has started a library's thread pool.

    Args:
        owner: An object whose destructor waits for the pool's threads. A forked child never destroys it.
    """
    if owner not in _pool_owners:
        _pool_owners.append(owner)


def forked() -> bool:
    """Return whether this process was forked from one with a thread pool, and so must not hand work to it."""
    return _forked


def _after_fork() -> None:
    global _forked
    if not _pool_owners:
        return
    _forked = True
    for owner in _pool_owners:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))  # or the child would hang when it exits
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # as a DataLoader's workers do: GNU OpenMP would wait for the parent's threads


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)
