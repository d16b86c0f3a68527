"""Caption tokens from a transformers text encoder."""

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
    """Encodes captions with the pinned MiniLM, or with another transformer.

    Args:
        device: Where the network runs.
        other: A transformer to use in place of MiniLM. It runs in PyTorch, not as an exported graph.
    """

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
        """Load "minilm", or the transformer in a hub repository or folder of this name."""
        if name == DEFAULT:
            return cls(device)
        from captionface.text.transformer import Transformer

        return cls(device, Transformer(name))

    @cached_property
    def identity(self) -> str:
        """The key of this encoder in caches: "minilm", or a digest of another transformer's weights."""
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
        """Encode a batch of captions. The arguments and errors are those of `tokenise`.

        Returns:
            Token features [captions, tokens, width], and a mask [captions, tokens] that is false for padding.
        """
        ids, mask = self.tokenise(captions, cut)
        return self._graph(ids, mask)[0], mask.astype(bool)

    def tokenise(self, captions: Sequence[str], cut: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Turn a batch of captions into padded token ids.

        Args:
            captions: The texts.
            cut: Truncate every caption to this many tokens, and refuse none.

        Returns:
            Token ids and their attention mask, both int64 [captions, tokens].

        Raises:
            UsageError: If a caption is longer than the encoder reads, and `cut` is None.
        """
        encodings = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in captions])
        for caption, encoding in zip(captions, encodings, strict=True):
            if encoding.overflowing and cut is None:
                words = round(0.8 * self._limit, -1)
                raise UsageError(
                    f"caption {caption[:40]!r}...: longer than {self._limit} tokens (about {words:g} words)"
                )
        ids, mask = (np.array([getattr(e, part) for e in encodings], np.int64) for part in ("ids", "attention_mask"))
        return ids[:, :cut], mask[:, :cut]
