"""A split's aligned faces, and the features that training reads instead of running the encoders."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import torch
from accelerate import PartialState
from torch import nn

from captionface.console import note
from captionface.datasets.cache.arrays import WHOLE, aligned_crops, cached_rows, detector_key, files_key, fitted_photos
from captionface.datasets.photos import Photo
from captionface.encoders.source import DEFAULT_SOURCE, EncoderSource
from captionface.errors import DataError
from captionface.faces.degrade import Degradation, degrade_rows
from captionface.io.files import digest
from captionface.runtime import graphs


class FaceSet:
    """The photos of a split in which a face was found, with their cached crops and features.

    Args:
        photos: The split.
        source: The frozen encoder.
        whole: Take all photos as they are, without looking for faces.

    Attributes:
        key: Names the photos, the detector and the encoder in the cache.
        identities: Each face's identity, numbered from 0.
        attributes: Each face's labels [faces, 40].

    Raises:
        DataError: There is no photo, or no face.
    """

    def __init__(self, photos: list[Photo], source: EncoderSource = DEFAULT_SOURCE, whole: bool = False) -> None:
        if not photos:
            raise DataError("the data set is too small: its train or validation split has no photos")
        paths = [photo.path for photo in photos]
        self.key, self.source, self.whole = digest(files_key(paths), detector_key(), source.key, whole), source, whole
        self._crops, found = (fitted_photos(paths, WHOLE), np.ones(len(paths), bool)) if whole else aligned_crops(paths)
        if not found.any():
            raise DataError(f"{paths[0].parent}: no face was found in any photo of a split")
        if not found.all():
            note(f"left out {np.sum(~found):,} photos in which no face was found, such as {paths[found.argmin()]}")
        self._rows = np.flatnonzero(found)
        self.photos = [photos[row] for row in self._rows]
        self.identities = np.unique([photo.identity for photo in self.photos], return_inverse=True)[1]
        self.attributes = np.stack([photo.attributes for photo in self.photos])

    def __len__(self) -> int:
        return len(self.photos)

    def crops(self, rows: range | np.ndarray) -> np.ndarray:
        """Return the aligned faces at these rows."""
        return np.asarray(self._crops[self._rows[rows]])

    def degraded(self, rows: range | np.ndarray, degradation: Degradation, seed: int = 0) -> np.ndarray:
        """Return the faces at these rows under a degradation, which depends only on the seed and the row."""
        return degrade_rows(self.crops(rows), rows, degradation, seed)

    def pair(self, rows: np.ndarray, degradation: Degradation, reference: int, probe: int) -> list[np.ndarray]:
        """Return a clean and a degraded face, by their places among these rows."""
        return [*self.crops(rows[[reference]]), *self.degraded(rows[[probe]], degradation)]

    @cached_property
    def clean(self) -> list[np.ndarray]:
        """The frozen encoder's vectors and local maps."""
        return self._frozen("clean", self.crops, parts=2)

    @cached_property
    def vectors(self) -> np.ndarray:
        """The same without the maps, which are hundreds of times larger."""
        return self._frozen("vectors", self.crops, parts=1)[0]

    @cached_property
    def mirrored(self) -> np.ndarray:
        """The frozen encoder's vectors for the mirror images."""
        return self._frozen("mirrored", lambda rows: self.crops(rows)[:, :, ::-1].copy(), parts=1)[0]

    def _frozen(self, name: str, crops: Callable[[range], np.ndarray], parts: int) -> list[np.ndarray]:
        encoder = cache(self.source.build)
        return cached_rows(name, self.key, len(self), lambda rows: encode(encoder(), crops(rows))[:parts], 16)


def encode(encoder: nn.Module, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute vectors and local maps on the training device, the latter in half precision."""
    device = PartialState().device
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16()):
        vectors, local = encoder.to(device)(torch.tensor(crops, device=device))
    return vectors.float().cpu().numpy(), local.half().cpu().numpy()


def has_bfloat16() -> bool:
    """Return whether the GPU, or else the CPU, computes in bfloat16 natively."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def training_device() -> str:
    """Name the training device as `graphs.load` takes it."""
    device = PartialState().device
    return graphs.EXACT if device.type == "cpu" else str(device)


def inference_device() -> str:
    """Name the device on which training runs the image networks that it does not train."""
    return "cpu-bf16" if training_device() == graphs.EXACT and has_bfloat16() else training_device()
