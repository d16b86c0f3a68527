"""The improved ResNet of ArcFace (Deng et al., 2019), which MagFace and AdaFace use too."""

from collections import OrderedDict
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.base import Encoder
from captionface.encoders.families import BLOCKS, Family
from captionface.errors import WeightsError
from captionface.runtime.pixels import prepare
from captionface.runtime.tensors import read_tensors

WIDTHS = (64, 128, 256, 512)
DIM = 512
RESIDUAL = ("bn1", "conv1", "bn2", "prelu", "conv2", "bn3")  # ArcFace's names; AdaFace numbers them


class Block(nn.Module):
    """A residual block, with the shortcut of its family's design."""

    def __init__(self, inputs: int, outputs: int, stride: int, family: Family) -> None:
        super().__init__()

        def norm(width: int) -> nn.Module:
            return nn.BatchNorm2d(width, family.epsilon)

        self.stride = stride
        first = [norm(inputs), nn.Conv2d(inputs, outputs, 3, 1, 1, bias=False), norm(outputs), nn.PReLU(outputs)]
        self.residual = nn.Sequential(*first, nn.Conv2d(outputs, outputs, 3, stride, 1, bias=False), norm(outputs))
        self.shortcut = None
        if inputs != outputs or (stride > 1 and family.design == "arcface"):
            self.shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), norm(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.residual(x) + (self.shortcut(x) if self.shortcut else x[..., :: self.stride, :: self.stride])


class IResNet(Encoder):
    """An IResNet encoder with a 512-d output.

    Args:
        family: The publisher's conventions.
        depth: 18, 50, 100 or 101.
    """

    def __init__(self, family: Family, depth: int) -> None:
        super().__init__()
        self.family = family
        self.stem = nn.Sequential(
            nn.Conv2d(3, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64, family.epsilon), nn.PReLU(64)
        )
        blocks: OrderedDict[str, nn.Module] = OrderedDict()
        for stage, (inputs, width, count) in enumerate(zip((64, *WIDTHS), WIDTHS, BLOCKS[depth], strict=False), 1):
            for i in range(count):
                blocks[f"{stage}_{i}"] = Block(width if i else inputs, width, 1 if i else 2, family)
        self.blocks = nn.Sequential(blocks)
        self.norm = nn.BatchNorm2d(WIDTHS[-1], family.epsilon)
        self.output = nn.Linear(7 * 7 * WIDTHS[-1], DIM)
        self.output_norm = nn.BatchNorm1d(DIM, family.epsilon, affine=family.design == "arcface")

    @classmethod
    def from_file(cls, path: Path, family: Family, depth: int) -> IResNet:
        """Load a publisher's weights.

        Args:
            path: Their file.
            family: The publisher's conventions.
            depth: 18, 50, 100 or 101.

        Returns:
            The frozen network.

        Raises:
            WeightsError: A tensor of the network is missing, extra or of another shape.
        """
        model, stored = cls(family, depth), read_tensors(path)
        prefix = next((p for p in family.prefixes if any(key.startswith(p) for key in stored)), family.prefixes[0])
        own = {key: value for key, value in model.state_dict().items() if "num_batches" not in key}
        names = {prefix + model.published_name(key): key for key in own}
        expected = {name: own[key].shape for name, key in names.items()}
        found = {key: v.shape for key, v in stored.items() if key.startswith(prefix) and "num_batches" not in key}
        if odd := sorted(name for name, _ in expected.items() ^ found.items()):
            raise WeightsError(
                f"{path}: not this encoder at depth {depth} ({odd[0]} is missing, extra or of another shape)"
            )
        model.load_state_dict({key: stored[name] for name, key in names.items()}, strict=False)
        return model.requires_grad_(False).eval()

    def published_name(self, key: str) -> str:
        """Return the publisher's name for a key of this network's state."""
        arcface, (part, *rest) = self.family.design == "arcface", key.split(".")
        if part == "stem":
            head = ("conv1", "bn1", "prelu")[int(rest[0])] if arcface else f"input_layer.{rest[0]}"
        elif part == "blocks":
            name, path, layer = rest[:3]
            if arcface:
                inner = RESIDUAL[int(layer)] if path == "residual" else f"downsample.{layer}"
                head = f"layer{name.replace('_', '.')}.{inner}"
            else:
                place = list(dict(self.blocks.named_children())).index(name)
                head = f"body.{place}.{'res' if path == 'residual' else 'shortcut'}_layer.{layer}"
        else:
            in_arcface, number = {"norm": ("bn2", 0), "output": ("fc", 3), "output_norm": ("features", 4)}[part]
            head = in_arcface if arcface else f"output_layer.{number}"
        return f"{head}.{rest[-1]}"

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        local = self.norm(self.blocks(self.stem(prepare(faces, self.family.pixels))))
        vectors = self.output_norm(self.output(local.flatten(1)))
        return F.normalize(vectors.float(), dim=-1), local.flatten(2).transpose(1, 2)
