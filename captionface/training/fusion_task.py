"""Train CaptionFace on cached features."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from captionface.data.caption_pool import CaptionPool
from captionface.data.celeba import captioned, read_celeba
from captionface.data.features import FaceSet
from captionface.data.views import TextFeatures, Views, damaged_features
from captionface.metrics.verification import all_pairs, tar_at_far
from captionface.model.network import CaptionFaceNetwork, CaptionFaceShape
from captionface.model.objective import LossOptions, LossWeights, Objective
from captionface.runtime.files import sha256
from captionface.runtime.settings import Share
from captionface.training.config import FeatureConfig
from captionface.training.task import Batch, Group, Task, epoch_rows


class CaptionFaceConfig(FeatureConfig):
    run: Path = Path("runs/captionface")
    steps: PositiveInt = 450
    batch_size: Annotated[int, Field(gt=0, multiple_of=2)] = 256
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.1
    warmup_steps: NonNegativeInt = 30
    validate_every: PositiveInt = 225
    clean_share: Share = 0.5
    drop_captions: Share = 0.4  # 1 trains the no-text control's fusion
    swap_captions: Share = 0.1
    shape: CaptionFaceShape = CaptionFaceShape()
    losses: LossWeights = LossWeights()
    options: LossOptions = LossOptions()


class CaptionFaceTask(Task):
    kind = "captionface"
    model: CaptionFaceNetwork

    def __init__(self, config: CaptionFaceConfig) -> None:
        super().__init__()
        self.config = config
        splits = read_celeba(config.data)
        captioned(splits["train"], config.data)
        self.faces, self.held_out = FaceSet(splits["train"]), FaceSet(splits["validation"])
        self.views = Views(self.faces, config.branch_file, config.damaged_views)
        self.pool = CaptionPool(self.faces.photos, descriptions=True)
        self.texts = TextFeatures(self.pool.texts)
        self.rows = np.flatnonzero(self.pool.has_caption)
        self.rows = self.rows[np.argsort(self.faces.identities[self.rows], kind="stable")]
        people = self.faces.identities[self.rows]
        self.first, self.end = people.searchsorted(people, "left"), people.searchsorted(people, "right")

        self.held_out_poor = damaged_features(self.held_out, config.branch_file, "16px")
        pool = CaptionPool(self.held_out.photos, descriptions=False)
        self.held_out_rows = np.flatnonzero(pool.has_caption)
        self.held_out_texts = TextFeatures([pool.texts[pool.choices[row][0]] for row in self.held_out_rows])

        self.model = CaptionFaceNetwork(config.shape)
        self.objective = Objective(int(people.max()) + 1, config.shape.width, config.losses, config.options)

    def settings(self) -> dict[str, Any]:
        return {"shape": self.config.shape.model_dump(), "branch": sha256(self.config.branch_file)}

    def groups(self) -> list[Group]:
        return [Group(list(self.model.parameters())), Group(list(self.objective.parameters()), tables=True)]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        config = self.config
        places = epoch_rows(len(self.rows), config.batch_size // 2, step, config.seed)
        first, count = self.first[places], (self.end - self.first)[places]
        # Another photo of the person, or the same one where there is no other.
        partners = first + (places - first + rng.integers(1, np.maximum(count, 2))) % count
        rows = self.rows[np.stack([places, partners], axis=1).ravel()]
        captions = self.pool.pick(rows, rng)
        arrays = {
            **self.views.sample(rows, config.clean_share, rng),
            **self.texts.take(captions),
            "clean_vector": self.faces.clean[0][rows],
            "identity": self.faces.identities[rows],
            "labels": self.faces.attributes[rows],
            "stated": self.pool.attributes[captions],
            "dropped": rng.random(len(rows)) < config.drop_captions,
            "swapped": rng.random(len(rows)) < config.swap_captions,
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return dict(self.objective(self.model, batch))

    def validate(self) -> dict[str, float]:
        rows, model = self.held_out_rows, self.model
        outputs = []
        for part in np.array_split(np.arange(len(rows)), max(1, len(rows) // 128)):
            tokens, mask = map(self.on_device, self.held_out_texts.take(part).values())
            text = model.text(tokens.float(), mask)
            silence = (text[0], text[1][:, :1]), torch.zeros_like(mask[:, :1])
            (clean, clean_map), (poor, poor_map) = (
                [self.on_device(array[rows[part]]) for array in view]
                for view in (self.held_out.clean, self.held_out_poor)
            )
            clean_image, poor_image = model.image(clean, clean_map), model.image(poor, poor_map)
            fused = [model.fuse(clean, clean_image, *silence), model.fuse(clean, clean_image, text, mask)]
            fused += [model.fuse(poor, poor_image, *silence), model.fuse(poor, poor_image, text, mask)]
            outputs.append(list(map(model.crowding.allow_for, fused)))
        vectors = [torch.cat(parts).float().cpu().numpy() for parts in zip(*outputs, strict=True)]
        figures = {
            f"tar/{name}": tar_at_far(*all_pairs(vectors[0], v, self.held_out.identities[rows]), 1e-4).tar
            for name, v in zip(("clean", "clean+text", "16px", "16px+text"), vectors, strict=True)
        }
        return {**figures, "score": float(np.mean(list(figures.values())))}
