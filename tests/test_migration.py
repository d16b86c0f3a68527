"""Galleries and .npz files of release 0.1.0, whose photos are gone."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from captionface import CaptionFace, DataError, Embeddings, Gallery, GalleryError, Query, WeightsError, migration
from captionface.gallery import index, migrating
from captionface.gallery.database import FORMAT
from captionface.io.files import digest
from captionface.migration import RELEASED, VectorMap, fitted_for, migrate, shipped_map
from tests.synthetic import made_up, path_of

STORED = Path(__file__).with_name("stored") / "0.1.0"
CAPTION = "She wears a hat and glasses."


def sql(folder, statement, *values):
    with closing(sqlite3.connect(folder / "record.sqlite")) as connection, connection:
        return connection.execute(statement, values).fetchall()


@pytest.fixture
def folder(tmp_path):
    """The stored gallery, with its photos at paths where there are none yet."""
    folder = shutil.copytree(STORED / "gallery", tmp_path / "gallery")
    for photo, name in enumerate(("collins.jpg", "hopper.jpg"), 1):
        sql(folder, "UPDATE paths SET path = ? WHERE photo = ?", bytes(tmp_path / name), photo)
    return folder


@pytest.fixture
def gallery(folder, model):
    with Gallery(folder, model) as gallery:
        yield gallery


def best(gallery, query):
    hit = gallery.search(query).hits[0]
    return hit.person, hit.caption, hit.match


def test_the_map_was_fitted_for_the_shipped_weights_and_thresholds(model):
    assert shipped_map().fitted_for == fitted_for(model), "run scripts/fit_migration.py"
    assert Embeddings.load(STORED / "faces.npz").fingerprint == RELEASED
    assert shipped_map().matrix.shape == (257, 256)
    assert all(0 <= margin < 0.2 for margin in shipped_map().margins)


def test_a_map_for_other_weights_is_not_applied(gallery, hopper, monkeypatch):
    stale = replace(shipped_map(), fitted_for={"fusion": "other"})
    monkeypatch.setattr(migration, "shipped_map", lambda: stale)
    with pytest.raises(GalleryError, match="index rebuild"):
        gallery.search(hopper)


def test_a_map_and_its_margins_by_hand(tmp_path):
    VectorMap(np.array([[0, 3], [1, 0], [4, 0]]), (0.01, 0.03), {"fusion": "f"}).save(path := tmp_path / "map")
    loaded = VectorMap.load(path)
    assert loaded(np.array([[1, 0]])) == pytest.approx(np.array([[0.8, 0.6]]))
    assert [loaded.margin(first, np.array([False, True])).tolist() for first in (False, True)] == [
        [0, 0.01],
        [0.01, 0.03],
    ]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(WeightsError, match="damaged"):
        VectorMap.load(path)


def test_looking_changes_nothing_and_a_face_query_migrates(gallery, folder, hopper):
    content, vectors = (folder / "record.sqlite").read_bytes(), sql(folder, "SELECT vector FROM faces")
    info = gallery.info()
    assert (info.format, info.needs_rebuild, info.migrated) == (1, False, 2)
    assert len(gallery.faces()) == 2
    assert gallery.search(text="glasses").hits[0].person == "Grace Hopper"
    assert (folder / "record.sqlite").read_bytes() == content

    assert best(gallery, hopper) == ("Grace Hopper", CAPTION, True)
    info = gallery.info()
    assert (info.format, info.fingerprint, info.migrated) == (FORMAT, gallery.model.fingerprint, 2)
    assert sql(folder, "SELECT original FROM faces") == vectors != sql(folder, "SELECT vector FROM faces")
    assert best(gallery, gallery.embedded(2)) == ("Grace Hopper", CAPTION, True)


def test_the_names_of_format_1_are_people_before_and_after_the_upgrade(gallery, folder):
    sql(folder, "UPDATE faces SET person = 'grace hopper' WHERE id = 1")
    before = gallery.people(), gallery.faces(), gallery.search(person="Grace Hopper").hits[0].person
    assert (gallery.info().format, gallery.info().people) == (1, {"grace hopper": 2})
    gallery.group()
    assert gallery.info().format == FORMAT
    assert (gallery.people(), gallery.faces(), "grace hopper") == before


def test_an_old_gallery_is_searched_by_description_without_a_rebuild(gallery):
    result = gallery.search(text="glasses and blue eyes")
    assert [hit.id for hit in result.hits] == [2]
    assert (result.reading, result.ignored) == ("eyeglasses", ["blue", "eyes"])
    assert "2 of 2 faces have only the 40 estimates" in result.explanation
    assert "index rebuild adds" in result.explanation
    assert gallery.search(text="glasses").notes == []
    child = gallery.search(text="a smiling child")
    assert (child.hits, "they are left out" in child.explanation) == ([], True)
    assert gallery.info().format == 1


def test_a_rebuild_adds_the_other_estimates(gallery, collins, hopper, tmp_path):
    for photo in (collins, hopper):
        shutil.copy(photo, tmp_path)
    gallery.rebuild()
    result = gallery.search(text="an elderly person")
    assert ([hit.person for hit in result.hits], result.notes) == (["Grace Hopper"], [])


def test_an_upgraded_gallery_has_the_tables_of_a_new_one(gallery, folder, model, tmp_path):
    gallery.add([])
    Gallery(tmp_path / "new", model).add([])
    assert sql(folder, "SELECT sql FROM sqlite_schema") == sql(tmp_path / "new", "SELECT sql FROM sqlite_schema")


def test_each_migrated_face_of_a_pair_brings_its_margin(gallery, model, hopper, monkeypatch):
    queries = model.embed(hopper), gallery.embedded(2)

    def thresholds(margins):
        monkeypatch.setattr("captionface.gallery.matching.shipped_map", lambda: replace(shipped_map(), margins=margins))
        return np.array([gallery.search(query).hits[0].threshold for query in queries])

    assert thresholds((0.01, 0.05)) - thresholds((0, 0)) == pytest.approx([0.01, 0.05])


def test_an_interrupted_migration_loses_nothing(gallery, folder, hopper, monkeypatch):
    content, calls, apply = (folder / "record.sqlite").read_bytes(), [], VectorMap.__call__

    def interrupted(self, vectors):
        if calls:
            raise KeyboardInterrupt
        calls.append(vectors)
        return apply(self, vectors)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrating, "ROWS_AT_ONCE", 1)
        patch.setattr(VectorMap, "__call__", interrupted)
        gallery.search(hopper)
    assert (folder / "record.sqlite").read_bytes() == content
    assert best(gallery, hopper) == ("Grace Hopper", CAPTION, True)


def test_a_later_model_migrates_afresh_from_the_originals(gallery, folder, hopper):
    gallery.add([])
    expected = sql(folder, "SELECT * FROM faces")
    sql(folder, "UPDATE faces SET vector = zeroblob(512)")
    sql(folder, "UPDATE state SET fingerprint = 'in between'")
    assert best(gallery, hopper)[2]
    assert sql(folder, "SELECT * FROM faces") == expected


def test_a_read_only_gallery_is_migrated_in_memory(gallery, folder, hopper, monkeypatch):
    content = (folder / "record.sqlite").read_bytes()
    connect = sqlite3.connect

    def read_only(file, **options):  # permissions would not stop root
        return connect(f"file:{file}?mode=ro" if isinstance(file, Path) else file, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert best(gallery, hopper) == ("Grace Hopper", CAPTION, True)
    with pytest.raises(GalleryError, match="read-only"):
        gallery.name([1], "Eileen")
    assert (folder / "record.sqlite").read_bytes() == content


def test_the_index_file_is_made_again_from_the_migrated_vectors(model, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "EXACT", 100)
    monkeypatch.setattr(index, "TRAINING_FACES", 256)
    with Gallery(tmp_path, model) as gallery:
        gallery.add(made_up(model, range(600)))
        (before,) = tmp_path.glob("index-*")
        sql(tmp_path, "UPDATE state SET fingerprint = ?", RELEASED)
        old = replace(made_up(model, range(5)), fingerprint=RELEASED)
        assert [result.hits[0].image for result in gallery.search_many([Query(old)])] == list(map(path_of, range(5)))
        assert gallery.info().search == "approximate"
        assert not before.exists()


def test_a_rebuild_improves_the_faces_that_have_photos_and_keeps_the_others(gallery, folder, collins, hopper, tmp_path):
    gallery.name([1], "Eileen Collins")
    assert gallery.rebuild().faces == 0
    assert best(gallery, hopper) == ("Grace Hopper", CAPTION, True)
    before = gallery.search(collins).hits[0]
    shutil.copy(collins, tmp_path)
    rebuilt = gallery.rebuild()
    assert (rebuilt.faces, rebuilt.kept, gallery.info().migrated) == (1, [str(tmp_path / "hopper.jpg")], 1)
    after = gallery.search(collins).hits[0]
    assert (after.id, after.person) == (1, "Eileen Collins")
    assert before.score < after.score == pytest.approx(1, abs=2e-3)
    assert after.box == gallery.model.finder.find(collins)[0].box != before.box
    assert best(gallery, hopper) == ("Grace Hopper", CAPTION, True)


@pytest.mark.parametrize("same", [True, False])
def test_a_changed_file_gets_its_name_only_if_it_shows_the_same_face(same, gallery, collins, hopper, tmp_path):
    (tmp_path / "hopper.jpg").write_bytes((hopper if same else collins).read_bytes() + b"a new tag")
    assert gallery.rebuild().faces == same
    assert best(gallery, hopper) == ("Grace Hopper", CAPTION, True)


def test_a_name_outlasts_the_new_detectors_box_when_the_photo_is_added_again(gallery, hopper, tmp_path):
    (tmp_path / "labels.csv").write_text("image,caption\nhopper.jpg,She wears a hat.\n")
    assert gallery.add(shutil.copy(hopper, tmp_path), labels=tmp_path / "labels.csv") == {"changed": 1}
    assert best(gallery, hopper) == ("Grace Hopper", "She wears a hat.", True)
    assert gallery.info().faces == 2


def test_removing_a_migrated_face_removes_its_original_too(gallery, folder):
    ((original,),) = sql(folder, "SELECT vector FROM faces WHERE person NOTNULL")
    gallery.add([])
    gallery.remove(people="Grace Hopper")
    assert not any(original[:16] in path.read_bytes() for path in folder.iterdir())


def test_an_npz_is_migrated_saved_added_and_used_as_a_query(model, hopper, tmp_path):
    old = Embeddings.load(STORED / "faces.npz")
    migrate(old, model).save(tmp_path / "new.npz")
    new = Embeddings.load(tmp_path / "new.npz")
    assert (new.fingerprint, new.origin) == (model.fingerprint, RELEASED)
    assert migrate(new, model) is new
    assert np.array_equal(new.originals, old.embeddings)
    assert np.array_equal(Embeddings.joined([new.take(slice(1)), new.take(slice(1, 2))]).originals, old.embeddings)
    assert np.array_equal(migrate(replace(new, fingerprint="in between"), model).embeddings, new.embeddings)
    with pytest.raises(DataError, match="cannot be joined"):
        Embeddings.joined([new, model.embed(hopper)])
    for file in (STORED / "faces.npz", tmp_path / "new.npz"):
        with Gallery(tmp_path / file.stem, model) as gallery:
            assert gallery.add(file, person="Someone") == {"added": 2}
            assert gallery.info().migrated == 2
            assert best(gallery, hopper) == ("Someone", CAPTION, True)
    with Gallery(tmp_path / "fresh", model) as gallery:
        gallery.add(hopper)
        results = gallery.search_many([Query(STORED / "faces.npz"), Query(hopper)])
        assert [result.match for result in results] == [False, True, True]


def test_a_gallery_of_ones_own_weights_is_listed_says_what_to_do_and_stays_in_its_format(gallery, folder, run, hopper):
    sql(folder, "UPDATE state SET fingerprint = 'own weights'")
    listed = run("captionface", "index", "info", folder)
    assert "Grace Hopper" in listed.stdout
    assert "index rebuild" in listed.stderr
    assert gallery.info().needs_rebuild
    for attempt in (lambda: gallery.search(hopper), gallery.rebuild):
        with pytest.raises(GalleryError, match=r"index (rebuild|add)"):
            attempt()
    assert gallery.info().format == 1
    assert gallery.face(2).person == "Grace Hopper"


class Means(torch.nn.Module):
    def forward(self, faces):
        local = faces.float().flatten(1, 2)[:, :4] + 1
        return torch.nn.functional.normalize(local.mean(1)), local


def test_another_encoders_vectors_stay_as_they_are(folder, model):
    other = CaptionFace(encoder=Means())
    former = digest(*migration.BASE, other.encoder.source.identity, migration.BRANCH, None, migration.ATTRIBUTES)
    old = replace(Embeddings.load(STORED / "faces.npz"), fingerprint=former)
    new = migrate(old, other)
    assert new.embeddings is old.embeddings
    assert (new.fingerprint, new.originals) == (other.fingerprint, None)
    for embedded, wrong in ((old, model), (replace(old, fingerprint=RELEASED), other)):
        with pytest.raises(DataError, match="other weights"):
            migrate(embedded, wrong)

    sql(folder, "UPDATE state SET fingerprint = ?", former)
    vectors = sql(folder, "SELECT vector FROM faces")
    with Gallery(folder, other) as gallery:
        assert not gallery.info().needs_rebuild
        assert gallery.embedded(2).fingerprint == other.fingerprint
        assert gallery.info().migrated == 0
        assert sql(folder, "SELECT vector FROM faces") == vectors
