import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captionface.text import ages, lexicon
from captionface.text.conditions import NOTHING, Aged, Has, all_of, any_of, negated, statements_in
from captionface.text.description import Description
from captionface.text.parser import read
from captionface.text.words import Names
from evaluation.cells import ROOT
from evaluation.shipped.queries import PEOPLE, is_read_right, labelled

NAMES = Names([*PEOPLE, "Ginger", "Grandma", "J. R. R. Tolkien", "Grace Kelly", "", "?", "An"])
ANY_WORD = sorted(lexicon.CONTENT | lexicon.GRAMMAR | lexicon.RACE | ages.WORDS | ages.NUMBERS.keys())
JOINTS = ["no", "not", "without", "is", "and", "or", "with", ",", ".", "-", "/", "+", "25", "60s", "Alan", "horse"]
TEXTS = st.text() | st.lists(st.sampled_from(ANY_WORD) | st.sampled_from(JOINTS), max_size=25).map(" ".join)
THINGS = st.lists(st.sampled_from(["glasses", "hat", "mask", "earrings", "beard", "tie"]), min_size=2, unique=True)


def right(query, reading, ignored=""):
    return is_read_right({"query": query, "reading": reading, "ignored": ignored.split()}, NAMES)


@pytest.mark.parametrize("record", labelled("development"), ids=lambda record: record["query"])
def test_the_development_queries(record):
    assert is_read_right(record, Names(PEOPLE))


@pytest.mark.parametrize(
    ("query", "reading", "ignored"),
    [
        ("glasses or hat", "eyeglasses & hat", ""),
        ("no glasses", "eyeglasses", ""),
        ("a man", "male", ""),
        ("about 25", "age(30,40)", ""),
        ("a tall man", "man", ""),
        ("a man", "nothing", ""),
    ],
)
def test_the_check_refuses_a_wrong_reading(query, reading, ignored):
    assert not right(query, reading, ignored)


@pytest.mark.parametrize(
    ("query", "reading", "ignored"),
    [
        ("no glasses, hat or earrings, smiling", "~eyeglasses & ~hat & ~earrings & smiling", ""),
        ("no old men", "female | age(0,59)", ""),
        ("not particularly old", "age(0,59)", "particularly"),
        ("not asian woman", "woman", "not asian"),
        ("a man with no freckles", "man", "no freckles"),
        ("hat or no glasses", "hat | ~eyeglasses", ""),
        ("a man with or without a hat", "man", "without hat"),
        ("long blond or red hair", "long_hair & (blond_hair | red_hair)", ""),
        ("long black hair or a hat", "(long_hair & black_hair) | hat", ""),
        ("woman, glasses or hat", "woman & (eyeglasses | hat)", ""),
        ("red, blond or brown hair", "red_hair | blond_hair | brown_hair", ""),
        ("little boy or girl with a hat", "age(0,9) & hat", ""),
        ("old man or baby", "(male & age(60,100)) | age(0,2)", ""),
        ("a man in his sixties or a woman in her twenties", "(male & age(60,69)) | (female & age(20,29))", ""),
        ("woman holding a baby", "woman", "holding baby"),
        ("a little red haired girl", "female & red_hair & age(0,9)", ""),
        ("a 25 year old girl", "female & age(22,28)", ""),
        ("hair: long, black; eyes: blue", "long_hair & black_hair & blue_eyes", ""),
        ("Her eyes are small and they are brown", "female & brown_eyes", "small"),
        ("dark blond hair, light makeup", "blond_hair & ~heavy_makeup", "dark"),
        ("a black and white photo of a man over 6 feet", "man", "black white over 6 feet"),
        ("old photos from the 80s", "nothing", "old 80s"),
        ("red glasses, a new tie and a hair tie", "eyeglasses & necktie", "red new hair tie"),
        ("man 😀 写真", "man", "😀 写真"),
        ("Ginger smiling", 'person("Ginger") & smiling', ""),
        ("ginger hair", "red_hair", ""),
        ("grandma in a hat", 'person("Grandma") & hat', ""),
        ("an old man", "male & age(60,100)", ""),
        ("j.r.r. tolkien", 'person("J. R. R. Tolkien")', ""),
        ("Grace", 'person("Grace Hopper") | person("Grace Kelly")', ""),
        ("everyone but Alan", '~person("Alan Turing")', ""),
        ("Alan with Frida", 'person("Alan Turing")', "frida"),
    ],
)
def test_wording(query, reading, ignored):
    assert right(query, reading, ignored), read(query, NAMES)


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("mid to late 30s", 33, 39),
        ("late 20s to early 30s", 26, 33),
        ("50's", 50, 59),
        ("18 months old", 0, 2),
        ("5 to 10 year olds", 5, 10),
        ("40 and older", 40, 99),
        ("<10", 0, 9),
        ("not over 50", 0, 49),
        ("twenty-four y.o.", 21, 27),
        ("a hundred years old", 87, 99),
    ],
)
def test_ages(text, low, high):
    assert read(text).condition == Aged(frozenset(range(low, high + 1)))


@pytest.mark.parametrize(
    ("text", "race"),
    [
        ("platinum blond hair", ""),
        ("a brown haired woman", ""),
        ("a white-haired man in a black hat, brown eyes", ""),
        ("a white, bald man", "white"),
        ("she is black", "black"),
        ("a brown-skinned Latina", "brown Latina"),
        ("Chinese-looking girl", "Chinese"),
    ],
)
def test_words_about_race_are_named(text, race):
    assert read(text).race == tuple(race.split())


@given(TEXTS)
def test_any_text_is_read_and_what_is_named_was_typed(text):
    reading = read(text, NAMES)
    assert set(reading.race) <= set(reading.ignored)
    assert (reading.condition == NOTHING) == (not reading.parts)
    if text.isascii():
        assert all(word in text for word in reading.ignored)
        assert read(f" {text.upper()}. ", NAMES).condition == reading.condition


@given(TEXTS, st.sampled_from(["horse", "umbrella", "Zxqv", "写真"]), TEXTS)
def test_a_foreign_word_is_always_named(before, word, after):
    assert word in read(f"{before} {word} {after}").ignored


@given(TEXTS, st.sampled_from(sorted(lexicon.RACE)))
def test_a_word_about_race_changes_nothing_else(text, word):
    assert read(f"{word} woman. {text}").condition == read(f"woman. {text}").condition


@given(THINGS)
def test_and_or_and_negation_of_lists(things):
    each = [read(thing).condition for thing in things]
    listed = f"{', '.join(things[:-1])} or {things[-1]}"
    assert read(" and ".join(things)).condition == all_of(each)
    assert read(listed).condition == any_of(each)
    assert read(f"no {listed}").condition == all_of(map(negated, each))


@given(st.sampled_from(["sunglasses", "moustache", "earrings", "necklace", "teenager", "lipstick"]), st.integers(1, 6))
def test_one_slip_is_mended(word, place):
    dropped, swapped = (
        word[:place] + word[place + 1 :],
        word[:place] + word[place + 1] + word[place] + word[place + 2 :],
    )
    assert read(dropped).condition == read(swapped).condition == read(word).condition


def test_alternatives_that_are_not_understood_are_named():
    reading = read("a hat or a scarf")
    assert list(statements_in(reading.condition)) == [Has("Wearing_Hat")]
    assert reading.ignored == ("scarf",)


@pytest.mark.parametrize(
    "piece",
    [
        "long ",
        "old, ",
        "no ",
        "hat or ",
        "a bald man or ",
        "man and ",
        "man with ",
        "no hat, ",
        "over 5 ",
        "Alan ",
        "x",
    ],
)
def test_work_grows_no_faster_than_the_text(piece):
    def calls(repeats):
        count = [0]
        sys.setprofile(lambda *_: count.__setitem__(0, count[0] + 1))
        try:
            read(piece * repeats + "hair", NAMES)
        finally:
            sys.setprofile(None)
        return count[0]

    calls(3)
    assert calls(400) < 4.5 * calls(100)


def test_the_readings_in_the_docs():
    rows = re.findall(r"^\| `(.+)` \| (.+) \|$", (ROOT / "docs" / "descriptions.md").read_text("utf-8"), re.M)
    assert len(rows) > 5
    assert [(text, str(Description.read(text))) for text, _ in rows] == rows
