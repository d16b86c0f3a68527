"""Embedded faces, and their .npz file."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from captionface.errors import DataError
from captionface.faces.finder import Face
from captionface.io.files import staged
from captionface.text.attributes import NAMES

FORMAT = 2  # which adds the original vectors of migrated faces; a file without any is written as format 1
MAX_BYTES = 8_000_000_000  # of a file's arrays, unpacked

# What is known of a face besides its vector, which is enough to search for it and to embed it again.
DETAILS = np.dtype(
    [
        ("digest", "u1", 32),  # the SHA-256 of its photo
        ("aligned", "?"),  # whether the photo was taken as an aligned crop
        ("landmarks", "<f4", (5, 2)),
        ("damage", "<f4"),  # the estimated severity
        ("attributes", "<f2", len(NAMES)),  # probabilities
    ]
)


@dataclass(frozen=True)
class Embeddings:
    """One entry for each face. A photo's faces stand together, the main one first."""

    paths: list[str]
    boxes: np.ndarray  # float32 [faces, 4]
    embeddings: np.ndarray  # float32 [faces, width], of unit length
    captions: list[str | None]
    faces_in_image: list[int]
    details: np.ndarray  # DETAILS [faces]
    fingerprint: str  # of the weights and the preprocessing; empty for the encoder alone
    origin: str = ""  # if the vectors are migrated, the fingerprint of the model that embedded the faces
    originals: np.ndarray | None = None  # and that model's vectors, from which a later release can migrate afresh

    @classmethod
    def of(
        cls, faces: Sequence[Face], vectors: np.ndarray, captions: Sequence[str | None], fingerprint: str
    ) -> Embeddings:
        """With the damage and the attributes left at zero."""
        details = np.zeros(len(faces), DETAILS)
        details["digest"] = [np.frombuffer(face.digest, np.uint8) for face in faces]
        details["aligned"], details["landmarks"] = [f.aligned for f in faces], [f.landmarks for f in faces]
        boxes, counts = np.array([face.box for face in faces], np.float32), [face.faces_in_image for face in faces]
        return cls([face.image for face in faces], boxes, vectors, list(captions), counts, details, fingerprint)

    @classmethod
    def joined(cls, parts: Iterable[Embeddings]) -> Embeddings:
        """Each column grows in place as the parts come, so that no face is in memory twice.

        Raises:
            DataError: Some parts are migrated and others are not.
        """
        first = next(parts := iter(parts), None)
        if first is None:
            return cls([], np.zeros((0, 4), np.float32), np.zeros((0, 0), np.float32), [], [], np.zeros(0, DETAILS), "")
        models = first._columns()
        columns: list[Any] = [[] if isinstance(model, list) else bytearray() for model in models]
        for part in chain([first], parts):
            if part.origin != first.origin:
                raise DataError("migrated embeddings cannot be joined with others; add each to a gallery instead")
            for column, own, model in zip(columns, part._columns(), models, strict=True):
                column.extend(own if isinstance(own, list) else own.astype(model.dtype, copy=False).tobytes())
        joined = [
            column if isinstance(column, list) else np.frombuffer(column, model.dtype).reshape(-1, *model.shape[1:])
            for column, model in zip(columns, models, strict=True)
        ]
        return first._with(joined)

    def take(self, rows: slice) -> Embeddings:
        """Some of the faces."""
        return self._with([column[rows] for column in self._columns()])

    def _columns(self) -> tuple[Any, ...]:
        columns = self.paths, self.boxes, self.embeddings, self.captions, self.faces_in_image, self.details
        return columns if self.originals is None else (*columns, self.originals)

    def _with(self, columns: Sequence[Any]) -> Embeddings:
        paths, boxes, vectors, captions, counts, details, *originals = columns
        return Embeddings(paths, boxes, vectors, captions, counts, details, self.fingerprint, self.origin, *originals)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file that loads without pickle."""
        # End to end, because an array of strings would pad each to the longest.
        said = "\0".join((caption or "").replace("\0", " ") for caption in self.captions).encode(errors="replace")
        migrated: dict[str, Any] = {"origin": self.origin, "originals": self.originals} if self.origin else {}
        with staged(Path(path)) as stage, stage.open("wb") as file:
            np.savez(
                file,
                paths=np.array(self.paths, str),
                boxes=self.boxes,
                embeddings=self.embeddings,
                format=FORMAT if migrated else 1,
                fingerprint=self.fingerprint,
                captions=np.frombuffer(said, np.uint8),
                faces_in_image=np.array(self.faces_in_image, int),
                details=self.details,
                **migrated,
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Embeddings:
        """Read what `save` wrote, in any release, as it is. `captionface.migration.migrate` brings it up to date.

        Raises:
            DataError: The file is missing, damaged, edited, or of a newer format.
        """
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                    raise DataError(f"{path}: holds more than {MAX_BYTES // 10**9} GB")
                if arrays["format"] > FORMAT:
                    raise DataError(f"{path}: has format {arrays['format']}; upgrade captionface to open it")
                paths, boxes, vectors, details = (arrays[name] for name in ("paths", "boxes", "embeddings", "details"))
                captions = [text or None for text in arrays["captions"].tobytes().decode().split("\0")][: len(paths)]
                counts, fingerprint = arrays["faces_in_image"], str(arrays["fingerprint"])
                origin = str(arrays["origin"]) if "origin" in arrays else ""
                originals = arrays["originals"].astype(np.float32, copy=False) if origin else None
            all_vectors = [vectors] if originals is None else [vectors, originals]
            shapes = {paths.shape, counts.shape, details.shape, *(part.shape[:-1] for part in all_vectors)}
            fit = shapes == {(len(captions),)} and boxes.shape == (len(captions), 4)
            if not fit or details.dtype != DETAILS or paths.dtype.kind != "U":
                raise DataError(f"{path}: its arrays do not fit together; was it edited after captionface embed?")
            if not all(np.allclose(np.einsum("ij,ij->i", part, part), 1, atol=1e-2) for part in all_vectors):
                raise DataError(f"{path}: its vectors are not of unit length; was it edited after captionface embed?")
        except OSError as error:
            raise DataError(f"{path}: {error.strerror or error}") from error
        except DataError:
            raise
        except Exception as error:  # zip, its decompressors and NumPy each have several kinds
            raise DataError(f"{path}: damaged, or not written by captionface embed") from error
        return cls(
            paths.tolist(),
            boxes,
            vectors.astype(np.float32, copy=False),
            captions,
            counts.tolist(),
            details,
            fingerprint,
            origin,
            originals,
        )
