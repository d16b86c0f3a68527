"""Faces or vectors that are labelled with an expression: FER2013's folders, or AI Blitz's CSV."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

import numpy as np

from captionface.datasets.cache.arrays import cached_rows, files_key, main_landmarks
from captionface.datasets.copies import without_leaks
from captionface.datasets.splits import Split, Splits, gather, split_by_hash, train_or_validation
from captionface.encoders.routing import RoutedEncoder
from captionface.errors import DataError
from captionface.faces.align import align
from captionface.faces.portrait import portrait_window
from captionface.io.files import sha256
from captionface.io.images import load_image, photos_under
from captionface.io.tables import read_table
from captionface.runtime.trained import SHIPPED
from captionface.tasks.expression.predictor import EXPRESSIONS, GROUP_OF, Input, grey_face, shared_features

# Where the landmarks of FER2013's training faces lie on average, in shares of the photo's side.
USUAL = np.array([(0.30, 0.36), (0.69, 0.36), (0.49, 0.56), (0.34, 0.74), (0.65, 0.74)])


@dataclass(frozen=True)
class Sample:
    """A labelled photo or vector.

    Attributes:
        source: The photo's path, or the vector.
        identity: A digest of the content, since neither data set says who is who.
        label: An index into GROUP_OF for a photo, and into EXPRESSIONS for a vector.
    """

    source: Path | np.ndarray
    identity: str
    label: int


def read_expressions(path: Path) -> Splits[Sample]:
    """Read FER2013's folder or AI Blitz's CSV. Raises DataError if it is damaged."""
    return _read_fer(path) if path.is_dir() else _read_blitz(path)


def _read_fer(root: Path) -> Splits[Sample]:
    """SPLIT/CLASS/*.jpg. A photo that is in two splits stays in the later one: train, validation, test."""
    listed: dict[Split, list[Sample]] = {"train": [], "validation": [], "test": []}
    for path in photos_under(root):
        *_, split, name = ("", "", *(part.lower() for part in path.relative_to(root).parent.parts))
        if split not in listed or name not in GROUP_OF:
            raise DataError(f"{path}: expected under train/, validation/ or test/, in one of {', '.join(GROUP_OF)}")
        listed[cast(Split, split)].append(Sample(path, sha256(path), list(GROUP_OF).index(name)))
    place = {sample.identity: split for split, samples in listed.items() for sample in samples}
    kept = [(split, one) for split, samples in listed.items() for one in samples if place[one.identity] == split]
    if not listed["validation"]:
        kept = [(train_or_validation(one.identity) if split == "train" else split, one) for split, one in kept]
    return without_leaks(gather(kept, root), lambda sample: cast(Path, sample.source))


def _read_blitz(file: Path) -> Splits[Sample]:
    samples: list[Sample] = []
    for number, cells in read_table(file, {"embeddings": ("embeddings", "embedding"), "label": ("label",)}):
        try:
            with np.errstate(over="ignore"):
                vector = np.array(json.loads(cells.get("embeddings", "")), np.float32)
        except ValueError, TypeError, OverflowError, RecursionError:
            vector = np.zeros(0, np.float32)
        if vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
            raise DataError(f"{file}, line {number}: the embeddings must be a list of numbers, such as [0.1, 0.2]")
        if samples and vector.size != (width := np.size(samples[0].source)):  # type: ignore[arg-type]
            raise DataError(f"{file}, line {number}: has {vector.size} numbers, and the first row {width}")
        if (label := cells.get("label", "").lower()) not in EXPRESSIONS:
            raise DataError(f"{file}, line {number}: the label must be one of {', '.join(EXPRESSIONS)}")
        samples.append(Sample(vector, hashlib.sha256(vector.tobytes()).hexdigest(), EXPRESSIONS.index(label)))
    return gather(((split_by_hash(sample.identity), sample) for sample in samples), file)


class ExpressionSet:
    """What a network reads of some samples, with their own labels and their expressions.

    Args:
        samples: One split.
        input: What the network reads.
        source: What an error calls the data.
        device: Where features are computed.

    Raises:
        DataError: The split is empty, or holds photos where vectors are wanted or the reverse.
    """

    def __init__(
        self, samples: list[Sample], input: Input | Literal["portrait"], source: Path, device: str = "cpu"
    ) -> None:
        if not samples:
            raise DataError(f"{source}: too small; one of its splits is empty")
        paths = [sample.source for sample in samples if isinstance(sample.source, Path)]
        if bool(paths) == (input == "given"):
            raise DataError(f"{source}: holds {'photos' if paths else 'vectors'}, but the network reads input={input}")
        self.groups = list(GROUP_OF.values()) if paths else list(range(len(EXPRESSIONS)))
        self.labels = np.array([sample.label for sample in samples])
        self.expressions = np.array(self.groups)[self.labels]
        self.identities = np.array([sample.identity for sample in samples])
        self.inputs = _of_photos(paths, input, device) if paths else np.array([sample.source for sample in samples])

    @property
    def pictures(self) -> np.ndarray | None:
        """The inputs as pictures, grey faces at twice their size; or None if they are vectors."""
        if self.inputs.ndim == 4:
            return self.inputs
        return self.inputs.repeat(2, axis=1).repeat(2, axis=2) if self.inputs.ndim == 3 else None


def _of_photos(paths: list[Path], input: Input | Literal["portrait"], device: str) -> np.ndarray:
    """The photos are cropped to the face already, so one in which none is detected is cut at the usual place."""
    landmarks, encoder = main_landmarks(paths), RoutedEncoder(SHIPPED / "branch.safetensors", device)

    def crop(row: int) -> np.ndarray:
        image = load_image(paths[row])
        points = USUAL * image.shape[1::-1] if np.isnan(landmarks[row]).any() else landmarks[row]
        return {"pixels": grey_face, "features": align, "portrait": portrait_window}[input](image, points)

    def compute(rows: range) -> list[np.ndarray]:
        crops = np.stack(list(map(crop, rows)))
        return [shared_features(encoder, crops) if input == "features" else crops]

    return cached_rows(f"expression-{input}", files_key(paths), len(paths), compute)[0]
