"""Migrate a gallery of release 0.1.0 in place, without its photos.

It is one transaction. Each mapped face keeps its original vector in its own row, so that a later release can map it
afresh, and so that removing the face removes that too.
"""

from captionface.console import note, waiting
from captionface.gallery.record import HALF, Record, stacked
from captionface.migration import VectorMap, is_valid, map_for
from captionface.pipeline import CaptionFace

ROWS_AT_ONCE = 20_000
ORIGINALS = """
SELECT id, coalesce(original, vector) FROM faces WHERE id > ? AND coalesce(origin, ?) = ? ORDER BY id LIMIT ?
"""


def is_usable(record: Record, model: CaptionFace) -> bool:
    """Whether the model can search the gallery, as it is or once it is migrated. Call this inside a transaction."""
    held = record.fingerprint
    return held is None or is_valid(held, model) or all(_maps(record, model).values())


def count_mapped(record: Record, model: CaptionFace) -> int:
    """The faces whose vectors come from a map, or will at the first use. Call this inside a transaction."""
    held = record.fingerprint
    if held and not is_valid(held, model) and is_usable(record, model):
        return record.count()
    return int(record.value("SELECT count(*) FROM faces WHERE origin NOTNULL"))


def migrate(record: Record, model: CaptionFace) -> None:
    """Make the gallery's vectors comparable with the model's, if they are not and can be. Otherwise change nothing.

    A gallery that is read-only is migrated in memory, and can then be searched but not changed.

    Raises:
        GalleryError: The disk is full, or another process writes for too long. The gallery is as it was.
        WeightsError: The shipped map is missing or damaged.
    """

    def is_due() -> bool:
        return record.fingerprint not in (None, model.fingerprint) and is_usable(record, model)

    def change() -> int:
        return _migrated(record, model) if is_due() else 0  # another process may have been first

    with record.reading():
        if not is_due():
            return
    with waiting("Migrating the gallery"):
        mapped = record.write_or_detach(change)
    if mapped:
        note(f"{record.folder}: migrated from an earlier release; if you have the photos, index rebuild improves it")


def _migrated(record: Record, model: CaptionFace) -> int:
    """Returns how many faces were mapped."""
    held, mapped = record.fingerprint or "", 0
    maps = {} if is_valid(held, model) else _maps(record, model)
    record.upgrade()
    for origin, vector_map in maps.items():
        assert vector_map
        last = 0
        while rows := record.execute(ORIGINALS, [last, held, origin, ROWS_AT_ONCE]).fetchall():
            ids, originals = zip(*rows, strict=True)
            vectors = (vector.tobytes() for vector in vector_map(stacked(originals)).astype(HALF))
            changed = zip(vectors, [origin] * len(ids), originals, ids, strict=True)
            record.executemany("UPDATE faces SET vector = ?, origin = ?, original = ? WHERE id = ?", changed)
            last, mapped = ids[-1], mapped + len(ids)
    record.execute("DELETE FROM faceless")  # this detector may find a face where that one did not
    record.execute("UPDATE state SET fingerprint = ?, index_file = NULL, grouped = 0 * grouped", [model.fingerprint])
    return mapped


def _maps(record: Record, model: CaptionFace) -> dict[str, VectorMap | None]:
    """For each model that first embedded some of the faces, by its fingerprint, the map to this one."""
    held = record.fingerprint or ""
    query = "SELECT DISTINCT coalesce(origin, ?) FROM faces" if record.format > 1 else "SELECT ?"
    return {origin: map_for(origin, model) for (origin,) in record.execute(query, [held]).fetchall()}
