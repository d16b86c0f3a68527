"""A split's aligned faces, and the features that training reads instead of running the encoders."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from accelerate import PartialState

from captionface.data.cache import aligned_crops, cached_rows, files_key
from captionface.data.celeba import Photo
from captionface.encoders.base import Encoder
from captionface.encoders.sface import SFace
from captionface.errors import DataError
from captionface.faces.degrade import Damage, damage_rows
from captionface.runtime.files import digest
from captionface.runtime.weights import SFACE


class FaceSet:
    """The photos of a split in which a face was found."""

    def __init__(self, photos: list[Photo]) -> None:
        if not photos:
            raise DataError("the data set is too small: its train or validation split has no photos")
        paths = [photo.path for photo in photos]
        self.key = files_key(paths)
        self._crops, found = aligned_crops(paths)
        self._rows = np.flatnonzero(found)
        self.photos = [photos[row] for row in self._rows]
        self.identities = np.unique([photo.identity for photo in self.photos], return_inverse=True)[1]
        self.attributes = np.stack([photo.attributes for photo in self.photos])

    def __len__(self) -> int:
        return len(self.photos)

    def crops(self, rows: range | np.ndarray) -> np.ndarray:
        return np.asarray(self._crops[self._rows[rows]])

    def damaged(self, rows: range | np.ndarray, damage: Damage, seed: int = 0) -> np.ndarray:
        return damage_rows(self.crops(rows), rows, damage, seed)

    @cached_property
    def clean(self) -> list[np.ndarray]:
        """The frozen encoder's vectors and local maps."""
        return self._frozen("clean", self.crops, parts=2)

    @cached_property
    def mirrored(self) -> np.ndarray:
        """The frozen encoder's vectors for the mirror images."""
        return self._frozen("mirrored", lambda rows: self.crops(rows)[:, :, ::-1].copy(), parts=1)[0]

    def _frozen(self, name: str, crops: Callable[[range], np.ndarray], parts: int) -> list[np.ndarray]:
        encoder = SFace.pretrained()
        return cached_rows(name, digest(self.key, SFACE), len(self), lambda r: encode(encoder, crops(r))[:parts], 16)


def encode(encoder: Encoder, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vectors and local maps, the latter in half precision, computed on the training device."""
    device = PartialState().device
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16()):
        vectors, local = encoder.to(device)(torch.tensor(crops, device=device))
    return vectors.cpu().numpy(), local.half().cpu().numpy()


def has_bfloat16() -> bool:
    return torch.cuda.is_bf16_supported(False) if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
