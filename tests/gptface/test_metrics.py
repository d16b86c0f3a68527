import numpy as np
import pytest

from captionface.tasks.analysis import Analysis
from captionface.text.attributes import NAMES
from gptface import metrics


def test_caption_metrics_on_cases_worked_by_hand():
    # 4/5, 3/4, 2/3 and 1/2 of the n-grams match, and the lengths are equal.
    assert metrics.bleu4(["A b, c d x."], [["a b c d e"]]) == pytest.approx(0.2**0.25)
    # The longest common subsequence has 3 words: precision 3/4, recall 3/5.
    assert metrics.rouge_l("a x c e", ["a b c d e", "z"]) == pytest.approx(2.44 * 0.75 * 0.6 / (0.6 + 1.44 * 0.75))
    # Three of four words match, one by its stem, in one chunk.
    assert metrics.meteor("she wears glasses", ["she wearing glasses now"]) == pytest.approx(
        0.75 / (0.9 + 0.1 * 0.75) * (1 - 0.5 / 27)
    )
    assert metrics.rouge_l("", ["a"]) == metrics.meteor("", ["a"]) == 0


def test_attribute_figures_count_statements_and_facts():
    labels = np.array([[1 if name in ("Smiling", "Young", "Bangs", "No_Beard") else -1 for name in NAMES]])
    figures = metrics.attribute_metrics(["She is smiling, and bald."], labels)
    assert (figures["attribute_precision"], figures["attribute_recall"]) == pytest.approx((2 / 3, 2 / 4))


@pytest.mark.parametrize(
    ("caption", "faulty"),
    [
        ("She is young. She has wavy hair, and brown hair.", False),
        ("She is young. She is young.", True),
        ("She is young. He is smiling.", True),
        ("He has black hair, and gray hair.", True),
    ],
)
def test_repeats_and_contradictions_are_noticed(caption, faulty):
    assert metrics.is_faulty(caption) == faulty


@pytest.mark.parametrize(
    ("caption", "names"),
    [
        ("An elderly woman in glasses, with a calm expression.", []),
        ("A person in glasses.", []),
        ("An elderly man.", ["gender"]),
        ("A middle-aged woman.", ["age"]),
        ("A woman in a hat.", ["Wearing_Hat"]),
        ("A woman with blue eyes.", ["Blue_Eyes"]),
        ("A smiling woman in a face mask.", ["mask", "Smiling", "expression"]),
    ],
)
def test_statements_against_analyze_or_beyond_what_it_knows_are_contradictions(caption, names):
    attributes = {"Eyeglasses": 0.9, "Wearing_Hat": 0.3, "Smiling": 0.1}
    estimates = {"age": 78, "gender": "female", "expression": "neutral", "attributes_extra": {"Blue_Eyes": None}}
    assert (
        metrics.contradictions(caption, Analysis("a.jpg", (0, 0, 1, 1), 1, attributes=attributes, **estimates)) == names
    )
