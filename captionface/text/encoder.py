"""Caption tokens from a frozen transformers text encoder."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from captionface.errors import UsageError
from captionface.runtime import graphs
from captionface.runtime.store import locate
from captionface.runtime.weights import MINILM

if TYPE_CHECKING:
    from torch import nn

WIDTH = 384
MAX_TOKENS = 256  # the longest text that the encoder was trained on


def _build() -> nn.Module:
    from captionface.text.minilm import MiniLM

    return MiniLM()


NETWORK = graphs.Network("minilm", _build, (MINILM, *graphs.sources(__file__)))


class TextEncoder:
    def __init__(self, device: str = "cpu") -> None:
        from tokenizers import Tokenizer

        self._graph = graphs.load(NETWORK, device)
        self._tokenizer = Tokenizer.from_file(str(locate(MINILM, "tokenizer.json")))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.enable_padding()

    def encode(self, captions: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Token features [captions, tokens, 384], and which of the tokens are real [captions, tokens]."""
        ids, mask = self.tokenise(captions)
        return self._graph(ids, mask)[0], mask.astype(bool)

    def tokenise(self, captions: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Token ids and their mask. Raises UsageError for a caption that is too long."""
        encodings = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in captions])
        for caption, encoding in zip(captions, encodings, strict=True):
            if encoding.overflowing:
                raise UsageError(f"caption {caption[:40]!r}...: longer than {MAX_TOKENS} tokens (about 200 words)")
        return np.array([e.ids for e in encodings], np.int64), np.array([e.attention_mask for e in encodings], np.int64)
