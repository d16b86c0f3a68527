"""The appearance model: its crop, labels, losses, training, and what it leaves unknown."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from captionface import CaptionFace, DataError
from captionface.datasets.fairface import read_fairface
from captionface.datasets.fgnet import read_fgnet
from captionface.faces import degrade
from captionface.faces.portrait import portrait as cut_portrait
from captionface.faces.portrait import portrait_of_window, portrait_window
from captionface.io.images import load_image, photos_under
from captionface.runtime.trained import SHIPPED
from captionface.tasks.attributes.train import AttributeConfig, AttributeTask
from captionface.tasks.portrait import augment, losses, rules
from captionface.tasks.portrait.joining import join
from captionface.tasks.portrait.labels import described, mask_labels
from captionface.tasks.portrait.network import SIZES, Logits
from captionface.tasks.portrait.objective import Objective
from captionface.tasks.portrait.predictor import PortraitEstimator, portraits_of_crops
from captionface.tasks.portrait.streams import UNSEEN_BY_ENCODER
from captionface.tasks.portrait.train import PortraitConfig, PortraitTask, read_sources
from captionface.text import vocabulary
from captionface.text.attributes import PRESENT
from captionface.text.vocabulary import AGE_EDGES, AGES, CELEBA, INDEX, SIZE
from captionface.training.loop import train

WEIGHTS = SHIPPED / "portrait.safetensors"
EDGES = torch.tensor(AGE_EDGES).float()


def estimates_of(model, images, **options):
    return model.embed(images, **options).details["attributes"].astype(np.float32)


def unknown(estimates):
    return {name for name, value in zip(vocabulary.NAMES, estimates, strict=True) if np.isnan(value)}


@given(st.lists(st.integers(0, 9), min_size=18, max_size=18).filter(any), st.integers(0, 99))
def test_ages_agree_with_a_distribution_over_single_years(weights, year):
    estimates = np.zeros(SIZE, np.float32)
    estimates[AGES] = np.array(weights) / sum(weights)
    cumulative = np.repeat(estimates[AGES] / np.diff(AGE_EDGES), np.diff(AGE_EDGES)).cumsum()
    assert vocabulary.age_probability(estimates, 0, year + 1) == pytest.approx(cumulative[year], abs=1e-5)
    assert (
        np.searchsorted(cumulative, 0.5 - 1e-4) <= vocabulary.age(estimates) <= np.searchsorted(cumulative, 0.5 + 1e-4)
    )


def test_old_estimates_have_no_age_and_a_doubtful_gender_is_unsure():
    estimates = vocabulary.padded(np.repeat([[0.9], [0.6], [0.1]], 40, axis=1))
    assert np.isnan(vocabulary.age(estimates)).all()
    assert vocabulary.gender(estimates).tolist() == ["male", "unsure", "female"]


def test_training_sees_the_portrait_that_inference_cuts(model, portrait, monkeypatch):
    landmarks = model.finder.find(portrait)[0].landmarks
    window, expected = portrait_window(portrait, landmarks), cut_portrait(portrait, landmarks).astype(float)
    assert abs(portrait_of_window(window) - expected).mean() < 0.1
    monkeypatch.setattr(augment, "DRAWN", 1)
    monkeypatch.setattr(torch, "randn", lambda *shape, device: torch.full(shape, 1e-6))
    moved = augment.Augmentation(0)._moved(torch.tensor(window).permute(2, 0, 1)[None].float())
    assert abs(moved[0].permute(1, 2, 0).numpy() - expected).mean() < 0.5


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["A white man with a long nose and hair"], {}),
        (["She has long, ginger hair."], {"Long_Hair": 1, "Short_Hair": 0, "Red_Hair": 1, "White_Hair": 0}),
        (["Red lips and dark blue eyes"], {"Blue_Eyes": 1, "Green_Eyes": 0, "Brown_Eyes": 0}),
        (
            ["His eyes are green", "brown eyes", "blue-green eyes"],
            {"Blue_Eyes": 0, "Green_Eyes": 0.5, "Brown_Eyes": 0.5},
        ),
    ],
)
def test_labels_are_read_from_descriptions(texts, expected):
    assert described(texts) == expected


def test_the_age_loss_by_hand():
    uniform = torch.zeros(3, 18)
    loss = losses.age_label_loss(uniform, torch.tensor([[20, 29], [-1, -1], [0, 99]]), EDGES)
    assert loss.tolist() == pytest.approx([np.log(18 / 2), 0, 0], abs=1e-6)
    peaks = losses.age_label_loss(8 * torch.eye(18), torch.full((18, 2), 32), EDGES)
    assert AGE_EDGES[peaks.argmin()] == 30
    assert peaks[17] > peaks[15] > peaks[12]


def test_an_unknown_attribute_has_no_loss_and_no_gradient():
    logits = torch.zeros(1, 2, requires_grad=True)
    (loss := losses.binary_loss(logits, torch.tensor([[1, torch.nan]]))).sum().backward()
    assert loss[0].tolist() == pytest.approx([np.log(2), 0])
    assert logits.grad[0].tolist() == [-0.5, 0]


def test_a_child_has_no_beard_or_makeup_whatever_the_network_says():
    estimates = np.full((2, SIZE), 0.5, np.float32)
    estimates[:, AGES] = np.eye(18)[[2, 9]]
    child, adult = rules.reconciled(estimates)[:, rules.columns(("Wearing_Lipstick", "Attractive", "No_Beard"))]
    assert (child.tolist(), adult.tolist()) == ([0, 0, 1], [0.5, 0.5, 0.5])


@pytest.fixture
def sources(data, face_models, tmp_path, monkeypatch):
    monkeypatch.setattr(augment, "DRAWN", 2)
    others = {name: data / name for name in ("utkface", "fairface", "fer2013")}
    return {"data": data / "celeba", "masks": None, "run": tmp_path / "run", "batch_size": 16, **others}


def test_streams_learn_from_teachers_and_are_joined_and_used(sources, model, collins, tmp_path):
    settings = sources | {"steps": 12, "validate_every": 6, "warmup_steps": 1, "learning_rate": 1e-3, "fairface": None}
    first = settings | {"stream": "encoder", "teachers": [SHIPPED / "expression.safetensors"], "run": tmp_path / "a"}
    files = [tmp_path / "a/best.safetensors", tmp_path / "run/best.safetensors"]
    for config in (PortraitConfig(**first), PortraitConfig(**settings, teachers=files[:1])):
        early, late = train(PortraitTask, config)
        assert late["loss/attributes"] < early["loss/attributes"]
    joined = join(files, read_sources(config, "validation"), tmp_path / "portrait.safetensors")
    assert not joined.mixing[0, rules.columns(UNSEEN_BY_ENCODER)].any()
    assert joined.mixing[:, INDEX["Male"]].tolist() != [0.5, 0.5]
    for weights in (tmp_path, files[0]):
        own = CaptionFace("torch-cpu", weights)
        assert own.analyze(collins, only="gender") != model.analyze(collins, only="gender")
        assert own.fingerprint != model.fingerprint


def gradient_of_attributes(labels, taught, **done):
    """At logits of zero, the gradient of an attribute's loss is its weight times 0.5 less its target."""
    logits = Logits(*(torch.zeros(1, size, requires_grad=True) for size in SIZES))
    batch = {name: torch.tensor(np.array([value])) for name, value in vars(labels).items()}
    objective = Objective(alpha=0.25)
    changes = {name: torch.tensor([done.get(name, False)]) for name in augment.CHANGES}
    objective(logits, batch | {"taught": torch.tensor(taught)[None]}, changes)["attributes"].backward()
    return dict(zip(vocabulary.NAMES, (logits.attributes.grad[0] / objective.attribute_weights).tolist(), strict=False))


def test_a_teacher_fills_in_missing_labels_and_a_drawn_mask_changes_the_targets():
    labels, taught = mask_labels(), np.full(SIZE, np.nan, np.float32)
    labels.state("Smiling", "Bald", value=1)
    taught[rules.columns(("Smiling", "Bangs"))] = 0.2
    names = "Smiling", "Bald", "Bangs", "Goatee", "Face_Mask"
    plain, masked = (gradient_of_attributes(labels, taught, mask=mask) for mask in (False, True))
    assert [0.5 - plain[name] for name in names] == pytest.approx([0.8, 1, 0.2, 0.5, 0])
    assert [0.5 - masked[name] for name in names] == pytest.approx([0.5, 1, 0.2, 0.5, 1])


def test_a_data_set_without_a_validation_split_is_named(sources, data, tmp_path):
    (folder := tmp_path / "few").mkdir()
    shutil.copyfile(photo := min((data / "utkface").iterdir()), folder / photo.name)
    with pytest.raises(DataError, match="few: too small"):
        PortraitTask(PortraitConfig(**sources | {"utkface": folder}))


def test_the_exported_network_is_the_pytorch_one_whatever_the_batch(crops, model):
    portraits, features = portraits_of_crops(crops[:3]), model.encoder.encode(crops[:3])
    fast, plain = (PortraitEstimator(WEIGHTS, model.encoder, device) for device in ("cpu-fp32", "torch-cpu"))
    (expected,), _ = plain.estimate(portraits[1:2], features.take(slice(1, 2)))
    assert fast.estimate(portraits, features)[0][1] == pytest.approx(expected, abs=1e-3, nan_ok=True)


def test_analyze_and_embed_give_the_same_estimates_and_they_are_right(model, celeba):
    paths = [photo.path for photo in celeba["test"]]
    estimates, results = estimates_of(model, paths), model.analyze(paths, only=["age", "gender", "attributes"])
    stated = np.array([list((r.attributes | r.attributes_extra).values()) for r in results], float)
    assert stated == pytest.approx(estimates[:, vocabulary.ATTRIBUTES], abs=1e-3, nan_ok=True)
    assert all((r.attributes["Male"] > 0.5) == (r.gender == "male") for r in results)
    assert all((r.attributes["Young"] > 0.5) == (r.age < vocabulary.YOUNG_BELOW) for r in results)
    labels = np.stack([photo.attributes for photo in celeba["test"]]) == PRESENT
    assert np.mean((estimates[:, CELEBA] > 0.5) == labels) > 0.88
    assert np.isnan(estimates).mean() < 0.04


def test_children_are_children_in_tight_crops_and_in_whole_photos(model, data):
    tight = [photo.path for photo in read_fairface(data / "fairface")["test"] if photo.oldest < 10]
    whole = [photo.path for photo in read_fgnet(data / "fgnet") if photo.age < 10]
    for paths in (tight, whole):
        estimates = estimates_of(model, paths, on_error=lambda error: None)
        assert np.median(vocabulary.age(estimates)) < 10
        assert not (estimates[:, rules.columns(rules.NOT_OF_CHILDREN)] > 0.5).any()


def test_what_a_real_mask_hides_is_null_in_json_and_unknown_in_the_table(run, model, data):
    photos = photos_under(data / "rof/masked")[:12]
    lines = run("captionface", "analyze", *photos, "--json", "--only", "attributes,expression,mask").stdout.splitlines()
    records = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    masked = [record for record in records if record["mask"]]
    assert len(masked) > 0.7 * len(records)
    assert {(r["expression"], r["attributes"]["Wearing_Lipstick"]) for r in masked} == {(None, None)}
    assert all(r["mask"]["probability"] == r["attributes_extra"]["Face_Mask"] for r in masked)
    assert "unknown" in run("captionface", "analyze", masked[0]["image"], "--only", "expression").stdout


def test_what_a_poor_grey_or_cropped_photo_hides_is_unknown(model, collins):
    picture, crop = Image.fromarray(load_image(collins)), model.finder.find(collins)[0].crop
    whole, grey = estimates_of(model, [picture, picture.convert("L")])
    aligned, tiny = estimates_of(model, [crop, degrade.low_resolution(crop, 7)], aligned=True)
    assert unknown(whole) == set()
    assert unknown(grey) == set(rules.HIDDEN_BY["monochrome"])
    assert unknown(aligned) == {"Wearing_Necklace", "Wearing_Necktie", "Long_Hair", "Short_Hair"}
    assert {"Blue_Eyes", "Smiling", "happy"} <= unknown(tiny)
    assert not {"Male", "Young", "age_20-24"} & unknown(tiny)


def test_a_users_own_attribute_head_feeds_analyze_and_embed_alike(model, data, collins, tmp_path):
    settings = {"steps": 2, "batch_size": 8, "damaged_views": 0, "shape": {"members": 1}}
    train(AttributeTask, AttributeConfig(data=data / "celeba", run=tmp_path / "run", **settings))
    shutil.copyfile(tmp_path / "run/best.safetensors", tmp_path / "attributes.safetensors")
    own = CaptionFace(weights=tmp_path)
    (estimates,), (shipped,) = estimates_of(own, collins), estimates_of(model, collins)
    assert list(own.analyze(collins)[0].attributes.values()) == pytest.approx(estimates[CELEBA], abs=2e-3)
    assert abs(estimates - shipped)[CELEBA].mean() > 0.05
    assert estimates[AGES] == pytest.approx(shipped[AGES])
