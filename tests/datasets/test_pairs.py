"""Verification benchmarks in each form that they are passed around in."""

import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from captionface import DataError
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.pair_sets import read_pairs
from captionface.encoders.routing import RoutedEncoder
from evaluation.shipped.lfw import pack

LFW = "2\t1\nAda\t1\t2\nAda\t1\tBo\t1\nBo\t1\t12\nBo\t12\tAda\t2\n"
NAMES = ["Ada_0001", "Ada_0002", "Bo_0001", "Bo_0012"]
ROWS = [(0, 1, 1), (0, 2, 0), (2, 3, 1), (3, 1, 0)]
EXPECTED = {(NAMES[a], NAMES[b], bool(same), place // 2) for place, (a, b, same) in enumerate(ROWS)}


def plain(form):
    return "".join(form.format(a=f"images/{NAMES[a]}.jpg", b=f"images/{NAMES[b]}.jpg", same=s) for a, b, s in ROWS)


def two_lines(numbers):
    rows = zip(sorted(ROWS, key=lambda row: -row[2]), numbers, strict=True)
    return "".join(f"{NAMES[side]}.jpg {number}\n" for (a, b, _), number in rows for side in (a, b))


LISTS = [
    ("lfw", "pairs.txt", LFW),
    ("lfw", "pairs.txt", "\ufeff" + LFW.replace("\n", "\r\n\r\n")),
    ("lfw", "pairs.txt", LFW.replace("\t", ";").replace("\n", ";;\n;;;\n")),
    ("lfw", "pairs.txt", '"' + LFW.replace("\t", '","').replace("\n", '"\n"')[:-1]),
    ("lfw", "pairs.txt", "View 2 of LFW\n\n" + LFW),
    ("pairs", "pairs.csv", "image_a,image_b,same\n" + plain("{a},{b},{same}.0\n")),
    ("lfw", "pairs.txt", LFW.replace("\t12", "\t12.0")),
    ("pairs", "pairs.csv", "sep=;\nMy list of pairs;;\n" + plain("{a};{b};{same}\n")),
    ("pairs", "pairs.csv", plain('{{"image_a": "{a}", "image_b": "{b}", "same": {same}}}\n')),
    (
        "pairs",
        "pairs.csv",
        plain('{{"a": "{a}", "b": "{b}", "same": {same}}}\n').replace("1}", "true}").replace("0}", "false}"),
    ),
    ("calfw", "pairs_CALFW.txt", two_lines([1, 2, 0, 0])),
    ("cplfw", "pairs_CPLFW.txt", "name same_person\r\n" + two_lines([1, 1, 0, 0]).replace("\n", "\r\n")),
    ("agedb-30", "agedb_30_ann.txt", plain("{same} {a} {b}\n")),
    ("pairs", "pairs.csv", plain("{a},{b},{same}\n")),
    ("pairs", "pairs.csv", "image_a,image_b,same\n" + plain("{a},{b},{same}\n")),
    ("pairs", "pairs.csv", "\ufeffMy pairs;;\r\n;;\r\nSame;Image B;Image A\r\n" + plain('{same};"{b}";{a}\r\n;;\r\n')),
    (
        "pairs",
        "pairs.csv",
        plain("{a}\t{b}\t{same}!\n").replace("1!", "TRUE").replace("0!", "FALSE").replace("/", "\\"),
    ),
]


@pytest.fixture
def folder(tmp_path):
    for name in NAMES:
        for path in (tmp_path / "lfw" / name.split("_")[0] / f"{name}.jpg", tmp_path / "images" / f"{name}.jpg"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    return tmp_path


def described(pairs):
    assert len(pairs.images) == len(NAMES)
    rows = zip(pairs.first, pairs.second, pairs.same.tolist(), pairs.folds.tolist(), strict=True)
    return {(pairs.images[a].stem, pairs.images[b].stem, same, fold) for a, b, same, fold in rows}


@pytest.mark.portable
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize(("benchmark", "file", "text"), LISTS)
def test_a_list_reads_the_same_however_it_was_saved_and_each_fold_has_both_kinds(
    benchmark, file, text, encoding, folder
):
    (folder / file).write_bytes(text.encode(encoding))
    for path in (folder, folder / file, *([folder / "lfw"] if benchmark == "lfw" else [])):
        assert described(read_pairs(benchmark, path)) == EXPECTED


@pytest.mark.parametrize("originals", ["images&landmarks/images&landmarks/images", "images&landmarks/images", None])
def test_calfws_original_photos_are_scored_or_a_note_says_that_they_are_not(originals, tmp_path, capsys):
    for place in filter(None, ["aligned images", originals]):
        (tmp_path / place).mkdir(parents=True)
        for name in NAMES:
            (tmp_path / place / f"{name}.jpg").touch()
    (tmp_path / "pairs_CALFW.txt").write_text(two_lines([1, 2, 0, 0]))
    assert {path.parent for path in read_pairs("calfw", tmp_path).images} == {
        tmp_path / (originals or "aligned images")
    }
    assert ("aligned images/ are scored" in capsys.readouterr().err) == (originals is None)


def test_each_side_of_each_pair_keeps_its_own_caption(folder):
    texts = [("bald", ""), ("bald", "old"), ("young", "wavy hair"), ("", "")]
    rows = (f"{row},{a},{b}\n" for row, (a, b) in zip(plain("{a},{b},{same}\n").split(), texts, strict=True))
    (folder / "pairs.csv").write_text("image_a,image_b,same,Caption A,caption_b\n" + "".join(rows))
    pairs = read_pairs("pairs", folder)
    sides = list(zip(pairs.first, pairs.second, strict=True))
    assert [(pairs.captions[a] or "", pairs.captions[b] or "") for a, b in sides] == texts
    assert [(pairs.images[a].stem, pairs.images[b].stem) for a, b in sides] == [
        (NAMES[a], NAMES[b]) for a, b, _ in ROWS
    ]


def test_caption_columns_score_like_the_same_captions_in_a_file(run, model, data, tmp_path):
    lfw = read_pairs("lfw", data / "lfw")
    chosen = [*np.flatnonzero(lfw.same)[:4], *np.flatnonzero(~lfw.same)[:4]]
    rows = [(lfw.images[lfw.first[i]], lfw.images[lfw.second[i]], int(lfw.same[i])) for i in chosen]
    texts = {path: ("He has a beard.", "She has wavy hair.")[i % 2] for i, row in enumerate(rows) for path in row[:2]}
    lines = (f"{a},{b},{same},{texts[a]},{texts[b]}\n" for a, b, same in rows)
    (tmp_path / "pairs.csv").write_text("image_a,image_b,same,caption_a,caption_b\n" + "".join(lines))
    (tmp_path / "c.csv").write_text("image,caption\n" + "".join(f"{path},{text}\n" for path, text in texts.items()))
    columns, file = (
        run("captionface", "evaluate", "pairs", tmp_path, "--json", "--captions", source)
        for source in ("none", tmp_path / "c.csv")
    )
    assert columns.records == file.records
    points = {record["system"]: record["tar_at_far"] for record in columns.records}
    assert points["given"] != points["none"]
    assert "caption columns are not used" in file.stderr


def test_cfps_protocol(folder):
    (protocol := folder / "Protocol").mkdir()
    for side, order in (("F", NAMES), ("P", NAMES[::-1])):
        lines = (f"{number} ../images/{name}.jpg\n" for number, name in enumerate(order, 1))
        (protocol / f"Pair_list_{side}.txt").write_text("".join(lines))
    for place, (a, b, same) in enumerate(ROWS):
        (fold := protocol / f"Split/FP/0{1 + place // 2}").mkdir(parents=True, exist_ok=True)
        (fold / ("same.txt" if same else "diff.txt")).write_text(f"{a + 1},{4 - b}\n")
    assert described(read_pairs("cfp-fp", folder)) == EXPECTED


@pytest.mark.parametrize("name", ["CALFW", "CPLFW"])
def test_the_publishers_own_lists_make_folds_of_equal_halves(name, data, tmp_path):
    listing = data.parent / "formats" / f"pairs_{name}.txt"
    for line in listing.read_text().splitlines():
        (tmp_path / line.split()[0]).touch()
    pairs = read_pairs(name.lower(), listing, tmp_path)
    assert np.bincount(pairs.folds, pairs.same).tolist() == np.bincount(pairs.folds, ~pairs.same).tolist()


@pytest.mark.parametrize(
    ("benchmark", "text", "cause"),
    [
        ("lfw", "", "first line"),
        ("lfw", LFW[: LFW.rindex("Bo")], "has 3 pairs"),
        ("lfw", LFW.replace("Ada\t1\t2", "Ada\t1\tBo\t1"), "line 2"),
        ("lfw", LFW.replace("12\n", "13\n"), "Bo_0013.jpg"),
        ("calfw", two_lines([1, 2, 0, 0]).replace("2\n", "0\n", 1), "line 3"),
        ("pairs", "left,right,different\n" + plain("{a},{b},{same}\n"), "no header row"),
        ("pairs", plain("{a} {b} {same}\n").replace(" 1\n", " n/a\n", 1), "line 1"),
        ("pairs", plain("{a} {b} 1\n"), "two of different people"),
        ("pairs", plain("{a} {b} {same}\n") + "a.jpg b.jpg maybe", "line 5"),
    ],
)
def test_a_faulty_list_is_refused(benchmark, text, cause, folder):
    (folder / "list.txt").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_pairs(benchmark, folder / "list.txt")


PACKED = ([bytes([i % 7]) * 3 for i in range(40)], [True, False] * 10)
FILES = [*((name, file, text.encode()) for name, file, text in LISTS), ("lfw", "lfw.bin", pickle.dumps(PACKED, 2))]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(
    st.sampled_from(FILES),
    st.integers(0, 200),
    st.integers(0, 6),
    st.binary(max_size=6) | st.text(max_size=4).map(str.encode),
)
def test_an_edited_file_is_read_or_refused_with_its_name(folder, case, at, cut, patch):
    benchmark, file, content = case
    (folder / file).write_bytes(content[:at] + patch + content[at + cut :])
    try:
        assert len(read_pairs(benchmark, folder / file).same) >= 4
    except DataError as error:
        assert file in str(error)


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("arrays", [False, True])
def test_a_bin_is_read_in_every_pickle_protocol(protocol, arrays, tmp_path):
    images, flags = PACKED
    content = ([np.frombuffer(image, np.uint8) for image in images], np.array(flags)) if arrays else PACKED
    (tmp_path / "cfp_fp.bin").write_bytes(pickle.dumps(content, protocol))
    pairs = read_pairs("cfp-fp", tmp_path)
    assert len(pairs.images) == 7
    assert [pairs.images[i] for i in pairs.second] == images[1::2]
    assert pairs.same.tolist() == flags
    assert pairs.folds.tolist() == [fold for fold in range(10) for _ in "ab"]


def test_a_bin_that_would_run_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(([Trap()], [True])))
    with pytest.raises(DataError, match=r"lfw\.bin: refused, as it asks to run \w+\.mkdir"):
        read_pairs("lfw", tmp_path)
    assert not (tmp_path / "sprung").exists()


def test_lfw_packed_into_a_bin_gives_the_same_figures_and_each_image_is_encoded_once(
    run, model, data, tmp_path, monkeypatch
):
    def figures(path, *options):
        records = run("captionface", "evaluate", "lfw", path, "--json", *options).records
        return {
            r["system"]: (r["accuracy"], round(r["eer"], 6), round(r["tar_at_far"][0]["threshold"], 5)) for r in records
        }

    pairs, encoded, encode = read_pairs("lfw", data / "lfw"), [], RoutedEncoder.encode
    pack(pairs, tmp_path / "lfw.bin")
    monkeypatch.setattr(RoutedEncoder, "encode", lambda self, crops: encoded.append(len(crops)) or encode(self, crops))
    packed = figures(tmp_path / "lfw.bin", "--captions", "none")
    assert sum(encoded) == len(pairs.images) < 2 * len(pairs.same)
    assert packed == figures(data / "lfw", "--captions", "none")

    (tmp_path / "c.csv").write_text("image,caption\n" + "".join(f"{i},He has a beard.\n" for i in range(400)))
    mirrored = figures(tmp_path / "lfw.bin", "--mirror", "--captions", tmp_path / "c.csv")
    assert mirrored["given"] != mirrored["none"] != packed["none"]
    crops = aligned_crops(pairs.images)[0]
    vectors = model.encoder.baseline(crops)[0] + model.encoder.baseline(crops[:, :, ::-1])[0]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    impostors = (vectors[pairs.first] * vectors[pairs.second]).sum(axis=1)[~pairs.same]
    assert mirrored["encoder"][2] == pytest.approx(np.sort(impostors)[-2], abs=1e-4)


def test_a_bin_of_other_pictures_is_refused(run, model, tmp_path):
    Image.new("RGB", (96, 112)).save(file := io.BytesIO(), "PNG")
    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(([file.getvalue()] * 40, PACKED[1])))
    result = run("captionface", "evaluate", "lfw", Path(tmp_path))
    assert result.exit_code == 1
    assert "lfw.bin" in result.stderr
    assert "not 96×112" in result.stderr
