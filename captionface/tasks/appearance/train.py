"""Train a network for age, gender or race on faces or eye regions, alone or under a teacher."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from captionface.datasets.cache.arrays import cached_rows
from captionface.datasets.cache.features import inference_device
from captionface.datasets.people import UNKNOWN
from captionface.errors import DataError, UsageError, WeightsError
from captionface.faces.augment import vary_colours
from captionface.faces.degrade import jitter
from captionface.io.files import digest
from captionface.reports.report import Report
from captionface.runtime.graphs import in_batches, on_arrays
from captionface.runtime.settings import Share
from captionface.tasks.appearance import losses
from captionface.tasks.appearance.data import PeopleLayout, PeopleSet, read_people
from captionface.tasks.appearance.evaluate import show_traits
from captionface.tasks.appearance.network import AppearanceNetwork, AppearanceShape
from captionface.tasks.appearance.predictor import AppearanceEstimator, age_quantile, bucket_of
from captionface.training.config import Optimizer, TrainConfig
from captionface.training.task import Batch, Group, Task, epoch_rows


class AppearanceConfig(TrainConfig):
    """A MobileNetV2 for age, gender and race on UTKFace, without a teacher."""

    data: Path = Path("data/utkface")
    run: Path = Path("runs/appearance")
    steps: PositiveInt = 1200
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 1.5e-3
    weight_decay: NonNegativeFloat = 0.05
    max_grad_norm: PositiveFloat = 5.0
    validate_every: PositiveInt = 600
    layout: PeopleLayout = "utkface"
    shape: AppearanceShape = AppearanceShape()
    head_rate: PositiveFloat = 2  # times the learning rate, for all that is not pretrained
    frozen_through: str | None = None  # a module of the backbone, such as layer1; neither it nor those before it learn
    balance: bool = False  # draw each class of the first trait equally often; for age, each bucket
    validation_faces: PositiveInt = 2000
    teacher: Path | None = None
    alpha: Share = 0.7  # the weight of the teacher's terms; the labels' get the rest
    temperature: PositiveFloat = 3


class AppearanceTask(Task):
    """Learns each trait from its labels and, if there is one, from a teacher's cached estimates."""

    kind = "appearance"
    model: AppearanceNetwork

    def __init__(self, config: AppearanceConfig) -> None:
        super().__init__()
        self.config, shape = config, config.shape
        splits = read_people(config.data, config.layout)
        self.people = PeopleSet(splits["train"], shape.region)
        self.held_out = PeopleSet(splits["validation"], shape.region)
        if lacking := [trait for trait in shape.traits if (self.people.labels[trait] == UNKNOWN).all()]:
            raise DataError(f"{config.data}: has no {lacking[0]} labels; take it out of shape.traits")
        self.rows = np.flatnonzero(self.people.found)
        if config.balance:
            labels = self.people.labels[shape.traits[0]][self.rows]
            self.rows = balanced(self.rows, bucket_of(labels.mean(1)) if labels.ndim > 1 else labels)
        self.taught = self._teacher_probabilities(config.teacher) if config.teacher else {}
        torch.manual_seed(config.seed)
        self.model = AppearanceNetwork(shape)
        if config.frozen_through:
            last = dict(self.model.backbone.named_modules()).get(config.frozen_through)
            if last is None:
                raise UsageError(f"frozen_through: {shape.backbone} has no module {config.frozen_through}")
            last.register_forward_hook(lambda module, inputs, output: output.detach())

    def _teacher_probabilities(self, path: Path) -> dict[str, np.ndarray]:
        teacher, shape = AppearanceEstimator(path, inference_device()), self.config.shape
        if not set(shape.traits) <= set(teacher.traits):
            raise WeightsError(f"{path}: estimates only {', '.join(teacher.traits)}")
        seen = PeopleSet(self.people.people, teacher.region)

        def compute(rows: range) -> list[np.ndarray]:
            return list(teacher.estimate(seen.crops[rows]).probabilities.values())

        return dict(zip(teacher.traits, cached_rows("taught", digest(seen.key, path), len(seen), compute), strict=True))

    def settings(self) -> dict[str, Any]:
        """Return what it takes to build the network again."""
        return {"shape": self.config.shape.model_dump()}

    def groups(self) -> list[Group]:
        """Return the parameters by learning rate."""
        new = [p for name, p in self.model.named_parameters() if name.startswith(("backbone.skips", "backbone.mix"))]
        heads = list(self.model.heads.parameters())
        rest = [p for p in self.model.parameters() if all(p is not other for other in new + heads)]
        return [Group(rest), Group(new, self.config.head_rate), Group(heads, self.config.head_rate, tables=True)]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Draw crops, mirrored, moved and recoloured at random, with their targets."""
        rows = self.rows[epoch_rows(len(self.rows), self.config.batch_size, step, self.config.seed)]
        crops = [
            vary_colours(jitter(crop[:, :: rng.choice([1, -1])], rng, 1.5), rng) for crop in self.people.crops[rows]
        ]
        arrays = {"crops": np.stack(crops)} | {trait: labels[rows] for trait, labels in self.people.labels.items()}
        arrays |= {f"taught/{trait}": probabilities[rows] for trait, probabilities in self.taught.items()}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Return each trait's loss against the labels, and against the teacher."""
        alpha, result = self.config.alpha if self.taught else 0, {}
        for trait, logits in self.model.logits(self.model.features(batch["crops"])).items():
            hard = losses.age_loss if trait == "age" else losses.class_loss
            result[trait] = (1 - alpha) * hard(logits, batch[trait]).mean()
            if (taught := batch.get(f"taught/{trait}")) is not None:
                if trait == "age":
                    soft = losses.soft_age_loss(logits, taught)
                else:
                    soft = losses.soft_class_loss(logits, taught, self.config.temperature)
                result[f"soft_{trait}"] = alpha * soft.mean()
        return result

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Return the age's mean absolute error and the other traits' accuracies."""
        people, estimate = self.held_out, on_arrays(self.model)
        rows = np.flatnonzero(people.found)[: self.config.validation_faces]
        metrics, score = {}, 0.0
        estimates = dict(zip(self.config.shape.traits, in_batches(estimate, people.crops[rows])[1:], strict=True))
        if report:
            show_traits(report, people, rows, estimates)
        for trait, probabilities in estimates.items():
            labels = people.labels[trait][rows]
            if trait == "age":
                metrics["age_mae"] = float(abs(age_quantile(probabilities) - labels.mean(1)).mean())
                score -= metrics["age_mae"] / losses.AGE_UNIT
            else:
                metrics[trait] = float((probabilities.argmax(1) == labels)[labels != UNKNOWN].mean())
                score += metrics[trait]
        return {**metrics, "score": score}


def balanced(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the rows, with those of each smaller class repeated until it is as large as the largest."""
    names, sizes = np.unique(classes, return_counts=True)
    return np.concatenate([np.resize(rows[classes == name], sizes.max()) for name in names])
