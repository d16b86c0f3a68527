"""List, name, search from and remove single faces of a gallery."""

import numpy as np
import pytest
from PIL import Image

from captionface import DataError, Gallery, UsageError


@pytest.fixture
def gallery(model, portrait, hopper, tmp_path):
    pair = np.hstack([portrait, np.asarray(Image.open(hopper).resize(portrait.shape[1::-1]))])
    Image.fromarray(pair).save(tmp_path / "pair.png")
    with Gallery(tmp_path / "gallery", model) as gallery:
        gallery.add([hopper, tmp_path / "pair.png"])
        yield gallery


def test_a_stored_face_finds_what_its_photo_finds(gallery, hopper):
    by_photo = gallery.search(hopper).hits
    by_face = gallery.search(gallery.embedded(by_photo[0].id)).hits
    assert [(hit.id, hit.match) for hit in by_face] == [(hit.id, hit.match) for hit in by_photo]
    assert [hit.match for hit in by_face] == [True, True, False]


def test_names_are_given_listed_and_taken_away_and_outlast_adding_again(gallery, hopper, tmp_path):
    ids = [hit.id for hit in gallery.search(hopper).hits if hit.match]
    gallery.name(ids, " Grace  Hopper ")
    gallery.add(tmp_path / "pair.png")
    assert {face.id for face in gallery.faces("Grace Hopper")} == set(ids)
    assert len(gallery.faces()) == 3
    gallery.name(ids[:1], None)
    assert gallery.info().people == {"Grace Hopper": 1}
    for error, faces, name in ((UsageError, ids, " "), (DataError, [*ids, 99], "Ada")):
        with pytest.raises(error):
            gallery.name(faces, name)
    assert gallery.info().people == {"Grace Hopper": 1}


def test_removing_a_face_leaves_the_others_of_its_photo(gallery, hopper):
    ids = [hit.id for hit in gallery.search(hopper).hits if hit.match]
    removed = gallery.remove(faces=ids)
    assert (removed.photos, removed.faces, len(gallery.faces())) == (1, 2, 1)
    assert not gallery.search(hopper).match
    with pytest.raises(DataError, match="no longer in"):
        gallery.face(ids[0])
