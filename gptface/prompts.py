"""What the decoder is told of a face besides the encoder's features: its estimates, its findings and the style."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from captionface.errors import WeightsError
from captionface.text import vocabulary
from gptface.findings import TOPICS, Findings, findings_of

Style = Literal["plain", "celeba"]
# "face2text" is only trained on. It keeps that data's typing errors and personal remarks out of the other styles.
STYLES = ("plain", "celeba", "face2text")
WORDING_BITS = 4
WORDINGS = 1 << WORDING_BITS

# Each slot of a prompt holds one of its tokens.
TOKENS = (
    *(f"style={style}" for style in STYLES),
    *(f"wording {bit}={value}" for bit in range(WORDING_BITS) for value in (0, 1)),
    *(f"{topic}={value}" for topic, values in TOPICS.items() for value in ("", *values)),
)
SLOTS = 1 + WORDING_BITS + len(TOPICS)
LEVELS = 2 * vocabulary.SIZE
_INDEX = {token: index for index, token in enumerate(TOKENS)}


def styles_of(settings: Mapping[str, Any]) -> tuple[Style, ...]:
    """Return the styles that weights with this header can write, the default first."""
    return ("plain", "celeba") if "plain" in settings else ("celeba",)


def wordings_of(vectors: np.ndarray) -> np.ndarray:
    """Choose a wording for each of the encoder's vectors, so that captions vary by face and yet repeat for a photo."""
    return (vectors[:, :WORDING_BITS] > 0) @ (1 << np.arange(WORDING_BITS))


def prompt_tokens(style: str, findings: Findings, wording: int) -> list[int]:
    """Return one face's SLOTS indices into TOKENS. The style "celeba" reads neither findings nor wording."""
    if style == "celeba":
        findings, wording = {}, 0
    bits = (f"wording {bit}={wording >> bit & 1}" for bit in range(WORDING_BITS))
    return [_INDEX[token] for token in (f"style={style}", *bits, *(f"{t}={findings.get(t, '')}" for t in TOPICS))]


def prompt(
    styles: Sequence[str], estimates: np.ndarray, findings: Sequence[Findings], wordings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Make the network's inputs for a batch.

    Args:
        styles: One of STYLES for each face.
        estimates: [faces, vocabulary.SIZE], NaN where unknown.
        findings: What to say of each face.
        wordings: [faces], below WORDINGS.

    Returns:
        Tokens [faces, SLOTS], and levels [faces, LEVELS]: each estimate as a centred probability and as a scaled
        logit, both 0 where it is unknown.
    """
    tokens = np.array(list(map(prompt_tokens, styles, findings, wordings.tolist(), strict=True)), np.int64)
    probabilities = np.nan_to_num(estimates, nan=0.5).clip(0.005, 0.995)
    levels = np.hstack([2 * probabilities - 1, np.log(probabilities / (1 - probabilities)) / 4])
    return tokens, levels.astype(np.float32)


def prompt_for(
    style: str, estimates: np.ndarray, vectors: np.ndarray, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return `prompt` for faces to caption. Their wordings follow from the encoder's vectors, or are drawn by `rng`."""
    wordings = wordings_of(vectors) if rng is None else rng.integers(WORDINGS, size=len(vectors))
    return prompt([style] * len(estimates), estimates, findings_of(estimates), wordings)


def names() -> list[str]:
    """Return what each token and each estimate of a prompt means, for the header of trained weights."""
    return [*TOKENS, *vocabulary.NAMES]


def check_names(settings: Mapping[str, Any], path: Path) -> None:
    """Raise WeightsError if the weights at `path`, whose header is `settings`, read another kind of prompt."""
    if settings.get("prompt_names", names()) != names():
        raise WeightsError(f"{path}: was trained on other estimates than this release makes; train it again")
