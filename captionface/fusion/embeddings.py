"""Embedded faces, and their .npz file."""

import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from captionface.errors import DataError
from captionface.faces.finder import Face
from captionface.io.outputs import check_outputs, writing
from captionface.text import vocabulary

FORMAT = 2  # which adds the estimates beyond CelebA's 40, and the original vectors of migrated faces
MAX_BYTES = 8_000_000_000  # of a file's arrays, unpacked

# What is known of a face besides its vector, which is enough to search for it and to embed it again.
DETAILS = np.dtype(
    [
        ("digest", "u1", 32),  # the SHA-256 of its photo
        ("aligned", "?"),  # whether the photo was taken as an aligned crop
        ("landmarks", "<f4", (5, 2)),
        ("damage", "<f4"),  # the estimated severity
        ("attributes", "<f2", vocabulary.SIZE),  # the estimates: probabilities, or NaN
    ]
)
DETAILS_OF_FORMAT_1 = np.dtype([*DETAILS.descr[:-1], ("attributes", "<f2", vocabulary.CELEBA.stop)])
COLUMNS = ("paths", "boxes", "embeddings", "captions", "faces_in_image", "details", "originals", "indices")  # by face
ARRAYS = {*COLUMNS, "format", "fingerprint", "origin", "folder"}  # all that a file may hold
OPTIONAL_ARRAYS = {"originals", "origin", "indices", "folder"}


@dataclass(frozen=True)
class Embeddings:
    """Embedded faces, with one entry for each. A photo's faces stand together, the main one first.

    Attributes:
        paths: Each face's photo as it was given, or "<array>" or "<image>" if that has no path.
        boxes: float32 [faces, 4].
        embeddings: float32 [faces, width], of unit length.
        captions: The text that was fused into each vector, or None.
        faces_in_image: How many faces each one's photo shows.
        details: `DETAILS` [faces].
        fingerprint: Of the weights and the preprocessing. It is empty for the encoder alone.
        origin: If the vectors are migrated, the fingerprint of the model that embedded the faces.
        originals: That model's vectors, from which a later release can migrate afresh.
        indices: The position of each face's input among those given to `embed`, or None if that is not known.
        folder: The absolute folder from which relative paths start. It is empty if unknown, or if there are none.
    """

    paths: list[str]
    boxes: np.ndarray
    embeddings: np.ndarray
    captions: list[str | None]
    faces_in_image: list[int]
    details: np.ndarray
    fingerprint: str
    origin: str = ""
    originals: np.ndarray | None = None
    indices: list[int] | None = None
    folder: str = ""

    @classmethod
    def of(
        cls, faces: Sequence[Face], vectors: np.ndarray, captions: Sequence[str | None], fingerprint: str
    ) -> Embeddings:
        """Gather found faces with their vectors and captions. The severity is zero, and the estimates unknown."""
        details = np.zeros(len(faces), DETAILS)
        details["attributes"] = np.nan
        details["digest"] = [np.frombuffer(face.digest, np.uint8) for face in faces]
        details["aligned"], details["landmarks"] = [f.aligned for f in faces], [f.landmarks for f in faces]
        boxes, counts = np.array([face.box for face in faces], np.float32), [face.faces_in_image for face in faces]
        paths, indices = [face.image for face in faces], [face.index for face in faces]
        folder = str(Path.cwd()) if any(map(_is_relative, paths)) else ""
        return cls(paths, boxes, vectors, list(captions), counts, details, fingerprint, indices=indices, folder=folder)

    @classmethod
    def joined(cls, parts: Iterable[Embeddings]) -> Embeddings:
        """Concatenate parts. Each column grows in place as they come, so that no face is in memory twice.

        Args:
            parts: Made by one model. If one was made in another folder than the first, its paths become absolute.

        Returns:
            All their faces, in order.

        Raises:
            DataError: The parts were made by different models, or some are migrated and others are not.
        """
        first = next(parts := (part for part in parts if part.paths), None)
        if first is None:
            boxes, vectors = np.zeros((0, 4), np.float32), np.zeros((0, 0), np.float32)
            return cls([], boxes, vectors, [], [], np.zeros(0, DETAILS), "", indices=[])
        models, folder = first._columns(), first.folder
        columns: dict[str, Any] = {name: [] if isinstance(one, list) else bytearray() for name, one in models.items()}
        for part in chain([first], parts):
            if part.origin != first.origin:
                raise DataError("migrated embeddings cannot be joined with others; add each to a gallery instead")
            if (part.fingerprint, part.embeddings.shape[1:]) != (first.fingerprint, first.embeddings.shape[1:]):
                raise DataError("embeddings that different models made cannot be joined")
            own, folder = part._columns(), folder or part.folder
            if part.folder not in ("", folder):
                own["paths"] = [str(Path(part.folder, path)) if _is_relative(path) else path for path in part.paths]
            columns = {name: column for name, column in columns.items() if name in own}
            for name, column in columns.items():
                is_list = isinstance(column, list)
                column.extend(own[name] if is_list else own[name].astype(models[name].dtype, copy=False).tobytes())
        for name, column in columns.items():
            if not isinstance(column, list):
                columns[name] = np.frombuffer(column, models[name].dtype).reshape(-1, *models[name].shape[1:])
        return replace(first, **{"indices": None, "folder": folder, **columns})

    def take(self, rows: slice) -> Embeddings:
        """Return some of the faces."""
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    def _columns(self) -> dict[str, Any]:
        return {name: column for name in COLUMNS if (column := getattr(self, name)) is not None}

    def check(self, name: object = "embeddings", width: int | None = None) -> None:
        """Refuse faces that would spoil a file or a gallery, as edited or hand-made ones can.

        Args:
            name: What the error calls them.
            width: The number of coordinates that the vectors must have, if it is known.

        Raises:
            DataError: The columns do not fit together, a number is not finite, or a vector is not of unit length or
                not of this width.
        """
        count, all_vectors = len(self.paths), [v for v in (self.embeddings, self.originals) if v is not None]
        matrices = all(isinstance(v, np.ndarray) and v.ndim == 2 and v.dtype.kind == "f" for v in all_vectors)
        fit = matrices and np.shape(self.boxes) == (count, 4) and np.shape(self.details) == (count,)
        if not fit or self.details.dtype != DETAILS or any(len(one) != count for one in self._columns().values()):
            raise DataError(f"{name}: its arrays do not fit together; was it edited after captionface embed?")
        if count and width not in (None, self.embeddings.shape[1]):
            raise DataError(f"{name}: its vectors are {self.embeddings.shape[1]} wide, and the model's are {width}")
        for vectors in all_vectors:
            if not (unit := np.abs(np.einsum("ij,ij->i", vectors, vectors) - 1) <= 1e-2).all():  # NaN is not
                row = int(unit.argmin())
                found = f"vector {row} has length {np.linalg.norm(vectors[row]):.3g}"
                raise DataError(f"{name}: its vectors are not of unit length ({found})")
        numbers = self.boxes, self.details["landmarks"], self.details["damage"]
        if not all(np.isfinite(values).all() for values in numbers) or np.isinf(self.details["attributes"]).any():
            raise DataError(f"{name}: its boxes, landmarks or estimates are not all finite numbers")

    @staticmethod
    def check_target(path: Path) -> None:
        """Raise UsageError now if `save` would refuse this path later."""
        check_outputs([path], _is_our_file)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a private .npz file that loads without pickle.

        Args:
            path: It may hold an earlier file of embeddings, from any release.

        Raises:
            DataError: The faces do not pass `check`.
            UsageError: The path holds another file.
        """
        self.check()
        # End to end, because an array of strings would pad each to the longest.
        captions = "\0".join((caption or "").replace("\0", " ") for caption in self.captions).encode(errors="replace")
        optional: dict[str, Any] = {"origin": self.origin, "originals": self.originals} if self.origin else {}
        optional |= {"folder": self.folder} if self.folder else {}
        optional |= {} if self.indices is None else {"indices": np.array(self.indices, int)}
        with writing(Path(path), _is_our_file) as stage, stage.open("wb") as file:
            np.savez(
                file,
                paths=np.array(self.paths, str),
                boxes=self.boxes,
                embeddings=self.embeddings,
                format=FORMAT,
                fingerprint=self.fingerprint,
                captions=np.frombuffer(captions, np.uint8),
                faces_in_image=np.array(self.faces_in_image, int),
                details=self.details,
                **optional,
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Embeddings:
        """Return what `save` wrote, in any release, as it is. `captionface.migration.migrate` brings it up to date.

        Args:
            path: An .npz file.

        Returns:
            Its faces.

        Raises:
            DataError: The file is missing, damaged, edited, or of a newer format.
        """
        try:
            if Path(path).is_fifo():  # which would wait for a writer, and cannot be read as an archive
                raise DataError(f"{path}: a pipe; save its content to a file first")
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                    raise DataError(f"{path}: holds more than {MAX_BYTES // 10**9} GB")
                if arrays["format"] > FORMAT:
                    raise DataError(f"{path}: has format {arrays['format']}; upgrade captionface to open it")
                paths, origin = _listed(arrays["paths"], "U"), str(arrays.get("origin", ""))
                loaded = cls(
                    paths,
                    arrays["boxes"],
                    arrays["embeddings"].astype(np.float32, copy=False),
                    [text or None for text in arrays["captions"].tobytes().decode().split("\0")][: len(paths)],
                    _listed(arrays["faces_in_image"], "i"),
                    _widened(arrays["details"]),
                    str(arrays["fingerprint"]),
                    origin,
                    arrays["originals"].astype(np.float32, copy=False) if origin else None,
                    _listed(arrays["indices"], "i") if "indices" in arrays else None,
                    str(arrays.get("folder", "")),
                )
            loaded.check(path)
        except OSError as error:
            raise DataError(f"{path}: {error.strerror or error}") from error
        except DataError:
            raise
        except Exception as error:  # zip, its decompressors and NumPy each have several kinds
            raise DataError(f"{path}: damaged, or not written by captionface embed") from error
        return loaded


def _listed(array: np.ndarray, kind: str) -> list[Any]:
    if array.ndim != 1 or array.dtype.kind != kind:
        raise ValueError(f"expected one axis of kind {kind}")
    return list(array.tolist())


def _widened(details: np.ndarray) -> np.ndarray:
    """Give the details of format 1, which hold CelebA's 40 estimates, the rest as unknown."""
    if details.dtype != DETAILS_OF_FORMAT_1:
        return details
    wide = np.zeros(details.shape, DETAILS)
    for field in details.dtype.names or ():
        wide[field] = vocabulary.padded(details[field]) if field == "attributes" else details[field]
    return wide


def _is_relative(path: str) -> bool:
    return path not in ("<array>", "<image>") and not os.path.isabs(path)  # noqa: PTH117 (Path is slower)


def _is_our_file(path: Path) -> bool:
    """Whether an archive has exactly the arrays that `save` writes. One to which the user added any is theirs."""
    try:
        with zipfile.ZipFile(path) as archive:
            return ARRAYS - OPTIONAL_ARRAYS <= {name.removesuffix(".npy") for name in archive.namelist()} <= ARRAYS
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        return False
