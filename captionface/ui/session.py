"""What the page's requests share: one model, one gallery, and the folder that is being added."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from captionface.console import printable
from captionface.errors import CaptionFaceError, DataError, UsageError
from captionface.faces.align import SIZE
from captionface.gallery import Change, Gallery
from captionface.io.folders import VIDEO_SUFFIXES
from captionface.io.images import photos_under
from captionface.pipeline import CaptionFace
from captionface.text.description import Description

SHOWN_ERRORS = 20


class _Stopped(Exception):
    pass


@dataclass
class Adding:
    """The progress of a folder that is being added."""

    total: int
    running: bool = True
    stopping: bool = False
    counts: Counter[str] = field(default_factory=Counter)  # of photos, by what became of them
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Session:
    """The state behind the page. Requests take turns with its model and its gallery.

    Args:
        folder: The gallery's folder, which need not exist yet.
        new_model: Makes a model. Each thread gets its own.
    """

    def __init__(self, folder: Path, new_model: Callable[[], CaptionFace]) -> None:
        self.folder, self._new_model = folder.absolute(), new_model
        self._gallery, self._lock = Gallery(folder, new_model()), threading.Lock()
        self.adding: Adding | None = None
        self._worker: threading.Thread | None = None
        if self.has_gallery:
            self._gallery.info()  # a folder that is something else is refused now

    @property
    def has_gallery(self) -> bool:
        """Whether anything has been made in the folder."""
        return self.folder.is_file() or any(self.folder.glob("[!.]*"))

    @contextmanager
    def model(self) -> Iterator[CaptionFace]:
        """Lend the model to one request."""
        with self._lock:
            yield self._gallery.model

    @contextmanager
    def gallery(self) -> Iterator[Gallery]:
        """Lend the gallery to one request. Raises DataError if there is none yet."""
        if not self.has_gallery:
            raise DataError("The gallery is empty. Add a folder of photos first")
        with self._lock:
            yield self._gallery

    def warm_up(self) -> None:
        """Load what a search needs while the page opens. The request that needs a failing part reports it."""
        with suppress(CaptionFaceError, OSError):
            Description.read("a smiling woman")
            with self.model() as model:
                model.finder.detector.detect(blank := np.zeros((SIZE, SIZE, 3), np.uint8))
                features = model.encoder.encode(blank[None])
                model.vectors(features)
            with self.gallery() as gallery:
                gallery.search(text="a smiling woman")

    def start_adding(self, folder: str, folder_names: bool) -> None:
        """Add a folder in the background. Raises UsageError if it has no photos, or another is being added."""
        path = Path(folder.strip().strip("\"'")).expanduser()
        if not folder.strip() or not path.is_dir():
            raise UsageError(f"{path}: no such folder on this computer. Type its whole path")
        if not (photos := photos_under(path, VIDEO_SUFFIXES)):
            raise UsageError(f"{path}: holds no photos. Choose another folder")
        with self._lock:
            if self.adding and self.adding.running:
                raise UsageError("A folder is being added. Wait for it, or stop it")
            self.adding = Adding(len(photos))
            self._worker = threading.Thread(target=self._add, args=[self.adding, path, folder_names])
            self._worker.start()

    def _add(self, job: Adding, folder: Path, folder_names: bool) -> None:
        """With a model and a connection of its own, so that the page can search meanwhile."""

        def count(status: str) -> None:
            job.counts += Counter([status])
            if job.stopping:
                raise _Stopped

        def changed(change: Change) -> None:
            count(change.status)

        def failed(error: Exception) -> None:
            job.errors = [*job.errors, printable(str(error))][-SHOWN_ERRORS:]
            count("failed")

        def noted(text: str) -> None:
            job.notes = list(dict.fromkeys([*job.notes, printable(text)]))[-SHOWN_ERRORS:]

        try:
            with suppress(_Stopped), Gallery(self.folder, self._new_model(), on_note=noted) as gallery:
                gallery.add(folder, folder_names=folder_names, on_error=failed, on_change=changed)
        except (CaptionFaceError, OSError) as error:
            job.errors = [*job.errors, printable(str(error))]
        finally:
            job.running = False

    def close(self) -> None:
        """Stop adding, and close the gallery."""
        if self.adding and self._worker:
            self.adding.stopping = True
            self._worker.join()
        with self._lock:
            self._gallery.close()
