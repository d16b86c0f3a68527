"""Run the trained CaptionFace network on encoded faces and their captions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.encoders.routing import Features
from captionface.errors import WeightsError
from captionface.runtime import checkpoint, graphs
from captionface.runtime.files import sha256
from captionface.text.encoder import WIDTH, TextEncoder

if TYPE_CHECKING:
    from torch import nn


class Fuser:
    def __init__(self, path: Path, branch: Path, device: str = "cpu") -> None:
        settings = checkpoint.read_settings(path, "captionface")
        if settings["branch"] != sha256(branch):
            raise WeightsError(f"{path}: was trained with another degraded-face branch than {branch}")
        self.path, self._device = path, device

    @cached_property
    def _graph(self) -> graphs.Graph:
        def build() -> nn.Module:
            from captionface.model.network import CaptionFaceNetwork

            return CaptionFaceNetwork.from_file(self.path)

        return graphs.load(graphs.Network("captionface", build, (self.path, *graphs.sources(__file__))), self._device)

    @cached_property
    def text(self) -> TextEncoder:
        return TextEncoder(self._device)

    def fuse(self, features: Features, captions: Sequence[str | None] | None = None) -> np.ndarray:
        """Unit vectors [faces, width]. A caption that is None or blank is no caption."""
        count = len(features.vectors)
        if captions is not None and (given := np.array([has_text(caption) for caption in captions])).any():
            tokens, mask = self.text.encode([caption or "" for caption in captions])
            mask &= given[:, None]
        else:
            tokens, mask = np.zeros((count, 1, WIDTH), np.float32), np.zeros((count, 1), bool)
        return self._graph(features.vectors, features.local, tokens, mask)[0]


def has_text(caption: str | None) -> bool:
    return bool(caption and caption.strip())
