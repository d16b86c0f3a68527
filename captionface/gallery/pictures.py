"""Pictures of a gallery's faces and photos for the page. No file is shown unless the gallery holds its content."""

import io
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from captionface.errors import CaptionFaceError, ImageError
from captionface.faces.frame import MARGIN
from captionface.gallery.browsing import Entry, entry, stored
from captionface.gallery.inputs import stamp_of
from captionface.gallery.record import Record, StoredFace
from captionface.gallery.thumbnail_files import FOLDER, delete_stale, file_names, kept_files
from captionface.gallery.thumbnails import SIDE, cut_out
from captionface.io.images import JPEG_END, Reduced, file_digest, load_reduced
from captionface.io.video import frame_at

PREVIEW = 1000  # pixels; the longer side of a whole photo's picture is up to twice this
MADE_AHEAD = 50_000  # thumbnails; any others are made when they are first shown
# A face for each person as `Person.face` chooses it, the largest first, and then the faces that were added last.
LIKELY_SHOWN = (
    """SELECT face, min(damage + (source = 'inferred')) FROM members JOIN faces ON faces.id = face
    GROUP BY members.person ORDER BY count(*) DESC LIMIT ?""",
    "SELECT id FROM faces ORDER BY id DESC LIMIT ?",
)


def preview_scale(width: int, height: int) -> float:
    """Return the least scale at which to decode a photo that is shown whole."""
    return PREVIEW / max(width, height)


def compact_jpeg(pixels: np.ndarray) -> bytes:
    """Encode RGB pixels for a screen, without metadata. A large picture is shrunk to under twice PREVIEW."""
    picture = Image.fromarray(pixels)
    picture.reduce(max(1, max(picture.size) // PREVIEW)).save(file := io.BytesIO(), "JPEG", quality=82)
    return file.getvalue()


class Pictures:
    """Cuts thumbnails from a gallery's photos, and keeps them in its folder. Several threads may share it.

    Args:
        folder: The gallery's folder.
        keep: Whether to write thumbnails to the disk.
    """

    def __init__(self, folder: Path, keep: bool = True) -> None:
        self._folder, self._keep, self._lock = folder, keep, threading.Lock()
        self._opened: Record | None = None

    def face(self, face: int) -> bytes:
        """Return a face's thumbnail as JPEG. Raises DataError if the face is gone, and ImageError if its photo is."""
        found, names = self._read(lambda record: (stored(record, [face]), file_names(record, [face])))
        with suppress(OSError):
            if (content := (self._folder / FOLDER / names[face]).read_bytes()).endswith(JPEG_END):  # written whole
                return content
        return self._cut(found, names)[0]

    def faces_beside(self, face: int) -> list[Entry]:
        """Return all faces of a face's photo, or of its frame of a video. Raises DataError if it is gone."""

        def beside(record: Record) -> list[Entry]:
            (own,) = stored(record, [face])
            return [entry(record, other) for other in record.faces_of(own.photo) if other.time == own.time]

        return self._read(beside)

    def photo(self, face: int) -> Reduced:
        """Return a face's photo or frame at about the size of a screen. Raises DataError and ImageError as `face`."""
        return self._decoded(self._read(lambda record: stored(record, [face])[0]), preview_scale)

    def make_ahead(self, is_stopped: Callable[[], bool]) -> None:
        """Make the thumbnails that are likely to be shown, reading each photo once, until `is_stopped` says so."""
        self._read(delete_stale)
        if not self._keep:
            return
        wanted = self._read(lambda record: [i for query in LIKELY_SHOWN for i in record.column(query, MADE_AHEAD)])
        done = {int(path.name.partition("-")[0]) for path in kept_files(self._folder)}
        for face in list(dict.fromkeys(wanted))[:MADE_AHEAD]:
            if is_stopped() or not self._keep:
                return
            if face not in done:
                with suppress(CaptionFaceError):  # which the page reports when the face is shown
                    self._make_for_photo(face, done)

    def delete_all(self) -> None:
        """Delete every kept thumbnail."""
        for path in kept_files(self._folder):
            path.unlink(missing_ok=True)

    def close(self) -> None:
        """Let go of the gallery's record."""
        with self._lock:
            if self._opened:
                self._opened.close()
                self._opened = None

    def _read[T](self, query: Callable[[Record], T]) -> T:
        with self._lock:
            self._opened = self._opened or Record(self._folder, create=False)
            with self._opened.reading():
                return query(self._opened)

    def _make_for_photo(self, face: int, done: set[int]) -> None:
        def lacking(record: Record) -> tuple[list[StoredFace], dict[int, str]]:
            faces = [one for one in record.faces_of(stored(record, [face])[0].photo) if one.id not in done]
            return faces, file_names(record, (one.id for one in faces))

        (faces, names), frames = self._read(lacking), defaultdict(list)
        done.update(names)
        for one in faces:
            frames[one.time].append(one)
        for together in frames.values():
            self._cut(together, names)

    def _cut(self, faces: Sequence[StoredFace], names: dict[int, str]) -> list[bytes]:
        """Make and keep the thumbnails of some faces of one picture."""
        smallest = min(max(1.0, *(face.box[2:] - face.box[:2])) for face in faces)
        pixels, scale, _ = self._decoded(faces[0], lambda *_: SIDE / (MARGIN * smallest))
        made = {face.id: compact_jpeg(cut_out(pixels, face.box * scale)) for face in faces}
        if self._keep:
            self._write({face: self._folder / FOLDER / names[face] for face in made}, made)
        return list(made.values())

    def _write(self, paths: dict[int, Path], contents: dict[int, bytes]) -> None:
        try:
            (self._folder / FOLDER).mkdir(0o700, exist_ok=True)
            for face, path in paths.items():
                path.touch(0o600)
                path.write_bytes(contents[face])
        except OSError:  # a read-only gallery or a full disk; the page works without the files
            self._keep = False
        # A removal may have ended while the photo was being read, and so have missed these files.
        for face in paths.keys() - self._read(lambda record: file_names(record, paths)).keys():
            paths[face].unlink(missing_ok=True)

    def _decoded(self, face: StoredFace, scale_for: Callable[[int, int], float]) -> Reduced:
        path = self._checked_path(face.photo)
        if face.time is None:
            return load_reduced(path, scale_for)
        frame = frame_at(path, face.time)
        return Reduced(frame, 1.0, (frame.shape[1], frame.shape[0]))

    def _checked_path(self, photo: int) -> str:
        """Return a path whose file still has the content that was added."""
        known = self._read(lambda record: {place: record.photo_at(place) for place in record.places(photo)})
        stamps = {place: stamp for place in known if (stamp := stamp_of(place))}
        for place, stamp in stamps.items():
            held, then = known[place]
            if held and (stamp == then or file_digest(place) == held.digest):
                return place
        if stamps:
            raise ImageError(f"{min(stamps)}: has changed since it was added")
        raise ImageError(f"{min(known, default='the photo')}: is not on the disk")
