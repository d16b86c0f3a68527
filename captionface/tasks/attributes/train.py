"""Train the 40-attribute estimator on cached features."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from captionface.layers.attribute_loss import attribute_loss
from captionface.reports.report import Report
from captionface.runtime.graphs import on_arrays
from captionface.runtime.settings import Share
from captionface.tasks.attributes.network import AttributeNetwork, AttributeShape
from captionface.tasks.attributes.predictor import thumbnails
from captionface.text.attributes import NAMES, PRESENT
from captionface.training.feature_task import FeatureConfig, FeatureTask
from captionface.training.task import Batch, epoch_rows


class AttributeConfig(FeatureConfig):
    """Five heads on SFace's cached features of CelebA."""

    run: Path = Path("runs/attributes")
    steps: PositiveInt = 1000
    batch_size: PositiveInt = 192
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.2
    clean_share: Share = 0.8
    shape: AttributeShape = AttributeShape()
    layout: Literal["celeba"] = "celeba"  # no other has the labels
    encoder: Literal["sface"] = "sface"  # a gallery's attributes are the same whichever encoder makes its vectors


class AttributeTask(FeatureTask):
    """Learns CelebA's 40 labels from clean and degraded faces."""

    kind = "attributes"
    model: AttributeNetwork

    def __init__(self, config: AttributeConfig) -> None:
        super().__init__(config)
        self.config = config
        self.load_training_faces()
        self.held_out = self.face_set(self.splits["validation"])
        self.model = AttributeNetwork(config.shape)

    def settings(self) -> dict[str, Any]:
        """Return what it takes to build the network again."""
        return {"shape": self.config.shape.model_dump()}

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Draw features and thumbnails, with their labels."""
        rows = epoch_rows(len(self.faces), self.config.batch_size, step, self.config.seed)
        views = self.views.draw(len(rows), self.config.clean_share, rng)
        arrays = self.views.features(rows, views)
        arrays |= {"thumbnail": thumbnails(self.views.crops(rows, views)), "labels": self.faces.attributes[rows]}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Return the members' mean loss. Trained on their mean vote, they would err together."""
        votes = self.model.votes(batch["vector"], batch["local"].float(), batch["thumbnail"])
        return {"attributes": attribute_loss(votes, batch["labels"].expand_as(votes))}

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Return the accuracy over all 40 attributes as the score."""
        faces, estimate = self.held_out, on_arrays(self.model)
        parts = np.array_split(np.arange(len(faces)), max(1, len(faces) // 128))
        probabilities = [
            estimate(*(array[rows] for array in faces.clean), thumbnails(faces.crops(rows)))[0] for rows in parts
        ]
        if report:
            labels = faces.attributes == PRESENT
            report.attributes(NAMES, labels, np.concatenate(probabilities), lambda row: faces.crops(np.array(row)))
        return {"score": float(np.mean((np.concatenate(probabilities) > 0.5) == (faces.attributes == PRESENT)))}
