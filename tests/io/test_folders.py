"""What is taken from a user's folder, and what is said of the rest."""

import os
import random

import pytest

from captionface.console import closing_notes
from captionface.io.folders import VIDEO_SUFFIXES
from captionface.io.images import expand, list_photos, photos_under

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_folders_give_their_photos_in_order_without_hidden_files(tmp_path):
    touch(tmp_path, "b.JPG", "a/z.heic", "notes.txt", "._b.JPG", ".trash/c.jpg", "empty/x.txt")
    assert list(expand(tmp_path)) == [tmp_path / "a/z.heic", tmp_path / "b.JPG"]
    assert list(expand([tmp_path / "empty", ""])) == [tmp_path / "empty", ""]


def test_everything_but_metadata_is_taken_or_counted(tmp_path):
    copies = "@eaDir/a.jpg/SYNOPHOTO_THUMB_XL.jpg", "trip/#recycle/a.jpg", "Catalog Previews.lrdata/a.jpg"
    touch(tmp_path, "a.jpg", "a.DNG", "b.cr3", "c.MOV", "d.psd", ".e.jpg", "a.jpg.xmp", ".DS_Store", "._a.jpg", *copies)
    listing = list_photos(tmp_path)
    assert listing.files == [tmp_path / "a.jpg"]
    assert listing.summary() == (
        "skipped thumbnail or bin folders 3, RAW photos 2, hidden files or folders 1, videos 1, .psd files 1"
    )
    with_videos = list_photos(tmp_path, VIDEO_SUFFIXES)
    assert with_videos.files == [tmp_path / "a.jpg", tmp_path / "c.MOV"]
    assert "videos" not in with_videos.skipped


def test_the_count_stays_one_short_line_and_hides_no_known_kind(tmp_path):
    touch(tmp_path, "a.nef", *(f"{name}.{number:03}" for name in "ab" for number in range(100)))
    summary = list_photos(tmp_path).summary()
    assert summary.startswith("skipped RAW photos 1, .000 files 2")
    assert summary.endswith(", .006 files 2, others 186")


def test_the_count_comes_once_and_last_and_a_data_sets_folder_has_none(tmp_path, capsys):
    touch(tmp_path, "a.jpg", "a.mp4")
    with closing_notes():
        list(expand([tmp_path, tmp_path]))
        assert not capsys.readouterr().err
    photos_under(tmp_path)
    assert capsys.readouterr().err == f"note: {tmp_path}: skipped videos 1\n"


@posix
def test_links_are_followed_but_not_upwards_or_to_what_is_there_already(tmp_path):
    touch(tmp_path, "photos/trip/a.jpg", "disk/b.jpg", "private/c.jpg")
    photos = tmp_path / "photos"
    links = {"best": "trip", "more": "../disk", "up": "..", "trip/self": ".", "loop": "loop", "gone.jpg": "nowhere"}
    for name, target in links.items():
        (photos / name).symlink_to(target)
    os.mkfifo(photos / "pipe.jpg")
    listing = list_photos(photos)
    assert listing.files == [photos / "gone.jpg", photos / "more/b.jpg", photos / "trip/a.jpg"]
    assert listing.skipped == {"links to folders that repeat": 3, "broken links": 1, "pipes or devices": 1}


@posix
@pytest.mark.parametrize("seed", range(10))
def test_no_web_of_links_changes_which_photos_a_tree_gives(seed, tmp_path):
    rng, folders = random.Random(seed), [tmp_path]
    for number in range(12):
        folders.append(rng.choice(folders) / str(number))
        touch(folders[-1], "a.jpg")
    for number in range(30):
        (rng.choice(folders) / f"{rng.choice('!z')}{number}").symlink_to(rng.choice(folders))
    assert photos_under(tmp_path) == sorted(folder / "a.jpg" for folder in folders[1:])
