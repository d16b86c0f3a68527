"""One ONNX file from aligned faces to embeddings, with all that a verdict needs."""

import json
import logging
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import onnx
import torch
from torch import Tensor, nn

from captionface import __version__
from captionface.console import note, waiting
from captionface.encoders.base import face_signature
from captionface.encoders.source import DEFAULT_SOURCE, tuned_sface
from captionface.errors import UsageError, WeightsError
from captionface.fusion.cohort import SOFTNESS, TAIL, Cohort
from captionface.fusion.thresholds import QUALITIES, QUALITY_LIMITS, Thresholds, kind_of_pair
from captionface.io.outputs import check_outputs, writing
from captionface.nn.encoder import ImageEncoder, Severity
from captionface.nn.fusion import no_text
from captionface.nn.perceptron import FixedPerceptron

if TYPE_CHECKING:
    from captionface.pipeline import CaptionFace

FORMAT, OPSET, PRODUCER = 1, 18, "captionface"
OUTPUTS = ("embeddings", "qualities", "offsets")
REFUSED = 4.0  # the offset of a face that can match nobody: no score is above a threshold with it


def export_onnx(model: CaptionFace, target: Path) -> None:
    """Write a model's graph. `CaptionFace.export` describes the file and the errors.

    Args:
        model: Gives the encoder, the fusion and the thresholds. Without thresholds, the graph has only embeddings.
        target: The file.
    """
    if target.suffix.lower() != ".onnx":
        raise UsageError(f"{target}: the output's name must end in .onnx")
    check_outputs([target], _is_ours)
    graph, header = _Graph(model), {"format": FORMAT, "fingerprint": model.fingerprint}
    if thresholds := graph.thresholds:
        kinds = [[kind_of_pair(a, b, 0) for b in range(len(QUALITIES))] for a in range(len(QUALITIES))]
        tables = {f"{far:g}": [[thresholds.at(far, kind) for kind in row] for row in kinds] for far in thresholds.fars}
        header |= {"thresholds": tables, "lowest_far": max(thresholds.fars[0], thresholds.supported)}
    with waiting("Exporting"):
        proto = _converted(graph, OUTPUTS if thresholds else OUTPUTS[:1], model.encoder.source.name)
    proto.producer_name, proto.producer_version = PRODUCER, __version__
    onnx.helper.set_model_props(proto, {PRODUCER: json.dumps(header)})
    with writing(target, _is_ours, private=False) as stage:
        stage.write_bytes(proto.SerializeToString())


class _Graph(nn.Module):
    """Aligned faces -> OUTPUTS."""

    def __init__(self, model: CaptionFace) -> None:
        super().__init__()
        source = model.encoder.source
        self.encoder = ImageEncoder.from_source(source, model.encoder.branch_file)
        self.fusion = model.fuser.network if model.fuser else None
        if self.fusion and self.fusion.inputs.auxiliary:
            raise UsageError(f"{model.fusion_file}: has auxiliary encoders, whose crops are not cut in the graph")
        self.thresholds: Thresholds | None = None
        try:
            self.thresholds = model.thresholds
        except WeightsError as error:
            note(f"the file gives embeddings, but no verdicts: {error}")
        self.offsets = _Offsets(self.thresholds.cohort) if self.thresholds and self.thresholds.cohort else None
        self.sface = tuned_sface() if self.thresholds and source is not DEFAULT_SOURCE else None  # for the severity
        self.severity = Severity()

    def forward(self, faces: Tensor) -> tuple[Tensor, ...]:
        vectors, local, severity = self.encoder.routed(faces)
        if self.fusion:
            (vectors,) = self.fusion(vectors, local, *no_text(self.fusion, vectors))
        if not self.thresholds:
            return (vectors,)
        severity = self.severity(self.sface(faces)[1]) if self.sface else severity
        assert severity is not None
        qualities = (severity[:, None] > torch.tensor(QUALITY_LIMITS)).long().sum(1)
        return vectors, qualities, self.offsets(vectors) if self.offsets else torch.zeros_like(severity)


class _Offsets(nn.Module):
    """`Cohort.offsets` on tensors, with REFUSED for a face that the screen refuses."""

    def __init__(self, cohort: Cohort) -> None:
        super().__init__()
        self.means, self.axes, self.residuals = map(torch.tensor, (cohort.means, cohort.axes, cohort.residuals))
        self.slope, self.intercept = cohort.line.tolist()
        self.screen = FixedPerceptron(cohort.hidden, cohort.output)

    def forward(self, vectors: Tensor) -> Tensor:
        along = (vectors @ self.axes.flatten(0, 1).T).unflatten(1, self.axes.shape[:2])
        tails = vectors @ self.means.T + TAIL * (along.square().sum(2) + self.residuals).sqrt()
        crowding = SOFTNESS * (tails / SOFTNESS).logsumexp(1)
        return (self.slope * crowding + self.intercept).masked_fill(self.screen(vectors).argmax(1) > 0, REFUSED)


def _converted(graph: nn.Module, outputs: tuple[str, ...], encoder: str) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    ((example, _),) = face_signature()
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # the exporter's remarks on our own modules; the tests compare the outputs
            free = ({0: torch.export.Dim.DYNAMIC},)
            traced = torch.export.export(graph.eval(), (example,), dynamic_shapes=free, strict=False)
            for clamp in traced.graph.find_nodes(op="call_function", target=torch.ops.aten.clamp.default):
                if clamp.meta["val"].is_floating_point():  # the exporter fails on an integer limit beside a float one
                    clamp.args = tuple(float(one) if isinstance(one, int) else one for one in clamp.args)
            program = torch.onnx.export(
                traced,
                input_names=["faces"],
                output_names=outputs,
                dynamic_shapes=({0: "n"},),
                opset_version=OPSET,
                verbose=False,
            )
    except RuntimeError as error:  # the base of both exporters' errors
        cause = str(error.__cause__ or error).splitlines()[0]
        raise UsageError(f"encoder {encoder}: cannot be exported ({cause})") from error
    assert program is not None
    proto = program.model_proto
    for part in (proto.graph, *proto.graph.node):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    return proto


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16)[2:].startswith(b"\x12\x0b" + PRODUCER.encode())  # after the IR's version: the producer
