"""Add a folder in the background, sort its faces into people, and keep what became of each file."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from captionface.console import printable
from captionface.errors import CaptionFaceError, UsageError
from captionface.gallery import Gallery
from captionface.io.folders import VIDEO_SUFFIXES
from captionface.io.images import list_photos
from captionface.pipeline import CaptionFace

Stage = Literal["adding", "grouping", "done", "stopped", "failed"]


class _Stopped(Exception):
    pass


class AddJob:
    """One folder that is being added.

    Args:
        folder: The photos' folder.
        folder_names, restore: As `Gallery.add` takes them.

    Attributes:
        total: How many photos and videos the folder has.
        skipped: What else it has, in words.
        lines: For each status, the paths that have it. Under "failed" and "note" they are sentences.
        error: What ended the job, if it failed.

    Raises:
        UsageError: The folder holds no photos.
    """

    def __init__(self, folder: Path, folder_names: bool, restore: bool) -> None:
        listing = list_photos(folder, VIDEO_SUFFIXES)
        if not listing.files:
            also = f" ({listing.summary()})" if listing.skipped else ""
            raise UsageError(f"{folder}: holds no photos{also}. Choose another folder")
        self.folder, self._folder_names, self._restore = folder, folder_names, restore
        self.total, self.skipped = len(listing.files), printable(listing.summary())
        self.lines: dict[str, list[str]] = defaultdict(list)
        self.stage: Stage = "adding"
        self.error: str | None = None
        self._stopping = False

    @property
    def running(self) -> bool:
        """Whether it has not ended yet."""
        return self.stage in ("adding", "grouping")

    def start(self, gallery: Path, model: CaptionFace, on_end: Callable[[], object]) -> None:
        """Start adding to a `gallery`, with a `model` of its own so that requests go on meanwhile."""
        self._thread = threading.Thread(target=self._run, args=[gallery, model, on_end])
        self._thread.start()

    def stop(self) -> None:
        """Ask it to end after the photos in hand. Those that are added stay, and are still sorted into people."""
        self._stopping = True

    def wait(self) -> None:
        """Wait until it has ended."""
        self._thread.join()

    def _run(self, folder: Path, model: CaptionFace, on_end: Callable[[], object]) -> None:
        ending: Stage = "failed"
        try:
            with Gallery(folder, model, on_note=self._note) as gallery:
                whole = self._add(gallery)
                self.stage = "grouping"
                gallery.group()
                ending = "done" if whole else "stopped"
        except (CaptionFaceError, OSError) as error:
            self.error = printable(str(error))
        finally:
            self.stage = ending
            on_end()

    def _add(self, gallery: Gallery) -> bool:
        with suppress(_Stopped):
            gallery.add(
                self.folder,
                folder_names=self._folder_names,
                restore=self._restore,
                on_error=lambda error: self._count("failed", str(error)),
                on_change=lambda change: self._count(change.status, change.image),
            )
            return True
        return False

    def _note(self, text: str) -> None:
        self.lines["note"].append(printable(text))

    def _count(self, status: str, line: str) -> None:
        self.lines[status].append(printable(line))
        if self._stopping:
            raise _Stopped
