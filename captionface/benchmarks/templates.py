"""One system's vectors of a set of faces, and the scores and verdicts between two such sets."""

from dataclasses import dataclass

import numpy as np

from captionface.fusion.thresholds import Assessment, Thresholds

NO_MATCH = -2.0  # the score of a pair with a face that was not found, or that the screen refuses


@dataclass(frozen=True)
class Templates:
    """What a system keeps of each photo's face.

    Attributes:
        vectors: [photos, width], of unit length.
        found: Whether each photo has a face. The vector of one without means nothing.
        assessment: The faces' qualities and offsets, or None for a system that scores by the plain cosine.
    """

    vectors: np.ndarray
    found: np.ndarray
    assessment: Assessment | None = None

    @property
    def refused(self) -> np.ndarray:
        """[photos]: whether a face was found, but cannot support a verdict."""
        return self.found & (self.assessment.classes > 0 if self.assessment else False)

    @property
    def usable(self) -> np.ndarray:
        """[photos]: whether the photo can match any other."""
        return self.found & ~self.refused

    @property
    def offsets(self) -> np.ndarray:
        """[photos]: what each face takes off the scores of its pairs."""
        return self.assessment.offsets if self.assessment else np.zeros(len(self.found))

    def take(self, rows: np.ndarray) -> Templates:
        """The templates of some of the photos, by their indices or by a mask."""
        return Templates(self.vectors[rows], self.found[rows], self.assessment and self.assessment.take(rows))


def score_factors(references: Templates, probes: Templates) -> tuple[np.ndarray, np.ndarray]:
    """Lengthen two sets of vectors, so that metrics which take inner products see normalised scores.

    Returns:
        A row for each reference, and one for each probe. The inner product of two is their cosine less both faces'
        offsets, or NO_MATCH if either is not usable.
    """

    def factor(side: Templates, columns: list[np.ndarray], last: float) -> np.ndarray:
        rows = np.where(side.usable[:, None], np.column_stack([side.vectors, *columns]), 0)
        return np.column_stack([rows, np.full(len(rows), last)]).astype(np.float32)

    return (
        factor(references, [-NO_MATCH - references.offsets, np.ones(len(references.found))], 1),
        factor(probes, [np.ones(len(probes.found)), -probes.offsets], NO_MATCH),
    )


def verdicts(thresholds: Thresholds, first: Templates, second: Templates, far: float, captions: int = 0) -> np.ndarray:
    """Decide every pair of two sets as `verify` does. A photo without a face matches nobody.

    Args:
        thresholds: Those that assessed both sets.
        first, second: The sets.
        far: The promised false accept rate.
        captions: How many faces of each pair have a caption.

    Returns:
        Whether each pair matches [first, second].

    Raises:
        UsageError: The rate is outside the calibrated range.
    """
    assert first.assessment and second.assessment
    limits = thresholds.between(first.assessment, second.assessment, far, captions)
    return ((first.vectors @ second.vectors.T).clip(-1, 1) > limits) & first.found[:, None] & second.found
