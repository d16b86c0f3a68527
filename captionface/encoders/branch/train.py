"""Train the degraded-face branch: from a freshly degraded face to what the published SFace makes of the clean one."""

from __future__ import annotations

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from accelerate import PartialState
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.cache.arrays import aligned_crops, cached_rows
from captionface.datasets.cache.features import FaceSet, encode
from captionface.datasets.celeba import read_celeba
from captionface.datasets.impostors import read_impostors, wider_crops
from captionface.encoders.branch.data import DetectorErrors
from captionface.encoders.branch.network import DegradedFaceBranch
from captionface.encoders.source import PUBLISHED_SOURCE
from captionface.faces import augment, degrade, occluders
from captionface.io.files import digest
from captionface.metrics.verification import all_pairs, tar_at_far
from captionface.reports.report import Report
from captionface.runtime.graphs import Graph
from captionface.runtime.settings import Share
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Task, epoch_rows

MEASURED_PHOTOS = 600  # on which the detector's misalignment is measured
ENCODER_EVERY = 4  # one sample in this many trains the encoder, which has a share of the change; the rest, the branch


class BranchConfig(TrainConfig):
    """The recipe of the branch. The defaults suit a CPU; `configs/branch-gpu.yaml` made the shipped weights."""

    run: Path = Path("runs/branch")
    steps: PositiveInt = 4400
    validate_every: PositiveInt = 550
    learning_rate: PositiveFloat = 1.2e-2
    weight_decay: NonNegativeFloat = 0.02
    fairface: Path | None = None  # further faces, without identities
    utkface: Path | None = None
    wider: Path | None = None
    frozen_layers: NonNegativeInt = 7
    clean_share: Share = 0.05  # of the branch's samples, that are not degraded
    encoder_share: Share = 0.2  # of the change, that the encoder has
    morph_share: Share = 0.35  # of the samples, that blend two faces; the teacher says who that would be
    person_share: NonNegativeFloat = 0.3  # of the target, that comes from the person's other photos
    contrast: NonNegativeFloat = 0.2  # weight of telling the target from every other person's
    local: NonNegativeFloat = 0.5  # weight of matching the clean face's local map
    temperature: PositiveFloat = 0.05
    validation_faces: PositiveInt = 1200


class BranchTask(Task):
    """Distils the published SFace's view of a clean face into the branch's view of a degraded one."""

    kind = "branch"
    together = ENCODER_EVERY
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
        self._rows = np.r_[: len(self._faces), : len(known)]  # CelebA's, which are the sharpest, twice in an epoch
        self._teacher = PUBLISHED_SOURCE.build().to(PartialState().device)
        own = torch.tensor(np.concatenate([self._clean_vectors(crops)[found] for crops, found in sets]))
        people = F.normalize(torch.zeros(int(identities.max()) + 1, own.shape[1]).index_add(0, identities, own))
        self.register_buffer("vectors", own, False)
        self.register_buffer("people", people[identities], False)
        self.register_buffer("identities", identities, False)
        self.model = DegradedFaceBranch(config.frozen_layers)

    def settings(self) -> dict[str, Any]:
        return {"frozen_layers": self.config.frozen_layers, "encoder_share": self.config.encoder_share}

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        config = self.config
        rows = self._rows[epoch_rows(len(self._rows), config.batch_size, step, config.seed)]
        # A morph's second face is from nearby, and so mostly of the same set. Any other face is its own partner.
        offsets = rng.integers(1, 1000, len(rows)) * (rng.random(len(rows)) < config.morph_share)
        partners = (rows + offsets) % len(self._faces)
        clean, poor = [], []
        for place, (row, partner) in enumerate(zip(rows, partners, strict=True)):
            face = self._faces[row] if partner == row else augment.morph(self._faces[row], self._faces[partner], rng)
            clean.append(face := cv2.flip(face, 1) if rng.random() < 0.5 else np.asarray(face))
            is_encoders = place % ENCODER_EVERY == 0
            if rng.random() >= (0.5 if is_encoders else config.clean_share):
                mixture = degrade.MILD_MIXTURE if is_encoders else degrade.MIXTURE
                face = degrade.random_degradation(face, rng, self._misalignment, mixture)
            poor.append(face)
        arrays = {"rows": rows, "partners": partners, "clean": np.stack(clean), "poor": np.stack(poor)}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        # The encoder's samples come first from here on.
        batch = {
            name: values.unflatten(0, (-1, ENCODER_EVERY)).transpose(0, 1).flatten(0, 1)
            for name, values in batch.items()
        }
        rows, partners, config = batch["rows"], batch["partners"], self.config
        seen, clean_map = self._teach(batch["clean"])  # mirrored half the time, unlike the face of `vectors`
        targets = F.normalize(F.normalize(seen + self.vectors[rows]).lerp(self.people[rows], config.person_share))
        targets = torch.where((rows == partners)[:, None], targets, seen)
        good, poor = batch["poor"].tensor_split([len(rows) // ENCODER_EVERY])
        vectors, local = map(torch.cat, zip(self.model(good, config.encoder_share), self.model(poor), strict=True))
        cosine = (vectors * targets).sum(1)
        related = (self.identities[rows, None] == self.identities) | (
            self.identities[partners, None] == self.identities
        )
        others = (vectors @ self.vectors.T).float().masked_fill(related, -1)
        logits = torch.cat([cosine[:, None], others], dim=1) / config.temperature
        return {
            "cosine": 1 - cosine.mean(),
            "contrast": config.contrast * F.cross_entropy(logits, torch.zeros_like(rows)),
            "local": config.local * F.mse_loss(local.float(), clean_map.float()) / clean_map.float().square().mean(),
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

    @cached_property
    def _teacher_in_8_bits(self) -> Graph:
        return PUBLISHED_SOURCE.graph("cpu")

    def _teach(self, faces: Tensor) -> tuple[Tensor, ...]:
        """The teacher's vectors and local maps. On a CPU its exported graph is several times as fast as PyTorch."""
        if faces.is_cpu:
            return tuple(map(torch.tensor, self._teacher_in_8_bits(faces.numpy())))
        return tuple(self._teacher(faces))

    def _clean_vectors(self, crops: np.ndarray) -> np.ndarray:
        """The teacher's vectors for crops that are mapped from the cache."""
        assert isinstance(crops, np.memmap)

        def compute(rows: range) -> list[np.ndarray]:
            return [self._teach(torch.tensor(crops[rows], device=PartialState().device))[0].cpu().numpy()]

        return cached_rows("published", digest(str(crops.filename)), len(crops), compute, 64)[0]
