"""Train a fusion further on a small set, and keep the weights that it started from unless they are clearly beaten."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from captionface.benchmarks.templates import Templates, score_factors
from captionface.benchmarks.verification import lowest_supported_far
from captionface.datasets.photos import Photo
from captionface.datasets.splits import Splits
from captionface.fusion.objective import LossWeights
from captionface.fusion.thresholds import Thresholds
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.metrics.resampling import ROUNDS, interval
from captionface.metrics.verification import all_pairs, resampled_tars, tar_at_far
from captionface.reports.report import Report

SMALL_SET = 10_000  # training photos; with fewer, a fusion that starts from nothing is not worth training
EPOCHS, MOST_STEPS, VALIDATIONS = 7, 200, 4
# The other losses do not reach the last layer. A strong anchor would hold the faces where the encoder put them.
LAST_LAYER_LOSSES = {name: weight if name in ("fusion", "tail") else 0 for name, weight in LossWeights()} | {
    "anchor": 4
}


def small_set_recipe(photos: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """Settle the recipe that tunes a fusion on a small set. It was chosen on the validation people of one camera.

    Args:
        photos: How many there are to train on.
        given: The user's settings, which stand.

    Returns:
        Those, and the settings that replace the defaults.
    """
    batch = given.get("batch_size", 128 if photos >= 256 else 64 if photos >= 128 else 32)
    steps = given.get("steps", min(MOST_STEPS, VALIDATIONS * -(-EPOCHS * photos // (batch * VALIDATIONS))))
    recipe = {"steps": steps, "batch_size": batch, "warmup_steps": steps // 10, "weight_decay": 0}
    recipe |= {"validate_every": -(-steps // VALIDATIONS), "damaged_views": 1, "clean_share": 0.75}
    if not given.get("last_layer_only", given.get("tune_text_from") is None):
        return {**recipe, "learning_rate": 5e-4, **given}
    return {**recipe, "last_layer_only": True, **given, "losses": LAST_LAYER_LOSSES | given.get("losses", {})}


class TuningTask(CaptionFaceTask):
    """CaptionFace's training from `start_from`, scored by its gain over those weights on the validation people.

    The score is the lower end of the gain's 95% interval. The starting weights score 0, so they stay the best ones
    unless a gain is more than the luck of who was held out.

    Args:
        config: The recipe.
        splits: The data set, with captions.
        thresholds: Those of the starting weights, if they have any. Their cohort normalises the scores.
    """

    validates_start = True
    validated_on = ()
    start_tars: Tensor  # of the starting weights, in each bootstrap round; a buffer, so that a resumed run has them

    def __init__(self, config: CaptionFaceConfig, splits: Splits[Photo], thresholds: Thresholds | None) -> None:
        super().__init__(config, splits)
        self._thresholds = thresholds
        self.register_buffer("start_tars", torch.full((ROUNDS,), torch.nan, dtype=torch.float64))

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Compute the TAR at the lowest FAR that the validation pairs support, and the score."""
        people, probes = self.held_out.identities[self.held_out_rows], self.probes()
        far = lowest_supported_far(people)
        sides = {
            name: score_factors(self._templates(probes["clean"]), self._templates(v)) for name, v in probes.items()
        }
        metrics = {f"tar/{name}": tar_at_far(*all_pairs(*pair, people), far).tar for name, pair in sides.items()}
        tars = np.resize(np.mean([resampled_tars(*pair, people, far) for pair in sides.values()], axis=0), ROUNDS)
        if self.start_tars.isnan().any():
            self.start_tars.copy_(torch.from_numpy(tars))
        if report:
            self.illustrate(report, probes, metrics, far)
        return {**metrics, "far": far, "score": interval(tars - self.start_tars.cpu().numpy())[0]}

    def _templates(self, vectors: np.ndarray) -> Templates:
        # The severity only picks a threshold, and a TAR sets its own.
        assessment = self._thresholds.assess(vectors, np.zeros(len(vectors))) if self._thresholds else None
        return Templates(vectors, np.ones(len(vectors), bool), assessment)
