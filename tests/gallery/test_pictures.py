import io
import shutil
import stat
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from captionface import DataError, Gallery, ImageError
from captionface.gallery import pictures as module
from captionface.gallery.pictures import Pictures
from captionface.gallery.thumbnail_files import kept_files
from captionface.gallery.thumbnails import thumbnail
from captionface.io.images import load_image
from tests.conftest import ROOT
from tests.gallery.test_video import write


@pytest.fixture
def pictures(gallery, photos, pair):
    gallery.add([photos, pair])
    with closing(Pictures(gallery.folder)) as pictures:
        yield pictures


def kept(gallery):
    return {int(path.name.split("-")[0]) for path in kept_files(gallery.folder)}


def test_thumbnails_are_made_ahead_private_and_mended(gallery, pictures):
    pictures.make_ahead(lambda: False)
    assert kept(gallery) == {1, 2, 3, 4}
    if sys.platform != "win32":
        assert {stat.S_IMODE(path.stat().st_mode) for path in kept_files(gallery.folder)} == {0o600}
    (cut_short := kept_files(gallery.folder)[0]).write_bytes(cut_short.read_bytes()[:500])
    for face in gallery.faces():
        shown = np.asarray(Image.open(io.BytesIO(pictures.face(face.id))), float)
        assert np.abs(shown - thumbnail(face.image, face.box)).mean() < 5


def test_every_way_in_which_a_face_goes_takes_its_thumbnail(gallery, pictures, photos, hopper):
    pictures.make_ahead(lambda: False)
    gallery.remove(faces=[3])
    assert kept(gallery) == {1, 2, 4}
    with pytest.raises(DataError):
        pictures.face(3)
    Image.open(hopper).save(photos / "Eileen Collins" / "1.jpg")
    gallery.add(photos)
    assert kept(gallery) == {2, 4}
    (photos / "Grace Hopper" / "1.jpg").unlink()
    assert pictures.face(2)
    with pytest.raises(ImageError, match="not on the disk"):
        pictures.photo(2)
    gallery.remove(deleted=True)
    assert kept(gallery) == {4}


def test_a_face_that_is_removed_while_it_is_being_cut_leaves_no_thumbnail(gallery, pictures, monkeypatch):
    cut_out = module.cut_out
    monkeypatch.setattr(module, "cut_out", lambda *given: (gallery.remove(faces=[1]), cut_out(*given))[1])
    pictures.face(1)
    assert kept(gallery) == set()


def test_another_file_at_a_photos_path_is_never_shown(gallery, pictures, photos, hopper):
    (photos / "Eileen Collins" / "1.jpg").write_bytes(hopper.read_bytes())
    for show in (pictures.face, pictures.photo):
        with pytest.raises(ImageError, match="has changed"):
            show(1)


def test_a_videos_face_is_shown_in_its_frame(gallery, collins, tmp_path):
    gallery.add(write(tmp_path / "clip.mp4", [load_image(collins)[:256, 100:420]] * 12))
    with closing(Pictures(gallery.folder)) as pictures:
        pictures.make_ahead(lambda: False)
        assert (kept(gallery), pictures.photo(1).size) == ({1}, (320, 256))


def test_a_gallery_of_release_0_1_0_is_looked_at_unchanged_and_a_change_to_it_is_undone(model, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "0.1.0" / "gallery", tmp_path / "old")
    with Gallery(folder, model) as gallery, closing(Pictures(folder)) as pictures:
        pictures.make_ahead(lambda: False)
        assert pictures.faces_beside(1) == [gallery.face(1)]
        assert gallery.info().format == 1
        before = gallery.faces()
        with gallery.undoable() as edit:
            gallery.name([1], "Someone else")
        gallery.undo(edit)
        assert gallery.faces() == before
