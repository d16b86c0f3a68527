import re

import numpy as np
import pytest

from captionface.text import vocabulary
from captionface.text.extraction import STATED_NAMES, extract_all
from captionface.text.parser import read
from gptface import variations
from gptface.composing import compose, compositions
from gptface.findings import MAX_FINDINGS, findings_of


def estimates(age, **probabilities):
    """One face of a sure age. All that is not given is unknown."""
    row = np.full(vocabulary.SIZE, np.nan, np.float32)
    row[vocabulary.AGES] = np.arange(len(vocabulary.AGE_NAMES)) == np.digitize(age, vocabulary.AGE_EDGES) - 1
    for name, probability in probabilities.items():
        row[vocabulary.INDEX[name]] = probability
    return row[None]


CALM = {"Smiling": 0.02, "neutral": 0.9, "angry": 0.02, "sad": 0.02}
SMILING = {"Smiling": 0.9, "happy": 0.9}


@pytest.mark.parametrize(
    ("face", "caption"),
    [
        (
            estimates(85, Male=0.05, Eyeglasses=0.9, Wearing_Hat=0.6, Gray_Hair=0.9, **CALM),
            "An elderly woman in glasses and a hat, with gray hair and a calm expression.",
        ),
        (estimates(42, Male=0.7, Eyeglasses=0.9), "A person in glasses."),
        (estimates(0, Male=0.99, Bald=0.9, Wearing_Lipstick=0.95, **SMILING), "A baby with a smile."),
        (estimates(4, Male=0.01, Blond_Hair=0.9, Long_Hair=0.9), "A little girl with long blonde hair."),
        (estimates(14, Male=0.99, Sunglasses=0.9, Eyeglasses=0.9, Blue_Eyes=0.99), "A teenage boy in sunglasses."),
        (estimates(27, Male=0.01, Face_Mask=0.9, Wearing_Lipstick=0.99, **SMILING), "A young woman in a face mask."),
        (estimates(42, Male=0.99, Big_Nose=1, Chubby=1, Bags_Under_Eyes=1, Attractive=1), "The face of a man."),
    ],
)
def test_what_is_said_of_a_face(face, caption):
    assert compose(findings_of(face)[0], 0) == caption


def test_nothing_is_found_in_what_is_unknown():
    assert findings_of(np.full((1, vocabulary.SIZE), np.nan, np.float32)) == [{}]


def test_no_composed_caption_states_what_its_estimates_deny_or_leave_unknown():
    rng = np.random.default_rng(0)
    faces = rng.beta(0.4, 0.7, (300, vocabulary.SIZE)).astype(np.float32)
    faces[:, vocabulary.EXPRESSIONS] = rng.dirichlet([0.2] * len(vocabulary.EXPRESSION_NAMES), len(faces))
    faces[:, vocabulary.AGES] = rng.dirichlet([0.03] * len(vocabulary.AGE_NAMES), len(faces))
    faces[:, vocabulary.ATTRIBUTES][rng.random((len(faces), vocabulary.ATTRIBUTES.stop)) < 0.3] = np.nan
    faces[:, vocabulary.INDEX["Eyeglasses"]] = faces[:, vocabulary.INDEX["Sunglasses"]]
    faces[:, vocabulary.INDEX["Young"]] = vocabulary.age_probability(faces, 0, vocabulary.YOUNG_BELOW)
    for row, (face, findings) in enumerate(zip(faces, findings_of(faces), strict=True)):
        states, ages = extract_all(compose(findings, row % 16))
        assert (states[states != 0] * (face[: len(STATED_NAMES)][states != 0] - 0.5) >= 0).all(), findings
        assert ages is None or ages[0] <= vocabulary.age(face) <= ages[1]


def test_composed_captions_are_well_formed_and_never_name_a_race():
    rng = np.random.default_rng(0)
    for _ in range(40):
        findings = variations.recombined({}, rng)
        assert len(findings) <= MAX_FINDINGS
        for caption in compositions(findings):
            assert re.fullmatch(r"(An?|The) [a-z, -]+\.( (He|She) (has|is|wears) [a-z, -]+\.)?", caption)
            assert not re.search(
                r"\b[Aa] [aeiou]|\b[Aa]n [^aeiou]|  | [,.]|\b(\w+) \1\b|(and|with|in|has)[,.]", caption
            )
            assert not read(caption).race


def test_simulated_estimates_are_calibrated():
    rng, rates = np.random.default_rng(0), np.linspace(0.05, 0.8, 40)
    labels = np.where(rng.random((4000, 40)) < rates, 1, -1)
    simulated = variations.simulated_estimates(labels, rates, rng)[:, vocabulary.CELEBA]
    assert (labels[(simulated > 0.6) & (simulated < 0.8)] > 0).mean() == pytest.approx(0.7, abs=0.03)
