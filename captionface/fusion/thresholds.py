"""Match thresholds by false accept rate.

Impostors score higher when both faces are poor, or both have a caption. So each kind of pair has thresholds of its
own: by the two faces' quality, and by how many of them have a caption. To that, each face adds its offset from the
cohort.
"""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np

from captionface.console import note
from captionface.encoders.routing import POOR
from captionface.errors import UsageError, WeightsError
from captionface.fusion.cohort import REASONS, Cohort
from captionface.io.files import sha256
from captionface.io.outputs import check_outputs, writing

FORMAT = 2  # version 1 has no cohort
COHORT_FILE = "cohort.safetensors"  # beside the thresholds' own file
NEVER = 1.0  # the threshold of a pair that cannot match, since no score is above it
FARS = (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
DEFAULT_FAR = 1e-4
LOOSEST_IN_GALLERY = DEFAULT_FAR  # so that a small gallery matches no pair that `verify` would not
QUALITIES = ("good", "fair", "poor", "bad")
QUALITY_LIMITS = (POOR, 0.45, 0.62)  # of the severity


def quality_of(severity: np.ndarray) -> np.ndarray:
    """Indices into QUALITIES."""
    return np.searchsorted(QUALITY_LIMITS, severity)


def kind_of_pair(first: int, second: int, captions: int) -> str:
    """Return the key in `Thresholds.table` for two qualities, of which this many faces have a caption."""
    return f"{QUALITIES[min(first, second)]}-{QUALITIES[max(first, second)]}/{captions}"


def check_far(far: float) -> None:
    """Raise UsageError if a false accept rate is outside the calibrated range."""
    if not FARS[0] <= far <= FARS[-1]:
        raise UsageError(f"far must be between {FARS[0]:g} and {FARS[-1]:g}, where it is calibrated, not {far:g}")


def check_fpir(fpir: float) -> None:
    """Raise UsageError if a false positive identification rate is outside the supported range."""
    if not 1e-4 <= fpir <= 0.1:
        raise UsageError(f"fpir must be between 0.0001 and 0.1, not {fpir:g}")


@dataclass(frozen=True)
class Assessment:
    """What some faces bring to the thresholds of their pairs. Each field has one entry a face."""

    qualities: np.ndarray  # indices into QUALITIES
    offsets: np.ndarray
    classes: np.ndarray  # indices into REASONS; 0 for a face that can support a verdict

    @property
    def reasons(self) -> list[str | None]:
        """Why each face can match nobody, or None. A reason continues a sentence about the face."""
        return [REASONS[index] for index in self.classes]

    def take(self, rows: slice | np.ndarray | list[int]) -> Assessment:
        """The assessment of some of the faces."""
        return Assessment(self.qualities[rows], self.offsets[rows], self.classes[rows])

    def against(self, others: Assessment, base: np.ndarray) -> np.ndarray:
        """The thresholds [faces, others] of all pairs, from those of their kinds. At most NEVER."""
        raised = np.minimum(NEVER, base + self.offsets[:, None] + others.offsets)
        return np.where((self.classes[:, None] > 0) | (others.classes > 0), NEVER, raised)


@dataclass(frozen=True)
class Thresholds:
    """The scores above which two faces match."""

    weights: str  # what these hold for: the SHA-256 of CaptionFace's weights, or else an encoder's identity
    table: dict[str, list[float]]  # for each kind of pair, a threshold for each of `fars`
    fars: tuple[float, ...] = FARS  # without the lowest, if there were too few pairs to measure them
    cohort: Cohort | None = None
    supported: float = 0.0  # the lowest rate that the calibration's people support, if above the first of `fars`

    def claimed(self, far: float) -> float:
        """Return the rate that can be promised for the thresholds of `far`, and say so if it is a higher one."""
        if far < self.supported:
            note(
                f"these thresholds come from too few people to promise a false accept rate below {self.supported:g}; "
                "stricter ones are estimates"
            )
        return max(far, self.supported)

    def assess(self, vectors: np.ndarray, severity: np.ndarray) -> Assessment:
        """Assess faces by their unit vectors [faces, width] and their severity [faces]."""
        if self.cohort is None:
            return Assessment(quality_of(severity), np.zeros(len(vectors)), np.zeros(len(vectors), int))
        return Assessment(quality_of(severity), self.cohort.offsets(vectors), self.cohort.classes(vectors))

    def between(self, first: Assessment, second: Assessment, far: float, captions: int = 0) -> np.ndarray:
        """Return the thresholds [first, second] of all pairs of two sets of faces, as `verify` applies them.

        Args:
            first: What `assess` returned for one set.
            second: The same for the other.
            far: The false accept rate.
            captions: How many faces of each pair have a caption.

        Raises:
            UsageError: The rate is outside the calibrated range.
        """
        qualities = range(len(QUALITIES))
        base = np.array([[self.at(far, kind_of_pair(a, b, captions)) for b in qualities] for a in qualities], "f4")
        return first.against(second, base[first.qualities[:, None], second.qualities])

    def at(self, far: float, kind: str) -> float:
        """Return the threshold of a kind of pair, before the faces' offsets.

        Args:
            far: The false accept rate.
            kind: As `kind_of_pair` names it.

        Raises:
            UsageError: The rate is outside the calibrated range.
        """
        check_far(far)
        if far < self.fars[0]:
            raise UsageError(f"far {far:g}: these thresholds reach only {self.fars[0]:g}; calibrate on more photos")
        return float(np.interp(np.log(far), np.log(self.fars), self.table[kind]))

    def in_gallery(self, fpir: float, size: int, quality: int, captioned: bool) -> np.ndarray:
        """Return a query face's thresholds [quality, has a caption] against each kind of face in a gallery.
        `Assessment.against` adds the faces' offsets.

        Args:
            fpir: The share of searches in which an impostor may match any face.
            size: The number of faces in the gallery.
            quality: The query's index into QUALITIES.
            captioned: Whether the query has a caption.

        Raises:
            UsageError: `fpir` is outside the supported range.
        """
        check_fpir(fpir)
        far = min(LOOSEST_IN_GALLERY, fpir / max(1, size))
        self.claimed(far)
        kinds = [[kind_of_pair(quality, other, captioned + has) for has in (0, 1)] for other in range(len(QUALITIES))]
        at = self.at if far >= self.fars[0] else self._beyond
        return np.array([[at(far, kind) for kind in row] for row in kinds])

    def _beyond(self, far: float, kind: str) -> float:
        """Extrapolate below the lowest calibrated FAR, assuming that atanh(score) is normal."""
        near, last, wanted = (-NormalDist().inv_cdf(rate) for rate in (1e-3, self.fars[0], far))
        low, high = np.arctanh([self.at(1e-3, kind), self.at(self.fars[0], kind)])
        return float(np.tanh(high + (high - low) * (wanted - last) / (last - near)))

    @staticmethod
    def check_target(path: Path, with_cohort: bool) -> None:
        """Raise UsageError now if `save` could not write to `path` later, or beside it if it is `with_cohort`."""
        check_outputs([path], _is_thresholds)
        if with_cohort:
            check_outputs([path.with_name(COHORT_FILE)], _is_cohort)

    def save(self, path: Path) -> None:
        """Write the JSON file, and the cohort beside it. Raises UsageError if either would replace another's file."""
        self.check_target(path, self.cohort is not None)
        content = {"format": FORMAT, "weights": self.weights, "fars": self.fars, "thresholds": self.table}
        if self.supported:
            content["supported"] = self.supported
        if self.cohort:
            with writing(path.with_name(COHORT_FILE), _is_cohort, private=False) as stage:
                self.cohort.save(stage)
            content["cohort"] = sha256(path.with_name(COHORT_FILE))
        with writing(path, _is_thresholds, private=False) as stage:
            stage.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Thresholds:
        """Read any version of the file. Raises WeightsError if it, or the cohort that it names, is damaged."""
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise WeightsError(f"{path}: has format {content['format']}; upgrade captionface to open it")
            fars, qualities = tuple(content["fars"]), range(len(QUALITIES))
            kinds = (kind_of_pair(*pair) for pair in product(qualities, qualities, range(3)))
            table = {kind: np.array(content["thresholds"][kind], float).reshape(len(fars)).tolist() for kind in kinds}
            if not (len(fars) > 3 and fars == FARS[-len(fars) :] and (np.abs([*table.values()]) <= 1.001).all()):
                raise ValueError
            if not 0 <= (supported := float(content.get("supported", 0))) <= 1:
                raise ValueError
            cohort = Cohort.load(path.with_name(COHORT_FILE)) if "cohort" in content else None
            if cohort and sha256(path.with_name(COHORT_FILE)) != content["cohort"]:
                raise WeightsError(f"{path.with_name(COHORT_FILE)}: is not the cohort that {path.name} was made with")
            return cls(content["weights"], table, fars, cohort, supported)
        except (OSError, ValueError, KeyError, TypeError, OverflowError) as error:
            raise WeightsError(f"{path}: missing, damaged, or not a thresholds file") from error


def _is_thresholds(path: Path) -> bool:
    try:
        return bool(json.loads(path.read_bytes()).keys() >= {"format", "weights", "fars", "thresholds"})
    except ValueError, AttributeError:
        return False


def _is_cohort(path: Path) -> bool:
    try:
        Cohort.load(path)
    except WeightsError:
        return False
    return True
