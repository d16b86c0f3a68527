"""Train the expression network."""

import zlib
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.cache.features import inference_device
from captionface.errors import DataError
from captionface.faces import augment
from captionface.faces.frame import framed
from captionface.reports.report import Report
from captionface.runtime.graphs import in_batches, on_arrays
from captionface.tasks.expression.data import ExpressionSet, read_expressions
from captionface.tasks.expression.network import ExpressionNetwork
from captionface.tasks.expression.predictor import EXPRESSIONS, SIDE, Input
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Group, Task, epoch_rows

FOLDS = 3


class ExpressionConfig(TrainConfig):
    """A small residual network on FER2013's grey faces."""

    data: Path = Path("data/fer2013")  # or AI Blitz's CSV, with input=given
    run: Path = Path("runs/expression")
    steps: PositiveInt = 3000
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 8e-3
    weight_decay: NonNegativeFloat = 0.1
    max_grad_norm: PositiveFloat = 5.0
    validate_every: PositiveInt = 1000
    input: Input = "pixels"
    fold: Annotated[int, Field(ge=0, lt=FOLDS)] | None = None  # validate on this part of the training split instead


def folds_of(faces: ExpressionSet) -> np.ndarray:
    """Return each sample's fold. Copies of one sample share it."""
    return np.array([zlib.crc32(f"fold {identity}".encode()) % FOLDS for identity in faces.identities])


class ExpressionTask(Task):
    """Learns a data set's own classes, and the three expressions that they add up to."""

    kind = "expression"
    model: ExpressionNetwork

    def __init__(self, config: ExpressionConfig) -> None:
        super().__init__()
        self.config, splits = config, read_expressions(config.data)
        self.faces = self.held_out = ExpressionSet(splits["train"], config.input, config.data, inference_device())
        if config.fold is None:
            self.held_out = ExpressionSet(splits["validation"], config.input, config.data, inference_device())
            self.rows, self.held_out_rows = (np.arange(len(own.labels)) for own in (self.faces, self.held_out))
        else:
            inside = folds_of(self.faces) == config.fold
            self.rows, self.held_out_rows = np.flatnonzero(~inside), np.flatnonzero(inside)
            if inside.all() or not inside.any():
                raise DataError(f"{config.data}: too small for {FOLDS} folds")
        torch.manual_seed(config.seed)
        self.model = ExpressionNetwork(**self.settings())

    def settings(self) -> dict[str, Any]:
        """Return what it takes to build the network again."""
        return {"input": self.config.input, "width": self.faces.inputs.shape[1], "groups": self.faces.groups}

    def groups(self) -> list[Group]:
        """Return the parameters by learning rate."""
        return [Group(list(self.model.body.parameters())), Group(list(self.model.head.parameters()), 0.5, tables=True)]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Draw samples. Grey faces are moved, and half of them partly covered."""
        rows = self.rows[epoch_rows(len(self.rows), self.config.batch_size, step, self.config.seed)]
        inputs = self.faces.inputs[rows]
        if self.config.input == "pixels":
            varied = (framed(face, augment.random_framing(rng, SIDE, SIDE, degrees=7)[0], SIDE) for face in inputs)
            inputs = np.stack([augment.cover_patch(face, rng) if rng.random() < 0.5 else face for face in varied])
        arrays = {"inputs": inputs, "labels": self.faces.labels[rows], "expressions": self.faces.expressions[rows]}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Return the cross-entropy of the classes, and of the expressions."""
        logits = self.model.logits(batch["inputs"])
        return {
            "class": F.cross_entropy(logits, batch["labels"], label_smoothing=0.05),
            "expression": F.nll_loss(self.model.grouped(logits).add(1e-6).log(), batch["expressions"]),
        }

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Return the expressions' weighted F1."""
        rows = self.held_out_rows
        truth, probabilities = (
            self.held_out.expressions[rows],
            in_batches(on_arrays(self.model), self.held_out.inputs[rows])[0],
        )
        if report:
            pictures = self.held_out.pictures
            report.classes(
                "expression", EXPRESSIONS, truth, probabilities, None if pictures is None else pictures[rows]
            )
        score = float(f1_score(truth, probabilities.argmax(axis=1), average="weighted"))
        return {"weighted_f1": score, "score": score}
