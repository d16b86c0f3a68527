"""Hold a condition against many faces' estimates at once. An unknown estimate never makes a statement hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from captionface.text import vocabulary
from captionface.text.conditions import Aged, AllOf, AnyOf, Condition, Has, Named, conjuncts, statements_in
from captionface.text.parser import is_exclusive

# Anyone can see these, so they must hold, as must a name, an age and whatever is denied.
PLAIN = frozenset({"Male", "Eyeglasses", "Sunglasses", "Wearing_Hat", "Face_Mask"})
THOROUGH = 3  # a description with this many statements may be wrong in the others
LENIENCE = 3  # from there on, each statement divides the probability that those need by this
DOUBTFUL = 0.2  # but a face does not fit if the geometric mean of all the probabilities is below this
FLOOR = 1e-3  # no estimate is surer than this
UNKNOWN = 0.1  # the probability that is given to a statement about something unknown


@dataclass(frozen=True)
class Faces:
    """Some rows of a table of estimates, whose columns are read only as they are needed.

    Attributes:
        estimates: The whole table.
        rows: The faces' rows in it.
        named: For each person, whether each row of the table has that name.
    """

    estimates: np.ndarray
    rows: np.ndarray
    named: Mapping[str, np.ndarray]

    def where(self, keep: np.ndarray) -> Faces:
        """Return those of the faces that a mask marks."""
        return Faces(self.estimates, self.rows[keep], self.named)

    def read(self, columns: int | slice) -> np.ndarray:
        """Return the faces' estimates in these columns, as float32."""
        return self.estimates[self.rows, columns].astype(np.float32)


def is_coarse(estimates: np.ndarray) -> np.ndarray:
    """Tell which faces have only CelebA's 40 estimates, as those of release 0.1.0 do."""
    if estimates.shape[-1] < vocabulary.SIZE:
        return np.ones(estimates.shape[:-1], bool)
    return np.isnan(estimates[..., vocabulary.AGES.start])


def share_of_bins(years: Iterable[int]) -> np.ndarray:
    """Return the share of each age bin's years that is among these."""
    return np.histogram(list(years), vocabulary.AGE_EDGES)[0] / np.diff(vocabulary.AGE_EDGES)


def allows(condition: Condition, faces: Faces) -> np.ndarray:
    """Tell which faces are not known to go against a name or a denial."""
    if isinstance(condition, AllOf | AnyOf):
        parts = [allows(part, faces) for part in condition.parts]
        return np.all(parts, axis=0) if isinstance(condition, AllOf) else np.any(parts, axis=0)
    if isinstance(condition, Has) and condition.denied:
        return fits(condition, faces) | np.isnan(faces.read(vocabulary.INDEX[condition.name]))
    return (
        fits(condition, faces) if condition.denied or isinstance(condition, Named) else np.ones(len(faces.rows), bool)
    )


def fits(condition: Condition, faces: Faces) -> np.ndarray:
    """Tell which faces fit.

    A statement holds if it is more likely than not, and an age if the median age, which `analyze` states, is in it.
    Each must hold, except that among THOROUGH or more, those that are matters of judgement need only be plausible.
    """
    if isinstance(condition, Aged):
        # The median is in a range if half of the probability has passed at its end, and not yet at its start.
        edges = [edge for low, high in condition.ranges for edge in (low, high + 1)]
        below = np.array([share_of_bins(range(edge)) for edge in edges], np.float32).reshape(
            -1, len(vocabulary.AGE_NAMES)
        )
        passed = faces.read(vocabulary.AGES) @ below.T > 0.5
        return (passed[:, 1::2] & ~passed[:, ::2]).any(axis=1)
    if isinstance(condition, AnyOf) and _is_required(condition):
        either = np.any([fits(part, faces) for part in condition.parts], axis=0)
        return either | (probability(condition, faces) > 0.5) if is_exclusive(condition) else either
    if not isinstance(condition, AllOf):
        return probability(condition, faces) > 0.5
    stated = sum(not getattr(part, "implied", False) for part in condition.parts)
    judged = [part for part in condition.parts if stated >= THOROUGH and not _is_required(part)]
    fit = np.ones(len(faces.rows), bool)
    # Each test reads only the faces that passed the last, and an age costs the most.
    for part in sorted(set(condition.parts) - set(judged), key=lambda part: isinstance(part, Aged)):
        fit[fit] = fits(part, faces.where(fit))
    for part in judged:
        fit[fit] = probability(part, faces.where(fit)) > 0.5 * LENIENCE ** (THOROUGH - 1 - stated)
    if judged:
        fit[fit] = probability(condition, faces.where(fit)) > DOUBTFUL
    return fit


def probability(condition: Condition, faces: Faces) -> np.ndarray:
    """Return the probability that a statement, or one of several, holds. That of AllOf is its parts' geometric mean."""
    if isinstance(condition, Has):
        estimate = faces.read(vocabulary.INDEX[condition.name])
        return np.nan_to_num(estimate if condition.present else 1 - estimate, nan=UNKNOWN)
    if isinstance(condition, Aged):
        return (faces.read(vocabulary.AGES) @ share_of_bins(condition.years).astype(np.float32)).clip(0, 1)
    if isinstance(condition, Named):
        named = faces.named[condition.person][faces.rows]
        return (named == condition.present).astype(np.float32)
    parts = np.stack([probability(part, faces) for part in condition.parts])
    if isinstance(condition, AllOf):
        return np.exp(np.log(parts.clip(FLOOR)).mean(axis=0))
    return parts.sum(axis=0).clip(0, 1) if is_exclusive(condition) else parts.max(axis=0)


def scores(condition: Condition, faces: Faces) -> np.ndarray:
    """Return 0 for a face that does not fit, and else up to 1: how likely it is to be described so, for each statement.

    Whoever lists several attributes picks them from all that the face has. So a face that has many others, of which
    nothing was said, is less likely to be the one that is meant. Whoever names a single one asks for just that.
    """
    fit, parts = fits(condition, faces), conjuncts(condition)
    faces = faces.where(fit)
    listed = sum(isinstance(part, Has) and part.present for part in parts)
    fitting = probability(condition, faces).clip(FLOOR)
    if weight := listed * np.clip((listed - 1) / (THOROUGH - 1), 0, 1):
        others = np.maximum(1, np.nansum(faces.read(vocabulary.CELEBA), axis=1) / listed)
        fitting *= others ** (-weight / len(parts))
    result = np.zeros(len(fit), np.float32)
    result[fit] = fitting
    return result


def _is_required(condition: Condition) -> bool:
    return any(not isinstance(one, Has) or one.denied or one.name in PLAIN for one in statements_in(condition))
