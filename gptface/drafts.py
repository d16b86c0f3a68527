"""Guess a caption's next tokens, so that the decoder checks several in one pass. No guess changes a caption."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from gptface.decoding import END

LENGTH = 4  # tokens in a draft; reading the weights once for five takes little longer than for one
MAX_CONTINUATIONS = 2000

Continuation = tuple[int, int, int]  # two tokens, and the one that follows them most often


def continuations(captions: Sequence[Sequence[int]]) -> list[Continuation]:
    """Return the most frequent next token for each of the commonest token pairs in the training captions."""
    following: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for caption in captions:
        tokens = [END, END, *caption, END]
        for first, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
            following[first, second][third] += 1
    commonest = sorted(following, key=lambda pair: -following[pair].total())[:MAX_CONTINUATIONS]
    return [(*pair, following[pair].most_common(1)[0][0]) for pair in commonest]


def draft(table: Mapping[tuple[int, int], int], before: int, last: int) -> list[int]:
    """Guess the LENGTH tokens that follow two others, from a table of continuations."""
    # The length never varies, since the runtime takes milliseconds to adjust to a new shape.
    tokens = [before, last]
    for _ in range(LENGTH):
        tokens.append(table.get((tokens[-2], tokens[-1]), END))
    return tokens[2:]
