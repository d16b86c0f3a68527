"""Trace a score back to regions of the face, through the grad-cam library."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import cv2
import numpy as np
import torch
from pytorch_grad_cam import GradCAMElementWise, GradCAMPlusPlus
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from captionface.errors import UsageError
from captionface.runtime.graphs import on_arrays

Score = Callable[[Tensor, Tensor], Tensor]  # an encoder's vectors and local maps -> one number for each row

SMOOTHING = 5  # pixels


def whole_map(encoder: nn.Module, score: Score, crop: np.ndarray) -> np.ndarray:
    """Compute Grad-CAM++ on the encoder's last convolutional map.

    Args:
        encoder: Takes aligned faces, and returns vectors and local maps.
        score: What to explain.
        crop: The aligned face.

    Returns:
        A map [112, 112] in 0..1.

    Raises:
        UsageError: The encoder has no convolutional maps.
    """
    return _maps(GradCAMPlusPlus, _Scored(encoder, score), _layers(encoder, crop)[-1][-1], crop[None])[0]


def fine_maps(encoder: nn.Module, score: Score, crop: np.ndarray, count: int) -> np.ndarray:
    """Compute element-wise Grad-CAM in the middle of the encoder's second-last stage.

    A cell of the last stage sees most of the face, so its position says little.

    Args:
        encoder, score, crop: As `whole_map` takes them.
        count: The number of rows that the score has.

    Returns:
        Smoothed maps [count, 112, 112] in 0..1.

    Raises:
        UsageError: The encoder has no convolutional maps.
    """
    stage = _layers(encoder, crop)[-2:][0]
    maps = _maps(GradCAMElementWise, _Scored(encoder, score), stage[(len(stage) - 1) // 2], np.stack([crop] * count))
    maps = np.stack([cv2.GaussianBlur(one, (0, 0), SMOOTHING) for one in maps])
    return maps / maps.max(axis=(1, 2), keepdims=True).clip(1e-9)


class _FixedLength(TorchFunctionMode):
    """Takes a vector's length for a constant when it is normalised.

    Otherwise the gradient says what would make two faces more alike and not what does, and is zero for equal ones.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is F.normalize:
            return args[0] / args[0].norm(dim=-1, keepdim=True).detach().clamp_min(1e-12)
        return func(*args, **(kwargs or {}))


class _Scored(nn.Module):
    def __init__(self, encoder: nn.Module, score: Score) -> None:
        super().__init__()
        self.encoder, self.score = encoder, score

    def forward(self, pixels: Tensor) -> Tensor:
        return self.score(*self.encoder(pixels.permute(0, 2, 3, 1)))


def _maps(kind: Any, model: _Scored, layer: nn.Module, crops: np.ndarray) -> np.ndarray:
    method = kind(model, [layer])
    pixels = torch.tensor(crops, device=method.device).permute(0, 3, 1, 2).float().requires_grad_()
    try:
        with torch.enable_grad(), _FixedLength() if kind is GradCAMPlusPlus else nullcontext():
            return np.asarray(method(pixels, [lambda score: score] * len(crops)))
    finally:
        method.activations_and_grads.release()


def _layers(encoder: nn.Module, crop: np.ndarray) -> list[list[nn.Module]]:
    """The layers that give a square map of more than one cell, in their order and grouped by its side."""
    stages: dict[int, list[nn.Module]] = {}

    def record(layer: nn.Module, inputs: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim == 4 and output.shape[2] == output.shape[3] > 1:
            stages.setdefault(output.shape[2], []).append(layer)

    hooks = [layer.register_forward_hook(record) for layer in encoder.modules()]
    try:
        on_arrays(encoder)(crop[None])
    finally:
        for hook in hooks:
            hook.remove()
    if not stages:
        raise UsageError("Grad-CAM needs an encoder with convolutional maps, and this one has none")
    return list(stages.values())
