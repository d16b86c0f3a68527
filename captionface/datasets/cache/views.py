"""The features of each face as it is and degraded: cached, or made afresh at every step."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from captionface.datasets.cache.arrays import cached_rows
from captionface.datasets.cache.features import FaceSet, encode, inference_device
from captionface.encoders import routing
from captionface.encoders.auxiliary import AuxiliaryEncoder
from captionface.faces import augment, degrade
from captionface.io.files import digest
from captionface.runtime.graphs import in_batches

Arrays = dict[str, np.ndarray]  # "vector", "local", and "auxiliary/N" for each auxiliary encoder


class Views:
    """The clean view of each face, which is view 0, and some degraded ones.

    Args:
        faces: The split.
        branch: The weights of the encoder's branch for degraded faces.
        conditions: For each further view, "random" or the name of a benchmark's degradation.
        auxiliary: Encoders whose tokens are wanted too.
        cached: Whether to encode every view once, or else each batch when it is drawn.
    """

    def __init__(
        self,
        faces: FaceSet,
        branch: Path,
        conditions: Sequence[str],
        auxiliary: Sequence[AuxiliaryEncoder] = (),
        cached: bool = True,
    ) -> None:
        self._faces, self._auxiliary, self._names = faces, auxiliary, ["clean", *conditions]
        self.encoder = routing.load_encoder(branch, inference_device(), faces.source)
        random = augment.reframe if faces.whole else degrade.mirror_and_degrade
        self._degradations = [random if name == "random" else degrade.named(name) for name in self._names]
        self._seeds = [self._names[:view].count(name) for view, name in enumerate(self._names)]
        self._views = [self._cache(view) for view in range(len(self._names))] if cached else []
        self.clean_vectors = self._views[0]["vector"] if cached else faces.vectors

    def _cache(self, view: int) -> Arrays:
        name, faces = self._names[view], self._faces

        def crops(rows: range) -> np.ndarray:
            return faces.degraded(rows, self._degradations[view], self._seeds[view])

        recipe = Path((augment if faces.whole else degrade).__file__ or "")
        key = digest(faces.key, self.encoder.key, recipe, self._seeds[view])
        vector, local = cached_rows(name, key, len(faces), lambda r: self._encode(crops(r))) if view else faces.clean
        arrays = {"vector": vector, "local": local}
        for i, encoder in enumerate(self._auxiliary):

            def tokens(rows: range, encoder: AuxiliaryEncoder = encoder) -> list[np.ndarray]:
                return [encoder.tokens(crops(rows)).astype(np.float16)]

            (arrays[f"auxiliary/{i}"],) = cached_rows(
                f"{name}-tokens", digest(key, encoder.identity), len(faces), tokens
            )
        return arrays

    def _encode(self, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Routed as in inference."""
        if not isinstance(self.encoder, routing.RoutedEncoder):
            return encode(self._faces.source.build(), crops)
        features = self.encoder.encode(crops)
        return features.vectors, features.local.astype(np.float16)

    def draw(self, count: int, clean_share: float, rng: np.random.Generator) -> np.ndarray:
        """Draw `count` view numbers, each of them 0 with the probability `clean_share`."""
        degraded = rng.random(count) >= clean_share
        return degraded * rng.integers(1, len(self._names), count) if len(self._names) > 1 else np.zeros(count, int)

    def features(self, rows: np.ndarray, views: np.ndarray) -> Arrays:
        """Return the features of each row's face in the given view."""
        if not self._views:
            return self.encoded(self.crops(rows, views))
        pairs = list(zip(views, rows, strict=True))
        return {name: np.stack([self._views[view][name][row] for view, row in pairs]) for name in self._views[0]}

    def crops(self, rows: np.ndarray, views: np.ndarray) -> np.ndarray:
        """Return the crops that `features` are made from."""
        crops = self._faces.crops(rows)
        for view in np.unique(views[views > 0]):
            crops[views == view] = self._faces.degraded(
                rows[views == view], self._degradations[view], self._seeds[view]
            )
        return crops

    def sample(self, rows: np.ndarray, clean_share: float, rng: np.random.Generator) -> Arrays:
        """Draw a view of each row's face.

        Returns:
            Cached features, or else newly degraded "crops", of which each process is to encode its own share.
        """
        views = self.draw(len(rows), clean_share, rng)
        if self._views:
            return self.features(rows, views)
        return {
            "crops": np.stack(
                [self._degradations[v](c, rng) for v, c in zip(views, self._faces.crops(rows), strict=True)]
            )
        }

    def encoded(self, crops: np.ndarray) -> Arrays:
        """Compute the features of crops, without the cache."""
        vector, local = in_batches(self._encode, crops)
        extra = {f"auxiliary/{i}": encoder.tokens(crops) for i, encoder in enumerate(self._auxiliary)}
        return {"vector": vector, "local": local, **extra}
