"""Score normalisation by a cohort, and the screen for faces that cannot support a verdict.

A face that is like many impostors, as a child's or a masked one is, needs a higher threshold than others. The cohort
says how much higher. It holds the means and covariances of groups of many people, and no person's own vector.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from captionface.errors import WeightsError
from captionface.io.files import staged
from captionface.runtime.perceptron import Perceptron

# Why a face gets no match, for each class of the screen.
REASONS = (
    None,
    "looks like an infant, and infants cannot be told apart reliably",
    "does not look like a photograph of a face",
)
TAIL = 3.7  # standard deviations above the mean, which one impostor in 10,000 reaches
SOFTNESS = 0.03  # of the maximum over the groups
ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Cohort:
    """Groups of similar impostors, each a Gaussian over unit vectors, and a small classifier of REASONS."""

    means: np.ndarray  # [groups, width]
    axes: np.ndarray  # [groups, rank, width]: the leading directions of each covariance, times their spread
    residuals: np.ndarray  # [groups]: the variance along every other direction
    line: np.ndarray  # the slope and the intercept that turn a face's crowding into its offset
    hidden: np.ndarray  # [width + 1, units]: the screen's layers, as a Perceptron holds them
    output: np.ndarray  # [units + 1, len(REASONS)]

    def crowding(self, vectors: np.ndarray) -> np.ndarray:
        """For unit vectors [faces, width], the score that one in 10,000 of the most similar group would reach."""
        if len(vectors) > ROWS_AT_ONCE:
            return np.concatenate([self.crowding(part) for part in np.array_split(vectors, len(vectors) // 1024)])
        along = (vectors @ self.axes.reshape(-1, vectors.shape[1]).T).reshape(len(vectors), *self.axes.shape[:2])
        tails = vectors @ self.means.T + TAIL * np.sqrt(np.einsum("fgr,fgr->fg", along, along) + self.residuals)
        highest = tails.max(axis=1)
        return highest + SOFTNESS * np.log(np.exp((tails - highest[:, None]) / SOFTNESS).sum(axis=1))

    def offsets(self, vectors: np.ndarray) -> np.ndarray:
        """What each face adds to the threshold of any pair that it is in. It is about zero for a usual face."""
        return self.line[0] * self.crowding(vectors) + self.line[1]

    def classes(self, vectors: np.ndarray) -> np.ndarray:
        """For each face, an index into REASONS."""
        return Perceptron(self.hidden, self.output)(vectors).argmax(axis=1)

    def save(self, path: Path) -> None:
        """Write a safetensors file, in half precision."""
        with staged(path) as stage:
            stage.write_bytes(save({name: np.ascontiguousarray(a, np.float16) for name, a in vars(self).items()}))

    @classmethod
    def load(cls, path: Path) -> Cohort:
        """Read what `save` wrote. Raises WeightsError if the file is missing or damaged."""
        try:
            arrays = load_file(path)
            return cls(*(arrays[field.name].astype(np.float32) for field in fields(cls)))
        except (OSError, SafetensorError, KeyError) as error:
            raise WeightsError(f"{path}: missing, damaged, or not a cohort") from error
