"""The one training loop.

A step's batch, dropout and learning rate are functions of the seed and the step's number. So a resumed run is the
same as one that never stopped, and nothing random has to be saved. The exception is `anneal_to_budget`, with
which the learning rate may follow the clock.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.tracking import get_available_trackers

from captionface.console import messages
from captionface.datasets.cache.features import has_bfloat16
from captionface.errors import UsageError
from captionface.reports.report import Report
from captionface.runtime import checkpoint
from captionface.runtime.devices import memory_errors
from captionface.training.batches import batches
from captionface.training.config import TrainConfig
from captionface.training.history import History, curves
from captionface.training.muon import Muon
from captionface.training.run import Run
from captionface.training.task import Batch, Task

# The other processes wait while the first fills the feature cache or validates. NCCL's default is ten minutes.
BARRIER_TIMEOUT = timedelta(days=7)


@memory_errors("lower batch_size, or raise accumulate")
def train[Config: TrainConfig](make_task: Callable[[Config], Task], config: Config) -> list[dict[str, float]]:
    """Train, or resume, until the last step or the end of the time budget.

    Args:
        make_task: Builds the model and loads its data.
        config: The recipe, which names the run's folder.

    Returns:
        The history: a row of losses and metrics for each validation.

    Raises:
        UsageError: If the folder holds another run, or the gradient is not finite.
        CaptionFaceError: If the data or weights cannot be read, or the GPU runs out of memory.
    """
    deadline = time.monotonic() + 60 * (config.max_minutes or math.inf)
    run = Run(config)
    saved = run.saved_state()
    precision = config.precision.replace("auto", "bf16" if has_bfloat16() else "no")
    accelerator = Accelerator(
        mixed_precision=precision,
        gradient_accumulation_steps=config.accumulate,
        log_with=checked_trackers(config.trackers),
        project_dir=run.logs,
        kwargs_handlers=[
            DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
            InitProcessGroupKwargs(timeout=BARRIER_TIMEOUT),
        ],
    )
    torch.manual_seed(config.seed)
    with accelerator.main_process_first():
        task = make_task(config)
    if config.start_from and not saved:
        task.check_start(checkpoint.read_settings(config.start_from, task.kind), config.start_from)
        checkpoint.loaded(task.model, config.start_from)
    wrapped, *optimizers = accelerator.prepare(task, *_optimizers(task, config))
    stateful = [*optimizers, *([accelerator.scaler] if accelerator.scaler else [])]
    first, history = 0, []
    sums: dict[str, list[float]] = defaultdict(list)
    if saved:
        checkpoint.restore(task, saved["task"], run.folder)
        for part, state in zip(stateful, saved["optimizers"], strict=True):
            part.load_state_dict(state)
        first, history = saved["step"], saved["history"]
        sums.update(saved["losses"])
    began = time.monotonic() - (saved["seconds"] if saved else 0)
    accelerator.init_trackers(task.kind, {key: str(value) for key, value in config.model_dump(mode="json").items()})

    if config.start_from and task.validates_start and not saved and accelerator.is_main_process:
        history.append({"step": 0, "seconds": 0, **_validated(task, accelerator)})
        _show(history[-1])
        run.keep(config.start_from)

    budget = _Budget(deadline, accelerator)
    anneals = config.anneal_to_budget and budget.share_left() > 0  # not if setting up took all the time
    time_left = 1.0

    for step, parts in enumerate(batches(task, config, first, accelerator), first):
        torch.manual_seed(hash((config.seed, step, accelerator.process_index)))
        losses = backward(wrapped.train(), parts, accelerator)
        norm = accelerator.clip_grad_norm_(task.parameters(), config.max_grad_norm)
        if not accelerator.scaler and not math.isfinite(norm):
            raise UsageError(f"{run.folder}: the gradient is not finite at step {step}; lower learning_rate")
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * schedule(step, group["start"], config, time_left if anneals else 1.0)
            optimizer.step()
            optimizer.zero_grad()
        for name, loss in losses.items():
            sums[name].append(loss)

        done, seconds = step + 1, time.monotonic() - began
        time_left = budget.share_left()
        out_of_time = time_left <= 0
        due = done % config.validate_every == 0 or done == config.steps or (out_of_time and anneals)
        if accelerator.is_main_process and (due or out_of_time):
            run.save_config()
            if due:
                metrics = _validated(task, accelerator)
                if all(metrics["score"] > row["score"] for row in history):
                    checkpoint.save(run.best, task.kind, task.settings(), task.model)
                means = {f"loss/{name}": float(np.mean(values)) for name, values in sums.items()}
                history.append({"step": done, "seconds": round(seconds), **means, **metrics})
                _show(history[-1])
                accelerator.log(history[-1], done)
                sums.clear()
            progress = {"step": done, "seconds": seconds, "history": history, "losses": dict(sums)}
            states = {"task": checkpoint.trained_state(task), "optimizers": [part.state_dict() for part in stateful]}
            run.save(progress | states)
        if out_of_time and done < config.steps:
            messages.print(f"Out of time at step {done} of {config.steps}. Run the same command to go on.")
            break
    if accelerator.is_main_process and history and (first < config.steps or not run.report.exists()):
        run.save_history(history)  # which the last launch may have been stopped before
        _write_report(task, run, accelerator)
    accelerator.end_training()
    return history


def _validated(task: Task, accelerator: Accelerator, report: Report | None = None) -> dict[str, float]:
    with torch.no_grad(), accelerator.autocast():
        return task.eval().validate(report)


def _show(row: dict[str, float]) -> None:
    messages.print("  ".join(f"{name} {value:.5g}" for name, value in row.items()))


class _Budget:
    """The time that is left for steps, from its creation to a deadline on the monotonic clock."""

    def __init__(self, deadline: float, accelerator: Accelerator) -> None:
        self._deadline, self._accelerator = deadline, accelerator
        self._total = deadline - time.monotonic()

    def share_left(self) -> float:
        """From 1 down to 0, by the mean of all processes' clocks, so that they take the same learning rate."""
        if math.isinf(self._deadline):
            return 1.0
        share = max(0.0, self._deadline - time.monotonic()) / self._total if self._total > 0 else 0.0
        return self._accelerator.reduce(torch.tensor(share, device=self._accelerator.device), "mean").item()


def _write_report(task: Task, run: Run, accelerator: Accelerator) -> None:
    """Report on the best weights, which need not be the last step's."""
    past = History.read(run.folder)
    report = Report(f"Training of {task.kind}: {run.folder.absolute().name}")
    report.table("The kept weights on the validation split", [["Metric", "Value"], *past.best_rows()])
    report.chart("Learning curves", curves([past]))
    checkpoint.loaded(task.model, run.best)
    _validated(task, accelerator, report)
    report.table("Settings", [["Key", "Value"], *past.config.items()], last=True)
    report.write(run.report)


def backward(task: Task, parts: list[Batch], accelerator: Accelerator) -> dict[str, float]:
    """Accumulate the gradients of this process's parts of a batch.

    Returns:
        The mean of each loss over the parts.
    """
    means: dict[str, float] = defaultdict(float)
    for part in parts:
        with nullcontext() if part is parts[-1] else accelerator.no_sync(task):
            losses = task(part)
            accelerator.backward(sum(losses.values()))  # which divides by the number of parts
        for name, loss in losses.items():
            means[name] += loss.item() / len(parts)
    return means


def checked_trackers(names: tuple[str, ...]) -> list[str] | None:
    """Return the trackers as Accelerate takes them.

    Raises:
        UsageError: If one is not installed. Accelerate would go on without it.
    """
    installed = [str(tracker) for tracker in get_available_trackers()] if names else []
    if lacking := [name for name in names if name not in installed]:
        raise UsageError(f"trackers: {lacking[0]} is not installed, or is not one of Accelerate's")
    return list(names) or None


def schedule(step: int, start: int, config: TrainConfig, time_left: float = 1.0) -> float:
    """Compute the learning rate: a linear warm-up, and a linear decay to the end of the steps or of the time.

    Args:
        step: Counted from 0.
        start: The first step at which the parameters train.
        config: Gives the number of steps and of warm-up steps.
        time_left: The share of the time budget that is left.

    Returns:
        A share of the peak learning rate.
    """
    if step < start:
        return 0.0
    warmup = min(1.0, (step - start + 1) / (config.warmup_steps + 1))
    return min(warmup * (config.steps - step) / (config.steps - start), warmup * time_left)


def _optimizers(task: Task, config: TrainConfig) -> list[torch.optim.Optimizer]:
    adamw: list[dict[str, Any]] = []
    muon: list[dict[str, Any]] = []
    for group in task.groups():
        trainable = [parameter for parameter in group.parameters if parameter.requires_grad]
        matrices = [p for p in trainable if p.ndim == 2 and not group.tables]
        others = [p for p in trainable if p.ndim != 2 or group.tables]
        common = {"peak": config.learning_rate * group.rate, "start": group.start}
        if matrices:
            target = muon if config.optimizer == "muon" else adamw
            target.append({"params": matrices, "weight_decay": config.weight_decay, **common})
        if others:
            adamw.append({"params": others, "weight_decay": 0.0, **common})
    optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(adamw, betas=(0.9, 0.98), fused=True)] if adamw else []
    return optimizers + ([Muon(muon, adjust_lr_fn="match_rms_adamw")] if muon else [])
