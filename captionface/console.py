"""Progress bars and notes for people. All of it goes to standard error, so standard output stays data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from rich.console import Console

messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
_held_notes: ContextVar[list[str] | None] = ContextVar("held_notes", default=None)


def progress[T](items: Sequence[T], description: str) -> Iterator[T]:
    """Yield the items, with a progress bar if standard error is a terminal."""
    from rich.progress import Progress

    with Progress(console=messages, transient=True, redirect_stdout=False, disable=not messages.is_terminal) as bar:
        yield from bar.track(items, description=description)


@contextmanager
def waiting(description: str) -> Iterator[None]:
    """Show what is going on, in a terminal, for as long as the block lasts."""
    if not messages.is_terminal:
        yield
        return
    with messages.status(description):
        yield


@cache
def note(text: str) -> None:
    """Print a note, once in a process however often it is given."""
    messages.print(f"note: {printable(text)}")


def closing_note(text: str) -> None:
    """Print a note at the end of the `closing_notes` block around the call, or at once if there is none."""
    if (held := _held_notes.get()) is None:
        messages.print(f"note: {printable(text)}")
    else:
        held.append(text)


@contextmanager
def closing_notes() -> Iterator[None]:
    """Hold back each `closing_note` until the block ends, so that a long run's output does not bury it."""
    held: list[str] = []
    token = _held_notes.set(held)
    try:
        yield
    finally:
        _held_notes.reset(token)
        for text in dict.fromkeys(held):
            closing_note(text)


def printable(text: str) -> str:
    """Return the text with control characters spelt out, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
