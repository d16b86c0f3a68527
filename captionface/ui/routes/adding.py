"""Choose a folder on this computer, add it, and follow the work."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from captionface.console import printable
from captionface.errors import DataError
from captionface.ui.adding import AddJob, Stage
from captionface.ui.routes.common import MAX_TEXT, PAGE, Body, Current, Limit, Listed, Offset, Text

PATH = "A folder's path or file: URI"

router = APIRouter(tags=["Adding"])


class Addition(Body):
    """A folder to add, with all its subfolders."""

    path: Text = Field(description=PATH)
    folder_names: bool = Field(default=False, description="Whether to name people after their folders")
    restore: bool = Field(default=False, description="Whether faces that were removed may come back")


@dataclass(frozen=True)
class Folder:
    """A folder's name for people, and its URI, which also holds a name that is not UTF-8."""

    name: str
    uri: str


@dataclass(frozen=True)
class Folders(Listed[Folder]):
    """A page of a folder's subfolders. `trail` leads from the root to the folder, and `drives` are Windows's."""

    path: str
    trail: list[Folder]
    drives: list[Folder]


@dataclass(frozen=True)
class Progress:
    """An add: how many of its `total` files have each status so far, and what the folder held besides them."""

    path: str
    stage: Stage
    total: int
    counts: dict[str, int]
    skipped: str
    error: str | None


@router.get("/folders")
def list_folders(
    path: Annotated[str, Query(max_length=MAX_TEXT, description=PATH)] = "~", limit: Limit = PAGE, offset: Offset = 0
) -> Folders:
    """List the folders in a folder of this computer, apart from hidden ones. No file is named."""
    folder = _folder(path)
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".") and os.path.isdir(path)]  # noqa: PTH112
    inside = [_named(folder / name) for name in sorted(names, key=str.casefold)[offset : offset + limit]]
    trail = [_named(step) for step in (*reversed(folder.parents), folder)]
    drives: list[Folder] = []
    if sys.platform == "win32":
        drives = [_named(Path(drive)) for drive in os.listdrives()]
    return Folders(inside, len(names), printable(str(folder)), trail, drives)


@router.post("/adding", status_code=202)
def start_adding(session: Current, body: Addition) -> Progress:
    """Start to add a folder's photos and videos, and then to sort their faces into people. One runs at a time."""
    return _progress(session.start_adding(_folder(body.path), body.folder_names, body.restore))


@router.get("/adding")
def get_adding(session: Current) -> Progress | None:
    """Say how far the last add is, or null if there was none."""
    return _progress(session.job) if session.job else None


@router.get("/adding/files")
def list_added_files(
    session: Current,
    status: Annotated[str, Query(description="A key of `counts`, such as failed or no face")],
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Listed[str]:
    """List the last add's files that have a status. For "failed" and "note" the items are sentences."""
    lines = session.job.lines.get(status, []) if session.job else []
    return Listed(lines[offset : offset + limit], len(lines))


@router.post("/adding/stop", status_code=204)
def stop_adding(session: Current) -> None:
    """End the add after the photos in hand. Those that are added stay."""
    if session.job:
        session.job.stop()


def _folder(text: str) -> Path:
    """Raises DataError if there is none. A path may stand in quotes, as a file manager copies it."""
    text = text.strip().strip("\"'")
    try:
        path = Path.from_uri(text) if text.startswith("file:") else Path(text).expanduser()
        if text and path.is_dir():
            return Path(os.path.abspath(path))  # noqa: PTH100 (takes out "..", and leaves links)
    except ValueError, RuntimeError:  # a malformed URI, or an unknown user after the tilde
        pass
    raise DataError(f"{text or 'The empty path'}: no such folder on this computer")


def _named(folder: Path) -> Folder:
    return Folder(printable(folder.name or str(folder)), folder.as_uri())


def _progress(job: AddJob) -> Progress:
    stage = job.stage  # first, so that the counts of a job that has ended are whole
    counts = {status: len(lines) for status, lines in job.lines.copy().items()}
    return Progress(printable(str(job.folder)), stage, job.total, counts, job.skipped, job.error)
