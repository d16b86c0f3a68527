"""Descriptions in a gallery: its names, its ages, and the words that were not used."""

import pytest

from captionface import DescriptionError
from captionface.datasets.fairface import read_fairface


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
    ("text", "people"),
    [("an elderly person", ["Grace Hopper"]), ("a smiling child", []), ("sunglasses", []), ("a face mask", [])],
)
def test_ages_and_the_further_estimates_must_hold(text, people, named):
    result = named.search(text=text)
    assert ([hit.person for hit in result.hits], result.ignored, result.notes) == (people, [], [])


def test_a_search_for_children_finds_children(gallery, data):
    photos = {str(photo.path): photo for photo in read_fairface(data / "fairface")["test"][:60]}
    gallery.add(list(photos), face="main", on_error=lambda error: None)
    hits = gallery.search(text="a child", k=5).hits
    assert len(hits) >= 3
    assert all(photos[hit.image].oldest < 20 for hit in hits)
