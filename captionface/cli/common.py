"""What the `captionface` and `gptface` commands share: options, output and exit statuses."""

import errno
import io
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from captionface import __version__
from captionface.console import closing_notes, messages, printable
from captionface.errors import CaptionFaceError, UsageError
from captionface.runtime.devices import memory_errors

CLOSED_PIPE = 141  # the exit status of a program that SIGPIPE ended


class FaceChoice(StrEnum):
    """The values of `--face`."""

    main = "main"
    all = "all"


ImagePaths = Annotated[
    list[str], typer.Argument(metavar="IMAGE|FOLDER...", help="Photos, or folders to search for them.")
]
FaceOption = Annotated[FaceChoice, typer.Option("--face", help="The large, central face of each photo, or all faces.")]
Aligned = Annotated[bool, typer.Option("--aligned", help="Take 112×112 crops as they are.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else, on standard output.")]
Device = Annotated[str, typer.Option("--device", help="cpu, cpu-fp32, cuda, cuda:N, mps, or torch-cpu.")]
WeightsOption = Annotated[
    Path | None,
    typer.Option("--weights", metavar="RUN|FOLDER|FILE", help="Your own trained files, to replace shipped ones."),
]
EncoderOption = Annotated[
    str,
    typer.Option("--encoder", help="sface, adaface-ir18[:FILE], arcface-ir50:FILE, onnx:FILE, timm:NAME..."),
]


def new_app(purpose: str) -> typer.Typer:
    """Make a Typer app with `--version`, whose help starts with `purpose`."""
    app = typer.Typer(help=purpose, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    def show_version(wanted: bool) -> None:
        if wanted:
            print(__version__)
            raise typer.Exit

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=show_version)] = False,
    ) -> None:
        pass

    return app


class Outcome:
    """Reports inputs that failed, while the rest go on."""

    def __init__(self) -> None:
        self.failed = False

    def fail(self, error: Exception | str) -> None:
        """Print the error as one line, and make the exit status 1."""
        self.failed = True
        messages.print(f"error: {printable(str(error))}")


class _Outlasting:
    """An output stream that outlasts its reader, such as `head`: what is written after that is dropped.

    Args:
        stream: Standard output or standard error.
        stop: Whether to end the command instead.
    """

    def __init__(self, stream: TextIO, stop: bool = False) -> None:
        self._stream, self._stop = stream, stop

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def close(self) -> None:
        """Leave the stream open. A library that logged to it may try to close it at exit, as absl does."""

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())  # or the flush at exit would fail too
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as the latter
                error.filename = self._stream.name
                raise
            if self._stop:
                raise SystemExit(CLOSED_PIPE) from None


@contextmanager
def reporting(only_prints: bool = False) -> Iterator[Outcome]:
    """Run a command's body: turn expected errors into one line each, and survive a closed pipe.

    Args:
        only_prints: Whether standard output is all that the command makes, so that it should stop when nobody reads
            that any more. Otherwise the work is finished.

    Yields:
        What to report failed inputs to.

    Raises:
        SystemExit: With 1 if an input failed, 2 for wrong use, 130 for Ctrl-C, or 141 if a closed pipe stopped it.
    """
    outcome = Outcome()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal's encoding lacks
    out: Any = sys.stdout and _Outlasting(sys.stdout, only_prints)
    err: Any = sys.stderr and _Outlasting(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            try:
                with closing_notes(), memory_errors("free some, or use --device cpu"):
                    yield outcome
            finally:
                print(end="", flush=True)  # while a closed pipe is still being handled
        except UsageError as error:
            outcome.fail(error)
            raise SystemExit(2) from None
        except CaptionFaceError as error:
            outcome.fail(error)
        except OSError as error:
            outcome.fail(f"{error.filename}: {error.strerror}" if error.filename else error)
        except MemoryError:
            outcome.fail("out of memory; try fewer or smaller inputs at a time")
        except KeyboardInterrupt:
            raise SystemExit(130) from None
    if outcome.failed:
        raise SystemExit(1)


def note_other_faces(image: str, count: int, advice: str = "; --face all takes every one") -> None:
    """Say so if only the main one of a photo's `count` faces was used."""
    if count > 1:
        messages.print(f"note: {printable(image)}: used the main face of {count}{advice}")


def print_json(record: dict[str, Any]) -> None:
    """Print one line of JSON Lines at once."""
    print(json.dumps(record), flush=True)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table on standard output. Cells stay plain text, and are folded only in a terminal."""
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 100_000).print(table)
