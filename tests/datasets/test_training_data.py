from pathlib import Path

import numpy as np
import pytest

from captionface.datasets.cache.arrays import cached_rows
from captionface.datasets.caption_pool import RACE, CaptionPool
from captionface.datasets.photos import Photo
from captionface.datasets.splits import names_test_split
from captionface.text.extraction import extract


def test_borrowed_captions_are_true_of_their_new_photo(celeba):
    photos = celeba["train"]
    bare = [Photo(photo.path, photo.identity, photo.attributes, (), ()) for photo in photos[::2]]
    pool = CaptionPool(bare + photos[1::2], descriptions=True, without=["attractive"])
    assert pool.has_caption[: len(bare)].mean() > 0.9
    for photo, choices in zip(bare, pool.choices, strict=False):
        assert all((extract(pool.texts[choice]) * photo.attributes >= 0).all() for choice in choices)
    assert not any("attractive" in text or "white woman" in text for text in pool.texts)


@pytest.mark.parametrize(
    "text",
    [
        "An Asian girl",
        "A white, middle-aged man",
        "a young black woman",
        "A Latina",
        "a white brown haired man",
        "A brown skinned woman",
        "An Arab",
        "a biracial boy",
    ],
)
def test_descriptions_that_name_a_race_are_recognised(text):
    assert RACE.search(text)


@pytest.mark.parametrize(
    "text",
    [
        "A man with black hair and a white shirt",
        "platinum blond hair",
        "a brown haired woman",
        "A black eyed girl",
        "of comparable age",
    ],
)
def test_colours_of_hair_and_parts_of_other_words_name_no_race(text):
    assert not RACE.search(text)


@pytest.mark.parametrize(
    "name", ["test", "a/Test/b", "testset", "lfpw_test2", "PublicTest", "TEST DATA", "testing_set.xml"]
)
def test_the_word_test_names_a_test_split(name):
    assert names_test_split(Path(name))


@pytest.mark.parametrize("name", ["latest", "LATEST", "Latest/train", "contest_2020", "testimonials", "protesters"])
def test_a_word_that_only_holds_it_does_not(name):
    assert not names_test_split(Path(name))


def test_cached_rows_are_computed_once_and_an_interrupted_fill_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONFACE_CACHE", str(tmp_path))

    def interrupted(rows):
        if rows.start:
            raise KeyboardInterrupt
        return [np.zeros(len(rows), int)]

    with pytest.raises(KeyboardInterrupt):
        cached_rows("squares", "key", 5, interrupted, batch=2)
    assert cached_rows("squares", "key", 5, lambda rows: [np.square(rows)], batch=2)[0].tolist() == [0, 1, 4, 9, 16]
    assert cached_rows("squares", "key", 5, None)[0].tolist() == [0, 1, 4, 9, 16]
