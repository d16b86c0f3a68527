"""Read the parameters of OpenCV Zoo's block-quantised ONNX files, layer by layer."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import torch


def read_layers(path: Path) -> dict[str, list[list[torch.Tensor]]]:
    """Return, for each operator type, the dequantised constant inputs of each of its nodes, in graph order."""
    nodes, constants = dequantised(onnx.load(path).graph)
    layers = defaultdict(list)
    for node in nodes:
        layers[node.op_type].append([torch.tensor(constants[name]) for name in node.input if name in constants])
    return layers


def dequantised(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, np.ndarray]]:
    """Unpack a graph's quantised weights.

    Returns:
        The nodes that do more than unpack weights, and all constants by name, the unpacked weights included.
    """
    nodes, constants = [], {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        inputs = [constants[name] for name in node.input if name in constants]
        if node.op_type == "DequantizeLinear":
            options = {attribute.name: attribute.i for attribute in node.attribute}
            values, scale, zero = inputs
            block = np.arange(values.shape[options["axis"]]) // options["block_size"]
            scale, zero = (array.take(block, axis=options["axis"]) for array in (scale, zero))
            constants[node.output[0]] = (values.astype(np.float32) - zero) * scale
        elif node.op_type == "Reshape" and len(inputs) == 2:
            constants[node.output[0]] = inputs[0].reshape(inputs[1].ravel())
        else:
            nodes.append(node)
    return nodes, constants
