import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("model")


def test_index_and_search_from_start_to_end(run, tmp_path, collins, hopper, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(collins.parent, "photos")
    (tmp_path / "photos/broken.jpg").write_text("text")
    (tmp_path / "names.csv").write_text("File;Name\nhopper.jpg;[red]Grace\x1b[2J\n")
    added = run("captionface", "index", "add", "g", "photos", "--labels", "names.csv", "--json")
    assert added.exit_code == 1
    assert "broken.jpg: not an image" in added.stderr
    assert [(record["status"], record["faces"]) for record in added.records] == [("added", 1)] * 2
    assert r"[red]Grace\x1b[2J" in run("captionface", "index", "info", "g").stdout

    found = run("captionface", "search", "g", "--image", hopper, "--image", collins, "-k", 1, "--json")
    assert found.records[0].keys() >= {"id", "image", "box", "score", "person"}
    assert [(r["query"]["image"], r["image"], r["match"]) for r in found.records] == [
        (str(photo), str(tmp_path / "photos" / photo.name), True) for photo in (hopper, collins)
    ]
    described = run("captionface", "search", "g", "--text", "no glasses", "--text", "a red car")
    assert "Read as: no eyeglasses." in described.stdout
    assert "collins" in described.stdout
    assert "hopper" not in described.stdout
    assert "match" not in described.stdout.lower().replace(str(tmp_path), "")
    assert described.exit_code == 1
    assert "'a red car': states nothing" in described.stderr

    assert run("captionface", "index", "remove", "g", "photos/hopper.jpg", "--json").records[0]["faces"] == 1
    impostor = run("captionface", "search", "g", "--image", hopper)
    assert impostor.exit_code == 0
    assert impostor.stdout.startswith(f"{hopper}: no match\n")
    assert run("captionface", "index", "rebuild", "g", "--json").records == [{"faces": 1, "kept": [], "dropped": []}]
    (info,) = run("captionface", "index", "info", "g", "--json").records
    assert (info["faces"], info["people"], info["format"], info["needs_rebuild"]) == (1, {}, 2, False)

    for wrong in ("search g", "search g --image a --text b --text c", "search g --text man -k 0", "index remove g"):
        result = run("captionface", *wrong.split())
        assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)


def test_people_from_start_to_end(run, tmp_path, collins, hopper, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, side in (("photos/2020", 500), ("photos/2021", 400), ("new", 300)):
        Path(folder).mkdir(parents=True)
        for source in (collins, hopper):
            (picture := Image.open(source)).thumbnail((side, side))
            picture.save(f"{folder}/{source.name}")

    def said(line):
        result = run("captionface", *shlex.split(line))
        assert result.exit_code == 0, result.stderr
        return getattr(result, "records", result.stdout + result.stderr)

    said("index add g photos")
    assert said("people group g --json") == [{"faces": 4, "named": 0, "people": 2, "ungrouped": 0}]
    assert [(one["id"], one["name"], one["faces"]) for one in said("people list g --json")] == [
        (1, None, 2),
        (2, None, 2),
    ]
    assert "Group 2, Grace Hopper: faces 2" in said("people name g 2 'Grace Hopper'")
    found = said("identify g new photos --draw drawn --json")
    assert [(Path(one["image"]).stem, one["person"]) for one in found[:2]] == [
        ("collins", None),
        ("hopper", "Grace Hopper"),
    ]
    assert len(list(Path("drawn").rglob("*.names.jpg"))) == 6
    said("index add g new")
    assert "Grace Hopper (inferred)" in said("search g --person 'grace hopper'")
    assert said("people split g 6 --json")[0]["id"] == 3
    assert "Group 2, Grace Hopper: faces 3" in said("people merge g 3 2")
    assert "Eileen: faces 1" in said("people name g --face 1 Eileen")
    assert "typed" in said("people list g Eileen --sheet eileen.png")
    assert "faces 6" in said("index export g -o faces.csv")
    assert said("people export g -o xmp --json")[0]["faces"] == 4

    (plan,) = said("index remove g --person 'Grace Hopper' --dry-run --json")
    assert [face["id"] for face in plan["entries"]] == [2, 4, 6]
    assert "To remove: photos 3, faces 3 (Grace Hopper 3)" in said("index remove g --person 'Grace Hopper'")
    assert "withheld 2" in said("index add g photos")
    Path("new/collins.jpg").unlink()
    assert "Removed: photos 1, faces 1" in said("index prune g")
    for status, wrong in ((2, "people name g Eileen Marie Collins"), (2, "people merge g 1"), (1, "people list g Bob")):
        result = run("captionface", *wrong.split())
        assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (status, "", 1)


def test_evaluate_identification_crowd_and_attributes(run, data):
    records = run("captionface", "evaluate", "identification", data / "celeba", "--json").records
    figures = {(record["system"], record["damage"]): record for record in records}
    assert len(figures) == 10
    assert {(record["people"], record["probes"]) for record in records} == {(12, 36)}
    assert figures["none", "clean"]["rank_1"] > 0.8
    assert figures["given", "clean"]["rank_1"] > 0.8
    assert figures["none", "16px"]["tpir"] > figures["encoder", "16px"]["tpir"]

    (crowd,) = run("captionface", "evaluate", "crowd", data / "celeba", "--grids", 10, "--side", 3, "--json").records
    assert crowd["accuracy"] >= 0.9
    assert 8.5 < crowd["faces_found"] < 10
    assert "a grid needs 100" in run("captionface", "evaluate", "crowd", data / "celeba").stderr

    majority, labels, ours = run(
        "captionface", "evaluate", "attributes", data / "celeba", "--damage", "clean", "--json"
    ).records
    assert labels["accuracy"] == 1
    assert ours["accuracy"] > majority["accuracy"] + 0.05
    assert majority["captions"]["recall_at_10"] <= 10 / 48
    assert ours["captions"]["recall_at_10"] > 0.6
