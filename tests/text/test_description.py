import numpy as np
import pytest
from hypothesis import given

from captionface import DescriptionError
from captionface.text import description, vocabulary
from captionface.text.description import MAX_LENGTH, Description, read_query, without_race
from tests.text.test_parser import TEXTS


def face(age, **probabilities):
    estimates = np.full(vocabulary.SIZE, 0.02, np.float32)
    estimates[vocabulary.AGES] = np.histogram([age], vocabulary.AGE_EDGES)[0]
    for name, probability in {"Young": float(age < 40), "No_Beard": 0.98, **probabilities}.items():
        estimates[vocabulary.INDEX[name]] = probability
    return estimates


FACES = {
    "baby": face(1, Male=0.6),
    "girl": face(7, Smiling=0.9, Red_Hair=0.8),
    "woman": face(27, Wearing_Hat=0.9, Black_Hair=0.45, Brown_Hair=0.4, Blue_Eyes=0.9),
    "man": face(42, Male=0.99, Eyeglasses=0.95, No_Beard=0.1),
    "masked": face(32, Male=0.99, Face_Mask=0.99, No_Beard=np.nan, Smiling=np.nan),
    "old": face(75, Male=0.9, Wearing_Hat=0.8, Eyeglasses=0.9, Sunglasses=0.9, Blue_Eyes=np.nan),
}
ESTIMATES = np.stack(list(FACES.values())).astype(np.float16)


def found(text, estimates=ESTIMATES):
    return {list(FACES)[row] for row in Description.read(text).best(estimates, 10)[0]}


def random_estimates(count):
    rng = np.random.default_rng(0)
    estimates = rng.random((count, vocabulary.SIZE), np.float32)
    estimates[rng.random(estimates.shape) < 0.1] = np.nan
    estimates[:, vocabulary.AGES] = rng.dirichlet(np.full(len(vocabulary.AGE_NAMES), 0.2), count)
    return estimates


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("little girl", "girl"),
        ("a woman", "woman"),
        ("redhead", "girl"),
        ("not a young man", "man old"),
        ("glasses or hat", "woman man old"),
        ("glasses and hat", "old"),
        ("a man wearing a face mask", "masked"),
        ("a clean-shaven man", "old"),
        ("a bearded man", "man"),
        ("dark hair", "woman"),
        ("blue eyes", "woman"),
        ("no blue eyes, male", "baby man masked"),
        ("an old man or a baby", "old baby"),
        ("a baby, elderly", ""),
        ("a man with black hair, a hat and blue eyes", ""),
    ],
)
def test_who_is_found(text, expected):
    assert found(text) == set(expected.split())


@pytest.mark.parametrize(
    ("text", "expected", "lost"),
    [
        ("a young man", "baby masked", ""),
        ("a man wearing a face mask", "baby man masked old", "face mask"),
        ("sunglasses", "man old", "sunglasses"),
        ("a man over 70", "man old", "over 70"),
        ("red hair or a hat", "woman old", "red hair"),
        ("little girl", "", "little"),
        ("a young girl", "girl woman", "young"),
        ("not old", "baby girl woman masked", "old"),
        ("a young child", "", "young child"),
        ("redhead", "", "redhead"),
    ],
)
def test_faces_with_forty_estimates_are_searched_by_what_those_can_check(text, expected, lost):
    forty = ESTIMATES[:, vocabulary.CELEBA]
    assert found(text, forty) == found(text, vocabulary.padded(forty)) == set(expected.split())
    assert Description.read(text).beyond_celeba == tuple(lost.split())


def test_only_words_that_forty_estimates_cannot_use_at_all_lower_a_score():
    assert Description.read("a man with red hair and sunglasses").coarse.ignored == ("red", "hair")
    assert Description.read("a man wearing a face mask").scores(ESTIMATES[:, vocabulary.CELEBA]).max() < 0.4


def test_what_is_unknown_does_not_fit_but_bars_no_face():
    denial, masked = Description.read("no beard"), FACES["masked"][None]
    assert not denial.fits(masked)[0]
    assert denial.allows(masked)[0]
    assert not denial.allows(FACES["man"][None])[0]


def test_a_query_that_was_mostly_ignored_scores_low():
    plain, padded = (Description.read(text).scores(ESTIMATES) for text in ("a man", "a man riding a brown horse"))
    assert plain.max() > 0.99
    assert padded == pytest.approx(plain / 4)


def test_a_long_description_may_be_wrong_in_a_detail_but_not_in_gender_or_age():
    estimates = face(30, Bangs=0.9, Oval_Face=0.3, Blond_Hair=0.9)[None]
    details = "with bangs, an oval face and blond hair"
    fits = [Description.read(f"{who} {details}").fits(estimates)[0] for who in ("a woman", "a man", "an old woman")]
    assert fits == [True, False, False]


@pytest.mark.parametrize(
    ("text", "needed"),
    [
        ("a woman with blond hair", 0.5),
        ("a smiling woman with blond hair", 0.5 / 3),
        ("a smiling woman with bangs and blond hair", 0.5 / 9),
    ],
)
def test_each_further_statement_lowers_what_a_matter_of_judgement_needs(text, needed):
    faces = np.stack([face(30, Bangs=0.9, Smiling=0.9, Blond_Hair=needed * share) for share in (0.95, 1.05)])
    for estimates in (faces, faces[:, vocabulary.CELEBA]):
        assert Description.read(text).fits(estimates).tolist() == [False, True]


@pytest.mark.parametrize(("low", "high"), [(0, 2), (13, 19), (22, 28), (60, 99)])
def test_an_age_holds_when_the_age_that_analyze_states_is_in_it(low, high):
    ages = vocabulary.age(estimates := random_estimates(2000))
    assert np.array_equal(Description.read(f"aged {low} to {high}").fits(estimates), (ages >= low) & (ages <= high))


def test_a_caption_replaces_the_estimates_that_it_is_about():
    stated = Description.read("a sad toddler without glasses").applied(ESTIMATES[3])
    assert stated.dtype == np.float16
    assert Description.read("a sad little boy, no glasses, with a beard").fits(stated[None])[0]
    assert Description.read("a sad toddler, no glasses").applied(ESTIMATES[3, :40]).shape == (40,)


@given(TEXTS)
def test_any_description_ranks_the_faces_that_fit_whatever_the_chunks(text):
    if query := Description.read(text):
        estimates = random_estimates(40)
        estimates[::3, 40:] = np.nan
        scores, fits = query.scores(estimates), query.fits(estimates)
        assert np.array_equal(scores > 0, fits)
        assert scores.max() <= query.share_used + 1e-6
        assert query.allows(estimates)[fits].all()
        assert query.best(estimates, 5)[0].tolist() == sorted(np.flatnonzero(fits), key=lambda row: -scores[row])[:5]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(description, "CHUNK", 16)
            assert query.scores(estimates) == pytest.approx(scores, abs=1e-6)


def test_a_text_past_the_limit_is_refused():
    assert Description.read("bald " * (MAX_LENGTH // 5)).understood == {"Bald": True}
    with pytest.raises(DescriptionError, match="5,000"):
        Description.read("x" * (MAX_LENGTH + 1))


def test_no_word_about_race_reaches_the_text_encoder():
    text = "An Asian man with black hair"
    assert without_race(text, read_query(text)).split() == ["An", "man", "with", "black", "hair"]
