"""Descriptions in a gallery: its names, the words that were not used, and faces that have only 40 estimates."""

import pytest

from captionface import DescriptionError


@pytest.fixture
def named(gallery, photos):
    gallery.add(photos, folder_names=True, face="main")
    return gallery


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("grace hopper", {"Grace Hopper"}),
        ("Eileen or Grace", {"Eileen Collins", "Grace Hopper"}),
        ("anyone but Hopper", {"Eileen Collins"}),
        ("Grace with glasses", {"Grace Hopper"}),
        ("Eileen with glasses", set()),
    ],
)
def test_a_name_finds_that_persons_faces(text, people, named):
    result = named.search(text=text)
    assert {hit.person for hit in result.hits} == people
    assert result.ignored == []


def test_a_name_narrows_a_search_by_photo(named, hopper):
    assert [(hit.person, hit.match) for hit in named.search(hopper, "Eileen").hits] == [("Eileen Collins", False)]


def test_unused_words_are_named_in_the_api_the_command_and_its_json(named, run, hopper):
    text = "a white person in glasses on a horse"
    result = named.search(text=text)
    assert (result.reading, result.ignored) == ("eyeglasses", ["white", "horse"])
    assert 0 < result.hits[0].score <= 1 / 3 + 1e-6
    assert named.search(hopper, "a horse").ignored == ["horse"]
    printed = run("captionface", "search", named.folder, "--text", text).stdout
    assert "Not used: white, horse. Race and skin colour are never searched." in printed
    (record,) = run("captionface", "search", named.folder, "--text", text, "--json").records
    assert record["query"]["ignored"] == ["white", "horse"]
    with pytest.raises(DescriptionError, match="Race"):
        named.search(text="asian")


def test_a_word_about_race_does_not_move_a_photos_scores(named, hopper):
    plain, raced = (named.search(hopper, text).hits for text in ("a person in a hat", "a Caucasian person in a hat"))
    assert [hit.score for hit in plain] == pytest.approx([hit.score for hit in raced], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "reading", "ignored", "notes"),
    [
        ("a woman with blue eyes", "female", ["blue", "eyes"], ['The model has no estimate for "blue eyes"']),
        ("an elderly person", "not young", [], ['The model checks only roughly "elderly"']),
        ("sunglasses", "eyeglasses", [], ['The model checks only roughly "sunglasses"']),
        ("a young woman", "young, female", [], []),
    ],
)
def test_what_the_estimates_cannot_check_is_named(text, reading, ignored, notes, named):
    result = named.search(text=text)
    assert (set(result.reading.split(", ")), result.ignored, result.notes) == (set(reading.split(", ")), ignored, notes)


def test_a_text_of_which_nothing_can_be_checked_lists_nobody_and_advises_no_rebuild(named, hopper, run):
    with pytest.raises(DescriptionError, match='no estimate for "red hair"'):
        named.search(text="red hair")
    with_photo = named.search(hopper, "red hair")
    assert (with_photo.match, with_photo.reading, with_photo.ignored) == (True, "", ["red", "hair"])
    child = named.search(text="a smiling child")
    assert (child.hits, "cannot tell a child" in child.explanation) == ([], True)
    assert "rebuild" not in run("captionface", "index", "info", named.folder).stderr
