"""People's names: their one spelling, when two are the same, and where a face's name came from."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, get_args

from captionface.errors import UsageError
from captionface.io.labels import tidy

# What put a face with its person. Each outranks those before it.
NameSource = Literal["inferred", "folder", "xmp", "label", "typed"]

MAX_NAME = 200
NO_LETTER = re.compile("[^a-z0-9]+")


def rank(source: NameSource | None) -> int:
    """Return a source's precedence, which is lowest for None."""
    return get_args(NameSource).index(source) if source else -1


def clean_name(text: str) -> str | None:
    """Return a name as it is stored, or None if it is blank. Bytes of a file name that are not UTF-8 are spelt out."""
    return tidy(re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", text))


def checked_name(text: str) -> str:
    """Clean a name that a user gave. Raises UsageError if it is blank or too long."""
    if not (name := clean_name(text)) or len(name) > MAX_NAME:
        raise UsageError(f"a name needs 1 to {MAX_NAME} characters")
    return name


def name_key(name: str) -> str:
    """Return what two spellings of one name share: letter case and underscores for spaces make no difference."""
    return " ".join(unicodedata.normalize("NFKC", clean_name(name) or "").casefold().replace("_", " ").split())


def reveals(path: str, name: str) -> bool:
    """Return whether a path holds a word of the name, or all of it run together, in any case and without accents."""
    words = _name_words(name)
    own, letters = [word for word in words if len(word) > 2] or words, NO_LETTER.sub("", path.lower())
    if own and path.isascii() and not any(word in letters for word in own):  # as for nearly every path
        return False
    found = _words(path)
    if any(word in found or f"{word}s" in found for word in own):
        return True
    return (len(words) > 1 or not name.isascii()) and "".join(words) in "".join(found)


@lru_cache(64)
def _name_words(name: str) -> list[str]:
    return _words(name)


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", clean_name(text) or "") if not unicodedata.combining(c))
    return re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())
