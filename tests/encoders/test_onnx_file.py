"""`--encoder onnx:FILE` on graphs whose output is known. tests/nn/test_export.py gives it our own export."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from captionface import UsageError, WeightsError
from captionface.encoders.source import encoder_source

FACES = np.full((3, 112, 112, 3), [[[[255, 51, 0]]], [[[0, 0, 255]]], [[[9, 200, 30]]]], np.uint8)
COLOURS = FACES[:, 0, 0].astype(float)


def mean_colour(path, shape=("n", 3, 112, 112), kind=TensorProto.FLOAT):
    axes = [2, 3] if shape[1] == 3 else [1, 2]
    nodes = [
        helper.make_node("Cast", ["data"], ["pixels"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["pixels"], ["fc1"], axes=axes, keepdims=0),
    ]
    given, made = helper.make_tensor_value_info("data", kind, shape), helper.make_tensor_value_info("fc1", 1, [1, 3])
    graph = helper.make_graph(nodes, "", [given], [made])  # InsightFace's also declare one row of output
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6), path)
    return path


@pytest.mark.parametrize(
    ("graph", "stated", "expected"),
    [
        ({}, "", COLOURS - 127.5),
        ({}, ",BGR,0,255", COLOURS[:, ::-1]),
        ({"shape": (1, 112, 112, 3)}, ",rgb,100,0.5", COLOURS - 100),
        ({"shape": ("n", 112, 112, 3), "kind": TensorProto.UINT8}, "", COLOURS),
    ],
)
def test_a_graph_gets_the_pixels_of_its_convention(graph, stated, expected, tmp_path, capsys):
    encode = encoder_source(f"onnx:{mean_colour(tmp_path / 'a,b.onnx', **graph)}{stated}").graph("cpu")
    assert ("RGB from -1 to 1" in capsys.readouterr().err) == (not graph and not stated)
    expected = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    assert encode(FACES)[0] == pytest.approx(expected, abs=1e-4)
    assert encode(FACES[:1])[1] == pytest.approx(expected[:1, None], abs=1e-4)


def test_thresholds_and_heads_are_tied_to_the_convention(tmp_path):
    file = mean_colour(tmp_path / "f.onnx")
    plain, same, other = (encoder_source(f"onnx:{file}{end}").key for end in ("", ",rgb,127.5,127.5", ",bgr,0,1"))
    assert plain == same != other


def test_a_file_or_a_convention_that_cannot_work_is_refused(tmp_path, collins):
    (empty := tmp_path / "empty.onnx").touch()
    large = mean_colour(tmp_path / "large.onnx", ("n", 3, 224, 224))
    in_bytes = mean_colour(tmp_path / "bytes.onnx", kind=TensorProto.UINT8)
    for choice, error, cause in [
        (tmp_path / "absent.onnx", WeightsError, "no such file"),
        (collins, WeightsError, "not an ONNX file"),
        (empty, WeightsError, "not an ONNX file"),
        (large, WeightsError, "must have one input"),
        (f"{large},rgb,0,0", UsageError, "ORDER,MEAN,STD"),
        (f"{in_bytes},rgb,0,255", UsageError, "takes bytes"),
    ]:
        with pytest.raises(error, match=cause):
            encoder_source(f"onnx:{choice}")
