"""Carry the vectors of release 0.1.0 over to this one, without their photos.

The default model's vectors go through a fitted linear map, and the thresholds of their pairs get a margin. Another
encoder's vectors are as valid as they were, and only get the new fingerprint.
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from captionface.errors import DataError, WeightsError
from captionface.faces.detect import detector_files
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.predictor import BRANCH_OF_0_1_0 as BRANCH
from captionface.io.files import digest, sha256, staged
from captionface.runtime import checkpoint
from captionface.runtime.trained import SHIPPED, trained_file
from captionface.tasks.base import own_weights

if TYPE_CHECKING:
    from captionface.pipeline import CaptionFace

MAP_FILE = SHIPPED / "migration-0.1.0.safetensors"

# What release 0.1.0 made its fingerprints of: its preprocessing, YuNet, SFace and MiniLM, and then its own weights.
BASE = (
    1,
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
)
FUSION = "d52515c327df3fdff0ae8163c3bc668018ce2d8cc6db752a282ab6f9afcf79f0"
ATTRIBUTES = "00ea10d788e8e8de47b4f8dec6427f01da1fa695f959fb6a57b8155e48b19771"
RELEASED = digest(*BASE, BRANCH, FUSION, ATTRIBUTES)  # the fingerprint of its default model


@dataclass(frozen=True)
class VectorMap:
    """A linear map from the unit vectors of release 0.1.0 to those of this one.

    Attributes:
        matrix: [old width + 1, new width], with the bias as the last row.
        margins: Added to the threshold of a pair with one migrated face, and with two.
        fitted_for: What `fitted_for` returned for the model.
    """

    matrix: np.ndarray
    margins: tuple[float, float]
    fitted_for: dict[str, str]

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Map unit vectors [faces, old width] to unit vectors [faces, new width]."""
        mapped = vectors.astype(np.float32, copy=False) @ self.matrix[:-1] + self.matrix[-1]
        return mapped / np.linalg.norm(mapped, axis=1, keepdims=True)

    def margin(self, first: bool | np.ndarray, second: bool | np.ndarray) -> np.ndarray:
        """What is added to the thresholds of pairs, given whether each of their faces is migrated."""
        return np.array([0, *self.margins])[np.add(first, second, dtype=int)]

    def save(self, path: Path) -> None:
        """Write a safetensors file, in half precision."""
        settings = {"margins": self.margins, "fitted_for": self.fitted_for}
        header = json.dumps({"format": checkpoint.FORMAT, "kind": "migration", "settings": settings})
        with staged(path) as stage:
            stage.write_bytes(save({"matrix": np.ascontiguousarray(self.matrix, np.float16)}, {"captionface": header}))

    @classmethod
    def load(cls, path: Path) -> VectorMap:
        """Read what `save` wrote. Raises WeightsError if the file is missing or damaged."""
        settings = checkpoint.read_settings(path, "migration")
        try:
            with safe_open(path, "numpy") as file:
                one, two = settings["margins"]
                return cls(file.get_tensor("matrix").astype(np.float32), (one, two), settings["fitted_for"])
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise WeightsError(f"{path}: damaged, or not a map of vectors") from error


@cache
def shipped_map() -> VectorMap:
    """The map in the package. Raises WeightsError if its file is missing or damaged."""
    return VectorMap.load(MAP_FILE)


def fitted_for(model: CaptionFace) -> dict[str, str]:
    """What ties a map to a model: its vectors, which the map must give, and the thresholds that the margins amend."""
    thresholds = sha256(trained_file("thresholds.json", model.front_end.weights))
    return {
        "fusion": model.scores_from,
        "detector": digest(*detector_files(model.front_end.weights)),
        "thresholds": thresholds,
    }


def is_valid(fingerprint: str, model: CaptionFace) -> bool:
    """Whether vectors with this fingerprint are the model's own, or were made by 0.1.0 with the same other encoder."""
    if fingerprint == model.fingerprint:
        return True
    same = (*BASE, model.encoder.source.identity)
    fusion, own_branch = model.fusion_file, model.encoder.branch_file
    branches = [BRANCH, own_branch] if own_branch.is_file() else [BRANCH]  # with another encoder, it only told damage
    return any(fingerprint == digest(*same, branch, fusion, one) for branch in branches for one in _attributes(model))


def map_for(fingerprint: str, model: CaptionFace) -> VectorMap | None:
    """The map from vectors with this fingerprint to the model's, or None if there is none.

    Raises:
        WeightsError: The shipped map is missing or damaged.
    """
    if not any(fingerprint == digest(*BASE, BRANCH, FUSION, one) for one in _attributes(model)):
        return None
    try:
        fusion = model.scores_from
    except WeightsError:  # weights that cannot run must not keep a gallery from being listed
        return None
    return shipped_map() if shipped_map().fitted_for["fusion"] == fusion else None


def migrate(embeddings: Embeddings, model: CaptionFace, name: object = "embeddings") -> Embeddings:
    """Make embedded faces comparable with those of a model.

    Args:
        embeddings: Faces that this release or 0.1.0 embedded.
        model: The model whose faces they are to be compared with.
        name: What an error calls them.

    Returns:
        The same faces, with the model's fingerprint. If they had to be mapped, `originals` keeps their first vectors.

    Raises:
        DataError: Their numbers are unfit for use, or there is no way from their weights to the model's.
        WeightsError: The shipped map is missing or damaged.
    """
    embeddings.check(name)
    if not embeddings.paths or embeddings.fingerprint == model.fingerprint:
        return embeddings
    if is_valid(embeddings.fingerprint, model):
        return replace(embeddings, fingerprint=model.fingerprint)
    origin = embeddings.origin or embeddings.fingerprint
    originals = embeddings.embeddings if embeddings.originals is None else embeddings.originals
    if not (vector_map := map_for(origin, model)) or originals.shape[1] + 1 != len(vector_map.matrix):
        maker = "other weights or preprocessing" if embeddings.fingerprint else "the encoder alone"
        raise DataError(f"{name}: was made with {maker}, so its vectors cannot be compared; embed the photos again")
    vectors = vector_map(originals)
    return replace(embeddings, embeddings=vectors, fingerprint=model.fingerprint, origin=origin, originals=originals)


def _attributes(model: CaptionFace) -> tuple[str, str]:
    """The attribute weights that a fingerprint may name. They have no part in the vectors."""
    own = own_weights(model.front_end, "attributes")
    return ATTRIBUTES, sha256(own) if own else ATTRIBUTES
