"""Run a network on arrays: its exported OpenVINO graph on a CPU, or the PyTorch module on a PyTorch device."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from captionface import __version__
from captionface.errors import UsageError
from captionface.runtime.files import cache_folder, digest, staged

if TYPE_CHECKING:
    from torch import nn

Graph = Callable[..., tuple[np.ndarray, ...]]

EXPORTED = {"cpu": "f32", "cpu-bf16": "bf16"}  # the second is for training's features, on processors that have it


@dataclass(frozen=True)
class Network:
    """A network that can be named, and found in the cache, without importing PyTorch.

    `build` returns a module whose `forward` returns a tuple of tensors, and whose `signature()` gives an example of
    each input together with the axes that may vary.
    """

    name: str
    build: Callable[[], nn.Module]
    depends_on: tuple[object, ...]  # the weights and source files that a cached export is only valid for


def sources(file: str) -> tuple[Path, ...]:
    """The source files of the package that `file` is in."""
    return tuple(sorted(Path(file).parent.glob("*.py")))


def load(network: Network, device: str = "cpu") -> Graph:
    """`device` is one of EXPORTED, "torch-cpu" for PyTorch on the CPU, or a device such as "cuda:0"."""
    return (
        _exported(network, EXPORTED[device]) if device in EXPORTED else _eager(network, device.removeprefix("torch-"))
    )


def eager(device: str) -> str:
    """The same device, for a network that is not to be exported."""
    return "torch-cpu" if device in EXPORTED else device


def _eager(network: Network, device: str) -> Graph:
    import torch

    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(f"device {device!r} is not available: {str(error).splitlines()[0]}") from error
    return on_arrays(network.build().eval().to(device))


def on_arrays(module: nn.Module) -> Graph:
    """The module, on whichever device it is, as a function from arrays to float32 arrays."""
    import torch

    device = next(module.parameters(), torch.zeros(0)).device

    def run(*arrays: np.ndarray) -> tuple[np.ndarray, ...]:
        with torch.no_grad():
            outputs = module(*(torch.tensor(np.ascontiguousarray(array), device=device) for array in arrays))
        return tuple(output.float().cpu().numpy() for output in outputs)

    return run


def _exported(network: Network, precision: str) -> Graph:
    openvino = _openvino()
    folder = (
        cache_folder() / "graphs" / f"{network.name}-{digest(__version__, openvino.__version__, *network.depends_on)}"
    )
    if not folder.exists():
        _export(network, folder)
    # Left alone, OpenVINO picks a lower precision on some processors, and scores would depend on the machine.
    options = {"INFERENCE_PRECISION_HINT": precision, "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
    request = _core().compile_model(folder / "graph.xml", "CPU", options).create_infer_request()
    return lambda *arrays: request.infer([np.ascontiguousarray(a) for a in arrays], share_inputs=True).to_tuple()


def _export(network: Network, folder: Path) -> None:
    from filelock import FileLock

    openvino = _openvino()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():  # another process was first
            return
        module: Any = network.build().eval()
        examples, shapes = [], []
        for example, free_axes in module.signature():
            examples.append(example)
            shapes.append(openvino.PartialShape([-1 if i in free_axes else n for i, n in enumerate(example.shape)]))
        with warnings.catch_warnings(), staged(folder) as stage:
            warnings.simplefilter("ignore")  # the tracer's remarks on our own modules; the tests compare the outputs
            model = openvino.convert_model(_by_position(module), example_input=tuple(examples), input=shapes)
            openvino.save_model(model, stage / "graph.xml", compress_to_fp16=False)


def _by_position(module: nn.Module) -> nn.Module:
    """The converter matches inputs by the names of `forward`'s parameters, and mixes them up if it also has *args."""
    from torch import nn

    class ByPosition(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.module = module

        def forward(self, *inputs: Any) -> Any:
            return self.module(*inputs)

    return ByPosition().eval()


@cache
def _openvino() -> ModuleType:
    # Importing OpenVINO sends a usage event unless its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def _core() -> Any:
    return _openvino().Core()
