"""Age, gender and race: crops, readers, losses, training, and `analyze`."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import rel_entr, softmax
from sklearn.metrics import f1_score

from captionface import CaptionFace, DataError, UsageError, WeightsError
from captionface.faces.align import EYES_TEMPLATE, TEMPLATE, periocular
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.io.images import load_image
from captionface.metrics.classification import calibration_error, class_metrics, vote_accuracy
from captionface.runtime.trained import SHIPPED
from captionface.tasks.appearance import losses
from captionface.tasks.appearance.data import read_people
from captionface.tasks.appearance.network import AppearanceNetwork, AppearanceShape
from captionface.tasks.appearance.predictor import AppearanceEstimator, age_interval, age_quantile, bucket_of
from captionface.tasks.appearance.train import AppearanceConfig, AppearanceTask, balanced
from captionface.training.config import load_config
from captionface.training.loop import train

CONFIGS = Path(__file__).parents[2] / "configs"


@given(st.floats(-60, 60), st.floats(0.7, 4), st.floats(-14, 10))
def test_a_periocular_crop_shows_both_eyes_and_never_the_nose_tip_or_the_mouth(angle, scale, pitch):
    matrix = cv2.getRotationMatrix2D((56, 56), angle, scale) + np.array([[0, 0, 250], [0, 0, 250]])
    points = (TEMPLATE + np.outer([0, 0, 1, 1, 1], [0, pitch])) @ matrix[:, :2].T + matrix[:, 2]
    image = np.zeros((600, 600, 3), np.uint8)
    for i, point in enumerate(points):
        cv2.circle(
            image, point.round().astype(int).tolist(), round(1.5 * scale), (0, 255, 0) if i < 2 else (255, 0, 0), -1
        )
    crop = periocular(image, points)
    assert not crop[..., 0].any()
    assert all(crop[int(y), int(x), 1] for x, y in EYES_TEMPLATE)


def test_utkface_keeps_copies_together_and_reads_names_that_lack_a_field(data, tmp_path):
    photos = sorted((data / "utkface").iterdir())
    for number, photo in enumerate(photos):
        shutil.copyfile(photo, tmp_path / photo.name)
        shutil.copyfile(photo, tmp_path / f"7_1_2_2017010100{number:03}.JPG")
    splits = read_people(tmp_path, "utkface")
    assert sum(map(len, splits.values())) == 2 * len(photos)
    assert 0.1 < len(splits["test"]) / (2 * len(photos)) < 0.3
    assert all(2 * sum(person.age == 7 for person in split) == len(split) for split in splits.values())
    labels = {p.path.name: (p.age, p.gender, p.race) for split in splits.values() for p in split}
    assert labels["39_1_20170116174525125.jpg.chip.jpg"] == (39, 1, -1)
    assert labels["24_0_1_20170116220224657 .jpg.chip.jpg"] == (24, 0, 1)


@pytest.fixture
def ubipr(data, tmp_path, portrait):
    """Forty subjects, whose pictures are dark for the men and light for the women."""
    (folder := tmp_path / "ubipr").mkdir()
    metadata = (data.parent / "formats/ubipr_metadata.txt").read_text()
    for eye in range(1, 81):
        female = (eye + 1) // 2 % 2
        Image.fromarray(portrait[80:130, eye : eye + 60] // 3 + np.uint8(160 * female)).save(
            folder / f"C{eye}_S1_I1.jpg"
        )
        (folder / f"C{eye}_S1_I1.txt").write_text(metadata.replace("Male", "Female") if female else metadata)
    return folder


def test_ubiprs_two_eyes_are_one_subject_and_it_can_be_trained_on(ubipr, tmp_path, run):
    splits = read_people(ubipr, "ubipr")
    for people in splits.values():
        eyes = {int(person.path.name[1:].split("_")[0]) for person in people}
        assert eyes
        assert eyes == {eye + 1 if eye % 2 else eye - 1 for eye in eyes}
        assert all(person.gender == person.identity % 2 for person in people)
    settings = [
        f"data={ubipr}",
        f"run={tmp_path / 'run'}",
        "layout=ubipr",
        "shape.region=eye",
        "steps=40",
        "batch_size=8",
    ]
    train(
        AppearanceTask, load_config(AppearanceConfig, CONFIGS / "periocular-gender.yaml", [*settings, "warmup_steps=2"])
    )
    options = ("--layout", "ubipr", "--model", tmp_path / "run/best.safetensors", "--device", "torch-cpu", "--json")
    (record,) = run("captionface", "evaluate", "appearance", ubipr, *options).records
    assert record["gender"]["accuracy"] == record["gender"]["by_vote"] == 1
    (ubipr / "C3_S1_I1.txt").write_text("Size;\n3;\n")
    with pytest.raises(DataError, match=r"C3_S1_I1\.txt: no line says"):
        read_people(ubipr, "ubipr")


def test_the_soft_losses_are_the_softened_kl_and_the_squared_error_in_decades():
    student, teacher = np.random.default_rng(0).normal(size=(2, 4, 5)) * 3
    expected = 9 * rel_entr(softmax(teacher / 3, 1), softmax(student / 3, 1)).sum(1)
    assert losses.soft_class_loss(torch.tensor(student), torch.tensor(softmax(teacher, 1)), 3).numpy() == pytest.approx(
        expected
    )
    years = torch.eye(101)
    assert losses.soft_age_loss(100 * years[[30]], years[[50]]).item() == pytest.approx(4)


def test_the_age_loss_is_least_inside_the_label_and_nothing_without_one():
    logits = -0.5 * ((torch.arange(101) - torch.arange(10, 60)[:, None]) / 3) ** 2
    assert 10 + losses.age_loss(logits, torch.tensor([[33.0, 33]]).expand(50, 2)).argmin() == 33
    assert 10 + losses.age_loss(logits, torch.tensor([[20.0, 29]]).expand(50, 2)).argmin() in (24, 25)
    assert not losses.age_loss(logits, -torch.ones(50, 2)).any()


def test_ages_buckets_and_balance():
    probabilities = np.zeros((1, 101))
    probabilities[0, 20:45] = 1 / 25
    assert (age_quantile(probabilities)[0], *np.ravel(age_interval(probabilities))) == (32, 22, 42)
    assert bucket_of(np.array([0, 9, 10, 99, 116])).tolist() == [0, 0, 1, 9, 9]
    assert balanced(np.arange(10, 15), np.array([0, 1, 0, 0, 1])).tolist() == [10, 12, 13, 11, 14, 11]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=2, max_size=40))
def test_class_metrics_count_a_missed_face_as_wrong(pairs):
    truth, predicted = np.array(pairs).T
    metrics = class_metrics(truth, predicted, "abcd", np.arange(len(pairs)))
    assert metrics["accuracy"] == pytest.approx(np.trace(metrics["confusion"]) / len(pairs))
    assert metrics["weighted_f1"] == pytest.approx(f1_score(truth, predicted, average="weighted", zero_division=0))
    assert np.sum(metrics["confusion"]) == np.count_nonzero(predicted >= 0)


def test_calibration_and_votes_by_hand():
    assert calibration_error(np.array([0.9, 0.9, 0.6, 0.6]), np.array([1, 0, 1, 1])) == pytest.approx(0.4)
    people, truth = np.array([0, 0, 0, 1, 1, 2]), np.array([1, 1, 0, 0, 0, 0])
    assert vote_accuracy(truth, np.array([1, 0, 1, 0, 1, -1]), people) == pytest.approx(1 / 3)


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("periocular*.yaml")), ids=lambda file: file.stem)
def test_every_periocular_network_learns_through_all_its_layers(file):
    shape = load_config(AppearanceConfig, file).shape
    network = AppearanceNetwork(shape, pretrained=False)
    for parameter in network.parameters():
        parameter.data += 0.01
    crops = torch.randint(0, 256, (4, 48, 96, 3), dtype=torch.uint8, generator=torch.manual_seed(0))
    (logits,) = network.logits(network.features(crops)).values()
    logits[0, 0].backward()
    assert all(parameter.grad.any() for parameter in network.parameters())


def test_a_student_follows_its_teacher_or_its_labels_as_alpha_says(data, face_models, tmp_path):
    def task(**settings):
        shape = AppearanceShape(backbone="perigender-v2")
        torch.manual_seed(0)
        made = AppearanceTask(
            AppearanceConfig(data=data / "utkface", run=tmp_path, batch_size=8, shape=shape, **settings)
        )
        return made, made(made.batch(0, np.random.default_rng(0)))

    (_, alone), (student, taught) = task(), task(teacher=SHIPPED / "appearance.safetensors")
    assert list(alone) == ["age", "gender", "race"]
    assert all(taught[f"soft_{name}"] > 0 for name in alone)
    assert np.mean(student.taught["gender"].argmax(1) == student.people.labels["gender"]) > 0.85
    assert [taught[name].item() for name in alone] == pytest.approx(
        [0.3 * loss.item() for loss in alone.values()], rel=1e-3
    )
    with pytest.raises(WeightsError, match="estimates only age"):
        task(teacher=SHIPPED / "periocular-age.safetensors")


@pytest.mark.parametrize("name", ["appearance", "periocular-age", "periocular-gender"])
def test_the_exported_estimator_is_the_pytorch_one_whatever_the_batch(name, crops):
    fast, plain = (AppearanceEstimator(SHIPPED / f"{name}.safetensors", device) for device in ("cpu", "torch-cpu"))
    regions = crops[:3] if name == "appearance" else np.stack([periocular(crop, TEMPLATE) for crop in crops[:3]])
    for trait, probabilities in fast.estimate(regions).probabilities.items():
        assert probabilities[1] == pytest.approx(plain.estimate(regions[1:2]).probabilities[trait][0], abs=1e-3)


@pytest.mark.parametrize("region", ["face", "periocular"])
def test_analyze_is_right_about_people_whom_it_never_saw(region, model, data, celeba):
    people = read_people(data / "utkface", "utkface")["test"]
    results = model.analyze([person.path for person in people], region=region, only=["age"])
    assert np.mean([abs(result.age - person.age) for result, person in zip(results, people, strict=True)]) < 8
    assert all(r.age_interval[0] <= r.age <= r.age_interval[1] and r.gender is None for r in results)
    people = read_people(data / "celeba", "celeba")["test"]
    genders = [result.gender for result in model.analyze([person.path for person in people], region=region)]
    assert np.mean([g == ("male", "female")[person.gender] for g, person in zip(genders, people, strict=True)]) > 0.9


def test_the_periocular_estimate_does_not_see_the_mouth(model, crops):
    covered = crops[0].copy()
    covered[68:] = 0
    eyes, face = (model.analyze([crops[0], covered], region=region, aligned=True) for region in ("periocular", "face"))
    assert eyes[0] == replace(eyes[1], index=0)
    assert face[0] != replace(face[1], index=0)


def test_analyze_gives_race_only_on_request_and_loads_only_what_it_needs(run, model, collins, hopper, tmp_path):
    result = run("captionface", "analyze", collins, tmp_path / "none.jpg", hopper, "--json")
    assert result.exit_code == 1
    assert "race" not in result.stdout + run("captionface", "analyze", collins).stdout.lower()
    younger, older = result.records
    assert list(younger)[:3] == ["image", "box", "age"]
    assert len(younger["attributes"]) == 40
    assert younger["age"] + 10 < older["age"]
    assert younger["gender"] == "female"
    assert younger["attributes"]["Smiling"] > 0.8
    assert older["attributes"]["Eyeglasses"] > 0.8
    (record,) = run("captionface", "analyze", collins, "--json", "--race", "--only", "Gender").records
    assert list(record) == ["image", "box", "gender", "gender_probability", "race", "race_probability"]
    fresh = CaptionFace()
    assert fresh.analyze(collins, only=["age"])[0].age == younger["age"]
    assert not {"fuser", "captioner"} & set(vars(fresh))
    assert "_masks" not in vars(fresh.appearance)
    assert fresh.analyzer.task.cache_info().currsize == 1
    for wrong in ({"only": ["race"]}, {"region": "periocular", "race": True}, {"region": "ear"}):
        with pytest.raises(UsageError):
            fresh.analyze(collins, **wrong)


def test_the_blitz_age_csv_is_written_and_read_back(run, model, collins, hopper, tmp_path):
    (photos := tmp_path / "train").mkdir()
    for name, photo in (("k8o0f.jpg", collins), ("=1+1.jpg", hopper)):
        shutil.copyfile(photo, photos / name)
    records = run("captionface", "analyze", photos, "--age-csv", tmp_path / "train.csv", "--json").records
    rows = list(csv.reader((tmp_path / "train.csv").read_text().splitlines()))
    assert rows == [["ImageID", "age"], ["'=1+1", records[0]["age_bucket"]], ["k8o0f", records[1]["age_bucket"]]]
    people = sorted(
        (p for split in read_people(tmp_path / "train.csv", "blitz").values() for p in split), key=lambda p: p.path
    )
    assert all(p.age <= r["age"] <= p.age + p.age_span for p, r in zip(people, records, strict=True))
    (tmp_path / "train.csv").write_text("imageid;Age\nk8o0f;20-Oct\n")
    with pytest.raises(DataError, match="line 2: the age must be"):
        read_people(tmp_path / "train.csv", "blitz")
    Image.fromarray(load_image(collins)).save(photos / "k8o0f.png")
    assert "same ImageID" in run("captionface", "analyze", photos, "--age-csv", tmp_path / "out.csv").stderr


def test_auxiliary_tokens_reach_the_fused_vector_and_their_weights_must_stay(data, model, tmp_path, collins):
    settings = {"steps": 4, "batch_size": 16, "warmup_steps": 1, "damaged_views": 0, "further_views": ["occlusion"]}
    names = ["appearance", "periocular-gender"]
    (row,) = train(
        CaptionFaceTask, CaptionFaceConfig(data=data / "celeba", run=tmp_path / "run", auxiliary=names, **settings)
    )
    assert "tar/occlusion" in row
    (tmp_path / "run/best.safetensors").rename(tmp_path / "captionface.safetensors")
    own = CaptionFace("cpu-fp32", tmp_path)
    before = own.embed(collins).embeddings
    assert before == pytest.approx(CaptionFace("torch-cpu", tmp_path).embed(collins).embeddings, abs=3e-3)
    for encoder in own.fuser._auxiliary:
        encoder.tokens = lambda crops, tokens=encoder.tokens: -tokens(crops)
        before, earlier = own.embed(collins).embeddings, before
        assert not np.array_equal(before, earlier)
    shutil.copyfile(SHIPPED / "periocular-age.safetensors", tmp_path / "periocular-gender.safetensors")
    with pytest.raises(WeightsError, match="auxiliary encoder periocular-gender"):
        CaptionFace(weights=tmp_path).embed(collins)
