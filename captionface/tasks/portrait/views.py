"""What the appearance model's streams read of the labelled faces. The encoder's features are computed once."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import torch

from captionface.datasets.cache.arrays import cached_rows
from captionface.encoders.routing import FaceEncoder
from captionface.faces.align import SIZE
from captionface.faces.finder import BATCH
from captionface.faces.portrait import VIEW, crop_of_window, portrait_of_window
from captionface.io.files import digest
from captionface.runtime.graphs import on_arrays
from captionface.tasks.attributes.predictor import thumbnails
from captionface.tasks.portrait import rules
from captionface.tasks.portrait.augment import CHANGES, Augmentation
from captionface.tasks.portrait.data import LabelledFaces
from captionface.tasks.portrait.network import PortraitNetwork
from captionface.tasks.portrait.streams import ENCODER_INPUTS

AUGMENTED_SHARE = 0.25  # of the training faces


class Views:
    """Each face's portrait, and one encoded view of it.

    Args:
        faces: A split of a data set.
        encoder: The default encoder.
        augmented: Whether AUGMENTED_SHARE of the faces are changed before they are encoded, as a batch's portraits are.
    """

    def __init__(self, faces: LabelledFaces, encoder: FaceEncoder, augmented: bool) -> None:
        self.faces, self.key = faces, digest(faces.key, encoder.key, augmented)
        self._encoder, self._augmented = encoder, augmented

    @cached_property
    def encoded(self) -> dict[str, np.ndarray]:
        """The ENCODER_INPUTS, and `changes` [faces, CHANGES], which says what was done to each face."""
        augmentation = Augmentation(seed=0)

        def compute(rows: range) -> list[np.ndarray]:
            windows = np.array(self.faces.windows[rows.start : rows.stop])
            crops = np.stack(list(map(crop_of_window, windows)))
            changes = np.zeros((len(crops), len(CHANGES)), bool)
            if count := int(self._augmented * AUGMENTED_SHARE * len(crops)):
                with torch.random.fork_rng(devices=[]):
                    torch.manual_seed(rows.start)
                    chosen = torch.randperm(len(crops))[:count].numpy()
                    portraits, done = augmentation(torch.from_numpy(windows[chosen]), torch.zeros(count).bool())
                crops[chosen] = list(map(_aligned_crop, portraits.round().byte().numpy()))
                changes[chosen] = np.column_stack([done[name] for name in CHANGES])
            features = self._encoder.encode(crops)
            return [features.vectors, features.local.astype(np.float16), thumbnails(crops), changes]

        arrays = cached_rows("portrait-views", self.key, len(self.faces.windows), compute, batch=64)
        return dict(zip((*ENCODER_INPUTS, "changes"), arrays, strict=True))

    def inputs(self, names: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return these inputs of a network for some of the faces."""
        return {
            name: np.stack(list(map(portrait_of_window, self.faces.windows[rows])))
            if name == "portrait"
            else self.encoded[name][rows]
            for name in names
        }

    def estimates(self, network: PortraitNetwork, rows: np.ndarray) -> np.ndarray:
        """Return a network's estimates of some of the faces, none of which is taken to be hidden."""
        run = on_arrays(network)
        parts = (run(*self.inputs(network.inputs, part).values())[0] for part in batched(rows))
        return rules.reconciled(np.concatenate(list(parts)))

    def obscured(self, rows: np.ndarray) -> np.ndarray:
        """Tell which of these faces were covered or made coarse before they were encoded."""
        causes = [CHANGES.index(name) for name in ("mask", "sunglasses", "coarse")]
        return self.encoded["changes"][rows][:, causes].any(axis=1)


def batched(rows: np.ndarray) -> list[np.ndarray]:
    """Cut rows into parts that a network takes at once."""
    return np.array_split(rows, -(-len(rows) // BATCH))


def _aligned_crop(portrait: np.ndarray) -> np.ndarray:
    return cv2.resize(portrait, VIEW[2:], interpolation=cv2.INTER_CUBIC)[-VIEW[1] :, -VIEW[0] :][:SIZE, :SIZE]
