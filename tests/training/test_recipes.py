import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from captionface import CaptionFace, WeightsError
from captionface.encoders.branch.network import DegradedFaceBranch
from captionface.encoders.branch.train import BranchConfig, BranchTask
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.runtime.checkpoint import trained_state
from captionface.tasks.attributes.train import AttributeConfig, AttributeTask
from captionface.training.config import load_config
from captionface.training.loop import train
from gptface import GPTFace
from gptface.train import GPTFaceConfig, GPTFaceTask
from tests.reports.test_reports import Page
from tests.training.test_loop import ROOT, launch


@pytest.fixture
def small(data, model, tmp_path):
    return {"data": data / "celeba", "run": tmp_path / "run", "warmup_steps": 1}


def test_the_launcher_trains_captionface_weights_that_the_api_uses(small, tmp_path, collins, model):
    settings = small | {"steps": 16, "validate_every": 8, "batch_size": 32, "damaged_views": 1}
    result = launch("train_captionface.py", *(f"{key}={value}" for key, value in settings.items()))
    assert result.returncode == 0, result.stderr
    early, late = map(json.loads, (tmp_path / "run/history.jsonl").read_text().splitlines())
    assert all(late[f"loss/{name}"] < early[f"loss/{name}"] for name in ("attributes", "global_alignment", "identity"))
    headings = Page(tmp_path / "run/report.html").headings
    assert all(part in headings for part in ("Learning curves", "degradation", "ROC", "Scores", "Worst errors"))
    assert "Next, for verdicts: captionface evaluate calibrate" in result.stdout  # the sample has too few people
    own = CaptionFace("torch-cpu", weights=tmp_path / "run")
    assert 0.5 < own.embed(collins).embeddings[0] @ model.embed(collins).embeddings[0] < 0.9999
    with pytest.raises(WeightsError, match="calibrate"):  # the shipped thresholds do not hold for other weights
        own.verify(collins, collins)


def train_two_blocks(recipe, **settings):
    settings |= {"shape.layers": 2, "batch_size": 8, "damaged_views": 1, "validation_faces": 2}
    config = load_config(GPTFaceConfig, ROOT / "configs" / recipe, [f"{k}={v}" for k, v in settings.items()])
    return [row["loss/next_token"] for row in train(GPTFaceTask, config)]


def test_gptface_learns_around_a_frozen_gpt2_and_its_weights_caption(small, tmp_path, collins):
    small |= {"estimates": "own"}
    early, late = train_two_blocks("gptface.yaml", **small, steps=40, validate_every=20, projection_steps=2)
    assert late < 0.9 * early
    assert not any(name.startswith("gpt2.") for name in load_file(tmp_path / "run/best.safetensors"))
    (tmp_path / "run/best.safetensors").rename(tmp_path / "gptface.safetensors")
    captioner = GPTFace("torch-cpu", weights=tmp_path)
    assert " has " in captioner.caption(collins, style="celeba")[0].caption
    further = small | {"run": tmp_path / "further", "start_from": tmp_path / "gptface.safetensors"}
    # Consensus captions vary less than the references, and so are easier to predict.
    assert train_two_blocks("gptface-consensus.yaml", **further, steps=16)[0] < 0.95 * late


def test_the_shipped_recipe_learns_both_styles(small, tmp_path):
    early, late = train_two_blocks("gptface-shipped-1.yaml", **small, steps=12, validate_every=6)
    assert late < early
    assert GPTFace(weights=tmp_path / "run").styles == ("plain", "celeba")


def test_the_branch_trains_only_its_own_layers(small, tmp_path):
    (row,) = train(BranchTask, BranchConfig(**small, steps=2, batch_size=8, frozen_layers=23))
    weights = load_file(tmp_path / "run/best.safetensors")
    assert {name.split(".")[2] for name in weights if name.startswith("encoder.")} == {"23", "24", "25", "26"}
    untrained = trained_state(DegradedFaceBranch(frozen_layers=23))
    assert [name for name, value in untrained.items() if torch.equal(value.half(), weights[name])] == []
    assert 0 < row["loss/cosine"] < 1


def test_the_attribute_estimator_learns_from_features_and_thumbnails_of_the_same_faces(small):
    config = AttributeConfig(**small, steps=30, validate_every=15, batch_size=32, damaged_views=1, shape={"members": 2})
    early, late = train(AttributeTask, config)
    assert late["loss/attributes"] < early["loss/attributes"]
    assert late["score"] > 0.75
    views, rows, which = AttributeTask(config).views, np.array([5, 2, 7]), np.array([1, 1, 1])
    expected = CaptionFace("cpu-fp32").encoder.encode(views.crops(rows, which)).vectors  # training does not use 8 bits
    assert (views.features(rows, which)["vector"] * expected).sum(axis=1).min() > 0.995


def test_captionface_resumes_bit_for_bit(small, tmp_path):
    settings = small | {"steps": 3, "batch_size": 64, "damaged_views": 1, "swap_captions": 0.5}
    train(CaptionFaceTask, CaptionFaceConfig(**settings))
    for budget in (1e-9, None):
        train(CaptionFaceTask, CaptionFaceConfig(**settings | {"run": tmp_path / "again", "max_minutes": budget}))
    first, second = (torch.load(tmp_path / name / "state.pt")["task"] for name in ("run", "again"))
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_a_fusion_batch_pairs_different_photos_of_one_person(small):
    task = CaptionFaceTask(CaptionFaceConfig(**small, batch_size=32, damaged_views=1))
    batch = task.batch(0, np.random.default_rng(0))
    assert torch.equal(batch["identity"][::2], batch["identity"][1::2])
    assert (batch["clean_vector"][::2] != batch["clean_vector"][1::2]).any(1).all()
    assert 0 < (batch["vector"] == batch["clean_vector"]).all(1).sum() < 32
