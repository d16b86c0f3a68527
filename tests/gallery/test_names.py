"""The ways in which a name could get lost, or go to the wrong face."""

import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from captionface import DataError, Gallery, GalleryError
from captionface.gallery.inputs import stamp_of
from captionface.gallery.names import reveals
from captionface.io.images import load_image
from tests.gallery.made_up import everything_in, photo_of, portraits


def named(gallery):
    """The name of each face, by its file's name and from left to right."""
    return [face.person for face in sorted(gallery.faces(), key=lambda face: (face.image, face.box))]


def resave(source, target, turn=0):
    Image.fromarray(np.rot90(load_image(source), turn)).save(target, quality=80)


def test_corrections_outlast_the_folders_names(gallery, photos, hopper, notes):
    gallery.add(photos, folder_names=True)
    gallery.name([gallery.faces("Eileen Collins")[0].id], "Commander")
    gallery.name_person("Grace Hopper", "Admiral")
    resave(hopper, photos / "Grace Hopper/2.jpg")
    assert gallery.add(photos, folder_names=True) == {"unchanged": 2, "added": 1}
    assert named(gallery) == ["Commander", "Admiral", "Admiral"]
    assert ["surer source" in note and "Eileen Collins" in note for note in notes] == [True]
    gallery.name([face.id for face in gallery.faces("Commander")], None)
    gallery.add(photos, folder_names=True)
    assert named(gallery)[0] is None


def test_a_flat_folder_is_a_name_only_if_it_shows_one_person(gallery, tmp_path, photos, collins, hopper, notes):
    (flat := tmp_path / "holiday").mkdir()
    resave(collins, flat / "a.jpg"), resave(hopper, flat / "b.jpg")
    gallery.add(flat, folder_names=True)
    assert named(gallery) == [None, None]
    assert "show different people" in notes.pop()
    shutil.move(flat / "b.jpg", photos / "Grace Hopper")
    shutil.move(flat / "a.jpg", photos)
    gallery.add(photos / "Grace Hopper", folder_names=True)
    gallery.add(photos, folder_names=True)
    assert gallery.info().people == {"Grace Hopper": 2, "Eileen Collins": 1}
    assert "has subfolders" in notes.pop()


@pytest.mark.parametrize("how", ["copied", "turned", "copy kept", "copy added first"])
def test_a_name_and_a_caption_follow_a_photo_through_an_edit_and_a_copy(how, gallery, tmp_path, hopper):
    (folder := tmp_path / "p").mkdir()
    a, b = folder / "a.jpg", shutil.copy(hopper, folder / "b.jpg")
    (tmp_path / "l.csv").write_text("image,person,caption\nb.jpg,Grace,A hat.\n")
    gallery.add(folder, labels=tmp_path / "l.csv")
    resave(b, b, turn=how == "turned")
    shutil.copy(hopper if how == "copy kept" else b, a)
    gallery.add(a) if how == "copy added first" else None
    gallery.add(folder)
    assert [(face.person, face.caption) for face in gallery.faces()] == [("Grace", "A hat.")] * (
        1 + (how == "copy kept")
    )


def test_no_stranger_inherits_a_name(gallery, celeba, tmp_path, notes):
    for number, source in enumerate({photo.identity: photo.path for photo in celeba["test"]}.values()):
        gallery.add(shutil.copy(source, tmp_path / "a.jpg"), face="main")
        assert named(gallery) == [None]
        gallery.name([gallery.faces()[0].id], f"Person {number}")
    assert notes[0].endswith("a.jpg: has changed, and no longer shows Person 0")


@pytest.mark.parametrize("recorded_folder", [True, False])
def test_two_npz_files_with_one_path_are_both_kept(recorded_folder, gallery, tmp_path, collins, hopper, monkeypatch):
    for name, source in (("one", collins), ("two", hopper)):
        (tmp_path / name / "photos").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / name)
        embedded = gallery.model.embed(shutil.copy(source, "photos/IMG_0001.jpg"))
        vars(embedded).update({} if recorded_folder else {"folder": ""})
        embedded.save(tmp_path / f"{name}.npz")
    monkeypatch.chdir(tmp_path)
    for status in ("added", "unchanged"):
        for name in ("one", "two"):
            assert gallery.add(f"{name}.npz", person=name) == {status: 1}
    assert named(gallery) == ["one", "two"]
    assert all(os.path.exists(face.image) for face in gallery.faces()) == recorded_folder  # noqa: PTH110


def test_a_copy_in_another_persons_folder_is_refused_and_a_move_there_is_noted(gallery, photos, notes):
    gallery.add(photos, folder_names=True)
    (photos / "Bob").mkdir()
    shutil.copy(photos / "Grace Hopper/1.jpg", photos / "Bob")
    for sources in (photos / "Bob", photos):
        with pytest.raises(DataError, match=r"Bob/1\.jpg: the same photo as .*Grace Hopper"):
            gallery.add(sources, folder_names=True)
    assert gallery.info().people == {"Eileen Collins": 1, "Grace Hopper": 1}
    shutil.rmtree(photos / "Grace Hopper")
    gallery.add(photos, folder_names=True)
    assert gallery.info().people == {"Eileen Collins": 1, "Bob": 1}
    assert notes[-1].endswith("was Grace Hopper is now Bob")


def test_two_folders_that_are_not_utf_8_are_two_people(gallery, photos):
    for folder, name in zip(sorted(photos.iterdir()), (b"\xc8\xf0\xe0", b"\xde\xeb\xff"), strict=True):
        folder.rename(photos / os.fsdecode(name))
    gallery.add(photos, folder_names=True)
    gallery.remove(people=os.fsdecode(b"\xc8\xf0\xe0"))
    assert gallery.info().people == {r"\xde\xeb\xff": 1}


def test_in_a_group_photo_a_name_goes_to_the_face_that_matches_or_to_none(gallery, pair, collins, notes):
    gallery.add(pair, person="Eileen")
    assert named(gallery) == [None, None]
    assert "unclear which face is Eileen" in notes.pop()
    assert gallery.add([pair, collins], person="Eileen") == {"labelled": 1, "added": 1}
    assert [face.person for face in sorted(gallery.faces(image=pair), key=lambda face: face.box)] == ["Eileen", None]
    assert not notes


@pytest.mark.parametrize(("known", "expected"), [(False, ["Eileen", None]), (True, [None, None])])
def test_a_large_face_before_tiny_ones_gets_the_name_unless_it_is_plainly_someone_else(known, expected, plain, notes):
    plain.add([portraits(plain.model, [1])] * known, person="Eileen")
    photo = photo_of(plain.model, 9, 2, 3)
    photo.boxes[:] = [[0, 0, 100, 100], [200, 0, 220, 20]]
    plain.add(photo, person="Eileen")
    assert named(plain)[-2:] == expected
    assert len(notes) == known


def test_a_box_says_which_face_a_row_means(gallery, pair, tmp_path, notes):
    rows = [
        "pair.png,Eileen,No glasses.,160,40,290,200",
        "pair.png,Grace,,660,100,880,350",
        "pair.png,Ghost,,0,400,50,450",
    ]
    (tmp_path / "l.csv").write_text("\n".join(["image,person,caption,x1,y1,x2,y2", *rows, "pair.png,Bad,,1,2,x,"]))
    errors = []
    gallery.add(pair, labels=tmp_path / "l.csv", on_error=errors.append)
    assert {face.person: (face.caption, face.box[0] < 512) for face in gallery.faces()} == {
        "Eileen": ("No glasses.", True),
        "Grace": (None, False),
    }
    assert ["line 5: a box is four numbers" in str(error) for error in errors] == [True]
    assert ["no face was found" in note and "Ghost" in note for note in notes] == [True]


def test_an_exported_table_gives_a_new_gallery_the_same_names_but_no_inferred_one(gallery, pair, hopper, tmp_path):
    gallery.add([pair, hopper])
    gallery.name([2], "=Éileen()")
    gallery.name([3], "Grace")
    gallery.group()
    assert [face.shown_name for face in gallery.faces()] == ["Grace", "=Éileen()", "Grace (inferred)"]
    table = tmp_path / "faces.csv"
    assert gallery.export(table) == 3
    header, _, second, _ = table.read_text("utf-8-sig").splitlines()
    assert header == "id,image,x1,y1,x2,y2,group,person,caption,source,time"
    assert ",'=Éileen(),,typed," in second
    with Gallery(tmp_path / "new", gallery.model) as new:
        new.add([pair, hopper], labels=table)
        assert [face.person for face in new.faces()] == ["Grace", "=Éileen()", None]


def test_a_removed_person_does_not_come_back_with_an_edit_or_a_move(gallery, photos, pair):
    shutil.copy(pair, photos / "Grace Hopper"), shutil.copy(pair, photos / "Eileen Collins/copy.png")
    resave(pair, photos / "Eileen Collins/party.jpg")
    gallery.add(photos, folder_names=True)
    assert gallery.info().people == {"Eileen Collins": 3, "Grace Hopper": 2}
    assert gallery.remove(people="Grace Hopper").faces == 3
    for file in ("Eileen Collins/party.jpg", "Grace Hopper/1.jpg"):
        resave(photos / file, photos / file)
    for folder in (photos, photos.with_name("moved")):
        gallery.add(photos.rename(folder), folder_names=True)
        assert named(gallery) == ["Eileen Collins"] * 3
        assert b"Hopper" not in everything_in(gallery.folder)
    gallery.add(folder, folder_names=True, restore=True)
    assert (gallery.info().faces, gallery.info().people["Grace Hopper"]) == (6, 2)


def test_a_removal_says_where_the_name_stays(gallery, photos, notes):
    kept = (photos / "Eileen Collins/1.jpg").rename(photos / "Eileen Collins/after grace left.jpg")
    gallery.add(photos, folder_names=True)
    gallery.remove(people="Grace Hopper")
    assert notes == [f"the name stays in other people's paths or captions: {kept}"]
    assert [face.image for face in gallery.faces()] == [str(kept)]


def test_a_rebuild_never_drops_a_photo_that_is_only_unreadable(gallery, other_model, photos, notes):
    gallery.add(photos, folder_names=True)
    (photo := photos / "Grace Hopper/1.jpg").write_bytes(b"a placeholder of a file in the cloud")
    assert gallery.rebuild(drop_missing=True).kept == [str(photo)]
    assert "only unreadable" in notes.pop()
    with pytest.raises(GalleryError, match="unreadable"):
        Gallery(gallery.folder, other_model).rebuild(drop_missing=True)
    assert named(gallery) == ["Eileen Collins", "Grace Hopper"]


def test_deleted_photos_are_pruned_but_not_those_of_a_drive_that_is_away(gallery, photos, portrait, notes):
    gallery.add([photos, portrait])
    away = photos.rename(photos.with_name("away"))
    assert gallery.remove(deleted=True).faces == 0
    assert notes.pop().startswith(f"{photos}: may be on a drive that is away")
    shutil.rmtree(away.rename(photos) / "Grace Hopper")
    assert gallery.remove(deleted=True).faces == 1
    (photos / "Eileen Collins/1.jpg").unlink()
    assert (gallery.remove(deleted=True).faces, gallery.info().faces) == (1, 1)


@pytest.mark.portable
@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("/p/Amy/1.jpg", "Amy Pond", True),
        ("/p/amys_party2.jpg", "Amy", True),
        ("/p/MeAndAmy.jpg", "Amy", True),
        ("/p/amypond.jpg", "Amy Pond", True),
        ("/p/jose.jpg", "José", True),
        ("/p/和李明在北京.jpg", "李明", True),
        ("/p/Bo/1.jpg", "Bo", True),
        ("/p/dreamy.jpg", "Amy", False),
        ("/p/edited/de/1.jpg", "Ted de Vries", False),
    ],
)
def test_whether_a_path_gives_a_name_away(path, name, expected):
    assert reveals(path, name) == expected


@pytest.mark.portable
def test_on_windows_an_edit_shows_though_the_size_and_the_times_are_the_same(tmp_path, monkeypatch):
    (file := tmp_path / "a.jpg").write_bytes(b"one")
    stat, stamps = file.stat(), []
    for content in (b"one", b"one", b"two"):
        file.write_bytes(content)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            stamps.append(stamp_of(str(file)))
    assert stamps[0] == stamps[1] != stamps[2]
