"""Take a gallery's names elsewhere: as a table, or as XMP files for photo managers."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from captionface.console import progress
from captionface.errors import CaptionFaceError, DataError, ImageError, OnError, UsageError
from captionface.gallery.browsing import Entry
from captionface.gallery.labels import OnNote
from captionface.gallery.record import FACES, SINGLE, Record
from captionface.io import xmp
from captionface.io.images import file_digest
from captionface.io.outputs import write_csv, writing

COLUMNS = ("id", "image", "x1", "y1", "x2", "y2", "group", "person", "caption", "source", "time")
NAMES = f"""
SELECT path, digest, name, source, points, time FROM {FACES}
JOIN photos ON photos.id = faces.photo JOIN paths ON paths.photo = faces.photo ORDER BY path, faces.id
"""


@dataclass(frozen=True)
class Exported:
    """What an export of XMP files did.

    Attributes:
        files: The files that now hold names.
        faces: How many names they hold.
        inferred: How many inferred names were left out.
    """

    files: list[str]
    faces: int
    inferred: int


def write_table(target: Path, faces: Iterable[Entry]) -> None:
    """Do `Gallery.export`."""
    rows = ((f.id, f.image, *f.box, f.group, f.person, f.caption, f.source, f.time) for f in faces)
    write_csv(target, COLUMNS, rows, "utf-8-sig")


def write_sidecars(record: Record, folder: Path | None, inferred: bool, on_error: OnError, on_note: OnNote) -> Exported:
    """Do `Gallery.export_xmp`."""
    with record.reading():
        photos = [(os.fsdecode(p), d, list(rows)) for (p, d), rows in groupby(record.execute(NAMES), lambda r: r[:2])]
    folders = [os.path.dirname(place) for place, *_ in photos if not place.endswith(">")]  # noqa: PTH120
    try:
        top = os.path.commonpath(folders or [os.sep])
    except ValueError:  # on several of Windows's drives, each of which gets a subfolder
        top = ""
    files, faces, left_out, unfit = [], 0, 0, 0
    for place, digest, rows in progress(photos, "Exporting"):
        regions = [
            xmp.Region(name, tuple(np.frombuffer(points, SINGLE)[:4].tolist()), source == "inferred")
            for _, _, name, source, points, _ in rows
            if name
        ]
        if place.endswith(">") or rows[0][-1] is not None:
            unfit += bool(regions)
            continue
        wanted = [region for region in regions if inferred or not region.inferred]
        left_out += len(regions) - len(wanted)
        below = Path(place).relative_to(top) if top else Path(place.replace(":", "", 1).lstrip("\\"))
        target = Path(f"{folder / below if folder else place}.xmp")
        try:
            if wanted:
                _write_sidecar(place, digest, wanted, target)
                files.append(str(target))
                faces += len(wanted)
            elif target.is_file() and xmp.is_ours(target):  # its names have since been taken away
                target.unlink()
        except (CaptionFaceError, OSError) as error:
            on_error(error if isinstance(error, CaptionFaceError) else DataError(f"{target}: {error.strerror}"))
    if unfit:
        on_note(f"videos and photos without a path get no XMP file, so {unfit:,} are left out; index export lists them")
    return Exported(files, faces, left_out)


def _write_sidecar(place: str, digest: bytes, regions: list[xmp.Region], target: Path) -> None:
    layout = xmp.read_header(place)[0]
    if file_digest(place) != digest:
        raise ImageError(f"{place}: has changed, so its names may not fit; run captionface index add first")
    content = xmp.sidecar_for(regions, layout)
    if target.is_file() and xmp.read_sidecar(target) == content:
        return
    try:
        with writing(target, xmp.is_ours, private=False) as stage:  # a photo server may run under another account
            stage.write_bytes(content)
    except UsageError as error:
        raise DataError(f"{target}: is another program's file, and stays; export into a folder instead") from error
