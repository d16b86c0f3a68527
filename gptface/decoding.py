"""Greedy, beam and sampled decoding over a batch, with cached keys and values."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from captionface.errors import UsageError

END = 0  # also begins a caption
MAX_BEAMS, MAX_TOKENS = 16, 256


@dataclass(frozen=True)
class Decoding:
    """How a caption's tokens are chosen. The defaults are greedy decoding.

    Attributes:
        beams: The width of a beam search.
        temperature: Above 0, tokens are sampled.
        top_p: Sample among the likeliest tokens whose probabilities add up to this.
        seed: Makes sampling repeatable.
        max_tokens: A caption is cut off here.
        stop_penalty: Subtracted from the log-probability of a full stop, for longer sentences.
        end_penalty: Subtracted from the log-probability of the caption's end, for more sentences.

    Raises:
        UsageError: A value is out of range, or both beams and a temperature are given.
    """

    beams: int = 1
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None
    max_tokens: int = 64
    stop_penalty: float = 0.0
    end_penalty: float = 0.0

    def __post_init__(self) -> None:
        rules = {
            f"beams must be 1 to {MAX_BEAMS}": 1 <= self.beams <= MAX_BEAMS,
            f"max_tokens must be 1 to {MAX_TOKENS}": 1 <= self.max_tokens <= MAX_TOKENS,
            "temperature must be 0 or more": 0 <= self.temperature < np.inf,
            "top_p must be above 0 and at most 1": 0 < self.top_p <= 1,
            "the penalties must be numbers": np.isfinite(self.stop_penalty + self.end_penalty),
            "seed must be 0 or more": self.seed is None or self.seed >= 0,
            "choose beams or a temperature, not both": self.beams == 1 or not self.temperature,
        }
        for rule, holds in rules.items():
            if not holds:
                raise UsageError(rule)


class Cursor(Protocol):
    """A decoder part of the way through a batch of captions."""

    def advance(self, rows: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Go on with these of the current rows, each by its token. Returns next-token log-probabilities."""


def generate(cursor: Cursor, count: int, decoding: Decoding, rng: np.random.Generator) -> list[list[int]]:
    """Decode a batch of captions.

    Args:
        cursor: A decoder that has read nothing yet.
        count: The rows of its batch.
        decoding: How tokens are chosen.
        rng: For sampling.

    Returns:
        Each caption's tokens, without the END around them.
    """
    if decoding.beams > 1:
        return _beam_search(cursor, count, decoding)
    captions: list[list[int]] = [[] for _ in range(count)]
    owners = rows = np.arange(count)
    tokens = np.full(count, END)
    for _ in range(decoding.max_tokens):
        scores = cursor.advance(rows, tokens)
        tokens = _sample(scores, decoding, rng) if decoding.temperature else scores.argmax(axis=1)
        rows = np.flatnonzero(tokens != END)
        owners, tokens = owners[rows], tokens[rows]
        if not len(rows):
            break
        for owner, token in zip(owners, tokens.tolist(), strict=True):
            captions[owner].append(token)
    return captions


def _sample(scores: np.ndarray, decoding: Decoding, rng: np.random.Generator) -> np.ndarray:
    """Nucleus sampling: draw among the fewest likeliest tokens whose probabilities reach `top_p`."""
    order = np.argsort(-scores, axis=1)
    ranked = np.take_along_axis(scores, order, axis=1).astype(float)
    probabilities = np.exp((ranked - ranked[:, :1]) / decoding.temperature)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    total = (probabilities * (probabilities.cumsum(axis=1) - probabilities < decoding.top_p)).cumsum(axis=1)
    return order[np.arange(len(order)), (total < rng.random((len(order), 1)) * total[:, -1:]).sum(axis=1)]


def _beam_search(cursor: Cursor, count: int, decoding: Decoding) -> list[list[int]]:
    """Captions are ranked by log-probability per token. A face is done when as many have ended as it has beams."""
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(count)]
    owners = rows = np.arange(count)
    totals, paths = np.zeros(count), np.full((count, 1), END)
    for length in range(1, decoding.max_tokens + 1):
        scores = totals[:, None] + cursor.advance(rows, paths[:, -1])
        kept = []
        for owner in np.unique(owners):
            beams = np.flatnonzero(owners == owner)
            best = np.argsort(-scores[beams], axis=None, kind="stable")[: decoding.beams - len(ended[owner])]
            for beam, token in zip(*np.unravel_index(best, (len(beams), scores.shape[1])), strict=True):
                row = beams[beam]
                if token == END or length == decoding.max_tokens:
                    path = paths[row, 1:].tolist() + ([] if token == END else [int(token)])
                    ended[owner].append((scores[row, token] / length, path))
                else:
                    kept.append((row, token))
        if not kept:
            break
        rows, tokens = np.array(kept).T
        owners, totals, paths = owners[rows], scores[rows, tokens], np.column_stack([paths[rows], tokens])
    return [max(candidates)[1] for candidates in ended]
