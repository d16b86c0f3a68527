"""What a task gives the training loop."""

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
    """Parameters that share a learning rate.

    Attributes:
        parameters: Frozen ones among them are ignored.
        rate: A factor on the config's learning rate.
        start: The first step at which they train.
        tables: Whether their matrices are embedding tables, which Muon does not suit.
    """

    parameters: list[nn.Parameter]
    rate: float = 1.0
    start: int = 0
    tables: bool = False


class Task(nn.Module):
    """A model with its data, losses and metrics.

    A task seeds PyTorch just before it makes its model, since filling a cache may have drawn random numbers.

    Attributes:
        kind: Names the weights in their file.
        model: What is saved. Parameters outside it are used in training only.
        together: How many consecutive rows of a batch must go to the same process.
        validates_start: Whether the weights of `start_from` are validated as step 0, and kept unless they are beaten.
    """

    kind: str
    model: nn.Module
    together = 1
    validates_start = False

    def settings(self) -> dict[str, Any]:
        """Return what it takes to build `model` again, as JSON values."""
        raise NotImplementedError

    def check_start(self, settings: dict[str, Any], path: Path) -> None:
        """Refuse to start from weights that have the right shapes but were made for something else."""

    def groups(self) -> list[Group]:
        """Return the parameters to train, by learning rate."""
        return [Group(list(self.parameters()))]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Draw a step's samples. Workers may call this for several steps at once.

        Args:
            step: Counted from 0.
            rng: The only source of randomness, so that a resumed run draws the same.

        Returns:
            Tensors on the CPU, with the samples along their first axis.
        """
        raise NotImplementedError

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Compute the weighted losses by name. The loop minimises their sum."""
        raise NotImplementedError

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Evaluate on held-out identities.

        Args:
            report: Gets charts and examples that show how the metrics came about.

        Returns:
            Metrics by name. The weights with the highest `score` are kept.
        """
        raise NotImplementedError

    def on_device(self, array: np.ndarray | Tensor) -> Tensor:
        """Copy an array to the model's device."""
        tensor = array if isinstance(array, Tensor) else torch.tensor(array)
        return tensor.to(next(self.parameters()).device)


def epoch_rows(count: int, size: int, step: int, seed: int) -> np.ndarray:
    """Choose a step's rows, such that each is used once before any is used again.

    Args:
        count: The rows of the data set.
        size: The rows of a batch.
        step: Counted from 0.
        seed: Decides each epoch's order.
    """
    epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), count)
    orders = ((epoch, np.random.default_rng([seed, epoch, count]).permutation(count)) for epoch in np.unique(epochs))
    return np.concatenate([order[places[epochs == epoch]] for epoch, order in orders])
