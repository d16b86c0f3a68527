"""Run a network on arrays: its exported OpenVINO graph on a CPU, or the PyTorch module on a PyTorch device."""

import pkgutil
import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.errors import UsageError
from captionface.runtime import exported
from captionface.runtime.devices import running_on
from captionface.runtime.forks import uses_thread_pool

if TYPE_CHECKING:
    from torch import nn

Graph = Callable[..., tuple[np.ndarray, ...]]

EXACT = "cpu-fp32"
EXPORTED = {"cpu": "f32", EXACT: "f32", "cpu-bf16": "bf16"}  # the last is for training's features
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")  # elsewhere OpenVINO's 8-bit arithmetic is no gain


@dataclass(frozen=True)
class Network:
    """A network that can be named, and found in the cache, without importing PyTorch.

    `build` returns a module whose `forward` returns a tuple of tensors, and whose `signature()` gives an example of
    each input together with the axes that may vary. If those after the first axis must be multiples of some number,
    as an image's sides often must, the module names it as `size_step`. `forward` must not branch on a size that varies.

    Attributes:
        name: Starts the name of the cached export.
        build: Makes the module, with its weights.
        depends_on: The weights and source files that a cached export is valid for.
        build_8_bit: Makes what the device "cpu" runs instead.
        by_rows: Whether the cores share a batch's rows, or all work on each layer together.
    """

    name: str
    build: Callable[[], nn.Module]
    depends_on: tuple[object, ...]
    build_8_bit: Callable[[], nn.Module] | None = None
    by_rows: bool = True


def sources(*modules: str) -> tuple[Path, ...]:
    """List the source that defines a network, for the key of its export.

    Args:
        modules: Dotted names, such as "captionface.tasks.masks.network".

    Returns:
        Their files, and those of all modules of this project that they import, directly or not.
    """
    files, waiting = set(), [_file_of(module) for module in modules]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _imported_by(file)
    return tuple(sorted(files))


def _file_of(module: str) -> Path:
    return Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")


@cache
def _imported_by(file: Path) -> list[Path]:
    """In `from a import b`, the module is either a or a.b."""
    statements = re.findall(r"from ((?:captionface|gptface)[\w.]*) import (\([^)]*\)|.*)", file.read_text("utf-8"))
    modules = {f"{a}.{b}" for a, names in statements for b in re.findall(r"\w+", names)} | {a for a, _ in statements}
    return [path for path in map(_file_of, modules) if path.is_file()]


def load(network: Network, device: str = "cpu") -> Graph:
    """Make a network ready to run, exporting it first if need be.

    Args:
        network: What to run.
        device: One of `EXPORTED`, "torch-cpu" for PyTorch on the CPU, or a PyTorch device such as "cuda:0".

    Returns:
        A thread-safe function from arrays to arrays.

    Raises:
        UsageError: If the device is not available.
    """
    if device not in EXPORTED:
        return _eager(network, device.removeprefix("torch-"))
    name, build = network.name, network.build
    if device == "cpu" and IS_X86 and network.build_8_bit:
        name, build = f"{name}-8-bit", network.build_8_bit
    depends_on = (*network.depends_on, *sources(exported.__name__))
    return exported.Exported(name, build, depends_on, EXPORTED[device], network.by_rows)


def load_trained(kind: str, path: Path, device: str, by_rows: bool = True) -> Graph:
    """Load the network in a file of trained weights.

    Args:
        kind: Its class, as "package.module:Class".
        path: The weights.
        device: See `load`.
        by_rows: See `Network`.

    Returns:
        A thread-safe function from arrays to arrays.
    """
    depends_on = (path, *sources(kind.partition(":")[0]))
    name = kind.partition(":")[2].lower()
    return load(Network(name, lambda: pkgutil.resolve_name(kind).from_file(path), depends_on, None, by_rows), device)


def in_batches(graph: Graph, rows: np.ndarray, size: int = 32) -> tuple[np.ndarray, ...]:
    """Run a graph on `size` rows at a time, and join its outputs."""
    parts = (graph(rows[first : first + size]) for first in range(0, len(rows), size))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def eager(device: str) -> str:
    """Name the same device for a network that runs in PyTorch, without an export."""
    return "torch-cpu" if device in EXPORTED else device


def _eager(network: Network, device: str) -> Graph:
    import torch

    with running_on(device):
        try:
            torch.zeros(1, device=device)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise UsageError(f"device {device!r} is not available: {str(error).splitlines()[0]}") from error
        return on_arrays(network.build().eval().to(device))


def on_arrays(module: nn.Module) -> Graph:
    """Wrap a module, on whichever device it is, as a function from arrays to float32 arrays."""
    import torch

    device = next(module.parameters(), torch.zeros(0)).device
    uses_thread_pool()

    def run(*arrays: np.ndarray) -> tuple[np.ndarray, ...]:
        with running_on(device), torch.no_grad():
            outputs = module(*(torch.tensor(np.ascontiguousarray(array), device=device) for array in arrays))
            return tuple(output.float().cpu().numpy() for output in outputs)

    return run
