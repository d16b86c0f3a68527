"""Checkpoint files in the publishers' layouts, filled with values that follow from each tensor's name and shape."""

import argparse
import zlib

import numpy as np
import torch
from safetensors.torch import save_file

from captionface.encoders.families import FAMILIES
from captionface.encoders.iresnet import IResNet

SUFFIXES = {"adaface": ".ckpt", "cvlface": ".safetensors", "arcface": ".pth", "magface": ".pth"}


def filled(name, shape):
    noise = np.random.default_rng(zlib.crc32(name.encode())).random(shape, np.float32) * 2 - 1
    if len(shape) > 1:
        return torch.tensor(noise * np.float32(np.prod(shape[1:]) ** -0.5))
    if name.endswith("running_var"):  # small enough for the epsilon to count
        return torch.tensor(1e-4 * (1.5 + noise))
    return torch.tensor(0.012 + 0.004 * noise if name.endswith("weight") else 0.05 * noise)


def layout(family, depth):
    """Each tensor's name and shape."""
    with torch.device("meta"):
        model = IResNet(FAMILIES[family], depth)
    return {model.published_name(k): tuple(v.shape) for k, v in model.state_dict().items() if "num_batches" not in k}


def layout_digest(shapes):
    return zlib.crc32(repr(sorted(shapes.items())).encode())


def write_checkpoint(folder, family, depth, prefix=None):
    """Returns the encoder's name."""
    prefix = FAMILIES[family].prefixes[0] if prefix is None else prefix
    tensors = {prefix + name: filled(name, shape) for name, shape in layout(family, depth).items()}
    path = folder / f"{family}{depth}{SUFFIXES[family]}"
    if family == "cvlface":
        save_file(tensors, path)
    elif family == "arcface":
        torch.save(tensors, path)
    else:
        head = {"head.kernel" if family == "adaface" else "module.fc.weight": torch.zeros(512, 3)}
        torch.save({"epoch": 24, "state_dict": tensors | head, "hyper_parameters": argparse.Namespace(lr=0.1)}, path)
    return f"{family.replace('cvlface', 'adaface')}-ir{depth}:{path}"


def probe():
    """An RGB image whose channels differ."""
    y, x = np.mgrid[:112, :112]
    return np.stack([2 * x, 255 - 2 * y, (x * y) % 256], axis=-1).astype(np.uint8)[None]
