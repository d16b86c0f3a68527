"""Caption quality. Texts are compared in lower case and without punctuation."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from nltk.translate.bleu_score import corpus_bleu
from nltk.translate.meteor_score import meteor_score

from captionface.reports.report import Report
from captionface.tasks.analysis import Analysis
from captionface.text.attributes import ABSENT, NAMES, PRESENT
from captionface.text.extraction import STATED_NAMES, extract, extract_all, statements

ROUGE_BETA = 1.2  # as in the COCO caption benchmark
# Sets of which at most one can be true of a face.
EXCLUSIVE = ({"Black_Hair", "Blond_Hair", "Brown_Hair", "Gray_Hair"}, {"Straight_Hair", "Wavy_Hair", "Bald"})
VALENCES = {"Smiling": "positive", "happy": "positive", "neutral": "neutral"}  # as `Analysis.expression` has them


class _NoSynonyms:
    """Stands in for WordNet, which NLTK would have to download: METEOR matches exact words and stems only."""

    def synsets(self, word: str) -> list[object]:
        """Return no synonyms."""
        return []


def words(text: str) -> list[str]:
    """Split a text into lower-case words, without punctuation."""
    return re.findall(r"\w+", text.lower())


def bleu4(captions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """Return NLTK's corpus BLEU-4, from 0 to 1, of captions that each have several references."""
    with warnings.catch_warnings(action="ignore"):  # that a score is 0 needs no warning
        return float(corpus_bleu([list(map(words, texts)) for texts in references], list(map(words, captions))))


def meteor(caption: str, references: Sequence[str]) -> float:
    """Return NLTK's METEOR against the best reference, with exact and stem matches."""
    return float(meteor_score(map(words, references), words(caption), wordnet=_NoSynonyms()))


def rouge_l(caption: str, references: Sequence[str]) -> float:
    """The F-measure of the best precision and the best recall of the longest common subsequence with a reference."""
    own, others = words(caption), list(map(words, references))
    common = [_common_length(own, other) for other in others]
    if not any(common):
        return 0.0
    precision, recall = max(common) / len(own), max(n / len(o) for n, o in zip(common, others, strict=True) if n)
    return (1 + ROUGE_BETA**2) * precision * recall / (recall + ROUGE_BETA**2 * precision)


def _common_length(first: list[str], second: list[str]) -> int:
    row = [0] * (len(second) + 1)
    for word in first:
        above = row.copy()
        for i, other in enumerate(second):
            row[i + 1] = above[i] + 1 if word == other else max(row[i], above[i + 1])
    return row[-1]


def is_faulty(caption: str) -> bool:
    """Whether the caption contradicts itself, or states anything but the gender twice."""
    counts = Counter(statement[:2] for statement in statements(caption))
    present = {name for name, state in counts if state == PRESENT}
    return (
        any(count > 1 for (name, _), count in counts.items() if name != "Male")
        or any((name, ABSENT) in counts for name in present)
        or any(len(present & names) > 1 for names in EXCLUSIVE)
    )


def attribute_metrics(captions: Sequence[str], labels: np.ndarray) -> dict[str, float]:
    """Score what captions state against CelebA's labels [photos, 40].

    Returns:
        Precision, the share of statements that the labels confirm, with and without gender. Recall, the share of
        facts that are stated: a photo's gender, whether it has a beard if it shows a man, and its other present
        attributes. The mean number of statements in a caption. The recall of glasses and of hats.
    """
    stated = np.stack([extract(caption) for caption in captions])
    male, beardless = NAMES.index("Male"), NAMES.index("No_Beard")
    facts = labels == PRESENT
    facts[:, beardless], facts[:, male] = labels[:, male] == PRESENT, True
    made = stated != 0
    right = (stated == labels) & made
    beyond_gender = np.arange(len(NAMES)) != male
    named = (right & facts).sum(axis=0) / facts.sum(axis=0).clip(1)
    return {
        "attribute_precision": float(right.sum() / max(1, made.sum())),
        "attribute_precision_beyond_gender": float(
            right[:, beyond_gender].sum() / max(1, made[:, beyond_gender].sum())
        ),
        "attribute_recall": float(right[facts].mean()),
        "attributes_per_caption": float(made.sum(axis=1).mean()),
        "glasses_recall": float(named[NAMES.index("Eyeglasses")]),
        "hat_recall": float(named[NAMES.index("Wearing_Hat")]),
    }


def contradictions(caption: str, face: Analysis) -> list[str]:
    """Return the names of what a caption states against `analyze`'s result, or of what that leaves unknown."""
    states, ages = extract_all(caption)
    stated = {name: state == PRESENT for name, state in zip(STATED_NAMES, states, strict=True) if state}
    found = ["age"] if ages and (face.age is None or not ages[0] <= face.age <= ages[1]) else []
    if "Male" in stated and stated.pop("Male") != (face.gender == "male"):
        found.append("gender")
    if stated.get("Face_Mask") and face.mask is None:
        found.append("mask")
    for name, probability in ((face.attributes or {}) | (face.attributes_extra or {})).items():
        if name in stated and (probability is None or stated[name] != (probability >= 0.5)):
            found.append(name)
    if any(stated.get(name) and face.expression != valence for name, valence in VALENCES.items()):
        found.append("expression")
    return found


def caption_metrics(
    captions: Sequence[str], references: Sequence[Sequence[str]], labels: np.ndarray
) -> dict[str, float]:
    """Return the overlap with the references, `attribute_metrics`, and the shares of distinct and faulty captions."""
    return {
        "bleu4": bleu4(captions, references),
        "meteor": float(np.mean(list(map(meteor, captions, references, strict=True)))),
        "rouge_l": float(np.mean(list(map(rouge_l, captions, references, strict=True)))),
        **attribute_metrics(captions, labels),
        "distinct": len(set(captions)) / len(captions),
        "faulty": float(np.mean(list(map(is_faulty, captions)))),
    }


def show_errors(report: Report, captions: Sequence[str], labels: np.ndarray, face: Callable[[int], np.ndarray]) -> None:
    """Add to a report the captions with the most statements that the labels deny. `face` gives a row's picture."""
    denied = (np.stack([extract(caption) for caption in captions]) * labels < 0).sum(axis=1)
    report.worst("captions", denied, lambda row: ([face(row)], f"{denied[row]} wrong: {captions[row]}"))
