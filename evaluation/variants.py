"""python evaluation/variants.py controls|ablations CELEBA: train other CaptionFaces, and score them on the test split.

The runs are kept in the cache folder, so an interrupted command goes on where it stopped.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.captioned import CaptionedSplit
from captionface.benchmarks.figures import all_pairs_figures
from captionface.benchmarks.systems import damaged_batches
from captionface.faces import degrade
from captionface.fuser import Fuser
from captionface.metrics.resampling import interval
from captionface.metrics.verification import resampled_tars
from captionface.model.objective import LossWeights
from captionface.runtime.files import cache_folder, digest
from captionface.training.config import load_config
from captionface.training.fusion_task import CaptionFaceConfig, CaptionFaceTask
from captionface.training.loop import train

CONFIGS = Path(__file__).parents[1] / "configs"
DAMAGES = ("clean", "16px")
ABLATION_STEPS = 100

Sides = dict[str, tuple[np.ndarray, np.ndarray]]  # references and probes, by damage


class Bench:
    def __init__(self, root: Path) -> None:
        self.root, self.split, self.model = root, CaptionedSplit(root), CaptionFace()
        self.batches = {
            name: [
                (rows, self.model.encoder.encode(b))
                for rows, b in damaged_batches(self.split.crops, degrade.named(name))
            ]
            for name in DAMAGES
        }

    def trained(self, recipe: str, overrides: Sequence[str] = ()) -> Fuser:
        config = load_config(CaptionFaceConfig, CONFIGS / recipe, [f"data={self.root}", *overrides])
        run = cache_folder() / "runs" / f"{config.run.name}-{digest(config, config.branch_file)}"
        train(CaptionFaceTask, config.model_copy(update={"run": run}))
        return Fuser(run / "best.safetensors", self.model.encoder, "torch-cpu")

    def sides(self, fuser: Fuser, captions: bool = True) -> Sides:
        def vectors(damage: str, captions: bool) -> np.ndarray:
            texts = self.split.captions
            parts = [fuser.fuse(features, texts[rows] if captions else None) for rows, features in self.batches[damage]]
            return np.where(self.split.found[:, None], np.concatenate(parts), np.nan)

        references = vectors("clean", False)
        return {damage: (references, vectors(damage, captions)) for damage in DAMAGES}

    def records(self, system: str, sides: Sides, against: Sides) -> Iterator[dict[str, Any]]:
        """Each record also has the interval of its TAR's difference from `against`, on the same resampled people."""
        people = self.split.identities
        for damage, pair in sides.items():
            gains = resampled_tars(*pair, people, 1e-4) - resampled_tars(*against[damage], people, 1e-4)
            yield {"system": system, "damage": damage, **all_pairs_figures(*pair, people), "gain": interval(gains)}

    def controls(self) -> Iterator[dict[str, Any]]:
        control = self.sides(self.trained("captionface-no-text.yaml"), captions=False)
        yield from self.records("linear", self.sides(self.trained("captionface-linear.yaml")), control)
        yield from self.records("control", control, control)
        yield from self.records("given", self.sides(self.model.fuser), control)

    def ablations(self) -> Iterator[dict[str, Any]]:
        budget = [f"steps={ABLATION_STEPS}", f"validate_every={ABLATION_STEPS}", "warmup_steps=10"]
        whole = self.sides(self.trained("captionface.yaml", budget))
        yield from self.records("all", whole, whole)
        for loss in LossWeights.model_fields:
            without = self.sides(self.trained("captionface.yaml", [*budget, f"losses.{loss}=0"]))
            yield from self.records(loss, without, whole)


if __name__ == "__main__":
    study = {"controls": Bench.controls, "ablations": Bench.ablations}[sys.argv[1]]
    for record in study(Bench(Path(sys.argv[2]))):
        print(json.dumps(record))
