"""Train the degraded-face branch: from a freshly degraded face to what the published SFace makes of the clean one."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.cache.arrays import aligned_crops, cached_rows
from captionface.datasets.cache.features import FaceSet, encode, training_device
from captionface.datasets.celeba import read_celeba
from captionface.datasets.impostors import read_impostors, wider_crops
from captionface.encoders.branch.data import DetectorErrors
from captionface.encoders.branch.network import DegradedFaceBranch
from captionface.encoders.source import PUBLISHED_SOURCE
from captionface.faces import degrade, occluders
from captionface.io.files import digest
from captionface.metrics.verification import all_pairs, tar_at_far
from captionface.reports.report import Report
from captionface.runtime.graphs import EXACT, Graph
from captionface.runtime.settings import Share
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Task, epoch_rows

MEASURED_PHOTOS = 600  # on which the detector's misalignment is measured


class BranchConfig(TrainConfig):
    """The recipe of the first stage of the shipped branch."""

    run: Path = Path("runs/branch")
    steps: PositiveInt = 4400
    validate_every: PositiveInt = 550
    learning_rate: PositiveFloat = 1.2e-2
    weight_decay: NonNegativeFloat = 0.02
    fairface: Path | None = None  # further faces, without identities
    utkface: Path | None = None
    wider: Path | None = None
    frozen_layers: NonNegativeInt = 7
    clean_share: Share = 0.05
    person_share: NonNegativeFloat = 0.3  # of the target, that comes from the person's other photos
    contrast: NonNegativeFloat = 0.2  # weight of telling the target from every other person's
    local: NonNegativeFloat = 0.5  # weight of matching the clean face's local map
    temperature: PositiveFloat = 0.05
    validation_faces: PositiveInt = 1200


class BranchTask(Task):
    """Distils the published SFace's view of a clean face into the branch's view of a degraded one."""

    kind = "branch"
    model: DegradedFaceBranch
    vectors: Tensor  # the published SFace's, of each training face
    people: Tensor  # for each of those faces, the mean over its person's
    identities: Tensor

    def __init__(self, config: BranchConfig) -> None:
        super().__init__()
        self.config = config
        splits = read_celeba(config.data)
        self.held_out = FaceSet(splits["validation"], PUBLISHED_SOURCE)
        paths = [photo.path for photo in splits["train"]]
        self._misalignment = DetectorErrors(paths[:: -(-len(paths) // MEASURED_PHOTOS)])
        sets = [aligned_crops(paths)]
        for root in filter(None, (config.fairface, config.utkface)):
            sets.append(aligned_crops([person.path for person in read_impostors(root)["train"]]))
        if config.wider:
            sets.append((crops := wider_crops(config.wider), np.ones(len(crops), bool)))
        self._faces = [crops[row] for crops, found in sets for row in np.flatnonzero(found)]  # views of mapped files
        known = np.unique([photo.identity for photo in splits["train"]], return_inverse=True)[1][sets[0][1]]
        identities = torch.tensor([*known, *range(known.max() + 1, known.max() + 1 + len(self._faces) - len(known))])
        self._teacher = PUBLISHED_SOURCE.graph("cpu" if training_device() == EXACT else training_device())
        own = torch.tensor(np.concatenate([_vectors(self._teacher, crops)[found] for crops, found in sets]))
        people = F.normalize(torch.zeros(int(identities.max()) + 1, own.shape[1]).index_add(0, identities, own))
        self.register_buffer("vectors", own, False)
        self.register_buffer("people", people[identities], False)
        self.register_buffer("identities", identities, False)
        self.model = DegradedFaceBranch(config.frozen_layers)

    def settings(self) -> dict[str, Any]:
        return {"frozen_layers": self.config.frozen_layers}

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        rows = epoch_rows(len(self._faces), self.config.batch_size, step, self.config.seed)
        clean = np.stack([self._faces[row][:, :: rng.choice([1, -1])] for row in rows])
        poor = [
            crop
            if rng.random() < self.config.clean_share
            else degrade.random_degradation(crop, rng, self._misalignment)
            for crop in clean
        ]
        return {"rows": torch.tensor(rows), "clean": torch.tensor(clean), "poor": torch.tensor(np.stack(poor))}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rows, config = batch["rows"], self.config
        # The clean face is mirrored half the time, unlike that of `vectors`.
        seen, clean_map = map(self.on_device, self._teacher(batch["clean"].cpu().numpy()))
        targets = F.normalize(F.normalize(seen + self.vectors[rows]).lerp(self.people[rows], config.person_share))
        vectors, local = self.model(batch["poor"])
        cosine = (vectors * targets).sum(1)
        others = (vectors @ self.vectors.T).float().masked_fill(self.identities[rows, None] == self.identities, -1)
        logits = torch.cat([cosine[:, None], others], dim=1) / config.temperature
        return {
            "cosine": 1 - cosine.mean(),
            "contrast": config.contrast * F.cross_entropy(logits, torch.zeros_like(rows)),
            "local": config.local * F.mse_loss(local.float(), clean_map) / clean_map.square().mean(),
        }

    def validate(self, report: Report | None = None) -> dict[str, float]:
        faces = self.held_out
        rows = np.argsort(faces.identities, kind="stable")[: self.config.validation_faces]
        parts = np.array_split(rows, max(1, len(rows) // 32))
        metrics = {}
        degradations: dict[str, degrade.Degradation] = {
            "16px": degrade.named("16px"),
            "mask": lambda crop, rng: occluders.wearing(crop, occluders.face_mask(rng)),
            "mixed": degrade.random_degradation,
        }
        for name, degradation in degradations.items():
            probes = np.concatenate([encode(self.model, faces.degraded(part, degradation))[0] for part in parts])
            pairs = all_pairs(faces.vectors[rows], probes, faces.identities[rows])
            if report:
                sides = faces.vectors[rows], probes
                report.all_pairs("branch", name, sides, faces.identities[rows], partial(faces.pair, rows, degradation))
            metrics[f"tar/{name}"] = tar_at_far(*pairs, 1e-4).tar
        return {**metrics, "score": float(np.mean(list(metrics.values())))}


def _vectors(teacher: Graph, crops: np.ndarray) -> np.ndarray:
    """The teacher's vectors for crops that are mapped from the cache."""
    assert isinstance(crops, np.memmap)
    return cached_rows("published", digest(str(crops.filename)), len(crops), lambda r: teacher(crops[r])[:1], 64)[0]
