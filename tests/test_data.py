import json
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from captionface import DataError
from captionface.data.cache import cached_rows
from captionface.data.caption_pool import RACE, CaptionPool
from captionface.data.celeba import Photo, read_celeba
from captionface.data.lfw import read_lfw
from captionface.text.extraction import extract

PAIRS = "2\t1\nAda\t1\t2\nAda\t1\tBo\t1\nBo\t1\t12\nBo\t12\tAda\t2\n"


@pytest.fixture
def lfw(tmp_path):
    for name in ("Ada/Ada_0001", "Ada/Ada_0002", "Bo/Bo_0001", "Bo/Bo_0012"):
        (tmp_path / "lfw" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lfw" / f"{name}.jpg").touch()
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        "\ufeff" + PAIRS.replace("\n", "\r\n\r\n"),
        PAIRS.replace("\t", "  "),
        PAIRS.replace("\t", ";").replace("\n", ";;\n;;;\n"),
        '"' + PAIRS.replace("\t", '","').replace("\n", '"\n"')[:-1],
    ],
)
def test_lfw_pairs_read_the_same_however_they_were_saved(text, lfw):
    (lfw / "pairs.txt").write_bytes(text.encode())
    for root in (lfw, lfw / "lfw"):
        pairs = read_lfw(root)
        assert [path.stem for path in pairs.paths] == ["Ada_0001", "Ada_0002", "Bo_0001", "Bo_0012"]
        assert (pairs.first.tolist(), pairs.second.tolist()) == ([0, 0, 2, 3], [1, 2, 3, 1])
        assert (pairs.same.tolist(), pairs.folds.tolist()) == ([True, False, True, False], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "first line"),
        (PAIRS[: PAIRS.rindex("Bo")], "has 3 pairs"),
        (PAIRS.replace("Ada\t1\t2", "Ada\t1\tBo\t1"), "line 2"),
        (PAIRS.replace("12\n", "13\n"), "Bo_0013.jpg"),
    ],
)
def test_a_faulty_pair_list_is_refused(text, cause, lfw):
    (lfw / "pairs.txt").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_lfw(lfw)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 60), st.integers(0, 6), st.binary(max_size=6) | st.text(max_size=4).map(str.encode))
def test_an_edited_pair_list_is_read_or_refused_with_its_name(lfw, at, cut, patch):
    (lfw / "pairs.txt").write_bytes(PAIRS.encode()[:at] + patch + PAIRS.encode()[at + cut :])
    try:
        read_lfw(lfw)
    except DataError as error:
        assert "pairs.txt" in str(error)


def test_celebas_splits_share_no_identity(celeba):
    people = [{photo.identity for photo in split} for split in celeba.values()]
    assert all(people) and sum(map(len, people)) == len(set.union(*people))


def test_the_publishers_caption_folder_reads_the_same_and_a_leak_is_refused(data, celeba, tmp_path):
    root = shutil.copytree(data / "celeba", tmp_path / "celeba", copy_function=shutil.copyfile)
    root.chmod(0o755)
    (root / "celeba-caption").mkdir()
    for record in map(json.loads, (root / "mmceleba_captions.jsonl").read_text().splitlines()):
        (root / "celeba-caption" / f"{record['hq_index']}.txt").write_text("\n".join(record["captions"]))
    (root / "mmceleba_captions.jsonl").unlink()
    assert [photo.captions for photo in read_celeba(root)["test"]] == [photo.captions for photo in celeba["test"]]
    name, listing = celeba["test"][0].path.name, root / "list_eval_partition.txt"
    listing.write_text(listing.read_text().replace(f"{name} 2", f"{name} 0"))
    with pytest.raises(DataError, match="is in both"):
        read_celeba(root)


def test_borrowed_captions_are_true_of_their_new_photo(celeba):
    photos = celeba["train"]
    bare = [Photo(photo.path, photo.identity, photo.attributes, (), ()) for photo in photos[::2]]
    pool = CaptionPool(bare + photos[1::2], descriptions=True, without=["attractive"])
    assert pool.has_caption[: len(bare)].mean() > 0.9
    for photo, choices in zip(bare, pool.choices, strict=False):
        assert all((extract(pool.texts[choice]) * photo.attributes >= 0).all() for choice in choices)
    assert not any("attractive" in text or "white woman" in text for text in pool.texts)


@pytest.mark.parametrize("text", ["An Asian girl", "A white, middle-aged man", "a young black woman", "A Latina"])
def test_descriptions_that_name_a_race_are_recognised(text):
    assert RACE.search(text)
    assert not RACE.search("A man with black hair and a white shirt")


def test_cached_rows_are_computed_once_and_an_interrupted_fill_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONFACE_CACHE", str(tmp_path))

    def interrupted(rows):
        if rows.start:
            raise KeyboardInterrupt
        return [np.zeros(len(rows), int)]

    with pytest.raises(KeyboardInterrupt):
        cached_rows("squares", "key", 5, interrupted, batch=2)
    assert cached_rows("squares", "key", 5, lambda rows: [np.square(rows)], batch=2)[0].tolist() == [0, 1, 4, 9, 16]
    assert cached_rows("squares", "key", 5, None)[0].tolist() == [0, 1, 4, 9, 16]
