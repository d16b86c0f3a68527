import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captionface.text import lexicon
from captionface.text.attributes import NAMES
from captionface.text.extraction import STATED_NAMES, extract, extract_all, statements
from captionface.text.tagger import dictionary, tagged


def read(text):
    return {("+" if state > 0 else "-") + name for name, state in zip(NAMES, extract(text), strict=True) if state}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("A woman.", "-Male"),
        ("A human on a German mantelpiece", ""),
        ("He has no beard.", "+Male +No_Beard"),
        ("He has beard.", "+Male -No_Beard"),
        ("She isn't smiling.", "-Male -Smiling"),
        ("She isn’t smiling but wears glasses", "-Male -Smiling +Eyeglasses"),
        ("he doesnt have a moustache", "+Male -Mustache"),
        ("no glasses", "-Eyeglasses"),
        ("no glasses, hat or earrings", "-Eyeglasses -Wearing_Hat -Wearing_Earrings"),
        ("neither bald nor young", "-Bald -Young"),
        ("no beard and black hair", "+No_Beard +Black_Hair"),
        ("no beard, glasses", "+No_Beard +Eyeglasses"),
        ("a man without glasses with a goatee", "+Male -Eyeglasses +Goatee"),
        ("an unsmiling man not wearing his hat", "+Male -Smiling -Wearing_Hat"),
        ("not only young but smiling", "+Young +Smiling"),
        ("a beardless man", "+Male +No_Beard"),
        ("She is not old.", "-Male"),
        ("She is wearing no make-up", "-Male -Heavy_Makeup"),
        ("He has no hair", "+Male +Bald"),
        ("Her hair is not black", "-Male -Black_Hair"),
        ("black hair and brown eyes", "+Black_Hair"),
        ("brown eyes and black hair", "+Black_Hair"),
        ("long, wavy, blonde hair", "+Wavy_Hair +Blond_Hair"),
        ("Her hair is long, straight and grey", "-Male +Straight_Hair +Gray_Hair"),
        ("His hair is short and his nose is big", "+Male +Big_Nose"),
        ("Her hair is black, brown eyes", "-Male +Black_Hair"),
        ("a black hat and a gray beard", "+Wearing_Hat -No_Beard"),
        ("A black man with a white shirt", "+Male"),
        ("pale blue eyes and an old hat", "+Wearing_Hat"),
        ("big eyes, a straight nose and thin lips", "-Narrow_Eyes -Big_Lips"),
        ("A grey-haired, pale-skinned lady", "+Gray_Hair +Pale_Skin -Male"),
        ("a 70-year-old man", "+Male -Young"),
        ("a middle-aged guy with five o'clock shadow", "+Male -Young +5_o_Clock_Shadow"),
        ("She has mouth slightly open, and big lips.", "-Male +Mouth_Slightly_Open +Big_Lips"),
        ("bags under her eyes, high cheek-bones", "-Male +Bags_Under_Eyes +High_Cheekbones"),
        ("SPECTACLES AND A FRINGE", "+Eyeglasses +Bangs"),
        ("bushy eyebroes and a goatie", "+Bushy_Eyebrows +Goatee"),
        ("a board, some bread and a few classes", ""),
        ("She is smiling. She is not smiling.", "-Male"),
        ("sunglasses resting on her head", "-Male"),
    ],
)
def test_wording(text, expected):
    assert read(text) == set(expected.split())


def test_every_attribute_has_a_cue_and_every_cue_an_attribute():
    tables = [lexicon.PEOPLE, lexicon.THINGS, lexicon.QUALITIES, *lexicon.MODIFIERS.values()]
    cues = " ".join(cues for table in tables for cues in table.values())
    assert set(re.findall(r"[+-](\w+)", cues)) == set(STATED_NAMES) - {"Young"}  # which follows from an age


@pytest.mark.parametrize(
    ("text", "expected", "ages"),
    [
        ("A woman with long red hair and green eyes", "-Male +Long_Hair +Red_Hair +Green_Eyes", None),
        ("An angry toddler in sunglasses", "+Young +angry -Smiling +Sunglasses +Eyeglasses", (1, 3)),
        ("A white-haired man in his sixties, no mask", "+Male -Young +White_Hair +Gray_Hair -Face_Mask", (60, 69)),
        ("a boy with dark hair, in a hat or glasses", "+Male +Young", (0, 19)),
        ("He is a baby. He is elderly.", "+Male", None),
    ],
)
def test_the_whole_vocabulary_is_read(text, expected, ages):
    found = extract_all(text)
    stated = {"- +"[state + 1] + name for name, state in zip(STATED_NAMES, found.states, strict=True) if state}
    assert stated == set(expected.split())
    assert found.ages == ages


def test_statements_keep_repeats_and_contradictions():
    found = statements("The man has bangs, and bangs. She wears no hat.")
    assert sorted(found) == [("Bangs", 1, False)] * 2 + [
        ("Male", -1, False),
        ("Male", 1, False),
        ("Wearing_Hat", -1, True),
    ]


@pytest.mark.parametrize(("field", "precision", "per_text"), [("captions", 0.99, 4.5), ("descriptions", 0.7, 3)])
def test_celebas_labels_confirm_what_is_read(field, precision, per_text, celeba):
    photos = [photo for split in celeba.values() for photo in split]
    rows = [(extract(text), photo.attributes) for photo in photos for text in getattr(photo, field)]
    stated, labels = map(np.stack, zip(*rows, strict=True))
    assert (stated == labels).sum() / np.count_nonzero(stated) >= precision
    assert np.count_nonzero(stated) / len(rows) >= per_text


@given(
    st.text()
    | st.lists(st.sampled_from([*sorted(lexicon.CONTENT), "no", "not", "is", "and", "or", ",", "/", "'s"])).map(
        " ".join
    )
)
def test_any_text_gives_three_states_whatever_its_case_and_spacing(text):
    states = extract(text)
    assert states.shape == (40,)
    assert set(states) <= {-1, 0, 1}
    assert np.array_equal(states, extract(f"  {text.replace(' ', '  ')}. "))
    if text.isascii():
        assert np.array_equal(states, extract(text.upper()))


def test_the_tagger_loads_without_nltk_and_leaves_textblob_whole():
    program = """
import sys
from captionface.text.tagger import tagged
assert "nltk" not in sys.modules
from textblob.en.taggers import PatternTagger
from textblob import TextBlob
assert tagged(words := "she has long wavy hair".split()) == PatternTagger().tag(" ".join(words), tokenize=False)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_tagger_agrees_with_textblobs_on_known_and_unknown_words():
    from textblob.en import lexicon, tag

    assert dictionary() == dict(lexicon.items())
    endings = [
        "ing",
        "ly",
        "s",
        "is",
        "ss",
        "ous",
        "able",
        "ible",
        "al",
        "ful",
        "ient",
        "ish",
        "ive",
        "less",
        "tic",
        "ed",
        "ate",
        "ify",
        "ise",
        "ize",
        "x",
    ]
    words = ["Wavy", "Wavy", "Zorp", "12345678", ",", "zorp-s", "zorp-ed", *(f"zorp{end}" for end in endings)]
    assert tagged(words) == tag(" ".join(words), tokenize=False)
