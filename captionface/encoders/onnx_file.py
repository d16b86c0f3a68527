"""An encoder in an ONNX file, such as InsightFace's or our own export. OpenVINO runs it, on the CPU."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.console import note
from captionface.errors import UsageError, WeightsError
from captionface.faces.align import SIZE
from captionface.io.files import digest
from captionface.runtime.exported import Exported
from captionface.runtime.weights import Pixels

if TYPE_CHECKING:
    from torch import nn

INSIGHTFACE = Pixels("RGB", 127.5, 127.5)
CONVENTION = re.compile(r"(.+),(rgb|bgr),(-?\d+(?:\.\d+)?),(\d*\.?\d*[1-9]\d*(?:\.\d+)?)", re.IGNORECASE)
LAYOUTS = {(3, SIZE, SIZE): (0, 3, 1, 2), (SIZE, SIZE, 3): (0, 1, 2, 3)}  # by a face's shape, the order of our axes


class OnnxEncoder:
    """A graph with one input, of aligned faces, whose first output is a vector for each.

    Args:
        choice: "FILE", or "FILE,ORDER,MEAN,STD" for `(value - MEAN) / STD` of 0 to 255 in the order rgb or bgr.
            Without those, a float input gets InsightFace's convention, and a uint8 input the RGB bytes as they are.

    Attributes:
        identity: A hash of the file and the convention.

    Raises:
        UsageError: The convention is malformed, or cannot be applied to bytes.
        WeightsError: The file is missing or damaged, or its input is not of 112×112 faces.
    """

    def __init__(self, choice: str) -> None:
        stated = CONVENTION.fullmatch(choice)
        self._path = Path(stated[1] if stated else choice).expanduser()
        if not self._path.is_file():
            if "," in self._path.name:
                raise UsageError(f"encoder onnx:{choice}: write onnx:FILE,ORDER,MEAN,STD, as in onnx:f.onnx,bgr,0,255")
            raise WeightsError(f"{self._path}: no such file")
        self._takes_bytes, self._axes, self._one_at_a_time = _input_of(self._path)
        self._pixels = Pixels("RGB") if self._takes_bytes else INSIGHTFACE
        if stated:
            self._pixels = Pixels("RGB" if stated[2].lower() == "rgb" else "BGR", float(stated[3]), float(stated[4]))
        elif not self._takes_bytes:
            note(f"{self._path}: is given RGB from -1 to 1, as InsightFace's are; or state onnx:FILE,ORDER,MEAN,STD")
        if self._takes_bytes and (self._pixels.mean, self._pixels.std) != (0, 1):
            raise UsageError(f"{self._path}: takes bytes, so its mean must be 0 and its std 1")
        self.identity = digest(self._path, self._pixels)

    @cached_property
    def _graph(self) -> Exported:
        return Exported("onnx", self._path.read_bytes, (self.identity,), "f32", by_rows=True)

    def __call__(self, crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return unit vectors [faces, dim], and the same as maps of one region, since the graph shows no other."""
        pixels = crops[..., ::-1] if self._pixels.order == "BGR" else crops
        if not self._takes_bytes:
            pixels = (pixels.astype(np.float32) - self._pixels.mean) / self._pixels.std
        batches = np.split(pixels.transpose(self._axes), len(crops) if self._one_at_a_time else 1)
        try:
            vectors = np.concatenate([self._graph(batch)[0] for batch in batches]).astype(np.float32).squeeze()
        except RuntimeError as error:
            raise WeightsError(f"{self._path}: cannot be run ({' '.join(str(error).split())[-200:]})") from error
        vectors = vectors[None] if len(crops) == 1 else vectors
        if vectors.ndim != 2 or len(vectors) != len(crops) or not np.isfinite(vectors).all():
            raise WeightsError(f"{self._path}: its first output is not a finite vector for each face")
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors, vectors[:, None].copy()

    def module(self) -> nn.Module:
        """Wrap the graph for training's feature cache. It gives no gradients."""
        import torch

        encode = self

        class Wrapped(torch.nn.Module):
            def forward(self, faces: torch.Tensor) -> tuple[torch.Tensor, ...]:
                return tuple(torch.from_numpy(part).to(faces.device) for part in encode(faces.cpu().numpy()))

        return Wrapped()


def _input_of(path: Path) -> tuple[bool, tuple[int, ...], bool]:
    """Return whether the graph takes bytes, its entry in LAYOUTS, and whether its batch size is fixed at one."""
    import onnx

    content = path.read_bytes()
    try:
        graph = onnx.load_model_from_string(content).graph
    except Exception as error:  # protobuf's parsers, of which there are three, each raise their own
        raise WeightsError(f"{path}: damaged, or not an ONNX file") from error
    if not graph.output:
        raise WeightsError(f"{path}: damaged, or not an ONNX file")
    if any(tensor.external_data for tensor in graph.initializer):
        raise WeightsError(f"{path}: keeps its weights in other files; save it as one file")
    constants = {tensor.name for tensor in graph.initializer}  # which older exporters list as inputs too
    inputs = [one.type.tensor_type for one in graph.input if one.name not in constants]
    sizes = [axis.dim_value for axis in inputs[0].shape.dim] if len(inputs) == 1 else []
    kinds = (onnx.TensorProto.UINT8, onnx.TensorProto.FLOAT)
    if tuple(sizes[1:]) not in LAYOUTS or sizes[0] > 1 or inputs[0].elem_type not in kinds:
        raise WeightsError(
            f"{path}: must have one input, float32 or uint8 [n, 3, {SIZE}, {SIZE}] or [n, {SIZE}, {SIZE}, 3], "
            "with n free or 1"
        )
    return inputs[0].elem_type == onnx.TensorProto.UINT8, LAYOUTS[tuple(sizes[1:])], sizes[0] == 1
