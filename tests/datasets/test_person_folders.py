import pytest
from hypothesis import given
from hypothesis import strategies as st

from captionface import DataError
from captionface.datasets.custom import split_own
from captionface.datasets.photo_sets import layout_of, read_photos
from captionface.datasets.photos import UNLABELLED, Photo
from captionface.datasets.splits import split_by_hash


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"photo")
    return root


def identities(splits):
    return {split: [photo.identity for photo in photos] for split, photos in splits.items()}


def test_each_kind_of_data_set_is_known_by_its_names(data, tmp_path):
    make(tmp_path, "people/images/1.jpg", "people.csv")
    paths = data / "celeba", data / "cub", tmp_path / "people", tmp_path / "people.csv"
    assert [layout_of(path) for path in paths] == ["celeba", "cub", "folders", "table"]
    with pytest.raises(DataError, match="no such file or folder"):
        layout_of(tmp_path / "absent")


def test_a_person_is_a_top_folder_and_what_is_left_out_is_counted(tmp_path, capsys):
    make(tmp_path, "Ada/1.jpg", "Ada/2019/2.PNG", "Ada/notes.pdf", "Zoe\u0308/1.jpg", "test/1.jpg", "loose.jpg")
    found = identities(read_photos(tmp_path, "auto"))
    assert sorted(name for names in found.values() for name in names) == ["ada", "ada", "test", "zo\xeb"]
    notes = capsys.readouterr().err
    assert ".pdf files 1" in notes
    assert "1 photos that are in no person's folder" in notes


def test_folders_that_are_named_after_splits_are_obeyed(tmp_path):
    make(tmp_path, "Train/ada/1.jpg", "val/ben/1.jpg", "test/cleo/1.jpg")
    assert identities(read_photos(tmp_path, "auto")) == {"train": ["ada"], "validation": ["ben"], "test": ["cleo"]}
    with pytest.raises(DataError, match="identity ada is in both"):
        read_photos(make(tmp_path, "test/ada/2.jpg"), "auto")


def test_a_flat_folder_is_told_what_is_needed(tmp_path):
    with pytest.raises(DataError, match="needs a folder of photos for each person, and has 0"):
        read_photos(make(tmp_path, "1.jpg", "2.jpg"), "auto")


@given(st.dictionaries(st.text("abcdef", min_size=1, max_size=4), st.integers(1, 3), max_size=120))
def test_a_split_keeps_every_photo_and_its_test_people_and_has_pairs_to_validate_on_if_it_can(counts):
    photos = [(None, Photo(name, name, UNLABELLED, ())) for name, count in counts.items() for _ in range(count)]
    found = identities(split_own(photos, "people"))
    assert sum(map(len, found.values())) == len(photos)
    assert sum(len(set(names)) for names in found.values()) == len(counts)
    assert set(found["test"]) == {name for name in counts if split_by_hash(name) == "test"}
    train, validation = ({name for name in found[split] if counts[name] > 1} for split in ("train", "validation"))
    if len(train | validation) >= 4:
        assert len(validation) >= max(2, min(20, len(train | validation) // 4))
