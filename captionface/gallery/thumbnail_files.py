"""The files in which a gallery keeps its faces' thumbnails, and their deletion when the faces go."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from captionface.gallery.record import AMONG, Record, listed

FOLDER = "thumbnails"
SHOWN = f"SELECT faces.id, digest, points, time FROM faces JOIN photos ON photo = photos.id WHERE faces.id IN {AMONG}"


def file_names(record: Record, faces: Iterable[int]) -> dict[int, str]:
    """Return the file name for each of these faces that is in the gallery.

    It holds a hash of what is shown, since a record that is restored from a backup gives its ids to other faces.
    """
    return {
        face: f"{face}-{hashlib.sha256(digest + points + str(time).encode()).hexdigest()[:12]}.jpg"
        for face, digest, points, time in record.execute(SHOWN, [listed(faces)])
    }


def kept_files(folder: Path) -> list[Path]:
    """Return the thumbnails in a gallery's folder."""
    return [path for path in (folder / FOLDER).glob("*-*.jpg") if path.name.partition("-")[0].isdecimal()]


def delete_stale(record: Record) -> None:
    """Delete the thumbnails of the faces that have gone. Call this inside `reading` or `editing`."""
    files = kept_files(record.folder)
    current = set(file_names(record, (int(path.name.partition("-")[0]) for path in files)).values())
    for path in files:
        if path.name not in current:
            path.unlink(missing_ok=True)
