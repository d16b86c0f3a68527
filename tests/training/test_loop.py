import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

from captionface import CaptionFace, UsageError, WeightsError
from captionface.encoders.branch.train import BranchConfig, BranchTask
from captionface.faces.detector.train import DetectorConfig
from captionface.faces.refiner.train import RefinerConfig
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.tasks.appearance.train import AppearanceConfig
from captionface.tasks.attributes.train import AttributeConfig, AttributeTask
from captionface.tasks.deblur.train import DeblurConfig
from captionface.tasks.expression.train import ExpressionConfig
from captionface.tasks.keypoints.train import KeypointConfig
from captionface.tasks.masks.train import MaskConfig
from captionface.training.config import TrainConfig, load_config
from captionface.training.loop import schedule, train
from captionface.training.task import Task, epoch_rows
from gptface import GPTFace
from gptface.train import GPTFaceConfig, GPTFaceTask
from tests.test_reports import Page

ROOT = Path(__file__).parents[1]


class Regression(Task):
    """Learns a sum through dropout. Its score peaks at its second validation."""

    kind = "toy"

    def __init__(self, config):
        super().__init__()
        self.model = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Dropout(0.1), torch.nn.Linear(16, 1))
        self.register_buffer("validations", torch.tensor(0))

    def settings(self):
        return {}

    def batch(self, step, rng):
        return {"x": torch.tensor(rng.normal(size=(16, 4)), dtype=torch.float32)}

    def forward(self, batch):
        return {"error": (self.model(batch["x"])[:, 0] - batch["x"].sum(1)).square().mean()}

    def validate(self, report=None):
        self.validations += 1
        return {"score": -abs(self.validations.item() - 2), "bias": self.model[2].bias.half().item()}


def toy(folder, **changes):
    values = {"run": folder, "steps": 12, "validate_every": 4, "warmup_steps": 2, "learning_rate": 0.2}
    return TrainConfig(**values | changes)


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_run_stopped_by_its_budget_at_every_step_ends_exactly_like_an_unbroken_one(optimizer, tmp_path):
    whole = train(Regression, toy(tmp_path / "whole", optimizer=optimizer))
    for launch in range(1, 13):
        pieces = train(Regression, toy(tmp_path / "pieces", optimizer=optimizer, max_minutes=1e-9))
        assert len(pieces) == launch // 4
    assert [row | {"seconds": 0} for row in pieces] == [row | {"seconds": 0} for row in whole]
    first, second = (torch.load(tmp_path / name / "state.pt")["task"] for name in ("whole", "pieces"))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert whole[-1]["loss/error"] < whole[0]["loss/error"] / 2


def test_a_run_folder_holds_the_config_the_history_and_the_best_weights(tmp_path):
    history = train(Regression, toy(tmp_path))
    assert load_config(TrainConfig, tmp_path / "config.yaml") == toy(tmp_path)
    assert list(map(json.loads, (tmp_path / "history.jsonl").read_text().splitlines())) == history
    assert load_file(tmp_path / "best.safetensors")["2.bias"].item() == history[1]["bias"] != history[2]["bias"]
    assert train(Regression, toy(tmp_path / "other", seed=1))[0]["bias"] != history[0]["bias"]


def test_a_run_starts_from_the_given_weights(tmp_path):
    first = train(Regression, toy(tmp_path / "first"))
    again = train(
        Regression, toy(tmp_path / "again", start_from=tmp_path / "first/best.safetensors", learning_rate=1e-9)
    )
    assert again[0]["bias"] == first[1]["bias"]
    with pytest.raises(WeightsError, match="holds branch weights"):
        train(Regression, toy(tmp_path / "other", start_from=ROOT / "captionface/weights/branch.safetensors"))


def test_another_runs_folder_is_not_overwritten(tmp_path):
    train(Regression, toy(tmp_path / "run"))
    with pytest.raises(UsageError, match="seed=0"):
        train(Regression, toy(tmp_path / "run", seed=1))
    with pytest.raises(UsageError, match="not empty"):
        train(Regression, toy(tmp_path))


def test_a_run_that_was_stopped_in_its_first_save_starts_again(tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(torch, "save", interrupt)
        train(Regression, toy(tmp_path))
    with pytest.raises(UsageError, match="not empty"):
        train(Regression, toy(tmp_path, seed=1))
    assert len(train(Regression, toy(tmp_path))) == 3


def test_a_state_that_would_run_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    torch.save(Trap(), tmp_path / "state.pt")
    with pytest.raises(WeightsError, match=r"state\.pt"):
        train(Regression, toy(tmp_path))
    assert not (tmp_path / "sprung").exists()


def test_the_schedule_and_the_order_of_samples():
    config = TrainConfig(steps=6, warmup_steps=1)
    assert [schedule(step, 2, config) for step in range(6)] == [0, 0, 0.5, 0.75, 0.5, 0.25]
    epochs = np.concatenate([epoch_rows(10, 4, step, seed=0) for step in range(5)]).reshape(2, 10)
    assert np.sort(epochs).tolist() == [list(range(10))] * 2 and epochs[0].tolist() != epochs[1].tolist()


def test_overrides_beat_the_file_and_the_file_beats_the_defaults(tmp_path):
    (tmp_path / "c.yaml").write_text("learning_rate: 1e-4\nsteps: 5\nprecision: no\nlosses:\n  identity: 2\n")
    config = load_config(CaptionFaceConfig, tmp_path / "c.yaml", ["steps=7", "losses.fusion=0", "run=2027"])
    assert (config.learning_rate, config.steps, config.run, config.precision) == (1e-4, 7, Path("2027"), "no")
    assert (config.losses.identity, config.losses.fusion, config.losses.attributes) == (2, 0, 12)
    assert load_config(GPTFaceConfig, None, ["without_words=[a, b]"]).without_words == ("a", "b")


@pytest.mark.parametrize(
    "text",
    [
        "seed: 10\nrun: '2027-01-04'\nprecision: 'no'\nmax_minutes: null\n",
        "\ufeff# mine\r\n\r\nseed: 010  \r\nrun: 2027-01-04\r\nprecision: no\r\nmax_minutes:\r\n",
        '{"seed": 10.0, "run": "2027-01-04", "precision": "no"}',
    ],
)
def test_a_config_reads_the_same_however_it_was_typed(text, tmp_path):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    assert load_config(TrainConfig, tmp_path / "c.yaml") == TrainConfig(seed=10, run="2027-01-04", precision="no")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps: 5\nseed: 1\nsteps: 6", "line 3: steps is given a second time"),
        ("max_minutes: 1:30", "max_minutes"),
        ("learning_rate: 0,001", "learning_rate"),
        ("steps=5", "expected `key: value` lines"),
        ("steps: " + "[" * 5000, "recursion"),
        ("steps: !!python/object/apply:os.getcwd []", "constructor"),
    ],
    ids=lambda value: value[:20],
)
def test_an_ambiguous_or_faulty_config_is_refused(text, cause, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=rf"c\.yaml: .*{cause}"):
        load_config(TrainConfig, tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("stepz=3", "stepz: unknown key"),
        ("losses.focal=1", r"losses\.focal: unknown key"),
        ("steps=many", "steps: .*integer"),
        ("learning_rate=nan", "learning_rate"),
        ("batch_size=7", "batch_size"),
        ("shape.heads=7", "heads"),
        ("precision=fp16", "config: precision=fp16 needs optimizer=adamw"),
        ("steps", "key=value"),
    ],
)
def test_a_wrong_setting_is_named(override, cause):
    with pytest.raises(UsageError, match=cause):
        load_config(CaptionFaceConfig, None, [override])


@pytest.mark.parametrize("file", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda file: file.name)
def test_every_recipe_loads_and_a_shipped_one_is_the_default(file):
    kinds = {
        "appearance": AppearanceConfig,
        "periocular": AppearanceConfig,
        "keypoints": KeypointConfig,
        "masks": MaskConfig,
        "deblur": DeblurConfig,
        "expression": ExpressionConfig,
        "attributes": AttributeConfig,
        "branch": BranchConfig,
        "detector": DetectorConfig,
        "refiner": RefinerConfig,
        "captionface": CaptionFaceConfig,
        "gptface": GPTFaceConfig,
    }
    config = load_config(kinds[file.stem.split("-")[0]], file)
    assert yaml.safe_load(file.read_text())
    assert (config == type(config)()) == (file.stem in kinds)


def launch(script, *arguments):
    command = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=1", ROOT / "scripts" / script]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("script", ["train_captionface.py", "train_gptface.py"])
def test_without_data_a_launcher_says_what_to_download(script, tmp_path):
    result = launch(script, f"data={tmp_path / 'celeba'}", f"run={tmp_path / 'run'}")
    assert result.returncode == 1
    assert f"error: {tmp_path / 'celeba'}: no img_align_celeba. Download CelebA (https://" in result.stderr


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
    (tmp_path / "run/best.safetensors").rename(tmp_path / "captionface.safetensors")
    own = CaptionFace("torch-cpu", weights=tmp_path)
    assert 0.5 < own.embed(collins).embeddings[0] @ model.embed(collins).embeddings[0] < 0.9999
    with pytest.raises(WeightsError, match="calibrate"):  # the shipped thresholds do not hold for other weights
        own.verify(collins, collins)


def train_two_blocks(recipe, **settings):
    settings |= {"shape.layers": 2, "batch_size": 8, "damaged_views": 1, "validation_faces": 2}
    config = load_config(GPTFaceConfig, ROOT / "configs" / recipe, [f"{k}={v}" for k, v in settings.items()])
    return [row["loss/next_token"] for row in train(GPTFaceTask, config)]


def test_gptface_learns_around_a_frozen_gpt2_and_its_weights_caption(small, tmp_path, collins):
    early, late = train_two_blocks("gptface.yaml", **small, steps=40, validate_every=20, projection_steps=2)
    assert late < 0.9 * early
    assert not any(name.startswith("gpt2.") for name in load_file(tmp_path / "run/best.safetensors"))
    (tmp_path / "run/best.safetensors").rename(tmp_path / "gptface.safetensors")
    assert " has " in GPTFace("torch-cpu", weights=tmp_path).caption(collins)[0].caption
    further = small | {"run": tmp_path / "further", "start_from": tmp_path / "gptface.safetensors"}
    # Consensus captions vary less than the references, and so are easier to predict.
    assert train_two_blocks("gptface-consensus.yaml", **further, steps=16)[0] < 0.9 * late


def test_the_branch_trains_only_its_own_layers(small, tmp_path):
    (row,) = train(BranchTask, BranchConfig(**small, steps=2, batch_size=8, frozen_layers=23))
    weights = load_file(tmp_path / "run/best.safetensors")
    assert {name.split(".")[2] for name in weights if name.startswith("encoder.")} == {"23", "24", "25", "26"}
    assert all(value.any() for value in weights.values()) and 0 < row["loss/cosine"] < 1


def test_the_attribute_estimator_learns_from_features_and_thumbnails_of_the_same_faces(small, model):
    config = AttributeConfig(**small, steps=30, validate_every=15, batch_size=32, damaged_views=1, shape={"members": 2})
    early, late = train(AttributeTask, config)
    assert late["loss/attributes"] < early["loss/attributes"] and late["score"] > 0.75
    views, rows, which = AttributeTask(config).views, np.array([5, 2, 7]), np.array([1, 1, 1])
    expected = model.encoder.encode(views.crops(rows, which)).vectors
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
