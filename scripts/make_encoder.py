"""python scripts/make_encoder.py CELEBA FAIRFACE: make the shipped encoder from the shipped branch.

It writes the encoder, the ranges that 8-bit SFace rounds within, and the severity estimator. All faces are from the
train splits.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.celeba import read_celeba
from captionface.datasets.fairface import read_fairface
from captionface.encoders import source
from captionface.encoders.branch.network import add_change, brightened
from captionface.encoders.severity import SEVERITY_WEIGHTS, pooled
from captionface.encoders.sface_8_bit import measured_ranges
from captionface.faces import degrade
from captionface.runtime import checkpoint
from captionface.runtime.perceptron import Perceptron

SHARE = 0.2  # of the branch's change; chosen on held-out identities
FACES, RANGE_FACES = 8000, 512  # the former from each data set
CLEAN_SHARE = 0.3


def some_degradation(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return crop if rng.random() < CLEAN_SHARE else degrade.random_degradation(crop, rng)


def main(celeba: Path, fairface: Path) -> None:
    sface = add_change(source.published_sface(), source.BRANCH, SHARE)
    checkpoint.save(source.ENCODER, "sface", {"share": SHARE}, sface.requires_grad_())

    rng, parts = np.random.default_rng(0), []
    for photos in (read_celeba(celeba)["train"], read_fairface(fairface)["train"]):
        crops, found = aligned_crops([photo.path for photo in photos])
        parts.append(crops[np.sort(rng.permutation(np.flatnonzero(found))[:FACES])])
    clean = rng.permutation(np.concatenate(parts))
    poor = degrade.degrade_rows(clean, range(len(clean)), some_degradation, 0)

    ranges: dict[str, np.ndarray] = {}
    faces = torch.tensor(poor[:RANGE_FACES])
    for name, build in source.IN_8_BITS.items():
        measured = measured_ranges(build(), (brightened(faces) if name == "branch" else faces).split(16))
        ranges |= {f"{name}.{layer}": values.half().numpy() for layer, values in measured.items()}
    save_file(ranges, source.RANGES)

    ours, published = source.DEFAULT_SOURCE.graph("cpu"), source.PUBLISHED_SOURCE.graph("cpu")
    inputs, severity = [], []
    for rows in np.array_split(np.arange(len(clean)), -(-len(clean) // 64)):
        inputs.append(pooled(ours(poor[rows])[1]))
        severity.append(1 - (published(poor[rows])[0] * published(clean[rows])[0]).sum(axis=1))
    estimator = Perceptron.fit(np.concatenate(inputs), np.concatenate(severity), 48)
    save_file({name: np.ascontiguousarray(layer) for name, layer in vars(estimator).items()}, SEVERITY_WEIGHTS)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
