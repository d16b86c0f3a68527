"""Caption tokens from a transformers text encoder."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from captionface.errors import UsageError
from captionface.runtime import graphs
from captionface.runtime.store import locate
from captionface.runtime.weights import MINILM

if TYPE_CHECKING:
    from torch import nn

    from captionface.text.transformer import Transformer

DEFAULT = "minilm"
WIDTH = 384
MAX_TOKENS = 256  # the longest text that MiniLM was trained on


def _build() -> nn.Module:
    from captionface.text.minilm import MiniLM

    return MiniLM()


NETWORK = graphs.Network("minilm", _build, (MINILM, *graphs.sources(__name__)))


class TextEncoder:
    """The pinned MiniLM or, if it is given one, another transformer, which then runs in PyTorch."""

    def __init__(self, device: str = "cpu", other: Transformer | None = None) -> None:
        from tokenizers import Tokenizer

        self._device, self._other = device, other
        self.width = other.width if other else WIDTH
        self._limit = min(MAX_TOKENS, other.max_tokens) if other else MAX_TOKENS
        self._tokenizer = other.tokenizer if other else Tokenizer.from_file(str(locate(MINILM, "tokenizer.json")))
        self._tokenizer.enable_truncation(self._limit)
        self._tokenizer.enable_padding(pad_id=other.padding_id if other else 0)

    @classmethod
    def named(cls, name: str, device: str = "cpu") -> TextEncoder:
        if name == DEFAULT:
            return cls(device)
        from captionface.text.transformer import Transformer

        return cls(device, Transformer(name))

    @cached_property
    def identity(self) -> str:
        if self._other is None:
            return DEFAULT
        from captionface.runtime.tensors import weights_digest

        return weights_digest(self._other)

    @cached_property
    def _graph(self) -> graphs.Graph:
        if (other := self._other) is None:
            return graphs.load(NETWORK, self._device)
        return graphs.load(graphs.Network("text", lambda: other, ()), graphs.eager(self._device))

    def encode(self, captions: Sequence[str], cut: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Token features [captions, tokens, width], and which of the tokens are real [captions, tokens]."""
        ids, mask = self.tokenise(captions, cut)
        return self._graph(ids, mask)[0], mask.astype(bool)

    def tokenise(self, captions: Sequence[str], cut: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Token ids and their mask. A caption that is too long raises UsageError, unless all are `cut` to a length."""
        encodings = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in captions])
        for caption, encoding in zip(captions, encodings, strict=True):
            if encoding.overflowing and cut is None:
                words = round(0.8 * self._limit, -1)
                raise UsageError(
                    f"caption {caption[:40]!r}...: longer than {self._limit} tokens (about {words:g} words)"
                )
        ids, mask = (np.array([getattr(e, part) for e in encodings], np.int64) for part in ("ids", "attention_mask"))
        return ids[:, :cut], mask[:, :cut]
