"""Vary estimates and findings in training, so that the decoder meets the rare cases and follows what it is told."""

import numpy as np

from captionface.text import vocabulary
from captionface.text.attributes import NOT_MENTIONED
from gptface.findings import TOPICS, Findings, select

SEPARATION = 2.8  # d' of simulated estimates, which is about an accuracy of 91% on CelebA's 40 attributes
JITTER = 0.4  # the standard deviation of the noise on an attribute's logit
HIDDEN_SHARE = 0.08  # of the faces, which lose a random part of their attributes
NEVER_HIDDEN = [vocabulary.INDEX[name] for name in ("Male", "Young", "Face_Mask")]


def simulated_estimates(labels: np.ndarray, base_rates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw calibrated estimates for faces that no model has seen.

    Args:
        labels: CelebA's [faces, 40].
        base_rates: The share [40] of faces that have each attribute.
        rng: For the noise.

    Returns:
        Estimates [faces, vocabulary.SIZE], unknown where there is no label.
    """
    evidence = SEPARATION * (SEPARATION / 2 * labels + rng.standard_normal(labels.shape))
    return vocabulary.padded(np.where(labels == NOT_MENTIONED, np.nan, _shifted(base_rates, evidence)))


def jittered(estimates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a copy of estimates [faces, vocabulary.SIZE] with noise on the attributes, and some of them unknown."""
    varied, shape = estimates.copy(), estimates[:, vocabulary.ATTRIBUTES].shape
    attributes = _shifted(estimates[:, vocabulary.ATTRIBUTES], JITTER * rng.standard_normal(shape))
    hidden = (rng.random((len(varied), 1)) < HIDDEN_SHARE) & (rng.random(shape) < rng.random((len(varied), 1)))
    hidden[:, NEVER_HIDDEN] = False
    varied[:, vocabulary.ATTRIBUTES] = np.where(hidden, np.nan, attributes)
    return varied


def recombined(findings: Findings, rng: np.random.Generator) -> Findings:
    """Return the findings with a random share of the topics drawn anew. Some then have very few, and some many."""
    redrawn, filled = rng.uniform(0.2, 1), rng.uniform(0.05, 0.7)
    varied = dict(findings)
    for (topic, values), (redraw, fill, pick) in zip(TOPICS.items(), rng.random((len(TOPICS), 3)), strict=True):
        share = {"gender": 0.8, "age": 0.85, "photo": 0.1, "mask": 0.12}.get(topic, filled)
        if redraw < redrawn or (topic == "age" and topic not in varied):
            varied[topic] = values[int(pick * len(values))] if fill < share else ""
    return select(varied)


def _shifted(probabilities: np.ndarray, logits: np.ndarray) -> np.ndarray:
    odds = probabilities.clip(1e-4, 1 - 1e-4) / (1 - probabilities).clip(1e-4) * np.exp(logits)
    return odds / (1 + odds)
