"""What a task gives the training loop."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from captionface.reports.report import Report

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Group:
    """Parameters that share a learning rate."""

    parameters: list[nn.Parameter]
    rate: float = 1.0  # times the config's
    start: int = 0  # they stay as they are until this step
    tables: bool = False  # matrices whose rows are looked up, which Muon does not suit


class Task(nn.Module):
    """A model with its data, losses and metrics. Parameters outside `model` are used in training only.

    A task seeds PyTorch just before it makes its model, since filling a cache may have drawn random numbers.
    """

    kind: str  # names the weights in their file
    model: nn.Module
    together = 1  # rows of a batch that must not be parted

    def settings(self) -> dict[str, Any]:
        """What it takes to build `model` again."""
        raise NotImplementedError

    def check_start(self, settings: dict[str, Any], path: Path) -> None:
        """Refuse to start from weights that have the right shapes but were made for something else."""

    def groups(self) -> list[Group]:
        return [Group(list(self.parameters()))]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """The step's samples, along the first axis of each tensor. All chance comes from `rng`."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted losses by name. The loop minimises their sum."""
        raise NotImplementedError

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Figures on held-out identities. The weights with the highest `score` are kept.

        A report gets whatever shows how those figures came about.
        """
        raise NotImplementedError

    def on_device(self, array: np.ndarray | Tensor) -> Tensor:
        tensor = array if isinstance(array, Tensor) else torch.tensor(array)
        return tensor.to(next(self.parameters()).device)


def epoch_rows(count: int, size: int, step: int, seed: int) -> np.ndarray:
    """The rows of a step's batch, such that each row is used once before any is used again."""
    epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), count)
    orders = ((epoch, np.random.default_rng([seed, epoch, count]).permutation(count)) for epoch in np.unique(epochs))
    return np.concatenate([order[places[epochs == epoch]] for epoch, order in orders])
