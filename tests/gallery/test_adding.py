"""Adding, labelling, removing and rebuilding, on real photos."""

import os
import shutil
import sqlite3
import stat

import numpy as np
import pytest
from PIL import Image

from captionface import DataError, Embeddings, Gallery, GalleryError, ImageError, NoFaceError, Query
from captionface.io.images import load_image
from tests.gallery.made_up import everything_in


@pytest.fixture
def searched(model, monkeypatch):
    """The photos that the detector was run on."""
    seen, find = [], model.finder.find
    monkeypatch.setattr(model.finder, "find", lambda image, *rest: seen.append(image) or find(image, *rest))
    return seen


def best(gallery, image):
    return gallery.search(image).hits[0]


def test_every_face_is_added_and_scores_are_those_of_verify(gallery, model, pair, collins, hopper):
    assert gallery.add([pair, collins]) == {"added": 2}
    assert (gallery.info().photos, gallery.info().faces) == (2, 3)
    first, *impostors = gallery.search(hopper).hits
    assert (first.image, first.match, [hit.match for hit in impostors]) == (str(pair), True, [False, False])
    assert first.box[0] > 512
    (alone,) = (hit for hit in impostors if hit.image == str(collins))
    assert alone.score == pytest.approx(model.verify(hopper, collins).score, abs=2e-4)


def test_a_second_run_reads_no_photo_and_writes_nothing(gallery, photos, monkeypatch):
    Image.new("RGB", (99, 99), "teal").save(photos / "landscape.png")
    assert gallery.add(photos, folder_names=True) == {"added": 2, "no face": 1}
    before = everything_in(gallery.folder)
    monkeypatch.setattr("captionface.gallery.adding.file_digest", None)
    monkeypatch.setattr(gallery.model.finder, "find", None)
    assert gallery.add(photos, folder_names=True) == {"unchanged": 2, "no face": 1}
    assert everything_in(gallery.folder) == before
    assert b"landscape" not in before
    with pytest.raises(NoFaceError, match="landscape"):
        gallery.add(photos / "landscape.png")


def test_moved_swapped_and_copied_photos_keep_their_names_and_are_not_embedded_again(
    gallery, photos, searched, collins
):
    gallery.add(photos, folder_names=True)
    searched.clear()
    a, b = sorted((photos := photos.rename(photos.with_name("elsewhere"))).rglob("*.jpg"))
    assert gallery.add(photos) == {"moved": 2}
    a.rename(photos / "x"), b.rename(a), (photos / "x").rename(b)
    assert gallery.add(photos) == {"moved": 2}
    shutil.copy(a, photos / "copy.jpg")
    assert gallery.add(photos) == {"unchanged": 2, "copy": 1}
    assert not searched
    assert gallery.info().faces == 2
    assert (best(gallery, collins).image, best(gallery, collins).person) == (str(b), "Eileen Collins")


def test_an_edited_photo_keeps_its_label_but_another_persons_photo_does_not_get_it(gallery, tmp_path, collins, hopper):
    shutil.copy(collins, photo := tmp_path / "a.jpg")
    (tmp_path / "labels.csv").write_text("image,person,caption\na.jpg,Eileen,She wears glasses.\n")
    gallery.add(photo, labels=tmp_path / "labels.csv")
    Image.fromarray(load_image(collins)[20:, 60:]).save(photo)
    assert gallery.add(photo) == {"changed": 1}
    (hit,) = gallery.search(text="glasses").hits
    assert (hit.person, hit.caption) == ("Eileen", "She wears glasses.")
    assert hit.box[0] < 130
    fused = gallery.model.embed(photo, captions={photo: hit.caption})
    assert next(gallery.search_many([Query(fused)])).hits[0].score == pytest.approx(1, abs=1e-4)
    shutil.copy(hopper, photo)
    gallery.add(photo)
    assert [(hit.person, hit.caption, hit.match) for hit in gallery.search(hopper).hits] == [(None, None, True)]


def test_a_change_is_noticed_though_size_and_time_are_put_back(gallery, tmp_path, collins, hopper):
    size = max(collins.stat().st_size, hopper.stat().st_size)
    for source, status in ((collins, "added"), (hopper, "changed")):
        (photo := tmp_path / "a.jpg").write_bytes(source.read_bytes().ljust(size, b"\0"))
        os.utime(photo, (1e9, 1e9))
        assert gallery.add(photo) == {status: 1}


def test_a_photo_that_turns_unreadable_stays_and_one_that_loses_its_face_goes(gallery, photos):
    gallery.add(photos)
    a, b = sorted(photos.rglob("*.jpg"))
    a.write_bytes(a.read_bytes()[:5000])
    Image.new("RGB", (99, 99)).save(b)
    errors = []
    assert gallery.add(photos, on_error=errors.append) == {"no face": 1}
    assert [type(error) for error in errors] == [ImageError]
    assert str(a) in str(errors[0])
    assert [hit.image for hit in gallery.search(text="no beard").hits] == [str(a)]


def test_labels_go_to_the_main_face_and_later_runs_do_not_lose_them(gallery, pair, tmp_path, collins, hopper, searched):
    gallery.add(pair, face="main", person="Grace")
    assert gallery.add(pair) == {"changed": 1}  # now with the other face
    searched.clear()
    assert gallery.add(pair, person=" Ame\u0301lie ") == {"unchanged": 1}  # which face that is, is unclear
    gallery.name([face.id for face in gallery.faces("Grace")], " Ame\u0301lie ")
    assert not searched
    (tmp_path / "c.jsonl").write_text('{"image": "pair.png", "caption": "A hat."}')
    assert gallery.add(pair, labels=tmp_path / "c.jsonl", face="main") == {"changed": 1}
    assert gallery.add(pair) == {"unchanged": 1}
    assert [(best(gallery, x).person, best(gallery, x).caption) for x in (hopper, collins)] == [
        ("Amélie", "A hat."),
        (None, None),
    ]
    assert gallery.info().faces == 2


def test_copies_under_two_names_and_rows_without_a_photo_are_reported(gallery, photos, tmp_path):
    shutil.copy(photos / "Eileen Collins/1.jpg", photos / "Grace Hopper/2.jpg")
    (tmp_path / "l.csv").write_text("file;name;caption\nGrace Hopper/1.jpg;Admiral\ngone.jpg;X\n")
    errors = []
    gallery.add(photos, labels=tmp_path / "l.csv", folder_names=True, on_error=errors.append)
    assert gallery.info().people == {"Admiral": 1, "Eileen Collins": 1}
    assert "line 3: found no photo gone.jpg" in str(errors[0])
    assert "2.jpg: the same photo as" in str(errors[1])


def test_an_npz_from_embed_is_as_good_as_its_photos(gallery, model, photos, tmp_path, searched, monkeypatch, hopper):
    monkeypatch.chdir(tmp_path)
    model.embed(["photos", "photos/Grace Hopper/1.jpg"], face="all").save("faces.npz")
    monkeypatch.chdir(photos)
    searched.clear()
    assert gallery.add(tmp_path / "faces.npz", folder_names=True) == {"added": 2}
    assert gallery.add([photos, tmp_path / "faces.npz"]) == {"unchanged": 4}
    assert not searched
    hit = best(gallery, hopper)
    assert (hit.image, hit.person, gallery.info().faces) == (str(photos / "Grace Hopper/1.jpg"), "Grace Hopper", 2)
    assert gallery.rebuild().faces == 2


def test_vectors_of_another_kind_are_refused(gallery, model, other_model, collins, tmp_path):
    model.embed(collins, encoder_only=True).save(tmp_path / "encoder.npz")
    other_model.embed(collins).save(tmp_path / "other.npz")
    np.savez(tmp_path / "foreign.npz", embeddings=np.ones((1, 256)))
    with np.load(tmp_path / "other.npz") as arrays:
        np.savez(tmp_path / "cut.npz", **{**arrays, "boxes": np.zeros((2, 4))})
        np.savez(tmp_path / "nan.npz", **{**arrays, "embeddings": np.full((1, 256), np.nan)})
    (tmp_path / "text.npz").write_text("text")
    causes = {"encoder": "encoder alone", "other": "other weights", "foreign": "not written by", "text": "damaged"}
    for name, cause in (causes | {"cut": "do not fit", "nan": "unit length", "gone": "No such file"}).items():
        with pytest.raises(DataError, match=rf"{name}\.npz: .*{cause}"):
            gallery.add(tmp_path / f"{name}.npz")


def test_embeddings_come_back_from_their_file(model, collins, hopper, tmp_path):
    saved = model.embed([collins, hopper], captions={hopper: "Élan\nand a hat"})
    saved.save(tmp_path / "e.npz")
    for name, value in vars(Embeddings.load(tmp_path / "e.npz")).items():
        assert np.array_equal(value, getattr(saved, name))


def test_pictures_from_memory_are_named_by_their_content(gallery, collins, hopper):
    assert gallery.add([load_image(collins), load_image(hopper), load_image(collins)]) == {"added": 2, "unchanged": 1}
    assert gallery.remove(best(gallery, hopper).image).faces == 1
    assert best(gallery, collins).match


def test_odd_names_stay_text(gallery, tmp_path, collins):
    (folder := tmp_path / os.fsdecode(b"caf\xe9 '); DROP TABLE faces;--%_")).mkdir()
    shutil.copy(collins, folder / "a.jpg")
    gallery.add(folder, folder_names=True)
    assert (best(gallery, collins).image, best(gallery, collins).person) == (
        str(folder / "a.jpg"),
        r"caf\xe9" + folder.name[4:],
    )
    assert gallery.remove(folder).photos == 1


@pytest.mark.parametrize("how", ["person", "photo", "folder", "moved photo"])
def test_removal_leaves_no_trace_and_needs_no_photo(how, gallery, photos, pair, collins, hopper, monkeypatch):
    monkeypatch.setattr("captionface.gallery.index.EXACT", 0)
    gallery.add(photos, folder_names=True)
    if how in ("person", "folder"):
        gallery.add(shutil.copy(pair, photos / "Grace Hopper"), folder_names=True)  # with a bystander
    with sqlite3.connect(gallery.folder / "record.sqlite") as connection:
        blobs = connection.execute(
            "SELECT vector, attributes, points FROM faces JOIN members ON face = id WHERE members.person = 2"
        ).fetchall()
    assert len(blobs) == 1 + (how in ("person", "folder"))
    (old_index,) = gallery.folder.glob("index-*")
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [gallery.folder, *gallery.folder.iterdir()])
    shutil.rmtree(photos)
    targets = {"photo": photos / "Grace Hopper/1.jpg", "folder": photos / "Grace Hopper", "moved photo": hopper}
    gallery.remove(targets.get(how, ()), people=["Grace Hopper"] * (how == "person"))
    left = everything_in(gallery.folder)
    assert b"Eileen Collins" in left
    assert b"Hopper" not in left
    assert not old_index.exists()
    assert not any(blob[:16] in left for row in blobs for blob in row)
    assert [(hit.person, hit.match) for hit in gallery.search(collins).hits] == [
        ("Eileen Collins", True),
        *[(None, True)] * (how == "person"),  # the bystander
    ]


def test_removing_a_copy_keeps_the_original_and_an_unknown_target_removes_nothing(gallery, photos, monkeypatch):
    gallery.add([photos, shutil.copytree(photos, photos.with_name("photos-backup"))], folder_names=True)
    removed = gallery.remove(photos)
    assert (removed.faces, len(removed.copies)) == (0, 2)
    assert all("backup" in copy for copy in removed.copies)
    monkeypatch.chdir(photos.parent)
    for unknown in ({"images": "photos-back"}, {"images": ""}, {"people": ["Grace Hopper", "Grace"]}):
        with pytest.raises(DataError):
            gallery.remove(**unknown)
    assert gallery.info().faces == 2


def test_other_weights_never_mix_and_a_rebuild_keeps_labels(gallery, other_model, photos, pair, tmp_path, hopper):
    (tmp_path / "l.csv").write_text("image,caption\nGrace Hopper/1.jpg,She has bangs.\n")
    gallery.add(photos, folder_names=True, labels=tmp_path / "l.csv")
    before, other = best(gallery, hopper), Gallery(gallery.folder, other_model)
    for attempt in (lambda: other.add(pair), lambda: other.add(other_model.embed(pair)), lambda: other.search(hopper)):
        with pytest.raises(GalleryError, match="index rebuild"):
            attempt()
    assert other.info().needs_rebuild
    assert other.search(text="bangs").hits[0].person == "Grace Hopper"
    with (photos / "Grace Hopper/1.jpg").open("ab") as file:
        file.write(b"a new tag")
    assert other.rebuild().faces == 2
    assert not other.info().needs_rebuild
    after = best(other, hopper)
    assert (after.person, after.caption, after.box) == (before.person, "She has bangs.", before.box)
    assert after.score == pytest.approx(before.score, abs=5e-3)  # a pixel may round otherwise, and 8 bits then too
    with pytest.raises(GalleryError, match="other weights"):
        gallery.search(hopper)


@pytest.mark.parametrize("fate", ["missing", "replaced"])
def test_a_rebuild_drops_nothing_unless_it_is_told_to(fate, gallery, other_model, photos, collins, hopper):
    gallery.add(photos, folder_names=True)
    photo = photos / "Grace Hopper/1.jpg"
    photo.unlink() if fate == "missing" else shutil.copy(collins, photo)
    assert gallery.rebuild().kept == [str(photo)]
    other = Gallery(gallery.folder, other_model)
    with pytest.raises(GalleryError, match=r"1 of its photos.*--drop-missing"):
        other.rebuild()
    assert (best(gallery, hopper).person, best(gallery, hopper).match) == ("Grace Hopper", True)
    assert other.rebuild(drop_missing=True).dropped == [str(photo)]
    assert other.info().people == {"Eileen Collins": 1}


def test_a_rebuild_replaces_the_vectors_also_of_aligned_crops(gallery, finder, collins, tmp_path):
    Image.fromarray(finder.find(collins)[0].crop).save(crop := tmp_path / "crop.png")
    gallery.add(crop, aligned=True)
    with sqlite3.connect(gallery.folder / "record.sqlite") as connection:
        connection.execute("UPDATE faces SET vector = zeroblob(512)")
    assert best(gallery, collins).score == 0
    gallery.rebuild()
    assert best(gallery, collins).score == pytest.approx(1, abs=1e-3)


def test_what_is_not_a_gallery_is_left_alone(model, photos, tmp_path, collins):
    for folder, cause in ((photos, "not a gallery"), (collins, "not a gallery")):
        with pytest.raises(GalleryError, match=cause):
            Gallery(folder, model).add(collins)
    with pytest.raises(GalleryError, match="no gallery there"):
        Gallery(tmp_path / "typo", model).search(collins)
    assert not (tmp_path / "typo").exists()
    assert len(list(photos.iterdir())) == 2

    Gallery(folder := tmp_path / "g", model).add(collins)
    for pragma, cause in (("user_version=99", "upgrade"), ("application_id=7", "another program")):
        sqlite3.connect(folder / "record.sqlite").execute(f"PRAGMA {pragma}")
        with pytest.raises(GalleryError, match=cause):
            Gallery(folder, model).info()
    (folder / "record.sqlite").write_text("text " * 999)
    with pytest.raises(GalleryError, match=r"record\.sqlite: damaged"):
        Gallery(folder, model).add(collins)
    assert (folder / "record.sqlite").read_text() == "text " * 999
