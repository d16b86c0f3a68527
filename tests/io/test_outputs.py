"""The one rule for outputs, for each kind of file."""

import csv
import os
import stat

import numpy as np
import pytest
from PIL import Image

from captionface import Embeddings, ImageError, UsageError
from captionface.io.outputs import check_outputs, write_csv, writing
from captionface.io.pictures import check_target, save_picture
from captionface.reports.report import Report
from tests.fusion.test_embeddings import STORED, one_face

PICTURE = Image.linear_gradient("L").convert("RGB")
# For each kind: how we write it, and a file of the same format from elsewhere.
KINDS = {
    "a.csv": (
        lambda path: write_csv(path, ["ImageID", "age"], [["a", "20-30"]]),
        lambda path: path.write_bytes(b"ImageID,age\r\na,30-40\r\n"),
    ),
    "a.npz": (one_face().save, lambda path: np.savez(path, embeddings=np.eye(2), paths=["a", "b"])),
    "a.html": (Report("Scores").write, lambda path: path.write_text("<!doctype html>\n<title>Scores</title>")),
    **dict.fromkeys(["a.png", "a.webp", "a.jpg"], (lambda path: save_picture(PICTURE, path), PICTURE.save)),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", KINDS)
def test_only_our_own_file_or_an_empty_one_is_replaced(name, tmp_path):
    (ours, theirs), path = KINDS[name], tmp_path / name
    path.touch()
    ours(path)
    ours(path)
    theirs(path)
    before = path.read_bytes()
    with pytest.raises(UsageError, match=f"{name}: exists, and was not written by captionface"):
        ours(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@posix
@pytest.mark.parametrize("name", KINDS)
def test_an_output_is_private_and_never_gains_a_right(name, tmp_path):
    ours, path = KINDS[name][0], tmp_path / name
    ours(path)
    assert mode(path) == 0o600
    for before, after in ((0o644, 0o600), (0o400, 0o400)):
        path.chmod(before)
        ours(path)
        assert mode(path) == after


@posix
def test_a_shared_output_keeps_the_mode_that_it_was_given(tmp_path):
    (plain := tmp_path / "plain").touch()
    for expected in (mode(plain), 0o640):
        with writing(path := tmp_path / "a.xmp", private=False) as stage:
            stage.write_text("names")
        assert mode(path) == expected
        path.chmod(0o640)


@posix
@pytest.mark.parametrize("name", KINDS)
def test_a_link_is_written_through_and_a_loop_or_a_pipe_is_refused(name, tmp_path):
    ours, path = KINDS[name][0], tmp_path / name
    path.symlink_to("real")
    ours(path)
    ours(path)
    assert path.is_symlink()
    (tmp_path / "real").unlink()
    (tmp_path / "real").symlink_to(name)
    with pytest.raises(UsageError, match=f"{name}: cannot be written"):
        check_outputs([path])
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(UsageError, match="a pipe"):
        ours(path)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    check_outputs([path := tmp_path / "a.csv"])
    with pytest.raises(UsageError), writing(path) as stage:
        stage.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"


def test_an_input_is_never_an_output_however_it_is_spelt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_picture(PICTURE, tmp_path / "a.png")
    with pytest.raises(UsageError, match="is an input"):
        check_target(tmp_path / "a.png", ["./a.png"])


def test_embeddings_from_0_1_0_are_ours_until_the_user_adds_an_array(tmp_path):
    (path := tmp_path / "a.npz").write_bytes(STORED.read_bytes())
    Embeddings.check_target(path)
    with np.load(STORED) as arrays:
        np.savez(path, **arrays, labels=[1, 2])
    with pytest.raises(UsageError):
        Embeddings.check_target(path)


def test_a_picture_too_long_for_its_format_is_one_error(tmp_path):
    for name in ("a.jpg", "a.webp"):
        with pytest.raises(ImageError, match="pixels a side"):
            save_picture(Image.new("RGB", (70_000, 1)), tmp_path / name)


def test_text_in_a_table_stays_text_and_numbers_stay_numbers(tmp_path):
    write_csv(path := tmp_path / "a.csv", "abcde", [["=1+1", -3, None, 'é,"\n', "\udcff"]])
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "-3", "", 'é,"\n', r"\udcff"]
