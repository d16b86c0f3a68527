"""What a face's estimates imply for each other, and which of them a photo cannot show."""

import numpy as np

from captionface.faces.portrait import VIEW, WIDTH
from captionface.text import vocabulary
from captionface.text.vocabulary import EXPRESSION_NAMES, INDEX

CONDITIONS = ("monochrome", "coarse", "ruined")  # of the photo, which the network estimates too

FACIAL_HAIR = ("5_o_Clock_Shadow", "Goatee", "Mustache", "Sideburns")
MAKEUP = ("Heavy_Makeup", "Wearing_Lipstick")
CHILD_BELOW = 13
NOT_OF_CHILDREN = (*FACIAL_HAIR, *MAKEUP, "Attractive", "Gray_Hair", "White_Hair", "Receding_Hairline", "Bald")

_EYE_COLOURS = ("Blue_Eyes", "Brown_Eyes", "Green_Eyes")
_EYES = (*_EYE_COLOURS, "Narrow_Eyes", "Bags_Under_Eyes", "Arched_Eyebrows", "Bushy_Eyebrows")
_HAIR = (
    *("Black_Hair", "Blond_Hair", "Brown_Hair", "Gray_Hair", "Red_Hair", "White_Hair", "Long_Hair", "Short_Hair"),
    *("Straight_Hair", "Wavy_Hair", "Bald", "Receding_Hairline"),
)
_LOWER_FACE = (
    *(*FACIAL_HAIR, *MAKEUP, *EXPRESSION_NAMES, "No_Beard", "Smiling", "Mouth_Slightly_Open", "Big_Lips", "Big_Nose"),
    *("Pointy_Nose", "High_Cheekbones", "Rosy_Cheeks", "Chubby", "Double_Chin", "Oval_Face", "Attractive"),
)
_DETAILS = (*_EYES, *MAKEUP, "5_o_Clock_Shadow", "Rosy_Cheeks", "Pointy_Nose", "Wearing_Earrings", "Wearing_Necklace")
HIDDEN_BY = {
    "mask": _LOWER_FACE,
    "sunglasses": _EYES,
    "no crown": (*_HAIR, "Wearing_Hat", "Wearing_Earrings"),
    "no neck": ("Wearing_Necklace", "Wearing_Necktie", "Long_Hair", "Short_Hair"),
    "monochrome": (*_EYE_COLOURS, "Red_Hair", "Brown_Hair", "Rosy_Cheeks", "Pale_Skin"),
    "coarse": _DETAILS,
    "ruined": (*_DETAILS, *_LOWER_FACE, "Eyeglasses", "Straight_Hair", "Wavy_Hair"),
}
# Left, top, right and bottom in an aligned crop's coordinates. A part is out of the photo if most of it is pure black.
PARTS = {"no crown": (30, 2, 82, 18), "no neck": (36, 120, 76, 138)}
MOSTLY = 0.7


def columns(names: tuple[str, ...]) -> list[int]:
    """Return the places of these estimates in the vector."""
    return [INDEX[name] for name in names]


def reconciled(estimates: np.ndarray) -> np.ndarray:
    """Return estimates [faces, SIZE] in which a child has no beard or makeup, and sunglasses are glasses."""
    result, grown = estimates.copy(), vocabulary.age_probability(estimates, CHILD_BELOW, np.inf).clip(0, 1)
    result[:, columns(NOT_OF_CHILDREN)] *= grown[:, None]
    result[:, INDEX["No_Beard"]] = 1 - (1 - result[:, INDEX["No_Beard"]]) * grown
    result[:, INDEX["Eyeglasses"]] = result[:, columns(("Eyeglasses", "Sunglasses"))].max(axis=1)
    return result


def without_hidden(estimates: np.ndarray, conditions: np.ndarray, portraits: np.ndarray) -> np.ndarray:
    """Set to NaN what a mask, sunglasses, the photo's edge or its quality hides.

    Args:
        estimates: [faces, SIZE].
        conditions: The probabilities of CONDITIONS [faces, 3].
        portraits: From which both were estimated.

    Returns:
        A changed copy of the estimates.
    """
    holds = dict(zip(CONDITIONS, conditions.T > 0.5, strict=True))
    holds |= {"mask": estimates[:, INDEX["Face_Mask"]] > 0.5, "sunglasses": estimates[:, INDEX["Sunglasses"]] > 0.5}
    for cause, box in PARTS.items():
        left, top, right, bottom = ((np.array(box) - VIEW[:2] * 2) * WIDTH // VIEW[2]).tolist()
        holds[cause] = (portraits[:, top:bottom:2, left:right:2] == 0).all(axis=3).mean(axis=(1, 2)) > MOSTLY
    result = estimates.copy()
    for cause, names in HIDDEN_BY.items():
        result[np.ix_(holds[cause], columns(names))] = np.nan
    return result
