"""The image encoder as one module: our SFace, its severity estimator and its degraded-face branch, or another."""

from itertools import pairwise
from pathlib import Path
from typing import Self

import torch
from safetensors.numpy import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.branch.network import BothWays
from captionface.encoders.routing import POOR, SHARES
from captionface.encoders.severity import SEVERITY_WEIGHTS, UPPER
from captionface.encoders.source import DEFAULT, DEFAULT_SOURCE, EncoderSource, encoder_source, tuned_sface
from captionface.errors import UsageError
from captionface.faces.align import SIZE
from captionface.nn.perceptron import FixedPerceptron
from captionface.runtime.trained import Folder, trained_file


class Severity(nn.Module):
    """`encoders.severity.estimate_severity` on tensors."""

    def __init__(self) -> None:
        super().__init__()
        self.network = FixedPerceptron(**load_file(SEVERITY_WEIGHTS))

    def forward(self, local: Tensor) -> Tensor:
        """Return the severity [batch] for our SFace's local maps."""
        return self.network(torch.cat([local[:, :UPPER].mean(1), local[:, UPPER:].mean(1)], dim=1))[:, 0].clamp(0, 1)


class ImageEncoder(nn.Module):
    """Encodes aligned faces. The default one sends poor faces through the degraded-face branch too, as `embed` does."""

    def __init__(self, network: nn.Module, branch: nn.Module | None = None) -> None:
        super().__init__()
        self.network, self.branch, self.severity = network, branch, Severity() if branch else None

    @classmethod
    def from_pretrained(cls, weights: Folder = None, encoder: str | nn.Module = DEFAULT) -> Self:
        """Load an encoder on the CPU, in evaluation mode, with every parameter trainable.

        Args:
            weights: Your own, as `--weights` takes them. Only a branch among them matters here.
            encoder: As `--encoder` takes it.

        Returns:
            The module.

        Raises:
            UsageError: The encoder is unknown, or is an ONNX file, which has no gradients.
            WeightsError: A file is missing or damaged.
        """
        return cls.from_source(encoder_source(encoder), trained_file("branch.safetensors", weights))

    @classmethod
    def from_source(cls, source: EncoderSource, branch: Path) -> Self:
        """Return the module of a `source`, with this `branch` if it is the default one. Raises UsageError for ONNX."""
        if source.ready:
            raise UsageError(f"encoder {source.name}: is an ONNX file already, and cannot be made a PyTorch module")
        poor_faces = BothWays(tuned_sface(branch)) if source is DEFAULT_SOURCE else None
        return cls(source.build(), poor_faces).requires_grad_().eval()

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        """Encode a batch of aligned faces, such as the crops of `CaptionFace.detect`.

        Args:
            faces: RGB [batch, 112, 112, 3] or [batch, 3, 112, 112]; uint8, or floats from 0 to 1.

        Returns:
            Unit vectors [batch, dim] and local maps [batch, regions, channels]. The default encoder's sizes are 128,
            49 and 1024.

        Raises:
            UsageError: The faces have another shape or type.
        """
        pixels = faces.permute(0, 2, 3, 1) if faces.shape[1:] == (3, SIZE, SIZE) else faces
        if pixels.shape[1:] != (SIZE, SIZE, 3) or not (faces.is_floating_point() or faces.dtype == torch.uint8):
            raise UsageError(
                f"faces: must be uint8 or floats [batch, {SIZE}, {SIZE}, 3] or [batch, 3, {SIZE}, {SIZE}], "
                f"not {faces.dtype} {list(faces.shape)}"
            )
        return self.routed(255 * pixels if faces.is_floating_point() else pixels)[:2]

    def routed(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Return vectors, maps and, if there is a branch, severities, for pixels [batch, 112, 112, 3] of 0 to 255."""
        vectors, local = self.network(pixels)
        if self.branch is None or self.severity is None:
            return vectors, local, None
        poor = (severity := self.severity(local)) > POOR
        if torch.compiler.is_exporting():
            # Not every runtime takes an empty batch. So the first face always goes along, if only with a share of 0.
            rows = (poor | (torch.arange(poor.shape[0]) == 0)).nonzero()[:, 0]
            torch._check(rows.shape[0] > 1)  # as in `runtime.exported`: what holds for several rows holds for one
        elif not len(rows := poor.nonzero()[:, 0]):
            return vectors, local, severity
        share, (own_vectors, own_local) = _branch_share(severity[rows])[:, None], self.branch(pixels[rows])
        blend = F.normalize(vectors[rows] + share * (own_vectors - vectors[rows]), dim=1)
        maps = (local[rows] + share[..., None] * (own_local - local[rows])).to(local.dtype)
        return vectors.index_put([rows], blend), local.index_put([rows], maps), severity


def _branch_share(severity: Tensor) -> Tensor:
    """`routing.branch_share` on tensors."""
    share = (severity > POOR).to(severity.dtype) * SHARES[POOR]
    for (start, low), (end, high) in pairwise(SHARES.items()):
        share = share + (high - low) * ((severity - start) / (end - start)).clamp(0, 1)
    return share
