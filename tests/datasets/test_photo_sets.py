"""The captioned data sets, in their publishers' layouts and in a table of one's own."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from captionface import DataError
from captionface.datasets.caption_pool import CaptionPool
from captionface.datasets.photo_sets import read_photos

TABLE = """image,identity,caption,split
a.jpg,Ada,She smiles.,train
a.jpg,Ada,"Dark hair, no glasses.",train
b.jpg,Bo,,val
c.jpg,Cy,He has a beard.,test
"""


def summary(splits):
    return {split: [(p.identity, p.captions) for p in photos] for split, photos in splits.items()}


@pytest.fixture
def root(data, tmp_path):
    """A copy of the CelebA sample that can be changed."""
    (root := tmp_path / "celeba").mkdir()
    for path in (data / "celeba").iterdir():
        shutil.copyfile(path, root / path.name) if path.is_file() else (root / path.name).symlink_to(path)
    return root


def linked(root):
    return list(map(json.loads, (root / "mmceleba_captions.jsonl").read_text().splitlines()))


def test_celebas_splits_share_no_identity_and_a_leak_is_refused(celeba, root):
    people = [{photo.identity for photo in split} for split in celeba.values()]
    assert all(people)
    assert sum(map(len, people)) == len(set.union(*people))
    name, listing = celeba["test"][0].path.name, root / "list_eval_partition.txt"
    listing.write_text(listing.read_text().replace(f"{name} 2", f"{name} 0"))
    with pytest.raises(DataError, match="is in both"):
        read_photos(root)


@pytest.mark.parametrize("texts", ["celeba-caption", "celeba_caption"])
def test_multi_modal_celeba_hq_in_its_own_layout_reads_the_same_and_a_missing_photo_is_reported(
    texts, celeba, root, capsys
):
    (root / texts).mkdir()
    (root / "image").mkdir()
    for record in linked(root):
        (root / f"{texts}/{record['hq_index']}.txt").write_text("\n".join(record["captions"]))
        shutil.copyfile(root / "img_align_celeba" / record["image"], root / f"image/{record['hq_index']}.jpg")
    (root / "mmceleba_captions.jsonl").unlink()
    assert summary(read_photos(root)) == summary(celeba)
    (root / "img_align_celeba").unlink()
    high = read_photos(root)
    assert summary(high) == summary({split: [p for p in photos if p.captions] for split, photos in celeba.items()})
    capsys.readouterr()
    high["test"][0].path.unlink()
    assert len(read_photos(root)["test"]) == len(high["test"]) - 1
    assert "photos are missing" in capsys.readouterr().err


@pytest.mark.parametrize("file", ["captions.json", "captions_hq.json", "clean_train_2.1.json"])
def test_celeba_dialog_and_face2text_are_read_and_their_captions_are_not_lent(file, root):
    records = linked(root)[::2]
    if file.startswith("clean"):
        content = [{"filename": r["image"], "description": f"Photo {r['image']}"} for r in records]
    else:
        names = [f"{r['hq_index']}.jpg" if "hq" in file else r["image"] for r in records]
        content = {n: {"overall_caption": f"Photo {r['image']}"} for n, r in zip(names, records, strict=True)}
    (root / file).write_text(json.dumps(content))
    splits = read_photos(root, texts="face2text" if file.startswith("clean") else "dialog")
    found = {p.path.name: p.captions for photos in splits.values() for p in photos if p.captions}
    assert found == {r["image"]: (f"Photo {r['image']}",) for r in records}
    pool = CaptionPool(splits["train"], descriptions=True)
    assert pool.has_caption.tolist() == [bool(photo.captions) for photo in splits["train"]]


def test_cub_keeps_the_publishers_split(data):
    splits = read_photos(data / "cub", "cub")
    names = dict(line.split() for line in (data / "cub/images.txt").read_text().splitlines())
    tested = {
        names[line.split()[0]]
        for line in (data / "cub/train_test_split.txt").read_text().splitlines()
        if line[-1] == "0"
    }
    assert {f"{p.path.parent.name}/{p.path.name}" for p in splits["test"]} == tested
    assert sum(map(len, splits.values())) == len(names)
    assert {len(photo.captions) for photos in splits.values() for photo in photos} == {10}


@pytest.fixture
def table(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.jpg").touch()
    return tmp_path / "people.csv"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace(",", ";").replace("hair;", "hair,").replace("\n", "\r\n;;;\r\n"),
        "Our photos\n\n"
        + TABLE.replace("image,identity", "File Name,Subject").replace("Ada,S", " ADA ,S").replace("train", "Train"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, table):
    table.write_bytes(text.encode())
    assert summary(read_photos(table, "table")) == {
        "train": [("ada", ("She smiles.", "Dark hair, no glasses."))],
        "validation": [("bo", ())],
        "test": [("cy", ("He has a beard.",))],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("Cy", "ada"), "identity ada is in both the train and the test split"),
        (TABLE.replace("c.jpg", "a.jpg"), "line 5: a.jpg has another identity"),
        (TABLE.replace(",val", ","), "some rows name a split"),
        (TABLE.replace("val", "later"), "line 4: the split must be"),
        (TABLE.replace("Bo", ""), "line 4: needs an image and an identity"),
        (TABLE.replace(".jpg", ".png"), "none of its photos"),
    ],
)
def test_a_faulty_table_is_refused(text, cause, table):
    table.write_text(text)
    with pytest.raises(DataError, match=cause):
        read_photos(table, "table")


def test_a_table_without_splits_is_split_by_identity_and_missing_photos_are_named(table, capsys):
    for number in range(600):
        (table.parent / f"{number}.jpg").touch()
    table.write_text("image,identity\ngone.jpg,7\n" + "".join(f"{number}.jpg,{number // 2}\n" for number in range(600)))
    sizes = [len(photos) for photos in read_photos(table, "table").values()]
    assert sizes == pytest.approx([432, 48, 120], abs=30)
    assert sum(sizes) == 600
    assert "1 of 601 photos are missing" in (note := capsys.readouterr().err)
    assert "gone.jpg" in note


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.integers(0, len(TABLE)), st.integers(0, 6), st.binary(max_size=6) | st.text(max_size=4).map(str.encode))
def test_an_edited_table_is_read_or_refused_with_its_name(table, at, cut, patch):
    table.write_bytes(TABLE.encode()[:at] + patch + TABLE.encode()[at + cut :])
    try:
        assert any(read_photos(table, "table").values())
    except DataError as error:
        assert "people.csv" in str(error)
