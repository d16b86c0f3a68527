import random
import sqlite3
from contextlib import closing, suppress

import pytest

from captionface import CaptionFaceError, GalleryError
from captionface.gallery import index
from tests.gallery.made_up import everything_in, photo_of, portraits

NAMES = ("Ann", "ANN", "Bo", "Cy")


def rows(gallery):
    """Every table but those of bookkeeping, so that one which undo does not know is noticed."""
    with closing(sqlite3.connect(gallery.folder / "record.sqlite")) as record:
        tables = {name for (name,) in record.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        tables -= {"state", "retired", "sqlite_sequence"}
        return {table: set(record.execute(f"SELECT * FROM {table}")) for table in tables}


@pytest.fixture
def sorted_gallery(plain):
    plain.add(
        [
            portraits(plain.model, [0, 0, 0, 1, 1, 2, 2, 3]),
            *(photo_of(plain.model, 50 + n, n, n + 1) for n in (0, 1, 2)),
        ]
    )
    plain.group()
    return plain


@pytest.mark.parametrize("seed", range(8))
def test_any_changes_are_undone_to_the_last_row(sorted_gallery, seed):
    gallery, rng, history = sorted_gallery, random.Random(seed), []
    for _ in range(12):
        if len(faces := [face.id for face in gallery.faces()]) < 3 or not (people := [p.id for p in gallery.people()]):
            break
        some, who, name = rng.sample(faces, 2), rng.choice(people), rng.choice(NAMES)
        method, arguments, options = rng.choice(
            [
                *[(gallery.name_person, [who, name], {})] * 3,
                (gallery.name, [some, name], {}),
                (gallery.merge, [[who, rng.choice(people)]], {}),
                (gallery.split, [some], {}),
                (gallery.remove, [], rng.choice([{"people": who}, {"faces": some}])),
                (gallery.remove, [gallery.face(some[0]).image], {}),
            ]
        )
        before = rows(gallery)
        with suppress(CaptionFaceError):
            with gallery.undoable() as edit:
                method(*arguments, **options)
            history.append((edit, before))
    assert rows(gallery) != history[0][1]
    for edit, before in reversed(history):
        gallery.undo(edit)
        assert rows(gallery) == before


def test_undo_is_refused_and_harmless_after_a_later_change_to_the_same_faces(sorted_gallery):
    gallery, first = sorted_gallery, sorted_gallery.people()[0].id
    with gallery.undoable() as naming:
        gallery.name_person(first, "Ann")
    gallery.name_person(first, "Bo")
    with gallery.undoable() as removal:
        gallery.remove(gallery.face(8).image)
    gallery.add(portraits(gallery.model, [3], first=7))  # the same photo again
    with gallery.undoable() as split:
        new = gallery.split([6])
    gallery.merge([new.id, gallery.split([7]).id])
    before = rows(gallery)
    for edit in (naming, removal, split):
        with pytest.raises(GalleryError, match="cannot be undone"):
            gallery.undo(edit)
        assert rows(gallery) == before


def test_a_naming_is_undone_after_more_photos_were_added(sorted_gallery):
    gallery = sorted_gallery
    with gallery.undoable() as edit:
        ann = gallery.name_person(gallery.face(1).group, "Ann")
    gallery.add(portraits(gallery.model, [0, 0], first=20))
    gallery.undo(edit)
    assert (gallery.person(ann.id).name, gallery.person(ann.id).faces) == (None, ann.faces + 2)


def test_a_removal_that_can_be_undone_leaves_nothing_on_the_disk_and_its_faces_are_found_again(plain, monkeypatch):
    monkeypatch.setattr(index, "EXACT", 100)
    plain.add(portraits(plain.model, range(150)))
    plain.name([5], "Zebedee")
    query = plain.embedded(5)
    with plain.undoable() as edit:
        plain.remove(people="Zebedee")
    assert b"zebedee" not in everything_in(plain.folder).lower()
    assert not plain.search(query).match
    plain.undo(edit)
    assert plain.info().search == "approximate"
    assert [hit.person for hit in plain.search(query).hits if hit.match] == ["Zebedee"]
