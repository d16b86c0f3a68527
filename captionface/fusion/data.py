"""Captions as training takes them: a frozen text encoder's cached features, or token ids for one that is tuned."""

from collections.abc import Sequence

import numpy as np

from captionface.datasets.cache.arrays import cached_rows
from captionface.io.files import digest
from captionface.text.encoder import TextEncoder

TRAINING_TOKENS = 48  # longer captions are cut


class TextFeatures:
    """The token features of `texts` from a frozen encoder, cached on disk."""

    def __init__(self, texts: Sequence[str], encoder: TextEncoder) -> None:
        order = np.argsort([len(text) for text in texts], kind="stable")  # so that a batch needs little padding
        self._position = np.argsort(order)

        def compute(rows: range) -> list[np.ndarray]:
            tokens, mask = encoder.encode([texts[i] for i in order[rows]], TRAINING_TOKENS)
            padding = ((0, 0), (0, TRAINING_TOKENS - mask.shape[1]))
            return [np.pad(tokens.astype(np.float16), (*padding, (0, 0))), np.pad(mask, padding)]

        self._tokens, self._mask = cached_rows("captions", digest(encoder.identity, *texts), len(texts), compute)

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `tokens` and `mask` of some texts, padded to the longest."""
        mask = self._mask[self._position[indices]]
        length = mask.sum(axis=1).max()
        return {"tokens": self._tokens[self._position[indices], :length], "mask": mask[:, :length]}


class TextIds:
    """The token ids of `texts`, for a text encoder that is tuned."""

    def __init__(self, texts: Sequence[str], encoder: TextEncoder) -> None:
        self._texts, self._encoder = texts, encoder

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `ids` and `mask` of some texts, padded to the longest."""
        ids, mask = self._encoder.tokenise([self._texts[i] for i in indices], TRAINING_TOKENS)
        return {"ids": ids, "mask": mask.astype(bool)}
