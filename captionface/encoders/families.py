"""How each publisher of IResNet weights names them, and what pixels they expect."""

from dataclasses import dataclass
from typing import Literal

from captionface.runtime.weights import Pixels

BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 14, 3), 100: (3, 13, 30, 3), 101: (3, 13, 30, 3)}  # AdaFace calls 100 "101"
ADAFACE_REPO = "minchul/cvlface_adaface_ir{depth}_webface4m"


@dataclass(frozen=True)
class Family:
    """One publisher's conventions."""

    design: Literal["adaface", "arcface"]  # which decides the keys' names, the first shortcut and the last batch norm
    prefixes: tuple[str, ...]  # of the network's keys; a file uses one, and may hold a training head under others
    pixels: Pixels
    epsilon: float = 1e-5


FAMILIES = {
    "adaface": Family("adaface", ("model.",), Pixels("BGR", 127.5, 127.5)),
    "cvlface": Family("adaface", ("model.net.", "net."), Pixels("RGB", 127.5, 127.5)),
    "arcface": Family("arcface", ("",), Pixels("RGB", 127.5, 127.5)),
    "magface": Family("arcface", ("features.module.", "module.features."), Pixels("BGR", 0.0, 255.0), 2e-5),
}
