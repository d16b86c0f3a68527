"""A module as an OpenVINO graph: exported and compiled on first use, kept in the cache, and run on all cores."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import current_thread, main_thread
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from captionface import __version__
from captionface.console import note, waiting
from captionface.io.files import cache_folder, digest, sole_writer, staged
from captionface.runtime.forks import forked, uses_thread_pool
from captionface.runtime.threads import cores, workers

if TYPE_CHECKING:
    from torch import nn

ROWS_AT_ONCE = 8  # in one core, whose cache more would overflow


class Exported:
    """A function from arrays to arrays. Several threads may call it at once, and so may a forked process.

    Args:
        name: Starts the name of the cached file.
        build: Makes the module, or reads an ONNX file. It is called only if the cache lacks the graph.
        depends_on: What the cached graph is valid for. A path stands for its content.
        precision: OpenVINO's "f32" or "bf16".
        by_rows: Whether the cores share a batch's rows, or all work on each layer together.
    """

    def __init__(
        self,
        name: str,
        build: Callable[[], nn.Module | bytes],
        depends_on: tuple[object, ...],
        precision: str,
        by_rows: bool,
    ) -> None:
        self._name, self._build, self._by_rows = name, build, by_rows
        self._options = {
            # Left alone, OpenVINO picks a lower precision on some processors.
            "INFERENCE_PRECISION_HINT": precision,
            # Values that meet 8-bit weights are rounded in groups within a row, so no row depends on another.
            # That takes VNNI. OpenVINO does without on a processor that lacks it, but fails if oneDNN is only told to.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0" if "ONEDNN_MAX_CPU_ISA" in os.environ else "128",
            "ENABLE_CPU_PINNING": False,
        }
        processor = (_core().get_property("CPU", part) for part in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"))
        key = digest(__version__, openvino().__version__, *processor, precision, *depends_on)
        self._file = cache_folder() / "graphs" / f"{name}-{key}.blob"
        self._mapped: list[np.ndarray] = []  # the loaded models' weights point into these
        self._load()

    def _load(self) -> None:
        self._options |= thread_options(self._by_rows)
        self._model = self._read(self._file) or self._make(self._file)
        self._idle: list[Any] = []
        self._process = os.getpid()

    def __call__(self, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
        """Run the graph on a batch, and return its outputs."""
        if self._process != os.getpid():
            self._load()
        inputs = [np.ascontiguousarray(array) for array in arrays]
        # A worker thread's neighbours keep the other cores busy, so it gains nothing from sharing a few rows.
        few_rows = len(inputs[0]) <= (1 if current_thread() is main_thread() else ROWS_AT_ONCE)
        if few_rows or not self._by_rows or forked():
            request = self._request()
            outputs: tuple[np.ndarray, ...] = request.infer(inputs, share_inputs=True).to_tuple()
            self._idle.append(request)
            return outputs
        size = min(ROWS_AT_ONCE, -(-len(inputs[0]) // workers()))
        busy = []
        for first in range(0, len(inputs[0]), size):
            busy.append(self._request())
            busy[-1].start_async([array[first : first + size] for array in inputs], share_inputs=True)
        for request in busy:
            request.wait()
        parts = ([tensor.data for tensor in request.output_tensors] for request in busy)
        outputs = tuple(map(np.concatenate, zip(*parts, strict=True)))
        self._idle += busy
        return outputs

    def _request(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._model.create_infer_request()

    def _read(self, file: Path) -> Any:
        """None if the file is missing or damaged."""
        try:
            mapped = np.memmap(file, np.uint8, "c")
            model = _core().import_model(openvino().Tensor(mapped, shared_memory=True), "CPU", self._options)
        except OSError, ValueError, RuntimeError:
            return None
        self._mapped.append(mapped)
        return model

    def _make(self, file: Path) -> Any:
        compiled = cache(lambda: _core().compile_model(_converted(self._build()), "CPU", self._options))
        with waiting(f"Preparing {self._name}, once"):
            try:
                with sole_writer(file):
                    if model := self._read(file):  # another process was first
                        return model
                    with staged(file) as stage:
                        stage.write_bytes(compiled().export_model().getbuffer())
            except OSError as error:
                note(f"{cache_folder()}: {error.strerror}, so each run starts slowly; set CAPTIONFACE_CACHE")
            return self._read(file) or compiled()


def thread_options(by_rows: bool) -> dict[str, str]:
    """Return OpenVINO's options for how many threads run a graph, and how they share its work."""
    if forked():
        return {"NUM_STREAMS": "0", "INFERENCE_NUM_THREADS": "1"}  # in the caller's thread
    options = {"NUM_STREAMS": str(workers() if by_rows else 1)}
    if cores() < (os.cpu_count() or 1):  # OpenVINO does not see a CPU quota, and would start a thread for each core
        options["INFERENCE_NUM_THREADS"] = str(cores())
    return options


def _converted(module: Any) -> Any:
    if isinstance(module, bytes):
        return _core().read_model(module)
    import torch
    from torch.export import Dim

    from captionface.runtime.eight_bit import conversion

    step = getattr(module, "size_step", 1)
    examples, shapes, free = [], [], torch.export.ShapesCollection()
    for number, (example, axes) in enumerate(module.signature()):
        # The exporter takes a size of one for a constant. What it exports from a larger size holds for one too.
        example = example.repeat([2 if i in axes and n in (1, step) else 1 for i, n in enumerate(example.shape)])
        examples.append(example)
        free[example] = {i: step * Dim(f"n{number}_{i}", min=2) if i and step > 1 else Dim.DYNAMIC for i in axes}
        shapes.append(openvino().PartialShape([-1 if i in axes else n for i, n in enumerate(example.shape)]))
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the exporter's remarks on our own modules; the tests compare the outputs
        program = torch.export.export(module.eval(), tuple(examples), dynamic_shapes=free, strict=False)
        return openvino().convert_model(program, input=shapes, extension=conversion())


@cache
def openvino() -> ModuleType:
    """Import OpenVINO with its telemetry off."""
    # Importing OpenVINO sends a usage event unless its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def _core() -> Any:
    core = openvino().Core()
    uses_thread_pool(core)
    return core
