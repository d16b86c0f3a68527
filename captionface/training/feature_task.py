"""What the tasks that train a head on an encoder's features share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from captionface.datasets.cache.features import FaceSet
from captionface.datasets.cache.views import Views
from captionface.datasets.celeba import Texts
from captionface.datasets.photo_sets import PhotoLayout, read_photos
from captionface.datasets.photos import Photo
from captionface.datasets.splits import Splits
from captionface.encoders import source
from captionface.encoders.auxiliary import AuxiliaryEncoder
from captionface.errors import UsageError
from captionface.layers.sizes import FeatureSizes
from captionface.runtime.trained import SHIPPED
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Task


class FeatureConfig(TrainConfig):
    """The data, the encoder and the degraded views of a task that trains on features."""

    layout: PhotoLayout = "celeba"
    texts: Texts = "mmceleba"  # which of CelebA's captions
    encoder: str = source.DEFAULT
    branch: Path | None = None  # the degraded-face branch's weights; by default the shipped ones
    cache_features: bool = True  # otherwise the encoder runs at every step, on newly degraded faces
    damaged_views: NonNegativeInt = 2  # of each photo, with a random degradation; SFace's take 100 kB each in the cache
    further_views: tuple[str, ...] = ()  # with one degradation each, such as occlusion

    @property
    def branch_file(self) -> Path:
        """The branch's weights: the user's, or else the shipped ones."""
        return self.branch or SHIPPED / "branch.safetensors"


class FeatureTask(Task):
    """A task that trains on a frozen encoder's features of a data set with identities.

    Args:
        config: The recipe.
        splits: The data set, if it has been read already.

    Raises:
        DataError: The data set cannot be read.
        UsageError: The encoder does not suit it.
    """

    def __init__(self, config: FeatureConfig, splits: Splits[Photo] | None = None) -> None:
        super().__init__()
        self.splits = splits or read_photos(config.data, config.layout, config.texts)
        self.source, self._config = source.encoder_source(config.encoder), config
        if config.layout == "cub" and self.source.built_in:
            raise UsageError(f"encoder: {config.encoder} takes only aligned faces; layout=cub needs timm:NAME")

    def check_start(self, settings: dict[str, Any], path: Path) -> None:
        """Refuse weights that were trained on another encoder."""
        self.source.check(settings, path)

    def face_set(self, photos: list[Photo]) -> FaceSet:
        """Return the aligned faces of these photos, for this task's encoder."""
        return FaceSet(photos, self.source, whole=self._config.layout == "cub")

    def load_training_faces(self, auxiliary: Sequence[AuxiliaryEncoder] = ()) -> FeatureSizes:
        """Set `faces` and `views` from the train split, and return the sizes of their features."""
        config = self._config
        conditions = [*["random"] * config.damaged_views, *config.further_views]
        self.faces = self.face_set(self.splits["train"])
        self.views = Views(self.faces, config.branch_file, conditions, auxiliary, config.cache_features)
        vector, local, *extra = (a.shape for a in self.views.features(np.zeros(1, int), np.zeros(1, int)).values())
        return FeatureSizes(
            dim=vector[1], regions=local[1], channels=local[2], auxiliary=tuple(shape[2] for shape in extra)
        )

    def with_features(self, batch: Batch) -> Batch:
        """Encode the batch's crops, if it holds crops instead of cached features."""
        if "crops" not in batch:
            return batch
        return batch | {name: self.on_device(a) for name, a in self.views.encoded(batch["crops"].cpu().numpy()).items()}
