"""From an encoder's name, as `--encoder` takes it, to its network and to the identity that ties heads to it."""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from captionface.encoders.families import ADAFACE_REPO, FAMILIES, Family
from captionface.encoders.onnx_file import OnnxEncoder
from captionface.errors import UsageError, WeightsError
from captionface.faces.align import SIZE
from captionface.io.files import digest
from captionface.runtime import checkpoint, graphs
from captionface.runtime.store import from_hub
from captionface.runtime.trained import SHIPPED
from captionface.runtime.weights import SFACE

if TYPE_CHECKING:
    from torch import nn

    from captionface.encoders.sface import SFace

DEFAULT = "sface"
PUBLISHED = "sface-published"
ENCODER, BRANCH, RANGES = (SHIPPED / f"{name}.safetensors" for name in ("sface", "branch", "sface-ranges"))
FORMS = (
    f"{DEFAULT}, {PUBLISHED}, adaface-irN, adaface-irN:FILE, arcface-irN:FILE, magface-irN:FILE "
    "(N is 18, 50, 100 or 101), onnx:FILE, timm:NAME"
)


@dataclass(frozen=True)
class EncoderSource:
    """How to build an encoder, and how to tell its features from another's."""

    name: str
    identity: str  # the same for two encoders only if one's heads can read the other's features
    build: Callable[[], nn.Module]
    built_in: bool = True  # it takes 112×112 faces only, and needs no PyTorch on a CPU
    build_8_bit: Callable[[], nn.Module] | None = None
    weights: object = None  # what the features depend on besides the identity
    ready: graphs.Graph | None = None  # runs it on any device, if it is no PyTorch network

    @cached_property
    def key(self) -> str:
        """The same for two encoders only if they give the same features."""
        return digest(self.identity, self.weights) if self.weights else self.identity

    def graph(self, device: str) -> graphs.Graph:
        """Aligned crops -> vectors and local maps."""
        if self.ready:
            return self.ready
        depends_on = (self.key, RANGES, *graphs.sources(__name__))
        network = graphs.Network("encoder", self.build, depends_on, self.build_8_bit)
        return graphs.load(network, device if self.built_in else graphs.eager(device))

    def record(self) -> dict[str, str]:
        """What the settings of a head say of the encoder that it was trained on."""
        return {"name": self.name, "identity": self.identity}

    def made(self, settings: dict[str, Any]) -> bool:
        """Whether a head with these settings was trained on this encoder's features."""
        return bool(settings.get("encoder", DEFAULT_SOURCE.record())["identity"] == self.identity)

    def check(self, settings: dict[str, Any], path: Path) -> None:
        """Raise WeightsError if the head with these settings, read from `path`, was trained on another encoder."""
        if not self.made(settings):
            name = settings.get("encoder", DEFAULT_SOURCE.record())["name"]
            raise WeightsError(f"{path}: was trained on the encoder {name}, whose weights differ from {self.name}'s")


def tuned_sface(branch: Path | None = None) -> SFace:
    """Our encoder or, given a branch's weights, SFace with that branch's whole change. Nothing is downloaded."""
    from captionface.encoders.branch.network import add_change
    from captionface.encoders.sface import SFace

    sface = SFace.from_file(ENCODER)
    if branch is None:
        return sface
    return add_change(add_change(sface, BRANCH, -checkpoint.read_settings(ENCODER, "sface")["share"]), branch, 1)


def published_sface() -> SFace:
    """OpenCV Zoo's SFace. Raises WeightsError if it cannot be had."""
    from captionface.encoders.sface import SFace

    return SFace.published()


# The networks that run in 8 bits, by the names that their ranges have in RANGES.
IN_8_BITS: dict[str, Callable[[], SFace]] = {
    DEFAULT: tuned_sface,
    PUBLISHED: published_sface,
    "branch": partial(tuned_sface, BRANCH),
}


def _in_8_bits(name: str) -> nn.Module:
    from safetensors.torch import load_file

    from captionface.encoders.sface_8_bit import SFace8Bit

    ranges = {key.removeprefix(f"{name}."): value for key, value in load_file(RANGES).items()}
    return SFace8Bit(IN_8_BITS[name](), ranges)


DEFAULT_SOURCE = EncoderSource(DEFAULT, DEFAULT, tuned_sface, True, partial(_in_8_bits, DEFAULT), ENCODER)
PUBLISHED_SOURCE = EncoderSource(PUBLISHED, PUBLISHED, published_sface, True, partial(_in_8_bits, PUBLISHED), SFACE)


def branch_graph(branch: Path, device: str) -> graphs.Graph:
    """A branch as it is run: crops -> vectors and local maps. Only the shipped one has ranges for 8 bits."""

    def build(rounded: bool = False) -> nn.Module:
        from captionface.encoders.branch.network import BothWays

        return BothWays(_in_8_bits("branch") if rounded else tuned_sface(branch))

    depends_on = (DEFAULT_SOURCE.key, branch, RANGES, *graphs.sources(__name__))
    rounded = partial(build, rounded=True) if branch == BRANCH else None
    return graphs.load(graphs.Network("branch", build, depends_on, rounded), device)


def encoder_source(choice: str | nn.Module = DEFAULT) -> EncoderSource:
    """Resolve an encoder.

    Args:
        choice: A name in one of the FORMS, or a module.

    Returns:
        Its source.

    Raises:
        UsageError: The name is unknown, or the module is not an encoder.
        WeightsError: The encoder's file cannot be had.
    """
    if not isinstance(choice, str):
        return _of_module(type(choice).__name__, choice)
    kind, _, rest = choice.partition(":")
    if choice.lower() in (DEFAULT, PUBLISHED):
        return DEFAULT_SOURCE if choice.lower() == DEFAULT else PUBLISHED_SOURCE
    if published := re.fullmatch(r"(adaface|arcface|magface)-i?r(18|50|100|101)", kind.lower()):
        return _published(choice, published[1], int(published[2]), rest)
    if kind.lower() == "onnx" and rest:
        encoder = OnnxEncoder(rest)
        return EncoderSource(choice, encoder.identity, encoder.module, ready=encoder)
    if kind == "timm" and rest:
        from captionface.encoders.backbone import Backbone

        return _of_module(choice, Backbone(rest))
    if kind == "python" and rest:
        try:
            make = pkgutil.resolve_name(rest)
        except (ImportError, AttributeError, ValueError) as error:
            raise UsageError(f"encoder {choice}: {error}; is its folder on PYTHONPATH?") from error
        return _of_module(choice, make())
    raise UsageError(f"unknown encoder {choice!r}: use {FORMS} or python:MODULE:FUNCTION")


def _published(name: str, publisher: str, depth: int, file: str) -> EncoderSource:
    if not file and publisher != "adaface":
        raise UsageError(f"encoder {name}: is not on the hub; name the publisher's file, as in {name}:FILE")
    if file:
        if not (path := Path(file).expanduser()).is_file():
            raise WeightsError(f"{path}: no such file")
    else:
        repo = ADAFACE_REPO.format(depth=101 if depth == 100 else depth)
        advice = f"download the repository's files and pass {name}:FOLDER/model.safetensors"
        path, _ = (from_hub(repo, part, advice) for part in ("model.safetensors", "pretrained_model/model.yaml"))
    family = _cvlface(path) if publisher == "adaface" and path.suffix != ".ckpt" else FAMILIES[publisher]

    @cache
    def build() -> nn.Module:
        from captionface.encoders.iresnet import IResNet

        return IResNet.from_file(path, family, depth)

    return EncoderSource(name, digest(family, min(depth, 100), path), build)


def _cvlface(path: Path) -> Family:
    """CVLface's uploads of AdaFace take RGB, unless the model.yaml that comes with them says BGR."""
    family = FAMILIES["cvlface"]
    for file in (path.with_name("model.yaml"), path.parent / "pretrained_model" / "model.yaml"):
        if file.is_file() and re.search(rb"^color_space:\W*BGR", file.read_bytes(), re.MULTILINE):
            return replace(family, pixels=replace(family.pixels, order="BGR"))
    return family


def _of_module(name: str, module: nn.Module) -> EncoderSource:
    """A network that is not ours runs in PyTorch, since nothing says that it can be traced."""
    import torch

    from captionface.runtime.tensors import weights_digest

    if not isinstance(module, torch.nn.Module):
        raise UsageError(f"encoder {name}: must be a torch.nn.Module")
    faces = np.random.default_rng(0).integers(0, 256, (2, SIZE, SIZE, 3), np.uint8)
    outputs = graphs.on_arrays(module.eval())(faces)
    if [(len(part), part.ndim) for part in outputs] != [(2, 2), (2, 3)] or not np.allclose(
        np.linalg.norm(outputs[0], axis=1), 1, atol=1e-2
    ):
        raise UsageError(f"encoder {name}: must return unit vectors [batch, dim] and maps [batch, regions, channels]")
    return EncoderSource(name, digest(type(module).__qualname__, weights_digest(module)), lambda: module, False)
