"""What the auxiliary models estimate of a face."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args

import numpy as np

from captionface.encoders.routing import Features, RoutedEncoder
from captionface.errors import OnError, UsageError, WeightsError
from captionface.faces.align import Cut
from captionface.faces.finder import Box, Choice, Face, FaceFinder, crops_of, frames_of
from captionface.io.images import Images
from captionface.runtime.trained import Folder, trained_file
from captionface.tasks.appearance import predictor as appearance
from captionface.tasks.appearance.predictor import AppearanceEstimator
from captionface.tasks.attributes.predictor import AttributeEstimator
from captionface.tasks.expression.predictor import EXPRESSIONS, ExpressionReader, grey_face, shared_features
from captionface.tasks.keypoints.predictor import KeypointFinder
from captionface.tasks.masks.predictor import WORN, Mask, MaskFinder
from captionface.text.attributes import NAMES

Part = Literal["age", "gender", "attributes", "keypoints", "expression", "mask"]
View = Literal["face", "periocular"]
Columns = dict[str, Sequence[Any]]  # fields of Analysis, with a value for each face

SURE = 0.7  # the chance above which an attribute is worth naming
UNSAID = {"Attractive", "Male", "No_Beard", "Young"}
PARTS: dict[View, tuple[Part, ...]] = {"face": get_args(Part), "periocular": ("age", "gender")}


@dataclass(frozen=True)
class Analysis:
    """Estimates of appearance. What was not asked for is None."""

    image: str
    box: Box
    faces_in_image: int
    age: int | None = None
    age_interval: tuple[int, int] | None = None  # meant to hold the true age for four faces in five
    age_bucket: str | None = None
    gender: str | None = None
    gender_probability: float | None = None
    race: str | None = None
    race_probability: float | None = None
    attributes: dict[str, float] | None = None
    keypoints: list[tuple[float, float]] | None = None  # x and y in the upright photo
    expression: str | None = None
    expression_probability: float | None = None
    mask: Mask | None = None  # None for a bare face too


def notable(attributes: dict[str, float]) -> list[str]:
    """The attributes to show to people, in words."""
    return [n.replace("_", " ").lower() for n, chance in attributes.items() if chance > SURE and n not in UNSAID]


def chosen_parts(only: Collection[str] | None, race: bool, region: View) -> list[str]:
    if region not in PARTS:
        raise UsageError(f"region must be 'face' or 'periocular', not {region!r}")
    only = PARTS[region] if only is None else [only] if isinstance(only, str) else only
    if unknown := [part for part in only if part not in PARTS[region]]:
        raise UsageError(f"only: {unknown[0]!r} is not one of {', '.join(PARTS[region])}, which the {region} gives")
    if race and region != "face":
        raise UsageError("race is estimated from the whole face only")
    return [*only, *["race"] * race]


def crops_for(parts: Sequence[str], region: View) -> tuple[list[Cut], bool]:
    """The finder's `cuts` and `frame` that these parts need."""
    cuts = [appearance.CUTS[region]] if any(part in appearance.CLASSES for part in parts) else []
    return cuts + [grey_face] * ("expression" in parts), "keypoints" in parts or "mask" in parts


class Analyzer:
    """Loads each model when it is first asked for."""

    def __init__(
        self,
        finder: FaceFinder,
        encoder: RoutedEncoder,
        attributes: Callable[[], AttributeEstimator],
        weights: Folder,
        device: str,
    ) -> None:
        self._finder, self._encoder, self._attributes = finder, encoder.default, attributes
        self.estimator = cache(lambda name: AppearanceEstimator(trained_file(f"{name}.safetensors", weights), device))
        self.keypoints = cache(lambda: KeypointFinder(trained_file("keypoints.safetensors", weights), device))
        self.expression = cache(lambda: ExpressionReader(trained_file("expression.safetensors", weights), device))
        self.masks = cache(lambda: MaskFinder(trained_file("masks.safetensors", weights), device))

    def stream(
        self, images: Images, parts: Sequence[str], region: View, face: Choice, aligned: bool, on_error: OnError | None
    ) -> Iterator[Analysis]:
        for faces in self._finder.batches(images, face, aligned, on_error, *crops_for(parts, region)):
            yield from self.of(faces, parts, region)

    def of(
        self, faces: Sequence[Face], parts: Sequence[str], region: View, features: Features | None = None
    ) -> list[Analysis]:
        """Of faces that were found with `crops_for` these parts, and perhaps encoded."""
        models = {part: model_for(part, region) for part in parts if part in appearance.CLASSES}
        columns: Columns = {}
        for name in dict.fromkeys(models.values()):
            columns |= self._appearance(name, [trait for trait in models if models[trait] == name], region, faces)
        if "attributes" in parts:
            chances = self._attributes().estimate(features or self._encoder.encode(crops_of(faces)))
            columns["attributes"] = [
                dict(zip(NAMES, row, strict=True)) for row in chances.astype(float).round(4).tolist()
            ]
        if "keypoints" in parts:
            points = self.keypoints().find(*frames_of(faces)).round(1)
            columns["keypoints"] = [list(map(tuple, own)) for own in points.tolist()]
        if "expression" in parts:
            columns |= _likeliest("expression", EXPRESSIONS, self._expressions(faces))
        if "mask" in parts:
            columns["mask"] = [mask if mask.probability > WORN else None for mask in self.masks().candidates(faces)]
        return [
            Analysis(
                one.image, one.box, one.faces_in_image, **{field: column[row] for field, column in columns.items()}
            )
            for row, one in enumerate(faces)
        ]

    def _appearance(self, name: str, traits: Sequence[str], region: View, faces: Sequence[Face]) -> Columns:
        estimator = self.estimator(name)
        if estimator.region != region or not set(traits) <= set(estimator.traits):
            held = f"{' and '.join(estimator.traits)} from the {estimator.region}"
            raise WeightsError(f"{estimator.path}: estimates {held}, not {' and '.join(traits)} from the {region}")
        estimates = estimator.estimate(np.stack([face.regions[appearance.CUTS[region]] for face in faces]))
        columns: Columns = {}
        for trait, chances in estimates.chances.items():
            if trait not in traits:
                continue
            if trait == "age":
                ages, (low, high) = appearance.age_quantile(chances), appearance.age_interval(chances)
                columns["age"], columns["age_interval"] = (
                    ages.tolist(),
                    list(zip(low.tolist(), high.tolist(), strict=True)),
                )
                columns["age_bucket"] = [appearance.BUCKETS[bucket] for bucket in appearance.bucket_of(ages)]
            else:
                columns |= _likeliest(trait, appearance.NAMES[trait], chances)
        return columns

    def _expressions(self, faces: Sequence[Face]) -> np.ndarray:
        reader = self.expression()
        if reader.input == "given":
            raise WeightsError(f"{reader.path}: was trained on a table's vectors, and cannot read a photo")
        if reader.input == "features":
            return reader.chances(shared_features(self._encoder, crops_of(faces)))
        return reader.chances(np.stack([face.regions[grey_face] for face in faces]))


def _likeliest(field: str, names: Sequence[str], chances: np.ndarray) -> Columns:
    return {
        field: [names[best] for best in chances.argmax(axis=1)],
        f"{field}_probability": chances.max(axis=1).astype(float).round(4).tolist(),
    }


def model_for(trait: str, region: str) -> str:
    """The name of the weights that estimate a trait."""
    return "appearance" if region == "face" else f"periocular-{trait}"
