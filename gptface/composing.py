"""Compose the training captions of the plain style from findings. Inference never runs this; the decoder learns it."""

from collections.abc import Sequence

from gptface.findings import Findings
from gptface.prompts import WORDINGS

# Two wordings of each.
EXPRESSIONS = {
    "smile": ("a smile", "a warm smile"),
    "broad smile": ("a broad smile", "a big smile"),
    "slight smile": ("a slight smile", "a gentle smile"),
    "calm": ("a calm expression", "a neutral expression"),
    "serious": ("a serious expression", "a serious look"),
    "surprised": ("a surprised expression", "a look of surprise"),
}
SMILING = {"smile": "smiling", "broad smile": "smiling broadly", "slight smile": "smiling gently"}
COUNTABLE = {"face mask", "hat", "beard", "goatee", "mustache", "tie", "necklace"}
PRONOUNS = {"male": "He", "female": "She"}


def compose(findings: Findings, wording: int) -> str:
    """Write a caption that states every finding and nothing else.

    Args:
        findings: As `findings.select` returns them.
        wording: Below WORDINGS. Its bits choose two sentences or one, a leading adjective, and two sets of synonyms.

    Returns:
        One or two sentences. Who it is and what covers the face come first.
    """
    two_sentences, leading_adjective, other_noun, other_verb = (bool(wording >> bit & 1) for bit in range(4))
    left = dict(findings)
    subject = _subject(left, leading_adjective, other_noun)
    covering = _things(left, "mask", "eyewear", "hat")
    worn = _things(left, "tie", "earrings", "necklace", "makeup")
    features = [*_things(left, "facial hair"), *_hair(left), *_things(left, "bangs")]
    features += [f"{left['eyes']} eyes"] if "eyes" in left else []
    features += _things(left, "feature")
    expression = [EXPRESSIONS[left["expression"]][other_noun]] if "expression" in left else []
    wearing, wears = ("wearing", "is wearing") if other_verb else ("in", "wears")
    pronoun = PRONOUNS.get(findings.get("gender", "")) if two_sentences else None

    if pronoun and covering and (features or expression):
        has = f"has {_listed(features + expression)}"
        joint = ", and" if len(features + expression) > 1 else " and"
        second = f"{has}{joint} {wears} {_listed(worn)}" if worn else has
        text = f"{subject} {wearing} {_listed(covering)}. {pronoun} {second}"
    elif pronoun and features and (expression or worn):
        if smiling := SMILING.get(left.get("expression", "")):
            predicates = [f"is {smiling}", *([f"wearing {_listed(worn)}"] if worn else [])]
        else:
            predicates = [*(f"has {one}" for one in expression), *([f"{wears} {_listed(worn)}"] if worn else [])]
        text = f"{subject} with {_listed(features)}. {pronoun} {' and '.join(predicates)}"
    else:
        has = f"with {_listed(features + expression)}" if features or expression else ""
        on = f"{'wearing' if worn else wearing} {_listed(covering + worn)}" if covering or worn else ""
        text = f"{subject} {', '.join(filter(None, (on, has) if covering else (has, on)))}".strip()
    if "photo" in findings:
        text = f"a blurry photo of {text}"
    elif findings.keys() <= {"gender", "age"}:
        text = f"the face of {text}"
    return f"{text[0].upper()}{text[1:]}."


def compositions(findings: Findings) -> set[str]:
    """Return every wording of the findings."""
    return {compose(findings, wording) for wording in range(WORDINGS)}


def _subject(left: Findings, leading_adjective: bool, other_noun: bool) -> str:
    """Such as "a smiling young woman". What its adjective states is taken out of `left`."""
    gender, age = left.get("gender", ""), left.get("age", "")
    adult, minor = {"male": ("man", "boy"), "female": ("woman", "girl")}.get(gender, ("person", ""))
    noun = {
        "baby": "baby",
        "toddler": "toddler",
        "small child": f"little {minor}" if minor else "young child",
        "child": f"young {minor}" if minor and other_noun else minor or "child",
        "teenager": f"teenage {minor}" if minor else "teenager",
    }.get(age, f"{age} {adult}".strip())
    adjectives = [left.pop("shave")] if "shave" in left else []
    if left.get("hair length") == "bald":
        adjectives.insert(0, left.pop("hair length"))
    if leading_adjective and not adjectives:
        if left.get("expression") in ("smile", "broad smile"):
            left.pop("expression")
            adjectives = ["smiling"]
        elif left.get("facial hair") == "beard":
            left.pop("facial hair")
            adjectives = ["bearded"]
        elif "hair colour" in left and not left.keys() & {"hair length", "hair texture"}:
            colour = _hair(left)[0].removesuffix(" hair")
            adjectives = [colour if colour.startswith("blond") else f"{colour}-haired"]
    phrase = f"{', '.join(adjectives)} {noun}".strip()
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def _hair(left: Findings) -> list[str]:
    """Such as ["long wavy brown hair"], taken out of `left`."""
    words = [left.pop(topic) for topic in ("hair length", "hair texture", "hair colour") if topic in left]
    phrase = " ".join([*words, "hair"])
    return [phrase.replace("blond", "blonde") if left.get("gender") == "female" else phrase] if words else []


def _things(findings: Findings, *topics: str) -> list[str]:
    values = (findings[topic] for topic in topics if topic in findings)
    return [f"a {value}" if value in COUNTABLE else value for value in values]


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
