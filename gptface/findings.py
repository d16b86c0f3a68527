"""Findings: what a face's estimates are sure enough of to be said, as one value for each topic.

The decoder reads each finding as a token. A threshold is thus a sharp line to it, and can move without retraining.
"""

from collections.abc import Mapping

import numpy as np

from captionface.text import vocabulary

Findings = dict[str, str]  # from topic to value; a topic of which there is nothing to say is left out

# The most telling topics come first. Trained weights name this table, and are refused if it differs.
TOPICS = {
    "gender": ("male", "female"),
    "age": ("baby", "toddler", "small child", "child", "teenager", "young", "middle-aged", "older", "elderly"),
    "photo": ("blurry",),
    "mask": ("face mask",),
    "eyewear": ("glasses", "sunglasses"),
    "hat": ("hat",),
    "facial hair": ("beard", "goatee", "mustache", "stubble"),
    "hair colour": ("black", "brown", "dark", "blond", "red", "gray", "white"),
    "hair length": ("long", "short", "bald"),
    "expression": ("smile", "broad smile", "slight smile", "calm", "serious", "surprised"),
    "bangs": ("bangs",),
    "tie": ("tie",),
    "earrings": ("earrings",),
    "eyes": ("blue", "brown", "green"),
    "hair texture": ("straight", "wavy"),
    "makeup": ("lipstick", "makeup"),
    "necklace": ("necklace",),
    "shave": ("clean-shaven",),
    "feature": ("thick eyebrows", "arched eyebrows", "high cheekbones", "rosy cheeks"),
}
MAX_FINDINGS = 8

LIKELY, SURE, VERY_SURE = 0.5, 0.7, 0.85  # probabilities
MINORS = {"baby": 2, "toddler": 4, "small child": 8, "child": 13, "teenager": 18}  # each is below this median age
# The median's range, and a wider range that must hold SURE of the probability.
ADULTS = {
    "young": ((18, 35), (0, 40)),
    "middle-aged": ((45, 60), (40, 70)),
    "older": ((60, 75), (50, 100)),
    "elderly": ((75, 101), (60, 100)),
}
CHILDREN = ("baby", "toddler", "small child", "child")
# A value rules out these topics.
RULED_OUT = {
    **dict.fromkeys(CHILDREN, ("facial hair", "shave", "makeup", "feature")),
    "teenager": ("shave",),
    "blurry": ("eyes", "shave", "feature"),
    "female": ("facial hair", "shave"),
    "face mask": ("facial hair", "shave", "expression", "makeup", "feature"),
    "sunglasses": ("eyes",),
    "bald": ("hair colour", "hair texture", "bangs"),
    **dict.fromkeys(TOPICS["facial hair"], ("shave",)),
}


def findings_of(estimates: np.ndarray) -> list[Findings]:
    """Decide what to say of each face.

    Args:
        estimates: [faces, vocabulary.SIZE]. What is NaN is never said.

    Returns:
        Each face's findings, at most MAX_FINDINGS.
    """
    found = []
    for row, gender, age in zip(estimates.tolist(), vocabulary.gender(estimates), _age_groups(estimates), strict=True):
        details = _details(dict(zip(vocabulary.NAMES, row, strict=True)))
        found.append(select({"gender": str(gender).replace("unsure", ""), "age": str(age), **details}))
    return found


def select(candidates: Mapping[str, str]) -> Findings:
    """Keep the most telling of some values by topic, without the empty ones and those that another rules out."""
    age, gender = candidates.get("age"), candidates.get("gender")
    dropped = {topic for value in candidates.values() for topic in RULED_OUT.get(value, ())}
    if age in ("baby", "toddler"):  # whose gender a photo hardly shows
        dropped.add("gender")
    if gender != "male":
        dropped.add("shave")
    if candidates.get("hair length") == "bald" and (age in MINORS or candidates.get("hat")):
        dropped.add("hair length")
    if age in MINORS and candidates.get("hair colour") in ("gray", "white"):  # a child's is pale blond, or glare
        dropped.add("hair colour")
    kept: Findings = {}
    for topic in TOPICS:
        if len(kept) < MAX_FINDINGS and candidates.get(topic) and topic not in dropped:
            kept[topic] = candidates[topic]
    return kept


def _age_groups(estimates: np.ndarray) -> np.ndarray:
    median = vocabulary.age(estimates)
    groups = {name: median < below for name, below in MINORS.items()}
    for name, ((low, high), wider) in ADULTS.items():
        groups[name] = (low <= median) & (median < high) & (vocabulary.age_probability(estimates, *wider) >= SURE)
    return np.select(list(groups.values()), list(groups), "")


def _details(p: Mapping[str, float]) -> dict[str, str]:
    """Every comparison with NaN is false, so each condition is one that must hold for something to be said."""

    def likeliest(names: Mapping[str, str], least: float = SURE) -> str:
        return max((value for value in names if p[names[value]] >= least), key=lambda v: p[names[v]], default="")

    colour = likeliest({name: f"{name.title()}_Hair" for name in ("black", "brown", "blond", "red", "gray")}, LIKELY)
    if colour == "gray" and p["White_Hair"] >= LIKELY:  # CelebA's gray includes white
        colour = "white"
    elif not colour and p["Black_Hair"] >= 0.25 and p["Black_Hair"] + p["Brown_Hair"] >= LIKELY:
        colour = "dark"
    features = {"thick eyebrows": "Bushy_Eyebrows", "arched eyebrows": "Arched_Eyebrows", "rosy cheeks": "Rosy_Cheeks"}
    return {
        "photo": likeliest({"blurry": "Blurry"}, VERY_SURE),
        "mask": likeliest({"face mask": "Face_Mask"}, LIKELY),
        "eyewear": likeliest({"sunglasses": "Sunglasses"}, LIKELY) or likeliest({"glasses": "Eyeglasses"}, LIKELY),
        "hat": likeliest({"hat": "Wearing_Hat"}, LIKELY),
        "facial hair": _facial_hair(p),
        "hair colour": colour,
        "hair length": likeliest({"bald": "Bald"}) or likeliest({"long": "Long_Hair", "short": "Short_Hair"}),
        "expression": _expression(p),
        "bangs": likeliest({"bangs": "Bangs"}, LIKELY),
        "tie": likeliest({"tie": "Wearing_Necktie"}, LIKELY),
        "earrings": likeliest({"earrings": "Wearing_Earrings"}),
        # Brown tells little, and the model guesses it from the skin even where it cannot see the eyes.
        "eyes": likeliest({"blue": "Blue_Eyes", "green": "Green_Eyes"}, VERY_SURE),
        "hair texture": likeliest({"straight": "Straight_Hair", "wavy": "Wavy_Hair"}),
        "makeup": likeliest({"makeup": "Heavy_Makeup", "lipstick": "Wearing_Lipstick"}, SURE),
        "necklace": likeliest({"necklace": "Wearing_Necklace"}),
        "shave": "clean-shaven" if p["No_Beard"] >= 0.95 and p["Mustache"] + p["5_o_Clock_Shadow"] < 0.1 else "",
        "feature": likeliest(features | {"high cheekbones": "High_Cheekbones"}, SURE),
    }


def _facial_hair(p: Mapping[str, float]) -> str:
    """CelebA counts stubble as a beard, and gives a full beard a goatee and sideburns too."""
    if p["Goatee"] >= SURE and p["Sideburns"] < LIKELY:
        return "goatee"
    if p["5_o_Clock_Shadow"] >= SURE and p["Goatee"] < LIKELY:
        return "stubble"
    if p["Mustache"] >= SURE and p["Goatee"] + p["Sideburns"] < LIKELY:
        return "mustache"
    return "beard" if 1 - p["No_Beard"] >= VERY_SURE else ""


def _expression(p: Mapping[str, float]) -> str:
    """The smile and the expression are estimated apart, and must agree. Anger and sadness are only "serious"."""
    if p["Smiling"] >= SURE and p["happy"] >= LIKELY:
        if p["Smiling"] >= 0.95 and p["Mouth_Slightly_Open"] >= 0.95:
            return "broad smile"
        return "slight smile" if p["Mouth_Slightly_Open"] < 0.2 else "smile"
    if p["surprise"] >= SURE:
        return "surprised"
    if 1 - p["Smiling"] >= VERY_SURE and p["neutral"] + p["angry"] + p["sad"] >= SURE:
        return "calm" if p["neutral"] >= SURE else "serious"
    return ""
