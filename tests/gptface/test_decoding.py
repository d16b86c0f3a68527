from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from captionface import UsageError
from captionface.datasets.photos import Photo
from captionface.text.attributes import NAMES
from captionface.text.extraction import extract
from gptface.consensus import Consensus, ConsensusOptions
from gptface.decoding import END, Decoding, generate
from gptface.exclusions import ConsistentCursor, exclusions


class Toy:
    """A language model whose next-token probabilities are a fixed function of the face and all tokens so far."""

    def __init__(self, faces, probabilities=None):
        self.histories, self.fixed = [(face,) for face in faces], probabilities

    def scores(self, history):
        return np.log(self.fixed or np.random.default_rng([*history, len(history)]).dirichlet([2, 2, 2]))

    def advance(self, rows, tokens):
        self.histories = [(*self.histories[row], token) for row, token in zip(rows, tokens, strict=True)]
        return np.array([self.scores(history) for history in self.histories])


def decode(faces, probabilities=None, **options):
    return generate(Toy(faces, probabilities), len(faces), Decoding(**options), np.random.default_rng(0))


faces = st.lists(st.integers(0, 500), min_size=1, max_size=6)


@given(faces)
def test_greedy_decoding_of_a_batch_matches_a_plain_loop(faces):
    expected = []
    for face in faces:
        tokens = []
        while len(tokens) < 6 and (token := Toy([]).scores((face, END, *tokens)).argmax()) != END:
            tokens.append(token)
        expected.append(tokens)
    assert decode(faces, max_tokens=6) == expected
    assert decode(faces, max_tokens=6, temperature=1, top_p=1e-9) == expected


@given(faces)
def test_a_wide_beam_finds_what_trying_every_caption_finds(faces):
    def mean_score(face, tokens):
        steps = (*tokens, END)[:3]
        return np.mean([Toy([]).scores((face, END, *steps[:i]))[token] for i, token in enumerate(steps)])

    captions = [list(tokens) for length in range(4) for tokens in product((1, 2), repeat=length)]
    expected = [max(captions, key=lambda tokens: mean_score(face, tokens)) for face in faces]
    assert decode(faces, beams=16, max_tokens=3) == expected


@given(faces)
def test_a_beam_search_does_not_depend_on_its_batch(faces):
    assert decode(faces, beams=2, max_tokens=7) == [decode([face], beams=2, max_tokens=7)[0] for face in faces]


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({"temperature": 1}, [0.1, 0.6, 0.3]),
        ({"temperature": 0.5}, [1 / 46, 36 / 46, 9 / 46]),
        ({"temperature": 1, "top_p": 0.8}, [0, 2 / 3, 1 / 3]),
    ],
)
def test_sampling_draws_with_the_right_probabilities(options, shares):
    drawn = [(tokens or [END])[0] for tokens in decode(range(6000), [0.1, 0.6, 0.3], max_tokens=1, **options)]
    assert np.bincount(drawn) / 6000 == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize(
    "options", [{"beams": 0}, {"beams": 99}, {"temperature": -1}, {"top_p": 0}, {"beams": 2, "temperature": 1}]
)
def test_senseless_options_are_refused(options):
    with pytest.raises(UsageError):
        Decoding(**options)


def test_exclusions_are_the_pairs_that_the_captions_never_show():
    he, she, bald, young = 1, 2, 3, 4
    captions = [[he, bald], [he, young, he], [she, young, she], [he, young, bald]] * 50 + [[5, she]]
    never = {(he, she), (she, he), (she, bald), (bald, he), (bald, she), (bald, young), (bald, bald), (young, young)}
    assert set(exclusions(captions)) == {((a,), (b,)) for a, b in never}
    big, pointy, nose, lips = 1, 2, 3, 4
    rules = exclusions([[big, nose, pointy, nose], [big, lips, big, nose]] * 50)
    assert [rule for rule in rules if len(rule[0]) == 2] == [((big, nose), (big, nose))]


@given(faces, st.sampled_from([{}, {"beams": 3}, {"temperature": 1}]))
def test_a_token_that_is_ruled_out_is_never_written(faces, options):
    cursor = ConsistentCursor(Toy(faces, [0.02, 0.49, 0.49]), [([1], [1]), ([2], [1]), ([2, 2], [2, 2])])
    for caption in generate(cursor, len(faces), Decoding(max_tokens=5, **options), np.random.default_rng(0)):
        assert 1 not in caption[1:]
        assert caption.count(2) <= 2


def test_the_consensus_caption_states_what_the_face_likely_has():
    texts = ["She is young and has wavy hair.", "She is young and has black hair.", "He is bald and has big nose."]
    stated = np.stack([extract(text) for text in texts])
    photos = [Photo(None, 0, np.where(row > 0, 1, -1), (text,), ()) for text, row in zip(texts, stated, strict=True)]
    photos += [Photo(None, 0, -np.ones(40), ("She is here.",), ())]
    consensus = Consensus(photos * 5, texts, stated, ConsensusOptions(temperature=0))
    probabilities = torch.tensor(np.where(stated > 0, 0.9, 0.1), dtype=torch.float32)
    assert consensus.choose(probabilities.flip(0)).tolist() == [2, 1, 0]
    both = probabilities[:2].amax(0).repeat(2, 1)  # wavy and black, of which one is then unknown
    both[0, NAMES.index("Wavy_Hair")] = both[1, NAMES.index("Black_Hair")] = torch.nan
    assert consensus.choose(both).tolist() == [1, 0]
