"""Find a gallery's nearest faces with FAISS.

The index file holds the faces up to some id as 4-bit product codes, whose scores are rough: they only propose faces,
which are then scored from the record. Newer faces are searched exactly. So adding a photo changes the record alone, and
the file is written anew only when many have been added. A small gallery has no file at all.
"""

import contextlib
import secrets
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.errors import GalleryError
from captionface.gallery.database import PATIENCE
from captionface.gallery.record import Record, stacked
from captionface.io.files import staged
from captionface.runtime.openmp import load_faiss
from captionface.text.scoring import is_coarse
from captionface.text.vocabulary import SIZE

if TYPE_CHECKING:
    import faiss

EXACT = 20_000  # at most this many faces are searched exactly
DIRECTIONS = 160  # two to a code
TRAINING_FACES = 5000
PROPOSED = 20, 150  # the codes propose this many faces for each that is wanted, and this many more

Filter = Callable[[np.ndarray], np.ndarray]  # attributes [faces, SIZE] -> which faces may be found


class _Damaged(Exception):
    """The index file is missing, or not as it was written."""


@dataclass(frozen=True)
class Part:
    """Some of a gallery's faces, in one FAISS index.

    Attributes:
        ids: The faces' ids, ascending.
        attributes: Their appearance estimates.
        index: Their vectors, or product codes of them.
        alive: False for a face that has left the record since.
        exact: Whether the index holds the vectors themselves.
    """

    ids: np.ndarray
    attributes: np.ndarray
    index: faiss.Index
    alive: np.ndarray
    exact: bool

    @cached_property
    def coarse_of_all(self) -> tuple[int, int]:
        """How many of the living faces have only the 40 estimates of release 0.1.0, and how many there are in all."""
        return int(np.count_nonzero(is_coarse(self.attributes) & self.alive)), int(np.count_nonzero(self.alive))

    def nearest(self, vectors: np.ndarray, count: int, keep: Filter | None) -> list[np.ndarray]:
        """For each vector, ids among which are its `count` nearest faces."""
        wanted = self.alive if keep is None else self.alive & keep(self.attributes)
        count = count if self.exact else count * PROPOSED[0] + PROPOSED[1]
        if (total := int(np.count_nonzero(wanted))) <= count:
            return [self.ids[wanted]] * len(vectors)
        load_faiss()  # which sets this thread's limit on threads
        found: dict[int, np.ndarray] = {}
        reach = count if total == len(wanted) else 2 * count * len(wanted) // total
        while short := [row for row in range(len(vectors)) if row not in found]:
            for row, near in zip(short, self.index.search(vectors[short], min(reach, len(wanted)))[1], strict=True):
                near = near[(near >= 0) & wanted[near]]
                if len(near) >= count or reach >= len(wanted):
                    found[row] = self.ids[near[:count]]
            reach *= 8
        return [found[row] for row in range(len(vectors))]


class Index:
    """Keeps a gallery's FAISS indexes in step with its record."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._parts: list[Part] = []
        self._version: object = None
        self._loaded: tuple[str, Part] | None = None  # the index file's name and content

    @contextlib.contextmanager
    def reading(self) -> Iterator[list[Part]]:
        """A read of the record, with parts that hold its every face once."""
        record = self._record
        with record.reading():
            if self._version == record.version or self._refresh(patch=False):
                yield self._parts
                return
        with contextlib.suppress(GalleryError):  # busy, read-only or full: the reader goes on without a file
            self.maintain(patience=0)
        with record.reading():
            self._refresh(patch=True)
            yield self._parts

    def maintain(self, patience: float = PATIENCE) -> None:
        """Write the index file anew if it is damaged or far behind."""
        record = self._record
        with record.writing(patience):
            if self._is_due():
                name = None
                if record.count() > EXACT:
                    name, part = f"index-{secrets.token_hex(8)}.npz", _encoded(record)
                    _save(part, record.folder / name)
                    self._loaded = name, part
                record.execute("UPDATE state SET index_file = ?", [name])
                record.execute("DELETE FROM retired")
        with record.writing(patience):  # after the commit, so that no reader is left without the file it was told of
            delete_files(record.folder, but=record.index_file)

    def _is_due(self) -> bool:
        record, name = self._record, self._record.index_file
        if name is None:
            return record.count() > EXACT
        try:
            last = self._file(name).ids[-1]
        except _Damaged:
            return True
        return record.count(int(last)) + record.value("SELECT count(*) FROM retired") > EXACT

    def _file(self, name: str) -> Part:
        if not self._loaded or self._loaded[0] != name:
            self._loaded, self._parts = None, []  # so that the old and the new are not in memory together
            self._loaded = name, _load(self._record.folder / name)
        return self._loaded[1]

    def _refresh(self, patch: bool) -> bool:
        """False if the file is damaged or far behind, unless `patch` allows making do."""
        record, name, self._version = self._record, self._record.index_file, None
        if not patch and self._is_due():
            return False
        parts = []
        if name:
            with contextlib.suppress(_Damaged):
                part, retired = self._file(name), record.column("SELECT id FROM retired")
                parts.append(replace(part, alive=~np.isin(part.ids, retired)))
        after = int(parts[0].ids[-1]) if parts else 0
        if newer := record.count(after):
            parts.append(_encoded(record, after, exact=newer <= 10 * EXACT))
        self._parts, self._version = parts, record.version
        return True


def delete_files(folder: Path, but: str | None = None) -> None:
    """Delete index files, and what a killed writer left of one. Call this only while writing."""
    for path in folder.glob("index-*.npz"):
        if path.name != but:
            path.unlink()
    for path in folder.glob(".partial-*"):
        shutil.rmtree(path)


def _encoded(record: Record, after: int = 0, exact: bool = False) -> Part:
    faiss, ids, attributes = load_faiss(), [], []
    index = faiss.IndexFlatIP(_sample(record, 1).shape[1]) if exact else _empty_codes(_sample(record, TRAINING_FACES))
    for part_ids, part_attributes, vectors in record.scan(after):
        index.add(vectors.astype(np.float32))
        ids.append(part_ids)
        attributes.append(part_attributes)
    return Part(np.concatenate(ids), np.concatenate(attributes), index, np.ones(index.ntotal, bool), exact)


def _sample(record: Record, count: int) -> np.ndarray:
    """Vectors from all over the gallery."""
    first, last = (record.value(f"SELECT {end}(id) FROM faces") for end in ("min", "max"))
    query = "SELECT vector FROM faces WHERE id >= ? LIMIT 1"
    starts = np.linspace(first, last, count).astype(int).tolist()
    return stacked([record.value(query, start) for start in starts]).astype(np.float32)


def _empty_codes(sample: np.ndarray) -> faiss.Index:
    """Product codes that are fitted to the sample.

    They code its DIRECTIONS of most energy, turned at random so that each code carries an equal share of it.
    """
    faiss, size = load_faiss(), min(DIRECTIONS, sample.shape[1] // 2 * 2)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -size:]
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    projection = faiss.LinearTransform(sample.shape[1], size, False)
    faiss.copy_array_to_vector((axes @ turn).T.astype(np.float32).ravel(), projection.A)
    projection.is_trained = True
    codes = faiss.IndexPQFastScan(size, size // 2, 4, faiss.METRIC_INNER_PRODUCT)
    codes.pq.cp.min_points_per_centroid = 1  # or FAISS warns of a small sample
    index = faiss.IndexPreTransform(projection, codes)
    index.train(sample)
    return index


def _save(part: Part, path: Path) -> None:
    with staged(path) as stage:
        stage.touch(0o600)
        np.savez(stage, ids=part.ids, attributes=part.attributes, codes=load_faiss().serialize_index(part.index))


def _load(path: Path) -> Part:
    faiss = load_faiss()
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:  # which checks each array's CRC
            ids, attributes, index = arrays["ids"], arrays["attributes"], faiss.deserialize_index(arrays["codes"])
    except Exception as error:  # zip, NumPy and FAISS each have several kinds
        raise _Damaged from error
    if (ids.shape, attributes.shape) != ((index.ntotal,), (index.ntotal, SIZE)):
        raise _Damaged
    return Part(ids, attributes, index, np.ones(len(ids), bool), exact=False)
