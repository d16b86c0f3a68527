"""The training texts of each style, as tokens of one vocabulary."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from captionface.datasets.caption_pool import CaptionPool
from captionface.errors import DataError
from gptface import metrics
from gptface.composing import compose
from gptface.config import GPTFaceConfig
from gptface.decoder import load_tokenizer
from gptface.decoding import END
from gptface.descriptions import Description, training_descriptions
from gptface.drafts import continuations
from gptface.exclusions import exclusions
from gptface.prompts import WORDINGS
from gptface.variations import recombined

COMPOSED = 10_000  # captions that the plain style's tables are made from; its rarest token is in dozens of them
MAX_DESCRIPTION = 56  # tokens; a longer one would pad its whole batch


class TrainingTexts:
    """Tokenises the texts, and makes the tables that decoding needs.

    Args:
        config: The run's settings.
        pool: The data's own captions, which are the style "celeba".
        styled: Whether the other styles are trained too.
        vocabulary: That of the weights which the run goes on from. By default it is made from the texts.

    Attributes:
        vocabulary: GPT-2's ids. A token is an index into this list.
        captions: The tokens of each of the pool's texts, with END.
        faultless: The indices of those that neither repeat nor contradict themselves.
        descriptions: Face2Text's that the vocabulary can write.
        tables: The entries of the weights' header that `Decoder` reads.

    Raises:
        DataError: The given vocabulary lacks a token of the captions.
    """

    def __init__(self, config: GPTFaceConfig, pool: CaptionPool, styled: bool, vocabulary: list[int] | None) -> None:
        self._tokenizer, rng = load_tokenizer(), np.random.default_rng(0)
        composed = [compose(recombined({}, rng), int(w)) for w in rng.integers(WORDINGS, size=COMPOSED * styled)]
        with_descriptions = styled and config.styles.face2text and config.layout == "celeba"
        descriptions = training_descriptions(config.data) if with_descriptions else []
        own_ids, composed_ids, described_ids = map(self._ids, (pool.texts, composed, [d.text for d in descriptions]))

        needed = {token for caption in (*own_ids, *composed_ids) for token in caption}
        common = Counter(token for text in described_ids for token in text).most_common(config.styles.face2text_tokens)
        (end,) = self._tokenizer.encode("<|endoftext|>").ids
        used = range(end) if config.whole_vocabulary else sorted(needed | {token for token, _ in common})
        self.vocabulary = vocabulary or [end, *used]
        self._index = {token: i for i, token in enumerate(self.vocabulary)}
        if not needed <= self._index.keys():
            weights = config.start_from or config.run
            raise DataError(f"{weights}: was trained on captions with other words than {config.data} has")

        self.descriptions: list[Description] = [
            description
            for description, ids in zip(descriptions, described_ids, strict=True)
            if len(ids) <= MAX_DESCRIPTION and set(ids) <= self._index.keys()
        ]
        own, plain = ([[self._index[token] for token in ids] for ids in texts] for texts in (own_ids, composed_ids))
        self.captions = [[*caption, END] for caption in own]
        self.faultless = np.flatnonzero([not metrics.is_faulty(text) for text in pool.texts])
        examples = [own[i] for i in self.faultless]
        self.tables: dict[str, Any] = {
            "vocabulary": self.vocabulary,
            "words": [self._tokenizer.id_to_token(token) for token in self.vocabulary],
            "exclusions": exclusions(examples),
            "continuations": continuations(examples),
        }
        if styled:
            self.tables |= {
                "tokens": _used(own),
                "plain": {"tokens": _used(plain), "continuations": continuations(plain)},
            }

    def tokens(self, text: str) -> list[int]:
        """Return the tokens of a composed caption or of a description, with END."""
        return [*(self._index[token] for token in self._tokenizer.encode(text).ids), END]

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]


def _used(captions: Sequence[Sequence[int]]) -> list[int]:
    return sorted({END, *(token for caption in captions for token in caption)})
