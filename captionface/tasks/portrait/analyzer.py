"""The parts of `analyze` that are read from the appearance model's estimates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from captionface.encoders.routing import Features
from captionface.faces.finder import Face, crops_of
from captionface.tasks.appearance.predictor import GENDERS, RACES, age_columns
from captionface.tasks.attributes.predictor import AttributeEstimator
from captionface.tasks.base import Columns, Request, TaskAnalyzer, own_weights, top_class
from captionface.tasks.expression.predictor import EXPRESSIONS, GROUP_OF
from captionface.tasks.masks.predictor import WORN, Mask, MaskAnalyzer
from captionface.tasks.portrait.predictor import PortraitEstimator, portraits_of
from captionface.text import vocabulary
from captionface.text.vocabulary import CELEBA, EXPRESSION_NAMES, EXTRA_NAMES, INDEX, NAMES

GROUPS = np.eye(len(EXPRESSIONS))[[GROUP_OF[name] for name in EXPRESSION_NAMES]]  # seven expressions -> three


class PortraitAnalyzer(TaskAnalyzer):
    """The parts "age", "gender", "attributes", "expression", "mask" and "race"."""

    needs_frame = True  # for a mask's type and box

    @cached_property
    def estimator(self) -> PortraitEstimator:
        """The appearance model, loaded when it is first needed."""
        return PortraitEstimator(self.front_end.weights_file("portrait"), self.front_end.encoder, self.front_end.device)

    @cached_property
    def _own_head(self) -> AttributeEstimator | None:
        path = own_weights(self.front_end, "attributes")
        return AttributeEstimator(path, self.front_end.encoder, self.front_end.device) if path else None

    @cached_property
    def _masks(self) -> MaskAnalyzer:
        return MaskAnalyzer(self.front_end)

    def estimates(self, portraits: np.ndarray, features: Features) -> np.ndarray:
        """Estimate how faces look. If the user's folder holds an attribute head, CelebA's 40 come from that.

        Args:
            portraits: The faces' heads and shoulders.
            features: Of the same faces, from any encoder.

        Returns:
            float32 [faces, vocabulary.SIZE], with NaN for what cannot be seen.

        Raises:
            WeightsError: A file of weights is damaged.
        """
        features = self.estimator.encoder.ensure_features(features)
        estimates = self.estimator.estimate(portraits, features)[0]
        if self._own_head:
            estimates[:, CELEBA] = self._own_head.estimate(features)
        return estimates

    def columns(self, request: Request) -> Columns:
        """Read the requested parts from the request's estimates, which are made here if it has none."""
        faces, portraits = request.faces, portraits_of(request.faces)
        features = request.features or self.estimator.encoder.encode(crops_of(faces))
        estimates = self.estimates(portraits, features) if request.estimates is None else request.estimates
        male = estimates[:, INDEX["Male"]]
        parts: dict[str, Callable[[], Columns]] = {
            "age": lambda: age_columns(vocabulary.age(estimates), *vocabulary.age_interval(estimates)),
            "gender": lambda: top_class("gender", GENDERS, np.column_stack([male, 1 - male])),
            "attributes": lambda: {
                "attributes": _by_name(estimates, NAMES[CELEBA]),
                "attributes_extra": _by_name(estimates, EXTRA_NAMES),
            },
            "expression": lambda: _expression_columns(estimates[:, vocabulary.EXPRESSIONS]),
            "mask": lambda: {"mask": self._worn(faces, estimates[:, INDEX["Face_Mask"]])},
            "race": lambda: top_class("race", RACES, self.estimator.estimate(portraits, features)[1]),
        }
        return {field: column for part in request.parts for field, column in parts[part]().items()}

    def _worn(self, faces: Sequence[Face], probabilities: np.ndarray) -> list[Mask | None]:
        """The mask network runs only on faces that wear one, for its type and box."""
        masks: list[Mask | None] = [None] * len(faces)
        if rows := np.flatnonzero(probabilities > WORN).tolist():
            for row, mask in zip(rows, self._masks.candidates([faces[row] for row in rows]), strict=True):
                masks[row] = replace(mask, probability=round(float(probabilities[row]), 4))
        return masks


def _by_name(estimates: np.ndarray, names: Sequence[str]) -> list[dict[str, float | None]]:
    rows = estimates[:, [INDEX[name] for name in names]].astype(float).round(4)
    return [dict(zip(names, row, strict=True)) for row in np.where(np.isnan(rows), None, rows).tolist()]  # type: ignore[call-overload]


def _expression_columns(probabilities: np.ndarray) -> Columns:
    """The likeliest of the three expressions, and the likeliest of its kinds. All are None where it is hidden."""
    grouped, known = probabilities @ GROUPS, ~np.isnan(probabilities[:, 0])
    kinds = (probabilities * GROUPS.T[grouped.argmax(axis=1)]).argmax(axis=1)
    columns = top_class("expression", EXPRESSIONS, grouped) | {"expression_kind": [EXPRESSION_NAMES[k] for k in kinds]}
    return {
        field: [value if seen else None for value, seen in zip(column, known, strict=True)]
        for field, column in columns.items()
    }
