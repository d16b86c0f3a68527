"""Train other fusions: the controls, the ablations and those with auxiliary encoders.

They have no cohort, so all are scored by the plain cosine.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.verification import all_pairs_metrics
from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.degraded import degraded_batches
from captionface.faces import degrade
from captionface.fusion.predictor import Fuser
from captionface.io.files import digest
from captionface.metrics.resampling import interval
from captionface.metrics.verification import resampled_tars
from captionface.runtime import graphs
from evaluation.catalogue import EXACT, FUSION, benchmark, table
from evaluation.cells import NAMES, Record, Rows, gain, tar, tar_with_interval
from evaluation.result_files import read
from evaluation.studies._training import part_of, trained

ABLATION_STEPS = 100

Sides = dict[str, tuple[np.ndarray, np.ndarray]]  # references and probes, by damage


class Bench:
    def __init__(self, root: Path, damages: Sequence[str]) -> None:
        self.root, self.split, self.model = root, CaptionedSplit(root), CaptionFace(graphs.EXACT)
        self.batches = {
            name: [
                (rows, self.model.encoder.encode(b))
                for rows, b in degraded_batches(self.split.crops, degrade.named(name))
            ]
            for name in damages
        }

    def trained(self, recipe: str, overrides: Sequence[str] = ()) -> Fuser:
        name = f"{recipe}-{digest(*overrides, self.model.encoder.branch_file)}"
        file = trained("captionface", recipe, f"data={self.root}", *overrides, name=name)
        return Fuser(file, self.model.encoder, graphs.EXACT)

    def sides(self, fuser: Fuser, captions: bool = True) -> Sides:
        def vectors(damage: str, captions: bool) -> np.ndarray:
            texts = self.split.captions
            parts = [fuser.fuse(features, texts[rows] if captions else None) for rows, features in self.batches[damage]]
            return np.concatenate(parts) * self.split.found[:, None]  # a photo without a face matches nobody

        references = vectors("clean", False)
        return {
            damage: (references, vectors(damage, captions) if captions or damage != "clean" else references)
            for damage in self.batches
        }

    def records(self, system: str, sides: Sides, against: Sides) -> Iterator[Record]:
        """Each record also has the interval of its TAR's difference from `against`, on the same resampled people."""
        people = self.split.identities
        for damage, pair in sides.items():
            gains = resampled_tars(*pair, people, 1e-4) - resampled_tars(*against[damage], people, 1e-4)
            yield {"system": system, "damage": damage, **all_pairs_metrics(*pair, people), "gain": interval(gains)}

    def controls(self) -> Iterator[Record]:
        control = self.sides(self.trained("captionface-no-text"), captions=False)
        yield from self.records("linear", self.sides(self.trained("captionface-linear")), control)
        yield from self.records("control", control, control)
        yield from self.records("given", self.sides(self.model.require_fuser()), control)

    def ablations(self) -> Iterator[Record]:
        from captionface.fusion.objective import LossWeights

        budget = [f"steps={ABLATION_STEPS}", f"validate_every={ABLATION_STEPS}", "warmup_steps=10"]
        whole = self.sides(self.trained("captionface", budget))
        yield from self.records("all", whole, whole)
        for loss in LossWeights.model_fields:
            without = self.sides(self.trained("captionface", [*budget, f"losses.{loss}=0"]))
            yield from self.records(loss, without, whole)

    def auxiliary(self) -> Iterator[Record]:
        fifth = f"data={part_of(self.root, 5)}"
        control = self.sides(self.trained("captionface-occlusion", [fifth]), captions=False)
        frozen = {
            damage: np.concatenate([self.model.encoder.frozen_vectors(features) for _, features in batches])
            for damage, batches in self.batches.items()
        }
        yield from self.records("encoder", {damage: (frozen["clean"], frozen[damage]) for damage in frozen}, control)
        yield from self.records("none", self.sides(self.model.require_fuser(), captions=False), control)
        yield from self.records("covered", control, control)
        for name in ("appearance", "periocular-age"):
            fuser = self.trained("captionface-occlusion", [fifth, f"auxiliary=[{name}]"])
            yield from self.records(name, self.sides(fuser, captions=False), control)


@benchmark("controls", FUSION, minutes=60)
def measure_controls(celeba: Path) -> Iterator[Record]:
    return Bench(celeba, ["clean", "16px"]).controls()


@benchmark("ablations", EXACT, minutes=40)
def measure_ablations(celeba: Path) -> Iterator[Record]:
    return Bench(celeba, ["clean", "16px"]).ablations()


@benchmark("auxiliary", (*FUSION, "appearance", "periocular-age"), minutes=30)
def measure_auxiliary(celeba: Path) -> Iterator[Record]:
    return Bench(celeba, ["clean", "16px", "occlusion"]).auxiliary()


@table
def controls() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("controls"):
        cells.setdefault(NAMES[r["system"]], []).extend([tar_with_interval(r), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change"], *([name, *row] for name, row in cells.items())]


@table
def auxiliary() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("auxiliary"):
        cells.setdefault(NAMES[r["system"]], []).extend([tar(r, 1e-4), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change", "Covered", "Change"], *([k, *row] for k, row in cells.items())]


@table
def ablations() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("ablations"):
        name = "All losses" if r["system"] == "all" else f"Without `{r['system']}`"
        cells.setdefault(name, []).extend([tar(r, 1e-4), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change"], *([name, *row] for name, row in cells.items())]
