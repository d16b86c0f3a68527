"""A network of one hidden layer that is too small to be worth exporting. It runs in NumPy."""

from dataclasses import dataclass

import numpy as np

BATCH = 256


@dataclass(frozen=True)
class Perceptron:
    """Two layers with a ReLU between them. Each matrix has its bias as the last row.

    Attributes:
        hidden: [inputs + 1, units].
        output: [units + 1, outputs].
    """

    hidden: np.ndarray
    output: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Map [rows, inputs] to [rows, outputs]."""
        # BLAS would wake threads that then spin for longer than a batch of faces takes to encode.
        hidden = np.einsum("ri,ih->rh", inputs, self.hidden[:-1], optimize=len(inputs) > BATCH) + self.hidden[-1]
        return np.maximum(0, hidden) @ self.output[:-1] + self.output[-1]

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, units: int, steps: int = 2000) -> Perceptron:
        """Train one, always from the same seed.

        Args:
            inputs: [rows, inputs].
            targets: [rows]: numbers to regress, or integer classes, for which the outputs are logits.
            units: The hidden layer's width.
            steps: Of AdamW.

        Returns:
            The network, with the inputs' standardisation folded into its first layer.
        """
        import torch
        from torch import nn
        from torch.nn import functional as F

        torch.manual_seed(0)
        x, y = torch.tensor(inputs, dtype=torch.float32), torch.tensor(targets)
        mean, spread = x.mean(0), x.std(0) + 0.3 * x.std(0).mean()
        x = (x - mean) / spread
        first, second = nn.Linear(x.shape[1], units), nn.Linear(units, 1 if y.is_floating_point() else int(y.max()) + 1)
        network = nn.Sequential(nn.Dropout(0.05), first, nn.ReLU(), second)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03 * x.shape[1] ** -0.5, steps, pct_start=0.1)
        for rows in torch.randint(len(x), (steps, BATCH)):
            found = network(x[rows])
            loss = (
                F.mse_loss(found[:, 0], y[rows].float()) if y.is_floating_point() else F.cross_entropy(found, y[rows])
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        with torch.no_grad():
            hidden = torch.vstack([(first.weight / spread).T, first.bias - first.weight @ (mean / spread)])
            return cls(hidden.numpy(), torch.vstack([second.weight.T, second.bias]).numpy())
