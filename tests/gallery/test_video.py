"""Videos, which these tests make of two real faces."""

import os

import cv2
import numpy as np
import pytest

from captionface import ImageError
from captionface.faces import degrade
from captionface.gallery.thumbnails import thumbnail
from captionface.io.images import load_image
from captionface.io.video import frame_at, sample_frames


def write(path, frames, codec="mp4v", rate=12):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory, collins, hopper):
    """Collins for a second; a cut to Hopper in her place; from 2 s both, as Hopper moves; from 5 s Collins again."""
    eileen = cv2.resize(load_image(collins)[20:240, 115:335], (160, 160))
    grace, blank = cv2.resize(load_image(hopper)[20:440, 50:470], (160, 160)), np.full((160, 160, 3), 90, np.uint8)
    scenes = [
        (eileen, blank),
        (grace, blank),
        (grace, eileen[:, ::-1]),
        (blank, blank),
        (blank, blank),
        (eileen, blank),
    ]
    frames = [np.roll(np.hstack(scene), step, axis=1) for scene in scenes for step in range(12)]
    frames[12:36] = [degrade.sensor_noise(frame, 4, np.random.default_rng(0)) for frame in frames[12:36]]
    return write(tmp_path_factory.mktemp("videos") / "clip.mp4", frames)


@pytest.mark.portable
@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")])
def test_frames_are_sampled_with_their_times_and_found_again(name, codec, tmp_path):
    frames = [np.full((32, 48, 3), (4 * number, 0, 0), np.uint8) for number in range(60)]
    path = write(tmp_path / name, frames, codec, rate=20).rename(tmp_path / os.fsdecode(b"%d \xff" + name.encode()))
    samples = list(sample_frames(str(path)))
    assert [time for time, _ in samples] == pytest.approx(np.arange(12) / 4)
    assert [frame[..., 0].mean() for _, frame in samples] == pytest.approx(20 * np.arange(12), abs=5)
    assert all(np.array_equal(frame_at(str(path), time), frame) for time, frame in samples)


@pytest.mark.parametrize("content", [b"", b"text", None])
def test_what_is_no_video_gets_one_line(content, tmp_path, capfd):
    (tmp_path / "a.mp4").write_bytes(content) if content is not None else os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(ImageError, match=r"a\.mp4: (damaged|not a regular file)"):
        list(sample_frames(str(tmp_path / "a.mp4")))
    assert not capfd.readouterr().err


def test_each_track_is_identified_with_its_time(gallery, photos, clip):
    gallery.add(photos, folder_names=True)
    tracks = list(gallery.identify(clip.parent))
    assert [(one.person[0], one.start, one.end) for one in tracks] == [("E", 0, 2.75), ("G", 1, 2.75), ("E", 5, 5.75)]
    assert all(one.start <= one.time <= one.end for one in tracks)


def test_a_video_is_added_grouped_searched_rebuilt_and_removed(gallery, clip, collins, hopper, notes):
    assert gallery.add([clip.parent, collins], videos=False, on_error=notes.append) == {"added": 1}
    assert [gallery.add(clip.parent) for _ in range(2)] == [{"added": 1}, {"unchanged": 1}]
    assert gallery.add([collins, clip], person="Eileen") == {"labelled": 2}
    assert [face.person for face in gallery.faces(image=clip)] == ["Eileen", None, "Eileen"]
    before = gallery.search(hopper).hits[0]
    assert (before.image, before.match, 1 <= before.time < 3) == (str(clip), True, True)
    assert gallery.model.verify(thumbnail(before.image, before.box, before.time), hopper).match
    assert gallery.rebuild().faces == 4
    after = gallery.search(hopper).hits[0]
    assert (after.id, after.time, after.score) == (before.id, before.time, pytest.approx(before.score, abs=2e-3))
    assert gallery.remove(people="Eileen").faces == 3
    assert (gallery.add(clip), gallery.info().faces) == ({"withheld": 1}, 1)


def test_tracks_of_one_video_are_one_person_unless_they_overlap(gallery, clip):
    gallery.add(clip)
    gallery.group()
    assert [face.group for face in gallery.faces()] == [1, None, 1]
