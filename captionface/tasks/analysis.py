"""What the auxiliary models estimate of a face."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pkgutil import resolve_name

import numpy as np

from captionface.encoders.routing import Features
from captionface.errors import UsageError
from captionface.faces.finder import Box, Face, InputOptions
from captionface.frontend import FrontEnd
from captionface.io.images import Images
from captionface.registry import default_parts, tasks
from captionface.tasks.base import Columns, Request, TaskAnalyzer, View, own_weights
from captionface.tasks.masks.predictor import Mask

SURE = 0.7  # the probability above which an attribute is worth naming
UNSAID = {"Attractive", "Male", "No_Beard", "Young", "Face_Mask"}  # most have a part of their own


@dataclass(frozen=True)
class Analysis:
    """Estimates of one face's appearance. What was not asked for is None, and so is what the photo hides.

    Attributes:
        image: The photo's path, or a name for a picture that has none.
        box: The face, as x1, y1, x2, y2 in the upright photo.
        faces_in_image: How many faces were found in the photo.
        age: In years.
        age_interval: Meant to hold the true age for four faces in five.
        age_bucket: Its decade, such as "20-30".
        gender: The likelier of "male" and "female".
        gender_probability: Of that one.
        race: One of UTKFace's five classes.
        race_probability: Of that class.
        attributes: The probability of each of CelebA's 40, or None for one that cannot be seen.
        keypoints: x and y in the upright photo.
        expression: "negative", "neutral" or "positive".
        expression_probability: Of that one.
        mask: None for a bare face too.
        index: The position of its input among those that were given.
        attributes_extra: As `attributes`, for hair length, red and white hair, eye colour, sunglasses and a face mask.
        expression_kind: The likeliest of FER2013's seven classes within `expression`, such as "happy".
    """

    image: str
    box: Box
    faces_in_image: int
    age: int | None = None
    age_interval: tuple[int, int] | None = None
    age_bucket: str | None = None
    gender: str | None = None
    gender_probability: float | None = None
    race: str | None = None
    race_probability: float | None = None
    attributes: dict[str, float | None] | None = None
    keypoints: list[tuple[float, float]] | None = None
    expression: str | None = None
    expression_probability: float | None = None
    mask: Mask | None = None
    index: int = 0
    attributes_extra: dict[str, float | None] | None = None
    expression_kind: str | None = None


def notable(face: Analysis) -> list[str]:
    """Return a face's attributes that are worth showing to people, in words."""
    attributes = (face.attributes or {}) | (face.attributes_extra or {})
    return [n.replace("_", " ").lower() for n, value in attributes.items() if (value or 0) > SURE and n not in UNSAID]


def chosen_parts(only: Collection[str] | None, race: bool, region: View) -> list[str]:
    """Check what was asked of `analyze`.

    Args:
        only: The wanted parts, or None for all that the region gives by default.
        race: Whether race is wanted too.
        region: What the estimates are read from.

    Returns:
        The names of the parts.

    Raises:
        UsageError: A part or the region is unknown, or race is asked of the eyes.
    """
    if not (known := default_parts(region)):
        raise UsageError(f"region must be 'face' or 'periocular', not {region!r}")
    only = known if only is None else [only] if isinstance(only, str) else only
    if unknown := [part for part in only if part not in known]:
        raise UsageError(f"only: {unknown[0]!r} is not one of {', '.join(known)}, which the {region} gives")
    if race and region != "face":
        raise UsageError("race is estimated from the whole face only")
    return [*only, *["race"] * race]


class Analyzer:
    """Runs the tasks whose records list the wanted parts, and loads no other model.

    Args:
        front_end: Finds and encodes the faces, and says where the weights are.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self.task: Callable[[str], TaskAnalyzer] = cache(lambda name: resolve_name(tasks()[name].analyzer)(front_end))

    def stream(self, images: Images, parts: Sequence[str], region: View, options: InputOptions) -> Iterator[Analysis]:
        """Find the faces of images and folders, and yield `of` each batch of them."""
        for faces in self._front_end.finder.batches(images, self.with_crops(options, parts, region)):
            yield from self.of(faces, parts, region)

    def with_crops(self, options: InputOptions, parts: Sequence[str], region: View) -> InputOptions:
        """Return the options, with the cuts and the frame that these parts need."""
        analyzers = [analyzer for analyzer, _ in self._tasks_for(parts, region)]
        cuts = [cut for analyzer in analyzers for cut in analyzer.cuts(region)]
        return replace(options, cuts=cuts, frame=any(analyzer.needs_frame for analyzer in analyzers))

    def of(
        self,
        faces: Sequence[Face],
        parts: Sequence[str],
        region: View,
        features: Features | None = None,
        estimates: np.ndarray | None = None,
    ) -> list[Analysis]:
        """Estimate parts of faces that are already found.

        Args:
            faces: Found with the options of `with_crops`.
            parts: As `chosen_parts` returns them.
            region: What the estimates are read from.
            features: The faces' features, if they are encoded already.
            estimates: The appearance model's, if they are made already.

        Returns:
            A result for each face.

        Raises:
            WeightsError: A task's weights are damaged, or were trained for something else.
        """
        columns: Columns = {}
        for analyzer, wanted in self._tasks_for(parts, region):
            columns |= analyzer.columns(Request(faces, wanted, region, features, estimates))
        rows = ({field: column[row] for field, column in columns.items()} for row in range(len(faces)))
        return [
            Analysis(f.image, f.box, f.faces_in_image, index=f.index, **row) for f, row in zip(faces, rows, strict=True)
        ]

    def _tasks_for(self, parts: Sequence[str], region: View) -> list[tuple[TaskAnalyzer, list[str]]]:
        """A part comes from the first task that gives it, unless the user's folder holds a later one's weights."""
        wanted: dict[str, list[str]] = {}
        for part in parts:
            first, *others = (n for n, t in tasks().items() if part in (*t.parts.get(region, ()), *t.parts_on_request))
            wanted.setdefault(next((n for n in others if own_weights(self._front_end, n)), first), []).append(part)
        return [(self.task(name), own) for name, own in wanted.items()]
