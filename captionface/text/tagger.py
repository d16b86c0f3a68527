"""A part-of-speech tagger on TextBlob's English lexicon, with the same tags as its PatternTagger.

It reads the lexicon's file itself, because importing TextBlob also imports NLTK, SciPy and scikit-learn, which takes
a second.
"""

import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

# For a word that the lexicon lacks, the first pattern that is found in it gives the tag.
GUESSES = {
    "CD": r"^[0-9,.:/%$-]+$",
    "VBP": r"(ate|ify|i[sz]e)$",
    "VBN": r"ed$",
    "JJ": r"-|([ai]ble|al|ful|ient|ish|ive|less|tic|ous)$",
    "NNS": r"(?<![is])s$",
    "RB": r"ly$",
    "VBG": r"ing$",
}


@cache
def dictionary() -> dict[str, str]:
    """Return the commonest Penn Treebank tag of each word in the lexicon."""
    text = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt"))).read_text("utf-8")
    rows = (line.split() for line in text.splitlines() if line.strip() and not line.startswith(";;;"))
    return {row[0]: row[1] for row in rows}


def tagged(words: list[str]) -> list[tuple[str, str]]:
    """Return each word of a sentence with its Penn Treebank tag. The first word may be capitalised."""
    known = dictionary()
    return [
        (word, known.get(word) or (i == 0 and known.get(word.lower())) or _guess(word)) for i, word in enumerate(words)
    ]


def _guess(word: str) -> str:
    if word.istitle():
        return "NNP"
    return next((tag for tag, pattern in GUESSES.items() if re.search(pattern, word)), "NN")
