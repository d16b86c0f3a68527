"""Captions from encoded faces."""

from collections import deque
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import ByteLevel

from captionface.runtime import checkpoint, graphs
from captionface.runtime.store import locate
from captionface.runtime.weights import GPT2
from gptface.decoding import END, Decoding, generate
from gptface.drafts import draft
from gptface.exclusions import ConsistentCursor

if TYPE_CHECKING:
    from gptface.steps import Start, Step

SHIPPED = Path(__file__).parent / "weights"
HEADS, HEAD_SIZE = 12, 64  # of GPT-2's self-attention
ROWS = 32  # decoded together; each holds 74 kB a token


def load_tokenizer() -> Tokenizer:
    """Return GPT-2's tokenizer. Raises WeightsError if its file cannot be had."""
    return Tokenizer.from_file(str(locate(GPT2, "tokenizer.json")))


class CachedCursor:
    """With one caption left, each pass also reads a draft of its next tokens, whose scores serve while it is right."""

    def __init__(
        self,
        step: graphs.Graph,
        image: tuple[np.ndarray, ...],
        penalties: np.ndarray | float = 0.0,
        continuations: Mapping[tuple[int, int], int] | None = None,
    ) -> None:
        self._step, self._image, self._penalties, self._continuations = step, list(image), penalties, continuations
        self._past = [np.zeros((len(part), HEADS, 0, HEAD_SIZE), np.float32) for part in image]
        self._length, self._last = 0, np.full(len(image[0]), END)
        self._drafted: deque[tuple[int, np.ndarray]] = deque()  # tokens that the past holds beyond its length

    def advance(self, rows: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Append a token to each of these captions, and return the scores of their next tokens."""
        before, self._last = self._last[rows], tokens
        if len(rows) == 1 and self._drafted and self._drafted[0][0] == tokens[0]:
            self._length += 1
            return self._drafted.popleft()[1] - self._penalties
        if not np.array_equal(rows, np.arange(len(self._past[0]))):
            self._image, self._past = ([part[rows] for part in parts] for parts in (self._image, self._past))
        guessed = draft(self._continuations, before[0], tokens[0]) if self._continuations and len(rows) == 1 else []
        read = np.array([[token, *guessed] for token in tokens], np.int64)
        positions = np.arange(self._length, self._length + read.shape[1], dtype=np.int64)
        past = (part[:, :, : self._length] for part in self._past)
        scores, *self._past = self._step(read, positions, *self._image, *past)
        self._length += 1
        self._drafted = deque((token, scores[:, place]) for place, token in enumerate(guessed, 1))
        return scores[:, 0] - self._penalties


class Decoder:
    """Writes captions from a face's features.

    Args:
        start: The graph that reads the face.
        step: The graph that scores the next tokens.
        settings: The header of the weights, with the vocabulary and the decoding tables.
    """

    def __init__(self, start: graphs.Graph, step: graphs.Graph, settings: Mapping[str, Any]) -> None:
        self.start, self.step, self._words, self._exclusions = start, step, settings["words"], settings["exclusions"]
        self._continuations = {(first, second): third for first, second, third in settings["continuations"]}

    @classmethod
    def from_file(cls, path: Path, device: str = "cpu") -> Decoder:
        """Load trained weights on a device. Raises WeightsError if they are damaged, or GPT-2 cannot be had."""
        settings = checkpoint.read_settings(path, "gptface")
        depends_on = (GPT2, path, *graphs.sources("gptface.steps"))

        @cache
        def parts() -> tuple[Start, Step]:
            from gptface.network import GPTFaceNetwork
            from gptface.steps import Start, Step

            model = GPTFaceNetwork.from_file(path)
            return Start(model), Step(model)

        start = graphs.Network("gptface-start", lambda: parts()[0], depends_on)
        step = graphs.Network("gptface-step", lambda: parts()[1], depends_on, lambda: parts()[1].in_8_bits(), False)
        decoder = cls(graphs.load(start, device), graphs.load(step, device), settings)
        parts.cache_clear()  # an exported graph has weights of its own
        return decoder

    def describe(
        self, vectors: np.ndarray, local: np.ndarray, decoding: Decoding, rng: np.random.Generator | None = None
    ) -> list[str]:
        """Return a caption for each face, from the encoder's vectors and local maps. `rng` serves sampling."""
        rng = rng or np.random.default_rng(decoding.seed)
        penalties = decoding.stop_penalty * np.equal(self._words, ".")
        penalties[END] = decoding.end_penalty
        captions: list[str] = []
        size = ROWS // decoding.beams
        for first in range(0, len(vectors), size):
            image = self.start(vectors[first : first + size], local[first : first + size])
            cursor = ConsistentCursor(CachedCursor(self.step, image, penalties, self._continuations), self._exclusions)
            captions += map(self.text, generate(cursor, len(image[0]), decoding, rng))
        return captions

    def text(self, tokens: list[int]) -> str:
        """Return the text of tokens in the decoder's own vocabulary."""
        return str(ByteLevel().decode([self._words[token] for token in tokens])).strip()
