"""What `Embeddings` refuses, and what its file remembers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from captionface import DataError, Embeddings
from captionface.faces.finder import Face

STORED = Path(__file__).parents[1] / "stored/0.1.0/faces.npz"


def one_face(path="photos/IMG_0001.jpg", index=0):
    face = Face(path, bytes(32), False, (0, 0, 9, 9), np.zeros((5, 2)), np.zeros(0), True, 1, index=index)
    return Embeddings.of([face], np.float32([[0.6, 0.8]]), [None], "print")


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("embeddings", [[np.nan, 1]], "vector 0 has length nan"),
        ("embeddings", [[np.inf, 0]], "unit length"),
        ("embeddings", [[3, 4]], "vector 0 has length 5"),
        ("embeddings", [[0, 0]], "unit length"),
        ("embeddings", [1], "do not fit"),
        ("embeddings", [[1, 0], [0, 1]], "do not fit"),
        ("boxes", [[0, 0, np.nan, 9]], "not all finite"),
    ],
)
def test_bad_numbers_are_neither_saved_nor_loaded(column, values, cause, tmp_path):
    bad, path = {column: np.float32(values)}, tmp_path / "a.npz"
    with pytest.raises(DataError, match=cause):
        replace(one_face(), **bad).save(path)
    assert not path.exists()
    one_face().save(path)
    with np.load(path) as arrays:
        edited = dict(arrays) | bad
    np.savez(path, **edited)
    with pytest.raises(DataError, match=rf"a\.npz: .*{cause}"):
        Embeddings.load(path)


def test_vectors_of_another_width_or_model_are_refused():
    one_face().check(width=2)
    with pytest.raises(DataError, match="are 2 wide, and the model's are 256"):
        one_face().check(width=256)
    for change in ({"embeddings": np.float32([[1, 0, 0, 0]])}, {"fingerprint": "other"}):
        with pytest.raises(DataError, match="different models"):
            Embeddings.joined([one_face(), replace(one_face(), **change)])


def test_one_relative_path_in_two_folders_stays_two_photos(tmp_path, monkeypatch):
    for index, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        one_face(index=index).save(tmp_path / f"{name}.npz")
    parts = [Embeddings.load(tmp_path / f"{name}.npz") for name in "ab"]
    expected = [tmp_path.resolve() / name / "photos/IMG_0001.jpg" for name in "ab"]
    assert [Path(part.folder, part.paths[0]) for part in parts] == expected
    joined = Embeddings.joined([Embeddings.joined([]), *parts])
    assert [Path(joined.folder, path) for path in joined.paths] == expected
    assert joined.indices == [0, 1]


def test_the_folder_is_recorded_only_where_a_path_needs_it(tmp_path):
    assert one_face("<array>").folder == one_face(str(tmp_path / "a.jpg")).folder == ""


def test_a_file_from_0_1_0_has_no_indices_and_joins_with_one_that_has():
    old = Embeddings.load(STORED)
    assert (old.indices, old.folder) == (None, "")
    joined = Embeddings.joined([replace(old, indices=[0] * len(old.paths)), old])
    joined.check()
    assert (joined.indices, joined.paths) == (None, old.paths * 2)
