"""Let benchmarks share the detector's and the encoder's work, without any change to their protocols.

Both are functions of a picture's pixels alone, so an output is looked up by a hash of those. Detections are kept in
memory for the process. Features take 200 kB a face, so they go to the cache folder, and only from the benchmarks whose
faces others use too.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch
from weakref import WeakKeyDictionary

import numpy as np

from captionface.encoders import routing
from captionface.encoders.routing import Features, RoutedEncoder
from captionface.encoders.source import PUBLISHED_SOURCE, RANGES
from captionface.faces.detect import Detection, Detector
from captionface.io.files import cache_folder, digest, staged
from captionface.runtime import graphs
from captionface.runtime.trained import Folder
from evaluation.catalogue import Sharing

_detections: dict[tuple[object, str], list[Detection]] = {}


@contextmanager
def shared_work(sharing: Sharing) -> Iterator[None]:
    """In the block, every detector and default encoder looks up its input before it computes anything."""
    create, search = Detector.__init__, Detector.search
    encode, baseline = RoutedEncoder.encode, RoutedEncoder.frozen_vectors
    settings: WeakKeyDictionary[Detector, object] = WeakKeyDictionary()
    write = sharing == "write"

    def create_detector(self: Detector, device: str = "cpu", weights: Folder = None) -> None:
        create(self, device, weights)
        settings[self] = device, weights

    def shared_search(self: Detector, image: np.ndarray) -> list[Detection]:
        if (key := (settings.get(self, self), _hash(image))) not in _detections:
            _detections[key] = search(self, image)
        return list(_detections[key])

    def shared_encode(self: RoutedEncoder, crops: np.ndarray) -> Features:
        def compute(rows: np.ndarray) -> list[np.ndarray]:
            features = encode(self, crops[rows])
            return [features.vectors, features.local, features.severity]

        vectors, local, severity = _looked_up(_folder(self.key, self._device), crops, compute, 3, write)
        return Features(crops, vectors, local, severity, self.source.identity)

    def shared_baseline(self: RoutedEncoder, features: Features) -> np.ndarray:
        def compute(rows: np.ndarray) -> list[np.ndarray]:
            return [baseline(self, features.take(rows))]  # type: ignore[arg-type]

        return _looked_up(_folder(PUBLISHED_SOURCE.key, self._device), features.crops, compute, 1, write)[0]

    with ExitStack() as stack:
        if sharing != "none":
            stack.enter_context(patch.multiple(Detector, __init__=create_detector, search=shared_search))
            stack.enter_context(patch.multiple(RoutedEncoder, encode=shared_encode, frozen_vectors=shared_baseline))
        yield


def _hash(pixels: np.ndarray) -> str:
    return digest(pixels.shape, hashlib.sha256(pixels.tobytes()).hexdigest())


def _folder(encoder: str, device: str) -> Path:
    return cache_folder() / "features" / f"benchmarks-{digest(encoder, device, _code())}"


@cache
def _code() -> str:
    """Changes with whatever else features depend on: the encoder's source, and its ranges for 8 bits."""
    return digest(RANGES, *graphs.sources(routing.__name__))


def _looked_up(
    folder: Path, crops: np.ndarray, compute: Callable[[np.ndarray], Sequence[np.ndarray]], parts: int, write: bool
) -> list[np.ndarray]:
    """Return `parts` arrays with a row for each crop. `compute` gets the rows that have no file in the folder."""
    files = [folder / _hash(crop) for crop in crops]
    missing = [row for row, file in enumerate(files) if not file.exists()]
    computed = dict(zip(missing, zip(*compute(np.array(missing)), strict=True), strict=True)) if missing else {}
    for row, arrays in computed.items() if write else ():
        with staged(files[row]) as stage, stage.open("wb") as file:
            for array in arrays:
                np.save(file, array)

    def load(path: Path) -> list[np.ndarray]:
        with path.open("rb") as file:
            return [np.load(file) for _ in range(parts)]

    faces = (computed.get(row) or load(file) for row, file in enumerate(files))
    return [np.stack(part) for part in zip(*faces, strict=True)]
