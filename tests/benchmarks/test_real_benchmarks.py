"""`captionface evaluate` on the samples of ROF, FG-NET, CACD-VS, FairFace and WIDER FACE."""

import json
import shutil
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from captionface import CaptionFace
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors, verdicts
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.fgnet import read_fgnet
from captionface.runtime.trained import SHIPPED
from evaluation import result_files, tables

ROWS = ["encoder", "branch", "unnormalised", "none"]


@pytest.fixture
def evaluate(run, model, tmp_path, monkeypatch):
    """Run a benchmark for its records, which must also fill these tables of the docs."""
    monkeypatch.setattr(result_files, "RESULTS", tmp_path)

    def records(name, *arguments, fills=()):
        result = run("captionface", "evaluate", name, *arguments, "--json")
        assert result.exit_code == 0, result.stderr
        assert "NaN" not in result.stdout, result.stderr
        result_files.path_of(name).write_text("{}\n" + result.stdout)
        for table in fills:
            assert len({line.count("|") for line in tables.rendered(table).splitlines()}) == 1
        return result.records

    return records


def of(records, measure):
    return [record for record in records if record["measure"] == measure]


def test_benchmarks_score_and_decide_as_verify_does(model, data):
    paths = [photo.path for photo in read_fgnet(data / "fgnet")][::3]
    faces = Systems.of(model).embed(*aligned_crops(paths))["none"]
    (left, right), matches = score_factors(faces, faces), verdicts(model.thresholds, faces, faces, 1e-4)
    assert faces.offsets.any()
    for i, j in combinations(range(len(paths)), 2):
        verdict = model.verify(paths[i], paths[j])
        assert verdict.match == matches[i, j]
        if not verdict.reason:
            assert left[i] @ right[j] == pytest.approx(verdict.score - faces.offsets[[i, j]].sum(), abs=1e-3)


def test_cacd_vs(evaluate, data):
    records = evaluate("cacd-vs", data / "cacd-vs", fills=["cacd_vs"])
    assert [(r["system"], r["normalised"]) for r in records] == [(system, system == "none") for system in ROWS]
    assert all((r["genuine_pairs"], r["impostor_pairs"]) == (5, 5) and r["auc"] > 0.9 for r in records)


def test_fgnet_counts_a_photo_without_a_face(evaluate, data, tmp_path):
    root = shutil.copytree(data / "fgnet/images", tmp_path / "images", copy_function=shutil.copyfile)
    root.chmod(0o700)
    Image.new("RGB", (200, 200)).save(root / "004A30.JPG")
    records = evaluate("fgnet", root, fills=["fgnet", "children"])
    assert [record["system"] for record in of(records, "tar")] == ROWS
    for record in of(records, "tar"):
        assert (record["genuine_pairs"], record["undetected"]) == (2 * (28 + 28 + 15), 1)
        assert record["tar_at_far"][0]["tar"] > 0.2
    promises = {r["group"]: (r["photos"], r["undetected"], r["impostor_pairs"]) for r in of(records, "promise")}
    assert promises == {"all": (23, 1, 64 + 48 + 48), "children": (4, 0, 4), "adults": (17, 1, 25 + 30 + 30)}
    assert [record["genuine_pairs"] for record in of(records, "genuine_matches")] == [1, 1, 3]


def test_rof(evaluate, data):
    records = evaluate("rof", data / "rof", fills=["rof"])
    tars, kinds = of(records, "tar"), ["small", "sunglasses", "masked"]
    assert [(r["damage"], r["system"]) for r in tars] == [(kind, system) for kind in kinds for system in ROWS]
    assert all(r["genuine_pairs"] + r["impostor_pairs"] == 7 * r["probes"] for r in tars)
    assert np.mean([record["auc"] for record in tars]) > 0.7
    assert [record["group"] for record in of(records, "promise")] == ["enrolled", *kinds]


def test_promise(evaluate, data):
    fills = ["promise_groups", "promise_conditions", "promise_headline"]
    records = evaluate("promise", data / "fairface", "--per-condition", 12, fills=fills)
    conditions = [record["condition"] for record in records if record["group"] == "all"]
    assert conditions == ["clean", "turned 90", "turned 180", "masked", "sunglasses", "dark", "blurred"]
    assert records[0]["photos"] == sum(r["photos"] for r in records if r["group"].startswith("age")) == 100
    for record in records:
        faces = record["photos"] - record["undetected"]
        assert record["impostor_pairs"] == faces * (faces - 1) // 2
        assert faces >= 0.7 * record["photos"]
    assert records[0]["false_accepts"] < 10


def test_wider(evaluate, data):
    (record,) = evaluate("wider", data / "wider", fills=["wider"])
    assert record["photos"] == 6
    assert record["recall"] > 0.8
    assert record["precision"] > 0.8


@pytest.mark.parametrize(
    ("name", "folder", "headings"),
    [
        ("rof", "rof", ["ROC and DET: masked", "False accepts", "strangers, highest"]),
        ("fgnet", "fgnet", ["ROC and DET: all ages", "False accepts", "Genuine matches"]),
        ("promise --per-condition 0", "fairface", ["False accepts"]),
    ],
)
def test_people_get_tables_and_a_report(name, folder, headings, run, model, data, tmp_path):
    result = run("captionface", "evaluate", *name.split(), data / folder, "--report", tmp_path)
    page = (tmp_path / f"{name.split()[0]}.html").read_text("utf-8")
    assert "Times the promise" in result.stdout
    assert all(heading in page for heading in headings)


def test_weights_without_thresholds_are_not_normalised_and_say_so(run, model, data, tmp_path):
    content = json.loads((SHIPPED / "thresholds.json").read_text()) | {"weights": "of others"}
    (tmp_path / "thresholds.json").write_text(json.dumps({key: own for key, own in content.items() if key != "cohort"}))
    result = run("captionface", "evaluate", "fgnet", data / "fgnet", "--weights", tmp_path)
    assert result.exit_code == 0
    assert "has no thresholds" in result.stderr
    assert "no caption (no cohort, so unnormalised)" in result.stdout
    assert "promise" not in result.stdout
    result = run("captionface", "evaluate", "promise", data / "fairface", "--weights", tmp_path)
    assert result.exit_code == 1
    assert "has no thresholds" in result.stderr


def test_the_baseline_row_is_the_published_encoder(model, data):
    crops = aligned_crops([photo.path for photo in read_fgnet(data / "fgnet")])
    ours, published = (Systems.of(one).embed(*crops) for one in (model, CaptionFace(encoder="sface-published")))
    assert list(published) == ["encoder"]
    assert (ours["encoder"].vectors == published["encoder"].vectors).all()
    assert (ours["encoder"].vectors != ours["branch"].vectors).any()


@pytest.mark.parametrize("name", ["cacd-vs", "fgnet", "rof", "promise", "wider"])
def test_a_wrong_folder_is_one_line(name, run, tmp_path):
    result = run("captionface", "evaluate", name, tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert str(tmp_path) in line
