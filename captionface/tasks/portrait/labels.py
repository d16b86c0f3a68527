"""Each data set's labels in one form, and the further labels that rules derive from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from captionface.datasets.people import UNKNOWN
from captionface.datasets.photos import Photo
from captionface.faces.portrait import crop_of_window
from captionface.tasks.portrait.rules import CHILD_BELOW, FACIAL_HAIR, NOT_OF_CHILDREN, columns
from captionface.text.attributes import PRESENT
from captionface.text.vocabulary import ATTRIBUTE_NAMES, CELEBA, EXPRESSION_NAMES, INDEX

# For each noun, groups of attributes. Within a group, the words for one deny the others. "" is none of them.
DESCRIBED = {
    "hair": (
        {"Long_Hair": "long", "Short_Hair": "short|cropped|shaved|spiky|spiked", "": "medium|shoulder"},
        {
            "Red_Hair": "red|reddish|ginger|auburn|copper|orange",
            "White_Hair": "white|silver",
            "": "black|brown|blonde?|dark|brunette|chestnut|golden|gr[ae]y(?:ing)?",
        },
    ),
    "eyes": ({"Blue_Eyes": "blue", "Green_Eyes": "green", "Brown_Eyes": r"brown|black|dark(?!\W+(?:blue|green))"},),
}
PHRASE_START = r"\b(?:with|has|have|his|her|hair|eyes|eyebrows|skin|complexion|face|lips|nose|man|woman)\b|\."
DARK_LENSES, CLEAR_LENSES = 0.35, 0.7  # the eyes' brightness over the cheeks'


@dataclass
class Labels:
    """What is known of one face.

    Attributes:
        attributes: For each of the vocabulary's, 1, 0, the share of descriptions that state it, or NaN.
        expressions: How likely the label is under each expression. All are 1 without a label.
        ages: The lowest and the highest age that the label allows.
        race: An index into UTKFace's classes.
    """

    attributes: np.ndarray = field(default_factory=lambda: np.full(len(ATTRIBUTE_NAMES), np.nan, np.float32))
    expressions: np.ndarray = field(default_factory=lambda: np.ones(len(EXPRESSION_NAMES), np.float32))
    ages: tuple[int, int] = (UNKNOWN, UNKNOWN)
    race: int = UNKNOWN

    def state(self, *names: str, value: float) -> None:
        """Give attributes a value."""
        self.attributes[columns(names)] = value

    def has(self, *names: str) -> bool:
        """Say whether any of the attributes is labelled present."""
        return bool((self.attributes[columns(names)] == 1).any())

    def express(self, name: str, others: float = 0) -> None:
        """Label an expression. `others` is how likely this label is under each other one."""
        self.expressions = np.where(np.array(EXPRESSION_NAMES) == name, 1, others).astype(np.float32)


def mask_labels(masked: bool = False) -> Labels:
    """Label only whether a face wears a mask. Outside the masks data, hardly any does."""
    labels = Labels()
    labels.state("Face_Mask", value=masked)
    return labels


def person_labels(ages: tuple[int, int], male: bool | None, race: int = UNKNOWN) -> Labels:
    """Label an age and a gender, and what follows: a child has no beard or makeup, and a woman no beard."""
    labels = mask_labels()
    labels.ages, labels.race = ages, race
    labels.state("Male", value=np.nan if male is None else male)
    child = ages[1] < CHILD_BELOW
    if child or male is False:
        labels.state(*(NOT_OF_CHILDREN if child else FACIAL_HAIR), value=0)
        labels.state("No_Beard", value=1)
    return labels


def celeba_labels(photo: Photo, window: np.ndarray) -> Labels:
    """Label a CelebA photo: its own 40 attributes, and by rule what they, its descriptions and its pixels imply."""
    labels = mask_labels()
    labels.attributes[CELEBA] = photo.attributes == PRESENT
    if labels.has("Black_Hair", "Gray_Hair", "Bald"):
        labels.state("Red_Hair", value=0)
    if labels.has("Black_Hair", "Brown_Hair"):
        labels.state("White_Hair", value=0)
    if labels.has("Bald"):
        labels.state("Long_Hair", "Short_Hair", value=0)
    if not labels.has("Eyeglasses") or (brightness := lens_brightness(window)) > CLEAR_LENSES:
        labels.state("Sunglasses", value=0)
    elif brightness < DARK_LENSES:
        labels.state("Sunglasses", value=1)
    for name, share in described(photo.descriptions).items():
        labels.attributes[INDEX[name]] = share
    # FER2013 alone teaches that a face at rest is sad or angry.
    if labels.has("Smiling"):
        labels.express("happy", others=0.1)
    elif not labels.has("Mouth_Slightly_Open"):
        labels.express("neutral", others=0.25)
    return labels


def described(descriptions: Sequence[str]) -> dict[str, float]:
    """Read hair length, red or white hair, and eye colour from people's descriptions of one photo.

    Args:
        descriptions: Such as Face2Text's.

    Returns:
        For each attribute of which any speaks, the share of those that state it. A phrase that fits two attributes,
        such as "blue-green eyes", is passed over.
    """
    votes: dict[str, list[bool]] = {}
    for text in map(str.lower, descriptions):
        for noun, groups in DESCRIBED.items():
            phrase = " ".join(
                f"{re.split(PHRASE_START, text[: found.start()])[-1][-40:]} {found[1] or ''}"
                for found in re.finditer(rf"\b{noun}\b(?: (?:is|are) (\w+))?", text)
            )
            for group in groups:
                named = [name for name, words in group.items() if re.search(rf"\b(?:{words})\b", phrase)]
                if len(named) == 1:
                    for name in filter(None, group):
                        votes.setdefault(name, []).append(name == named[0])
    return {name: float(np.mean(own)) for name, own in votes.items()}


def lens_brightness(window: np.ndarray) -> float:
    """Return how bright the surroundings of the eyes are, relative to the cheeks."""
    face = crop_of_window(window)
    eyes, cheeks = (face[rows, np.r_[30:47, 65:82]].max(axis=2) for rows in (slice(48, 60), slice(76, 86)))
    return float(np.median(eyes) / (np.median(cheeks) + 1))
