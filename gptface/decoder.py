"""Captions from encoded faces."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import ByteLevel

from captionface.runtime import checkpoint, graphs
from captionface.runtime.store import locate
from captionface.runtime.weights import GPT2
from gptface.decoding import END, Cursor, Decoding, generate
from gptface.drafts import draft
from gptface.exclusions import ConsistentCursor

if TYPE_CHECKING:
    from gptface.steps import Start, Step

SHIPPED = Path(__file__).parent / "weights"
HEADS, HEAD_SIZE = 12, 64  # of GPT-2's self-attention
ROWS = 32  # decoded together; each holds 74 kB a token


def load_tokenizer() -> Tokenizer:
    """Load GPT-2's tokenizer. Only training needs it."""
    return Tokenizer.from_file(str(locate(GPT2, "tokenizer.json")))


class CachedCursor:
    """A `Cursor` that caches keys and values.

    With one caption left, each pass also reads a draft of its next tokens, whose scores serve while it is right.

    Args:
        step: The graph of `steps.Step`.
        image: The outputs of `steps.Start`.
        penalties: Subtracted from each token's log-probability.
        continuations: The table that drafts are made from.
    """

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
        """As `Cursor.advance`."""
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
    """Writes captions with GPTFace's two graphs.

    Args:
        start, step: `steps.Start` and `steps.Step`, as functions on arrays.
        settings: The header of their weights.
    """

    def __init__(self, start: graphs.Graph, step: graphs.Graph, settings: Mapping[str, Any]) -> None:
        self.start, self.step, self._words = start, step, settings["words"]
        # The tables of the style "celeba" stand at the header's top, as in release 0.1.0, which had no other style.
        self._tables = ({"plain": settings["plain"]} if "plain" in settings else {}) | {"celeba": settings}
        self._continuations = {
            style: {(first, second): third for first, second, third in tables["continuations"]}
            for style, tables in self._tables.items()
        }

    @classmethod
    def from_file(cls, path: Path, device: str = "cpu") -> Decoder:
        """Load trained weights on a device, as `graphs.load` names it. Raises WeightsError if they do not fit."""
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
        self, inputs: Sequence[np.ndarray], style: str, decoding: Decoding, rng: np.random.Generator | None = None
    ) -> list[str]:
        """Write a caption for each face.

        Args:
            inputs: The encoder's vectors and local maps, and then a prompt for this style if the weights read one.
            style: "plain" or "celeba". Only the tokens of its training captions are offered.
            decoding: How tokens are chosen.
            rng: For sampling. By default it is made from the decoding's seed.

        Returns:
            The captions.
        """
        rng, tables = rng or np.random.default_rng(decoding.seed), self._tables[style]
        penalties = float(decoding.stop_penalty) * np.equal(self._words, ".")
        penalties[END] = decoding.end_penalty
        if "tokens" in tables:
            penalties[np.isin(np.arange(len(penalties)), tables["tokens"], invert=True)] = np.inf
        captions: list[str] = []
        size = ROWS // decoding.beams
        for first in range(0, len(inputs[0]), size):
            image = self.start(*(part[first : first + size] for part in inputs))
            cursor: Cursor = CachedCursor(self.step, image, penalties, self._continuations[style])
            if "exclusions" in tables:
                cursor = ConsistentCursor(cursor, tables["exclusions"])
            captions += map(self.text, generate(cursor, len(image[0]), decoding, rng))
        return captions

    def text(self, tokens: list[int]) -> str:
        """Join tokens into a text."""
        return str(ByteLevel().decode([self._words[token] for token in tokens])).strip()
