"""What the speed benchmark runs on: folders of photos, and the copy of SFace that OpenCV can run."""

import shutil
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from captionface.io.images import load_image
from captionface.runtime.store import locate
from captionface.runtime.weights import SFACE

SIZE, CELL = (4032, 3024), (1344, 1512)  # 12 megapixels, and a sixth of them
LFW_FACE = 120  # about the height of a face in an LFW photo


def copies(photos: Sequence[Path], count: int, folder: Path) -> Path:
    """Past the last photo they begin again, each with other bytes at its end, so that none is a copy."""
    folder.mkdir()
    for number, photo in zip(range(count), cycle(photos)):
        with Path(shutil.copyfile(photo, folder / f"{number:06}.jpg")).open("ab") as file:
            file.write(bytes(number // len(photos)))
    return folder


def group_photos(
    faces: Sequence[Path], scenes: Sequence[Path], heights: tuple[int, int], count: int, folder: Path
) -> Path:
    """Scenes at 12 megapixels, with a sensor's grain and three to six portraits whose faces have these heights."""
    rng = np.random.default_rng(0)
    grain = rng.normal(0, 3, (SIZE[1], SIZE[0], 3)).astype(np.int16)
    corners = np.array(list(product(range(0, SIZE[0], CELL[0]), range(0, SIZE[1], CELL[1]))))
    folder.mkdir()
    for number in range(count):
        photo = cv2.resize(load_image(scenes[int(rng.integers(len(scenes)))]), SIZE, interpolation=cv2.INTER_CUBIC)
        for x, y in rng.permutation(corners)[: rng.integers(3, 7)]:
            side = round(250 * np.exp(rng.uniform(*np.log(heights))) / LFW_FACE)
            portrait = Image.fromarray(load_image(faces[int(rng.integers(len(faces)))])).resize((side, side))
            photo[y + 50 : y + 50 + side, x + 50 : x + 50 + side] = np.asarray(portrait)
        Image.fromarray(cv2.add(photo, grain, dtype=cv2.CV_8U)).save(folder / f"{number:03}.jpg", quality=92)
    return folder


def plain_sface(target: Path) -> Path:
    """OpenCV's FaceRecognizerSF fails on the block-quantised file."""
    import onnx

    from captionface.runtime.onnx_layers import dequantised

    model = onnx.load(locate(SFACE))
    nodes, constants = dequantised(model.graph)
    used = {name for node in nodes for name in node.input} & constants.keys()
    weights = [onnx.numpy_helper.from_array(constants[name], name) for name in sorted(used)]
    graph = onnx.helper.make_graph(nodes, "sface", model.graph.input[:1], model.graph.output, weights)
    onnx.save(onnx.helper.make_model(graph, opset_imports=model.opset_import), target)
    return target
