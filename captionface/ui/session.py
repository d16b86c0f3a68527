"""What the requests share: the model, the gallery, the changes that can be undone, and the work in the background."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.errors import CaptionFaceError, DataError, GalleryError
from captionface.faces.align import SIZE
from captionface.gallery import Edit, Gallery, RemovalPlan
from captionface.gallery.pictures import Pictures
from captionface.pipeline import CaptionFace
from captionface.text.description import Description
from captionface.ui.adding import AddJob

# Each has its own connection and lock, so that a slow model or a waiting writer does not hold up the lists.
Use = Literal["browse", "change", "search"]

KEPT = 50  # changes that can be undone, and plans of removals


class Recent[T]:
    """The last KEPT things of one `kind`, in memory, each under an id that is never used again."""

    def __init__(self, kind: str) -> None:
        self._kind, self._things = kind, dict[str, T]()

    def keep(self, thing: T) -> str:
        """Keep a thing, and return its id."""
        self._things[key := secrets.token_hex(8)] = thing
        for old in list(self._things)[:-KEPT]:
            del self._things[old]
        return key

    @contextmanager
    def used(self, key: str) -> Iterator[T]:
        """Lend a thing, and forget it unless the block fails. Raises DataError if it is not kept."""
        if key not in self._things:
            raise DataError(f"That {self._kind} is used up, or is not among the last {KEPT}")
        yield self._things[key]
        del self._things[key]


class Session:
    """The state behind the routes.

    Args:
        folder: The gallery's folder, which need not exist yet.
        new_model: Makes a model. Each thread gets its own.
        thumbnails: Whether to keep thumbnails in the folder. If not, those that are there are deleted.

    Attributes:
        edits: What can be undone. Use it, `plans` and `notes` only while the gallery is lent for a change.
        notes: What the gallery has remarked on a change.
        job: The last folder that was added.
    """

    def __init__(self, folder: Path, new_model: Callable[[], CaptionFace], thumbnails: bool = True) -> None:
        self.folder, self._new_model, model = folder.absolute(), new_model, new_model()
        self.notes: list[str] = []
        self._galleries = {  # of which only the last runs the model
            "browse": (Gallery(folder, model), threading.Lock()),
            "change": (Gallery(folder, model, on_note=self.notes.append), threading.Lock()),
            "search": (Gallery(folder, model), threading.Lock()),
        }
        self.pictures = Pictures(self.folder, thumbnails)
        self.edits, self.plans = Recent[Edit]("change"), Recent[RemovalPlan]("plan")
        self.job: AddJob | None = None
        self._starting, self._closing, self._due = threading.Lock(), False, threading.Event()
        self._thumbnailer = threading.Thread(target=self._make_thumbnails, daemon=True)
        if self.has_gallery:
            with self.gallery("browse") as gallery:
                gallery.info()  # a folder that is something else is refused now
            if not thumbnails:
                self.pictures.delete_all()

    @property
    def has_gallery(self) -> bool:
        """Whether anything has been made in the folder."""
        return self.folder.is_file() or any(self.folder.glob("[!.]*"))

    @contextmanager
    def model(self) -> Iterator[CaptionFace]:
        """Lend the model to one request."""
        gallery, lock = self._galleries["search"]
        with lock:
            yield gallery.model

    @contextmanager
    def gallery(self, use: Use) -> Iterator[Gallery]:
        """Lend the gallery to one request, and for a search the model with it. Raises DataError if there is none."""
        if not self.has_gallery:
            raise DataError("The gallery is empty. Add a folder of photos first")
        gallery, lock = self._galleries[use]
        with lock:
            yield gallery

    def change[T](self, work: Callable[[Gallery], T]) -> tuple[T, str]:
        """Change the gallery's people, and return what `work` does with the id by which to undo it."""
        with self.gallery("change") as gallery:
            with gallery.undoable() as edit:
                result = work(gallery)
            return result, self.edits.keep(edit)

    def start(self) -> None:
        """Load the models and make thumbnails, in the background."""
        threading.Thread(target=self._warm_up, daemon=True).start()
        self._due.set()
        self._thumbnailer.start()

    def start_adding(self, folder: Path, folder_names: bool, restore: bool) -> AddJob:
        """Add a folder in the background. Raises GalleryError if another is being added, and as `AddJob` does."""
        with self._starting:
            if self.job and self.job.running:
                raise GalleryError("A folder is being added. Wait for it, or stop it")
            self.job = AddJob(folder, folder_names, restore)
            self.job.start(self.folder, self._new_model(), on_end=self._due.set)
            return self.job

    def close(self) -> None:
        """Stop the work in the background, and close the gallery."""
        self._closing = True
        if self.job:
            self.job.stop()
            self.job.wait()
        self._due.set()
        self._thumbnailer.join()
        self.pictures.close()
        for gallery, lock in self._galleries.values():
            with lock:
                gallery.close()

    def _warm_up(self) -> None:
        """Load what a search needs. The request that needs a failing part reports it."""
        with suppress(CaptionFaceError, OSError):
            Description.read("a smiling woman")
            with self.model() as model:
                model.finder.detector.detect(blank := np.zeros((SIZE, SIZE, 3), np.uint8))
                model.vectors(model.encoder.encode(blank[None]))
            with self.gallery("search") as gallery:
                gallery.search(text="a smiling woman")

    def _make_thumbnails(self) -> None:
        """At the start and after each add. It gives way to an add, which needs the cores."""
        while self._due.wait() and not self._closing:
            self._due.clear()
            if self.has_gallery and not self._closing:
                with suppress(CaptionFaceError, OSError):
                    self.pictures.make_ahead(lambda: self._closing or bool(self.job and self.job.running))
            if self._closing:
                return
