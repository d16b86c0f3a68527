"""Match thresholds by false accept rate.

Strangers score higher when both faces are poor, or both have a caption. So each kind of pair has thresholds of its
own: by the two faces' quality, and by how many of them have a caption.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np

from captionface.encoders.routing import POOR
from captionface.errors import UsageError, WeightsError
from captionface.runtime.files import staged

FORMAT = 1
FARS = (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
LOOSEST_IN_GALLERY = 1e-4  # so that a small gallery matches no pair that `verify` would not
QUALITIES = ("good", "fair", "poor", "bad")
QUALITY_LIMITS = (POOR, 0.45, 0.62)  # of the estimated damage


def quality_of(damage: np.ndarray) -> np.ndarray:
    """Indices into QUALITIES."""
    return np.searchsorted(QUALITY_LIMITS, damage)


def kind_of_pair(first: int, second: int, captions: int) -> str:
    return f"{QUALITIES[min(first, second)]}-{QUALITIES[max(first, second)]}/{captions}"


def check_far(far: float) -> None:
    if not FARS[0] <= far <= FARS[-1]:
        raise UsageError(f"far must be between {FARS[0]:g} and {FARS[-1]:g}, where it is calibrated, not {far:g}")


def check_fpir(fpir: float) -> None:
    if not 1e-4 <= fpir <= 0.1:
        raise UsageError(f"fpir must be between 0.0001 and 0.1, not {fpir:g}")


@dataclass(frozen=True)
class Thresholds:
    weights: str  # what these hold for: the SHA-256 of CaptionFace's weights, or else an encoder's identity
    table: dict[str, list[float]]  # for each kind of pair, a threshold for each of `fars`
    fars: tuple[float, ...] = FARS  # without the lowest, if there were too few pairs to measure them

    def at(self, far: float, kind: str) -> float:
        check_far(far)
        if far < self.fars[0]:
            raise UsageError(f"far {far:g}: these thresholds reach only {self.fars[0]:g}; calibrate on more photos")
        return float(np.interp(np.log(far), np.log(self.fars), self.table[kind]))

    def in_gallery(self, fpir: float, size: int, quality: int, captioned: bool) -> np.ndarray:
        """A query face's thresholds [quality, has a caption] against each kind of face in a gallery of `size`.

        A stranger then matches any of them in at most the share `fpir` of searches.
        """
        check_fpir(fpir)
        far = min(LOOSEST_IN_GALLERY, fpir / max(1, size))
        kinds = [[kind_of_pair(quality, other, captioned + has) for has in (0, 1)] for other in range(len(QUALITIES))]
        at = self.at if far >= self.fars[0] else self._beyond
        return np.array([[at(far, kind) for kind in row] for row in kinds])

    def _beyond(self, far: float, kind: str) -> float:
        """Too few held-out pairs are left to count here. Fisher's z of a cosine has a normal tail, which goes on."""
        near, last, wanted = (-NormalDist().inv_cdf(rate) for rate in (1e-3, self.fars[0], far))
        low, high = np.arctanh([self.at(1e-3, kind), self.at(self.fars[0], kind)])
        return float(np.tanh(high + (high - low) * (wanted - last) / (last - near)))

    def save(self, path: Path) -> None:
        content = {"format": FORMAT, "weights": self.weights, "fars": self.fars, "thresholds": self.table}
        with staged(path) as stage:
            stage.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Thresholds:
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise WeightsError(f"{path}: has format {content['format']}; upgrade captionface to open it")
            fars, qualities = tuple(content["fars"]), range(len(QUALITIES))
            kinds = (kind_of_pair(*pair) for pair in product(qualities, qualities, range(3)))
            table = {kind: np.array(content["thresholds"][kind], float).reshape(len(fars)).tolist() for kind in kinds}
            if not (len(fars) > 3 and fars == FARS[-len(fars) :] and (np.abs([*table.values()]) <= 1.001).all()):
                raise ValueError
            return cls(content["weights"], table, fars)
        except (OSError, ValueError, KeyError, TypeError, OverflowError) as error:
            raise WeightsError(f"{path}: missing, damaged, or not a thresholds file") from error
