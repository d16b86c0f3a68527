"""Prepare each step's batch, ahead of the loop if the config asks for workers."""

import multiprocessing
import sys
from collections.abc import Iterable, Iterator

import numpy as np
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.utils.data import DataLoader, Dataset

from captionface.errors import UsageError
from captionface.runtime.threads import in_order
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Task


def batches(task: Task, config: TrainConfig, first: int, accelerator: Accelerator) -> Iterator[list[Batch]]:
    """Draw the batches of a run.

    Workers are forked processes on Linux. Where processes are spawned they are threads, because a spawned worker
    would need its own pickled copy of the task, with the model and the whole feature cache.

    Args:
        task: Draws the samples.
        config: Gives the seed, the last step and the number of workers.
        first: The step to begin with.
        accelerator: Gives the device and this process's rank.

    Yields:
        For each step, this process's parts of the batch, on its device.

    Raises:
        UsageError: If the batch cannot be cut into equal parts.
    """
    dataset, steps = _Steps(task, config, accelerator), range(first, config.steps)
    pinned = accelerator.device.type == "cuda"
    prepared: Iterable[list[Batch]]
    if config.workers and not _can_fork():
        prepared = in_order(dataset.__getitem__, steps, threads=config.workers, ahead=2 * config.workers)
    else:
        prepared = DataLoader(
            dataset,
            batch_size=None,
            sampler=steps,
            num_workers=config.workers,
            pin_memory=pinned,
            multiprocessing_context="fork" if config.workers else None,
        )
    for parts in prepared:
        yield send_to_device(parts, accelerator.device, non_blocking=pinned)


def _can_fork() -> bool:
    """Linux can, whatever Python's default is, unless the program asked for spawned processes."""
    return sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) != "spawn"


class _Steps(Dataset[list[Batch]]):
    """Every process draws the whole batch, and keeps its share of each part that the gradient is accumulated over."""

    def __init__(self, task: Task, config: TrainConfig, accelerator: Accelerator) -> None:
        self.task, self.config = task, config
        self.process, self.processes = accelerator.process_index, accelerator.num_processes

    def __getitem__(self, step: int) -> list[Batch]:
        batch = self.task.batch(step, np.random.default_rng([self.config.seed, step]))
        count = self.processes * self.config.accumulate
        if any(len(values) % (count * self.task.together) for values in batch.values()):
            raise UsageError(f"batch_size: the batch cannot be cut into {count} equal shares (processes × accumulate)")
        shares = range(self.process, count, self.processes)
        return [{name: values.tensor_split(count)[share] for name, values in batch.items()} for share in shares]
