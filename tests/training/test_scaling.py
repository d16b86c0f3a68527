"""Several processes, accumulation, mixed precision, trackers, and comparing runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from captionface import UsageError
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.training.config import load_config
from captionface.training.loop import train
from tests.training.test_loop import Regression, toy

ROOT = Path(__file__).parents[2]


def gradients(run):
    """After one step, AdamW's running mean is a tenth of the gradient."""
    (optimizer,) = torch.load(run / "state.pt")["optimizers"]
    return {number: 10 * state["exp_avg"] for number, state in optimizer["state"].items()}


pytestmark = pytest.mark.usefixtures("any_precision")


def test_two_processes_get_the_gradients_of_one(data, model, tmp_path):
    settings = [f"data={data / 'celeba'}", f"start_from={model.fusion_file}", "shape.dropout=0", "damaged_views=1"]
    settings += [
        "steps=1",
        "batch_size=24",
        "optimizer=adamw",
        "precision=no",
        "max_grad_norm=1e9",
        "swap_captions=0.5",
    ]
    for name, parts in (("one", 1), ("halves", 2)):
        changes = [f"run={tmp_path / name}", f"accumulate={parts}"]
        train(CaptionFaceTask, load_config(CaptionFaceConfig, None, settings + changes))
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1"]
    command = [*launcher, ROOT / "scripts/train_captionface.py", *settings, f"run={tmp_path / 'two'}"]
    env = os.environ | {"ACCELERATE_USE_CPU": "true"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr

    one, two, halves = (gradients(tmp_path / name) for name in ("one", "two", "halves"))
    assert one.keys() == two.keys()
    assert sum(bool(value.any()) for value in one.values()) > 50
    for number, value in one.items():
        assert (two[number] - value).norm() <= 1e-3 * value.norm() + 1e-6
    # What the processes would get if each saw only its own negatives.
    assert max((halves[number] - value).norm() / value.norm() for number, value in one.items()) > 0.1


SLOW_START = """
import datetime, os, sys, time, torch
from captionface.training.loop import train
from tests.training.test_loop import Regression, toy

torch.distributed.distributed_c10d.default_pg_timeout = datetime.timedelta(seconds=1)  # stands for NCCL's ten minutes
tasks = []

def make_task(config):
    time.sleep(3 if os.environ["RANK"] == "0" else 0)  # fills the cache
    tasks.append(Regression(config))
    return tasks[0]

budget = {"max_minutes": 0.15, "anneal_to_budget": True}
train(make_task, toy(sys.argv[1], steps=10**9, validate_every=10**9, precision="no", **budget))
torch.save(tasks[0].model[2].weight if os.environ["RANK"] == "1" else None, f"{sys.argv[1]}-{os.environ['RANK']}.pt")
"""


def test_processes_wait_for_the_first_ones_cache_and_anneal_to_a_budget_together(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_START)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1"]
    env = os.environ | {"ACCELERATE_USE_CPU": "true", "PYTHONPATH": str(ROOT)}
    command = [*launcher, tmp_path / "slow.py", tmp_path / "run"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    first = torch.load(tmp_path / "run/state.pt")["task"]["model.2.weight"]
    assert torch.equal(torch.load(tmp_path / "run-1.pt"), first)


class Steady(Regression):
    def __init__(self, config):
        super().__init__(config)
        self.model[1].p = 0
        self.model[0].register_forward_hook(
            lambda module, inputs, output: self.seen.append((len(output), output.dtype))
        )


def test_accumulation_and_mixed_precision_give_the_same_gradient(tmp_path):
    found = {}
    for parts, precision, kind in ((1, "no", torch.float32), (4, "no", torch.float32), (4, "bf16", torch.bfloat16)):
        AcceleratorState._reset_state()
        Steady.seen, run = [], tmp_path / f"{parts}{precision}"
        train(Steady, toy(run, steps=1, optimizer="adamw", accumulate=parts, precision=precision, max_grad_norm=1e9))
        assert Steady.seen == [(16 // parts, kind)] * parts
        found[run.name] = torch.cat([value.flatten() for value in gradients(run).values()])
    assert torch.allclose(found["4no"], found["1no"], atol=1e-5)
    assert torch.allclose(found["4bf16"], found["1no"], atol=0.05, rtol=0.05)
    with pytest.raises(UsageError, match="cannot be cut into 3"):
        train(Steady, toy(tmp_path / "thirds", accumulate=3, precision="bf16"))


def test_a_tracker_gets_every_validation_and_a_missing_one_is_an_error(tmp_path):
    history = train(Regression, toy(tmp_path / "run", trackers=["tensorboard"]))
    logged = EventAccumulator(str(tmp_path / "run/logs/toy")).Reload().Scalars("loss/error")
    assert [(e.step, e.value) for e in logged] == [(row["step"], pytest.approx(row["loss/error"])) for row in history]
    with pytest.raises(UsageError, match="abacus is not installed"):
        train(Regression, toy(tmp_path / "other", trackers=["abacus"]))


def test_runs_compares_folders_and_draws_their_curves(run, tmp_path):
    histories = [train(Regression, toy(tmp_path / "runs" / n, seed=s)) for s, n in enumerate(("a", "b $x^[red]$"))]
    records = run("captionface", "runs", tmp_path / "runs", "--json").records
    assert [(r["best"], r["settings"]) for r in records] == [(h[1], {"seed": s}) for s, h in enumerate(histories)]
    result = run("captionface", "runs", tmp_path / "runs", tmp_path / "none", "--plot", tmp_path / "curves.png")
    assert result.exit_code == 1
    assert "none: not a run's folder" in result.stderr
    assert all(part in result.stdout.splitlines()[2] for part in ("b $x^[red]$", "12/12", "▁█▁", "seed=1"))
    assert Image.open(tmp_path / "curves.png").width > 1000
    Image.new("RGB", (8, 8)).save(photo := tmp_path / "photo.png")
    assert run("captionface", "runs", tmp_path / "runs", "--plot", photo).exit_code == 2
    assert Image.open(photo).width == 8
    (tmp_path / "runs/a/history.jsonl").write_text(json.dumps({"step": "one"}))
    assert "not the history of a run" in run("captionface", "runs", tmp_path / "runs/a").stderr
