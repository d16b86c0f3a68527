"""python scripts/measure_ranges.py CELEBA: measure, on training faces, the ranges that 8-bit SFace rounds within."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from captionface.data.cache import aligned_crops
from captionface.data.celeba import read_celeba
from captionface.encoders.sface_8_bit import measured_ranges
from captionface.encoders.source import RANGES

FACES = 512

photos = read_celeba(Path(sys.argv[1]))["train"]
crops, found = aligned_crops([photo.path for photo in photos[:: len(photos) // FACES]])
ranges = measured_ranges(torch.tensor(crops[found]).split(16))
save_file({layer: values.half() for layer, values in ranges.items()}, RANGES)
