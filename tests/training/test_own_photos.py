"""`captionface train captionface` on a user's photos, and calibration. test_docs.py runs the tutorial."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from captionface import CaptionFace, DataError, UsageError
from captionface.benchmarks import calibration, cohort_fitting
from captionface.fusion.thresholds import Thresholds
from captionface.fusion.train import CaptionFaceConfig
from captionface.io.files import digest
from captionface.runtime import checkpoint
from captionface.training.loop import train
from captionface.tuning.held_out import SHIPPED_FUSION, not_trained_on
from captionface.tuning.session import TrainingSession
from tests.training.test_loop import Regression, toy


def test_without_arguments_the_command_names_both_ways_to_get_data_and_the_demo(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("captionface", "train", "captionface")
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert all(way in line for way in ("a folder for each person", "a table", "CelebA (https://", "data=demo"))
    assert not list(tmp_path.iterdir())


def test_the_demo_runs_and_says_that_its_weights_are_of_no_use(run, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("captionface", "train", "captionface", "data=demo", "steps=2", "validate_every=2")
    assert result.exit_code == 0, result.stderr
    assert all(part in result.stdout for part in ("Shipped", "This run", "of no use", "Next: captionface train"))
    assert {"best.safetensors", "thresholds.json", "report.html"} <= {path.name for path in Path("runs/demo").iterdir()}


def test_a_small_set_tunes_the_shipped_weights_unless_the_user_says_otherwise(people):
    def settled(**given):
        return TrainingSession(CaptionFaceConfig(data=people, **given)).config

    assert (settled().start_from, settled().layout) == (SHIPPED_FUSION, "folders")
    assert (settled(steps=100, learning_rate=0.5).steps, settled(learning_rate=0.5).learning_rate) == (100, 0.5)
    losses = settled(losses={"tail": 1}).losses
    assert losses == settled().losses.model_copy(update={"tail": 1})
    assert settled(last_layer_only=False).losses == CaptionFaceConfig().losses
    for given in ({"start_from": None}, {"encoder": "sface-published"}, {"shape": {"width": 64}}):
        assert (settled(**given).start_from, settled(**given).steps) == (None, CaptionFaceConfig().steps)
    for folder in sorted(people.iterdir())[3:]:
        shutil.rmtree(folder)
    with pytest.raises(DataError, match="too small"):
        settled()


def test_weights_that_training_ruins_are_not_kept(people, run, model, tmp_path, collins, hopper):
    settings = (f"data={people}", f"run={tmp_path / 'run'}", "steps=2", "validate_every=2", "learning_rate=0.3")
    result = run("captionface", "train", "captionface", *settings)
    assert "the run keeps those" in result.stdout
    assert f"--weights {tmp_path / 'run'}" in result.stdout.splitlines()[-1]
    assert (tmp_path / "run/best.safetensors").read_bytes() == SHIPPED_FUSION.read_bytes()
    start, last = load_file(SHIPPED_FUSION), torch.load(tmp_path / "run/state.pt")["task"]
    changed = [name for name, value in start.items() if not torch.equal(value.float(), last[f"model.{name}"])]
    assert sorted(changed) == ["fusion.output.1.bias", "fusion.output.1.weight"]
    for weights in (tmp_path / "run", tmp_path / "run/best.safetensors"):
        verdict, usual = CaptionFace(weights=weights).verify(collins, hopper), model.verify(collins, hopper)
        assert verdict.score == usual.score
        assert verdict.threshold >= usual.threshold


def test_starting_weights_give_way_to_better_ones(tmp_path):
    class Tuned(Regression):  # whose score peaks at its second validation
        validates_start = True

    train(Regression, toy(tmp_path / "first"))
    history = train(Tuned, toy(tmp_path / "tuned", start_from=tmp_path / "first/best.safetensors"))
    assert [row["step"] for row in history] == [0, 4, 8, 12]
    kept = checkpoint.loaded(Regression(None).model, tmp_path / "tuned/best.safetensors")
    assert kept[2].bias.item() == history[1]["bias"] != history[0]["bias"]


@pytest.mark.parametrize(("people", "rate"), [(2, 1), (7, 0.1), (40, 3e-3), (141, 3e-4), (142, 1e-4), (448, 1e-5)])
def test_the_rate_that_people_support_does_not_depend_on_their_number_of_photos(people, rate):
    assert calibration.supported_far(np.arange(people)) == calibration.supported_far(np.arange(9000) % people) == rate


def test_tuned_weights_get_thresholds_that_stop_their_impostors_and_claim_no_more(model, celeba, tmp_path, collins):
    photos, start = celeba["validation"], model.thresholds
    lax = replace(start, table={kind: [value - 0.3 for value in values] for kind, values in start.table.items()})
    tuned = calibration.carried_over(lax, model.encoder, model.fuser, photos, start.weights)
    faces = calibration.population(model.encoder, model.fuser, photos, [calibration.CLEAN])

    def false_accepts(thresholds):
        assessed = thresholds.assess(faces.plain, faces.severity)
        matches = faces.plain @ faces.plain.T > thresholds.between(assessed, assessed, 1e-2) + 1e-4
        return matches[faces.identities[:, None] != faces.identities].mean()

    assert false_accepts(tuned) <= 1e-2 < false_accepts(lax)
    strict = replace(start, table={kind: [0.9] * len(start.fars) for kind in start.table})
    assert calibration.carried_over(strict, model.encoder, model.fuser, photos, "other").table == strict.table
    tuned.save(tmp_path / "thresholds.json")
    assert CaptionFace(weights=tmp_path).verify(collins, collins).far == 0.1  # six people make 15 pairs
    assert model.verify(collins, collins).far == 1e-4


def test_calibration_leaves_out_the_people_that_the_weights_were_trained_on(model, celeba, tmp_path):
    def kept(layout="table", **header):
        settings = checkpoint.read_settings(SHIPPED_FUSION, "captionface") | header
        checkpoint.save(tmp_path / "best.safetensors", "captionface", settings, torch.nn.Linear(1, 1))
        return splits_of(not_trained_on(CaptionFace(weights=tmp_path), celeba, layout))

    def splits_of(photos):
        return [split for split, own in celeba.items() if own[0].path in {photo.path for photo in photos}]

    assert kept(trained_on=[digest(celeba["test"][5].path)]) == ["train", "validation"]
    assert kept(trained_on=["another set's"]) == ["train", "validation", "test"]
    assert kept() == kept("celeba", trained_on=["another set's"]) == ["validation", "test"]
    assert splits_of(not_trained_on(model, celeba, "table")) == ["train", "validation", "test"]


@pytest.mark.parametrize("name", ["thresholds.json", "cohort.safetensors"])
def test_calibration_replaces_only_its_own_files(name, run, model, data, tmp_path):
    for _ in range(2):
        model.thresholds.save(tmp_path / "thresholds.json")
    assert Thresholds.load(tmp_path / "thresholds.json").table == model.thresholds.table
    (tmp_path / name).write_text('{"mine": 1}')
    result = run("captionface", "evaluate", "calibrate", data / "celeba", tmp_path, "--cohort", data / "fairface")
    assert result.exit_code == 2
    assert f"{name}: exists" in result.stderr
    with pytest.raises(UsageError):
        model.thresholds.save(tmp_path / "thresholds.json")
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_calibration_with_a_cohort_writes_one_that_verify_applies(run, data, face_models, crops, tmp_path, monkeypatch):
    for name, size in {"PEOPLE_IN_GROUP": 40, "FEWEST_IN_GROUP": 10, "CLEAN_FACES": 80, "DEGRADED_FACES": 16}.items():
        monkeypatch.setattr(cohort_fitting, name, size)  # the samples are too few for the real sizes
    monkeypatch.setattr(calibration, "LOOSEST_IN_GALLERY", 3e-4)
    monkeypatch.setattr(calibration, "DEGRADED_FACES", 1000)
    options = ("--everyone", "--cohort", data / "fairface", "--encoder", "sface-published")
    result = run("captionface", "evaluate", "calibrate", data / "celeba", tmp_path, *options)
    assert result.exit_code == 0, result.stderr
    assert "too few people to promise a false accept rate below 0.001" in result.stderr  # 52 people make 1,326 pairs
    own = CaptionFace(weights=tmp_path, encoder="sface-published")
    same, other = (own.verify(crops[0], crops[row], far=1e-3, aligned=True) for row in (0, -1))
    assert (same.match, other.match) == (True, False)
    offsets = own.thresholds.cohort.offsets(own.embed(crops[[0, -1]], aligned=True).embeddings)
    assert offsets.all()
    assert other.threshold == pytest.approx(own.thresholds.at(1e-3, "good-good/0") + offsets.sum(), abs=1e-4)


def test_a_table_without_captions_is_evaluated_and_one_with_some_says_what_it_leaves_out(run, model, celeba, tmp_path):
    def pairs(captioned, *options):
        rows = [f"{p.path},{p.identity},test,{'A face.' * (row < captioned)}" for row, p in enumerate(photos)]
        (tmp_path / "t.csv").write_text("\n".join(["image,identity,split,caption", *rows]))
        arguments = (tmp_path / "t.csv", "--captions", "none", "--damage", "clean", "--json", *options)
        result = run("captionface", "evaluate", "table", *arguments)
        last = result.records[-1]
        return last["system"], last["genuine_pairs"] + last["impostor_pairs"], "left out 4 photos" in result.stderr

    photos = sorted(celeba["test"], key=lambda photo: photo.identity)[:12]
    assert pairs(0) == pairs(8, "--all-photos") == ("none", 12 * 11, False)
    assert pairs(8) == ("wrong", 8 * 7, True)
