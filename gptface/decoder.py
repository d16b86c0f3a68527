"""Captions from encoded faces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer

from captionface.model import __file__ as shared_layers
from captionface.runtime import checkpoint, graphs
from captionface.runtime.store import locate
from captionface.runtime.weights import GPT2
from gptface.decoding import END, Decoding, generate
from gptface.exclusions import ConsistentCursor, Exclusion

if TYPE_CHECKING:
    from torch import nn

    from gptface.model import GPTFaceNetwork

SHIPPED = Path(__file__).parent / "weights"
HEADS, HEAD_SIZE = 12, 64  # of GPT-2's self-attention
ROWS = 32  # decoded together; each holds 74 kB a token


def load_tokenizer() -> Tokenizer:
    return Tokenizer.from_file(str(locate(GPT2, "tokenizer.json")))


class CachedCursor:
    def __init__(self, step: graphs.Graph, image: tuple[np.ndarray, ...], penalties: np.ndarray | float = 0.0) -> None:
        self._step, self._image, self._penalties = step, list(image), penalties
        self._past = [np.zeros((len(part), HEADS, 0, HEAD_SIZE), np.float32) for part in image]

    def advance(self, rows: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        if not np.array_equal(rows, np.arange(len(self._past[0]))):
            self._image, self._past = ([part[rows] for part in parts] for parts in (self._image, self._past))
        position = np.array([self._past[0].shape[2]], np.int64)
        scores, *self._past = self._step(tokens[:, None].astype(np.int64), position, *self._image, *self._past)
        return scores - self._penalties


class Decoder:
    def __init__(
        self, start: graphs.Graph, step: graphs.Graph, vocabulary: list[int], exclusions: Sequence[Exclusion]
    ) -> None:
        self.start, self.step, self.vocabulary, self._exclusions = start, step, vocabulary, exclusions
        self._tokenizer = load_tokenizer()

    @classmethod
    def from_file(cls, path: Path, device: str = "cpu") -> Decoder:
        settings = checkpoint.read_settings(path, "gptface")
        depends_on = (GPT2, path, *graphs.sources(__file__), *graphs.sources(shared_layers))

        @cache
        def model() -> GPTFaceNetwork:
            from gptface.model import GPTFaceNetwork

            return GPTFaceNetwork.from_file(path)

        def part(name: str) -> graphs.Graph:
            def build() -> nn.Module:
                from gptface import steps

                return getattr(steps, name)(model())

            return graphs.load(graphs.Network(f"gptface-{name.lower()}", build, depends_on), device)

        return cls(part("Start"), part("Step"), settings["vocabulary"], settings["exclusions"])

    def describe(
        self, vectors: np.ndarray, local: np.ndarray, decoding: Decoding, rng: np.random.Generator | None = None
    ) -> list[str]:
        rng = rng or np.random.default_rng(decoding.seed)
        penalties = decoding.stop_penalty * np.equal(self.vocabulary, self._tokenizer.encode(".").ids)
        penalties[END] = decoding.end_penalty
        captions: list[str] = []
        size = ROWS // decoding.beams
        for first in range(0, len(vectors), size):
            image = self.start(vectors[first : first + size], local[first : first + size])
            cursor = ConsistentCursor(CachedCursor(self.step, image, penalties), self._exclusions)
            captions += map(self.text, generate(cursor, len(image[0]), decoding, rng))
        return captions

    def text(self, tokens: list[int]) -> str:
        return self._tokenizer.decode([self.vocabulary[token] for token in tokens]).strip()
