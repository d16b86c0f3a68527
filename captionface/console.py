"""Progress bars and notes for people. All of it goes to standard error, so standard output stays data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return track(items, description, total=total, console=messages, transient=True, disable=not messages.is_terminal)
