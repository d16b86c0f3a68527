"""Cut a caption into the phrases that each say one thing."""

import re

MAX_PHRASES = 24
SEPARATORS = r"[,.;:!?\n]|\b(?:and|with|but|while|who)\b"
OPENING = r"^(?:(?:he|she|they|it|this|the|person|is|are|has|have|wears|wearing|also)\b(?!['’])\s*)+"


def phrases_of(caption: str) -> list[str]:
    """Split a caption at punctuation and conjunctions into distinct phrases, without openings such as "she has"."""
    parts = (part.strip() for part in re.split(SEPARATORS, caption, flags=re.IGNORECASE))
    parts = (re.sub(OPENING, "", part, flags=re.IGNORECASE) for part in parts)
    return list(dict.fromkeys(part for part in parts if re.search(r"\w", part)))[:MAX_PHRASES]
