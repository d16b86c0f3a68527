"""A `runtime.perceptron.Perceptron` on tensors."""

import numpy as np
import torch
from torch import Tensor, nn


class FixedPerceptron(nn.Module):
    """Maps [rows, inputs] to [rows, outputs]. Gradients pass through it, but it does not train.

    Args:
        hidden, output: Its two matrices, each with the bias as the last row.
    """

    hidden: Tensor
    output: Tensor

    def __init__(self, hidden: np.ndarray, output: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("hidden", torch.tensor(hidden, dtype=torch.float32))
        self.register_buffer("output", torch.tensor(output, dtype=torch.float32))

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the outputs for some rows of inputs."""
        return (inputs @ self.hidden[:-1] + self.hidden[-1]).relu() @ self.output[:-1] + self.output[-1]
