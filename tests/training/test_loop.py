import json
import multiprocessing
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from captionface import CaptionFaceError, UsageError, WeightsError
from captionface.training import loop
from captionface.training.config import TrainConfig, load_config
from captionface.training.loop import schedule, train
from captionface.training.task import Task, epoch_rows

ROOT = Path(__file__).parents[2]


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


@pytest.mark.parametrize(
    ("changes", "rates", "validated"),
    [
        ({"max_minutes": 5, "anneal_to_budget": True}, [1, 0.8, 0.6, 0.4, 0.2], [4, 5]),
        ({"max_minutes": 5}, [1, 0.9, 0.8, 0.7, 0.6], [4]),
        ({"max_minutes": 20, "anneal_to_budget": True}, [1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1], [4, 8, 10]),
    ],
)
def test_the_learning_rate_ends_with_the_steps_or_the_time(changes, rates, validated, tmp_path, monkeypatch):
    taken = []  # a step takes a minute
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: 60.0 * len(taken)))
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self, closure=None: taken.append(self.param_groups[0]["lr"]))
    config = toy(tmp_path, optimizer="adamw", steps=10, warmup_steps=0, learning_rate=1, **changes)
    assert [row["step"] for row in train(Regression, config)] == validated
    assert taken == pytest.approx(rates)


@pytest.mark.portable
@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"] if sys.platform == "linux" else ["spawn"])
def test_workers_change_nothing_however_processes_are_started(method, tmp_path):
    class Unpicklable(Regression):
        pass

    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(method, force=True)
    try:
        runs = [train(Unpicklable, toy(tmp_path / str(workers), steps=4, workers=workers)) for workers in (0, 2)]
    finally:
        multiprocessing.set_start_method(before, force=True)
    assert runs[0][0]["loss/error"] == runs[1][0]["loss/error"]


def test_running_out_of_gpu_memory_says_what_to_change(tmp_path):
    class Large(Regression):
        def forward(self, batch):
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    with pytest.raises(CaptionFaceError, match="out of memory; lower batch_size"):
        train(Large, toy(tmp_path))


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
    assert np.sort(epochs).tolist() == [list(range(10))] * 2
    assert epochs[0].tolist() != epochs[1].tolist()


def launch(script, *arguments):
    command = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=1", ROOT / "scripts" / script]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=600)


def test_without_data_a_launcher_says_what_to_download(tmp_path):
    result = launch("train_gptface.py", f"data={tmp_path / 'celeba'}", f"run={tmp_path / 'run'}")
    assert result.returncode == 1
    assert f"error: {tmp_path / 'celeba'}: no img_align_celeba. Download CelebA (https://" in result.stderr
