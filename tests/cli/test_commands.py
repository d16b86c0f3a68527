import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from captionface.io.images import load_image
from captionface.reports.drawing import draw

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def folder(tmp_path, collins, hopper):
    """Two good photos, one of them with two faces, among three bad files."""
    photos = tmp_path / "photos"
    photos.mkdir()
    shutil.copy(collins, photos / "b [red]é.jpg")
    Image.fromarray(np.hstack([load_image(collins), load_image(hopper)[:512]])).save(photos / "d.png")
    (photos / "a.jpg").touch()
    (photos / "c.jpg").write_bytes(collins.read_bytes()[:9000])
    Image.new("RGB", (300, 200), "teal").save(photos / "e.png")
    return photos


def errors(result):
    return [line for line in result.stderr.splitlines() if line.startswith("error: ")]


def test_caption_names_each_bad_file_and_does_the_rest(run, folder):
    result = run("gptface", "caption", folder, "--json")
    assert result.exit_code == 1
    assert [record["image"] for record in result.records] == [str(folder / "b [red]é.jpg"), str(folder / "d.png")]
    assert list(result.records[0]) == ["image", "box", "caption"]
    assert result.records[0]["box"] == pytest.approx([179, 65, 270, 178], abs=6)
    for line, cause in zip(
        errors(result), ("a.jpg: the file is empty", "c.jpg: damaged", "e.png: no face"), strict=True
    ):
        assert cause in line
    assert "d.png: used the main face of 2" in result.stderr
    assert len(run("gptface", "caption", folder, "--json", "--face", "all").records) == 3


def test_people_get_a_table_in_which_names_stay_text(run, folder):
    (photo := folder / "[red]\x1b[2J.jpg").write_bytes((folder / "b [red]é.jpg").read_bytes())
    result = run("gptface", "caption", photo)
    (record,) = run("gptface", "caption", photo, "--json").records
    assert result.exit_code == 0
    assert r"[red]\x1b[2J.jpg" in result.stdout
    assert record["caption"] in result.stdout


def test_verify_gives_a_verdict_or_none(run, collins, hopper, folder):
    same = run("captionface", "verify", collins, folder / "b [red]é.jpg", "--json", "--text-a", "She is smiling.")
    different = run("captionface", "verify", collins, hopper, "--json", "--far", "1e-3")
    assert same.exit_code == different.exit_code == 0
    assert list(same.records[0]) == ["score", "threshold", "far", "match", "reason"]
    assert [(r["match"], r["far"]) for r in same.records + different.records] == [(True, 1e-4), (False, 1e-3)]
    assert "no match" in run("captionface", "verify", collins, hopper).stdout
    faceless = run("captionface", "verify", collins, folder / "e.png", "--json")
    assert (faceless.exit_code, faceless.stdout, len(errors(faceless))) == (1, "", 1)


def test_embed_writes_arrays_and_reads_gptfaces_output_as_captions(run, folder, tmp_path):
    def embed(*options):
        assert run("captionface", "embed", folder, "-o", tmp_path / "new" / "out.npz", *options).exit_code == 1
        with np.load(tmp_path / "new" / "out.npz") as arrays:
            return dict(arrays)

    plain = embed()
    assert {name: array.shape for name, array in list(plain.items())[:3]} == {
        "paths": (2,),
        "boxes": (2, 4),
        "embeddings": (2, 256),
    }
    assert plain["paths"][1] == str(folder / "d.png")
    assert embed("--encoder-only", "--face", "all")["embeddings"].shape == (3, 128)
    (tmp_path / "c.jsonl").write_text(run("gptface", "caption", folder, "--style", "celeba", "--json").stdout)
    given = embed("--captions", tmp_path / "c.jsonl")["embeddings"]
    assert given == pytest.approx(embed("--captions", "generated")["embeddings"], abs=1e-5)
    assert given != pytest.approx(plain["embeddings"], abs=1e-4)


def test_embed_leaves_an_earlier_result_alone_when_it_finds_no_face(run, folder, tmp_path):
    output = tmp_path / "out.npz"
    assert run("captionface", "embed", folder / "d.png", "-o", output).exit_code == 0
    earlier = output.read_bytes()
    assert run("captionface", "embed", folder / "e.png", "-o", output).exit_code == 1
    assert output.read_bytes() == earlier


WRITERS = [
    ("embed {photo} -o out.npz", "out.npz"),
    ("analyze {photo} --only age --age-csv out.csv", "out.csv"),
    ("analyze {photo} --only mask --mask-csv out.csv", "out.csv"),
    ("analyze {photo} --only age --draw .", "collins.analysis.jpg"),
    ("deblur {photo} -o out.png", "out.png"),
    ("explain {photo} -o out.png", "out.png"),
]


@pytest.mark.parametrize(("line", "name"), WRITERS)
def test_no_command_replaces_a_users_file(line, name, run, collins, hopper, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = b"ImageID,age\r\ncollins,40-50\r\n" if name.endswith(".csv") else hopper.read_bytes()
    (tmp_path / name).write_bytes(content)
    result = run("captionface", *(word.format(photo=collins) for word in line.split()))
    assert result.exit_code == 2
    assert f"{name}: exists" in result.stderr
    assert (tmp_path / name).read_bytes() == content


def test_a_marked_copy_from_0_1_0_is_replaced_but_no_other_version_of_the_photo(run, model, collins, tmp_path):
    drawn = draw(collins, model.analyze(collins, only=["age"]))
    for picture, quality, status in ((drawn, 92, 0), (drawn, 90, 2), (ImageOps.mirror(drawn), 92, 2)):
        picture.save(tmp_path / "collins.analysis.jpg", quality=quality)
        assert run("captionface", "analyze", collins, "--only", "age", "--draw", tmp_path).exit_code == status


def test_analyze_replaces_its_own_files_and_keeps_them_private(run, collins, tmp_path):
    for _ in range(2):
        options = "--only", "age", "--age-csv", tmp_path / "a.csv", "--draw", tmp_path
        assert run("captionface", "analyze", collins, *options).exit_code == 0
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]


@pytest.mark.parametrize(
    "line",
    [
        "deblur loop.png -o out.png",
        "deblur {photo} -o loop.png",
        "deblur {photo.parent} -o loop.png",
        "explain loop.png -o out.png",
        "explain {photo} -o loop.png/out.png",
        "analyze {photo} --only age --draw loop.png",
        "embed loop.png -o out.npz",
    ],
)
def test_a_loop_of_links_is_an_error_that_names_it(line, run, collins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop.png").symlink_to("loop.png")
    result = run("captionface", *(word.format(photo=collins) for word in line.split()))
    assert result.exit_code in (1, 2)
    assert errors(result)[0].startswith("error: loop.png")


def test_a_folders_run_outlives_odd_files_and_ends_with_what_it_skipped(run, collins, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    Image.new("1", (6_000_000, 1)).save(photos / "a.png")
    os.mkfifo(photos / "b.jpg")
    for name in ("c.jpg", "c.dng"):
        shutil.copy(collins, photos / name)
    result = run("captionface", "embed", photos, "-o", tmp_path / "out.npz")
    failed, wrote, last = result.stderr.splitlines()
    assert "a.png: 6,000,000×1" in failed
    assert "faces 1," in wrote
    assert last == f"note: {photos}: skipped RAW photos 1, pipes or devices 1"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("captionface embed {photo} -o {photo}", "must end in .npz"),
        ("captionface embed {photo} -o {photo}/out.npz", "cannot be written"),
        ("captionface embed {photo} -o {photo}.npz --encoder-only --captions generated", "takes no captions"),
        ("captionface verify {photo} {photo} --far 0.5", "far must be"),
        ("captionface verify {photo} {photo} --device abacus", "'abacus' is not available"),
        ("captionface evaluate lfw . --damage fog", "unknown damage"),
        ("captionface train gptface epochs=3", "epochs: unknown key"),
        ("gptface caption {photo} --beams 0", "beams must be"),
    ],
)
def test_wrong_use_is_one_line_and_status_2(arguments, cause, run, folder):
    before = (folder / "d.png").read_bytes()
    result = run(*(word.format(photo=folder / "d.png") for word in arguments.split()))
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in line
    assert (folder / "d.png").read_bytes() == before


def test_evaluate_lfw_scores_every_pair_and_counts_a_missed_face_against_itself(run, data, tmp_path):
    records = run("captionface", "evaluate", "lfw", data / "lfw", "--json", "--captions", "none").records
    assert [record["system"] for record in records] == ["encoder", "branch", "unnormalised", "none"]
    for record in records:
        assert (record["genuine_pairs"], record["impostor_pairs"], record["undetected"]) == (100, 100, 0)
        assert record["accuracy"] >= 0.97
        assert not record["tar_at_far"][0]["supported"]

    lines = (data / "lfw/pairs.txt").read_text().splitlines()
    (tmp_path / "pairs.txt").write_text("\n".join(["2 2", *(lines[i] for i in (1, 4, 11, 12, 21, 25, 31, 32))]))
    shutil.copytree(data / "lfw/lfw", tmp_path / "lfw", copy_function=shutil.copyfile)
    Image.new("RGB", (250, 250)).save(tmp_path / "lfw/Abel_Pacheco/Abel_Pacheco_0001.jpg")
    result = run("captionface", "evaluate", "lfw", tmp_path, "--json")
    assert {(r["undetected"], r["accuracy"]) for r in result.records} == {(1, 7 / 8)}
    assert result.records[-1]["system"] == "generated"
    assert "counts as an error" in result.stderr


def test_evaluate_celeba_and_captions(run, data, celeba):
    result = run(
        "captionface", "evaluate", "celeba", data / "celeba", "--damage", "12px", "--captions", "none", "--json"
    )
    records = {record["system"]: record for record in result.records}
    assert list(records) == ["encoder", "branch", "unnormalised", "none", "given", "wrong"]
    assert (records["given"]["genuine_pairs"], records["given"]["impostor_pairs"]) == (48 * 3, 48 * 44)
    assert records["given"]["eer"] < records["encoder"]["eer"]
    assert len({json.dumps(record["tar_at_far"]) for record in records.values()}) == 6
    table = run("captionface", "evaluate", "captions", data / "celeba", "--damage", "clean").stdout.splitlines()
    constant, ours = (float(row.split("clean")[1].split()[0]) for row in table[1:])
    assert ours > constant + 10


def test_calibration_refuses_too_few_faces(run, data, model, tmp_path):
    shutil.copy(model.fusion_file, tmp_path)
    result = run("captionface", "evaluate", "calibrate", data / "celeba", tmp_path)
    assert result.exit_code == 1
    assert "too few" in result.stderr
    assert not (tmp_path / "thresholds.json").exists()
