"""TextBlob's English tagger and dictionary, which need no downloaded corpus."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def _english() -> ModuleType:
    """`textblob.en` alone. The package's own start imports NLTK, SciPy and scikit-learn, which takes a second."""
    if "textblob" in sys.modules or not (package := find_spec("textblob")):
        return import_module("textblob.en")
    sys.modules["textblob"] = module_from_spec(package)
    try:
        return import_module("textblob.en")
    finally:  # so that whoever imports TextBlob next gets all of it
        for name in [name for name in sys.modules if name.partition(".")[0] == "textblob"]:
            del sys.modules[name]


_ENGLISH = _english()
DICTIONARY = _ENGLISH.lexicon


def tagged(words: list[str]) -> list[tuple[str, str]]:
    """Each word with its Penn Treebank tag."""
    return list(_ENGLISH.tag(" ".join(words), tokenize=False)) if words else []
