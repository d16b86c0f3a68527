"""Train the degraded-face branch and its damage estimator on freshly damaged faces."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.data.celeba import read_celeba
from captionface.data.features import FaceSet, encode
from captionface.encoders.branch import DegradedFaceBranch
from captionface.encoders.sface import SFace
from captionface.faces import degrade
from captionface.metrics.verification import all_pairs, tar_at_far
from captionface.reports.report import Report
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Group, Task, epoch_rows


class BranchConfig(TrainConfig):
    run: Path = Path("runs/branch")
    steps: PositiveInt = 4400
    validate_every: PositiveInt = 550
    learning_rate: PositiveFloat = 1.2e-2
    weight_decay: NonNegativeFloat = 0.02
    frozen_layers: NonNegativeInt = 7
    person_share: NonNegativeFloat = 0.3  # of the target, that comes from the person's other photos
    contrast: NonNegativeFloat = 0.2  # weight of telling the target from every other person's
    temperature: PositiveFloat = 0.05
    validation_faces: PositiveInt = 2000


class BranchTask(Task):
    kind = "branch"
    model: DegradedFaceBranch
    targets: Tensor
    identities: Tensor

    def __init__(self, config: BranchConfig) -> None:
        super().__init__()
        self.config = config
        splits = read_celeba(config.data)
        self.train_set, self.held_out = FaceSet(splits["train"]), FaceSet(splits["validation"])
        self.model = DegradedFaceBranch(config.frozen_layers)
        self.frozen = SFace.pretrained()
        identities = torch.tensor(self.train_set.identities)
        own = F.normalize(torch.tensor(self.train_set.clean[0] + self.train_set.mirrored))
        person = F.normalize(torch.zeros(int(identities.max()) + 1, own.shape[1]).index_add(0, identities, own))
        self.register_buffer("targets", F.normalize(own.lerp(person[identities], config.person_share)), False)
        self.register_buffer("identities", identities, False)

    def settings(self) -> dict[str, Any]:
        return {"frozen_layers": self.config.frozen_layers}

    def groups(self) -> list[Group]:
        return [Group(list(self.model.encoder.parameters())), Group(list(self.model.damage.parameters()), rate=0.25)]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        rows = epoch_rows(len(self.train_set), self.config.batch_size, step, self.config.seed)
        crops = self.train_set.crops(rows)
        poor = [degrade.mirror_and_damage(crop, rng) for crop in crops]
        # The estimator's labels cost a pass through the frozen encoder, so it gets a few faces, many of them mild.
        few = max(2, len(rows) // 8)
        mild = [degrade.low_resolution(crop, int(rng.integers(20, 80))) for crop in crops[: few // 2]]
        rated = mild + [degrade.random_damage(crop, rng) for crop in crops[few // 2 : few]]
        arrays = {"rows": rows, "poor": np.stack(poor), "rated": np.stack(rated), "unharmed": crops[: few // 2]}
        arrays["rated_vectors"] = self.train_set.clean[0][rows[:few]]
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rows = batch["rows"]
        vectors = self.model.encoder(batch["poor"])[0]
        cosine = (vectors * self.targets[rows]).sum(1)
        others = (vectors @ self.targets.T).float().masked_fill(self.identities[rows, None] == self.identities, -1)
        logits = torch.cat([cosine[:, None], others], dim=1) / self.config.temperature
        damage = 1 - (self.frozen(batch["rated"])[0] * batch["rated_vectors"]).sum(1)
        (estimate,) = self.model.damage(torch.cat([batch["rated"], batch["unharmed"]]))
        return {
            "cosine": 1 - cosine.mean(),
            "contrast": self.config.contrast * F.cross_entropy(logits, torch.zeros_like(rows)),
            "damage": F.l1_loss(estimate, F.pad(damage.clamp(0, 1), (0, len(batch["unharmed"])))),
        }

    def validate(self, report: Report | None = None) -> dict[str, float]:
        faces = self.held_out
        rows = np.argsort(faces.identities, kind="stable")[: self.config.validation_faces]
        parts = np.array_split(rows, max(1, len(rows) // 32))
        figures = {}
        damages = {name: degrade.named(name) for name in ("16px", "turbulence3")} | {"mixed": degrade.random_damage}
        for name, damage in damages.items():
            probes = np.concatenate([encode(self.model.encoder, faces.damaged(part, damage))[0] for part in parts])
            pairs = all_pairs(faces.clean[0][rows], probes, faces.identities[rows])
            if report:
                sides = faces.clean[0][rows], probes
                report.all_pairs("branch", name, sides, faces.identities[rows], partial(faces.pair, rows, damage))
            figures[f"tar/{name}"] = tar_at_far(*pairs, 1e-4).tar
        return {**figures, "score": float(np.mean(list(figures.values())))}
