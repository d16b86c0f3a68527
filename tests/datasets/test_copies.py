"""Re-encoded copies must not cross splits."""

import shutil

import pytest
from PIL import Image

from captionface.datasets.utkface import read_utkface
from captionface.tasks.expression.data import read_expressions


def save_copy(source, target, side, quality):
    with Image.open(source) as picture:
        picture.resize((side, side)).save(target, quality=quality)


def test_no_reencoded_copy_of_a_utkface_test_photo_is_trained_or_validated_on(data, tmp_path):
    before = read_utkface(data / "utkface")
    root = shutil.copytree(data / "utkface", tmp_path / "utkface", copy_function=shutil.copyfile)
    root.chmod(0o700)
    for number, person in enumerate(before["test"]):
        save_copy(person.path, root / f"7_1_2_2099010100{number:03}.jpg", 120, 50)
    after = read_utkface(root)
    for split in ("train", "validation"):
        assert [person.path.name for person in after[split]] == [person.path.name for person in before[split]]
    assert len(before["test"]) <= len(after["test"]) < 2 * len(before["test"])


@pytest.mark.parametrize(("source", "target"), [("test", "train"), ("test", "validation"), ("validation", "train")])
def test_a_reencoded_fer2013_photo_stays_in_the_later_split(source, target, data, tmp_path):
    root = shutil.copytree(data / "fer2013", tmp_path / "fer", copy_function=shutil.copyfile)
    (root / target / "sad").chmod(0o700)
    save_copy(min((root / source / "happy").iterdir()), root / target / "sad/copy.jpg", 64, 60)
    assert [len(samples) for samples in read_expressions(root).values()] == [21, 21, 21]
