"""Train one stream of the appearance model on all labelled sets at once, with or without teachers."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from captionface.datasets.cache.features import inference_device
from captionface.datasets.splits import Split
from captionface.errors import UsageError
from captionface.frontend import FrontEnd
from captionface.reports.report import Report
from captionface.runtime.settings import Share
from captionface.tasks.portrait import rules
from captionface.tasks.portrait.augment import CHANGES, Augmentation
from captionface.tasks.portrait.data import SOURCES, LabelledFaces, read_source
from captionface.tasks.portrait.metrics import label_metrics
from captionface.tasks.portrait.network import PortraitNetwork
from captionface.tasks.portrait.objective import Objective
from captionface.tasks.portrait.streams import ENCODER
from captionface.tasks.portrait.teachers import teachers_estimates
from captionface.tasks.portrait.views import Views
from captionface.text.vocabulary import CELEBA, NAMES
from captionface.training.config import Optimizer, TrainConfig
from captionface.training.task import Batch, Group, Task, epoch_rows

# Each pool's share of a batch. "described" are the CelebA photos whose descriptions gave a hair length or eye colour.
POOLS = {"celeba": 0.39, "described": 0.045, "utkface": 0.17, "fairface": 0.29, "fer2013": 0.09, "masks": 0.015}
WHOLE_PORTRAITS = ("celeba", "masks")
SCORE = {"attributes": 10, "age_mae": -0.1, "gender": 2, "expression": 0.5}
DEPTHS = 8  # parts of the backbone, each with its own learning rate


class PortraitConfig(TrainConfig):
    """The portrait's stream on its own. A data set other than CelebA may be left out with `null`."""

    run: Path = Path("runs/portrait")
    steps: PositiveInt = 5000
    batch_size: PositiveInt = 64
    accumulate: PositiveInt = 2
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 1.5e-3
    weight_decay: NonNegativeFloat = 0.05
    warmup_steps: NonNegativeInt = 60
    max_grad_norm: PositiveFloat = 10.0
    validate_every: PositiveInt = 2500
    utkface: Path | None = Path("data/utkface")
    fairface: Path | None = Path("data/fairface")
    fer2013: Path | None = Path("data/fer2013")
    masks: Path | None = Path("data/masks")
    stream: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # a convolutional network in timm, a DINOv2, or "encoder"
    frozen_up_to: str | None = "blocks.0"  # the backbone's last module that is not trained
    first_layer_rate: PositiveFloat = 1  # times the learning rate, which rises geometrically to the last layer
    head_rate: PositiveFloat = 0.5  # likewise, for the layers that are not pretrained
    teachers: tuple[Path, ...] = ()  # portrait or expression weights, whose mean estimates label every training face
    alpha: Share = 0.3  # the teachers' weight where a face has a label too


def read_sources(config: PortraitConfig, split: Split) -> dict[str, Views]:
    """Read the split "train" or "validation" of each data set that a config names. Raises DataError for a bad one."""
    roots = {name: config.data if name == "celeba" else getattr(config, name) for name in SOURCES}
    encoder, device = FrontEnd(inference_device()).encoder.default, inference_device()
    return {
        name: Views(read_source(name, root, split, device), encoder, augmented=split == "train")
        for name, root in roots.items()
        if root
    }


class PortraitTask(Task):
    """Every batch mixes the data sets.

    Args:
        config: The recipe.

    Raises:
        UsageError: The backbone has no module `frozen_up_to`.
        DataError: A data set is missing or damaged.
    """

    kind = "portrait"
    model: PortraitNetwork

    def __init__(self, config: PortraitConfig) -> None:
        super().__init__()
        self.config, self.reads_encoder = config, config.stream == ENCODER
        self.views, self.held_out = read_sources(config, "train"), read_sources(config, "validation")
        self.pools = {name: (name, views.faces.rows) for name, views in self.views.items()}
        if len(described := _described_rows(self.views["celeba"].faces)):
            self.pools["described"] = "celeba", described
        self.taught = teachers_estimates(config.teachers, self.views)
        self.objective, self.augmentation = Objective(config.alpha), Augmentation(config.seed)
        torch.manual_seed(config.seed)
        self.model = PortraitNetwork([config.stream], pretrained=True)
        if config.frozen_up_to and not self.reads_encoder:  # its parameters stay trainable, so that they are saved
            try:
                last = self.model.get_submodule(f"streams.0.backbone.stages.{config.frozen_up_to}")
            except AttributeError:
                raise UsageError(f"frozen_up_to: {config.stream} has no module {config.frozen_up_to}") from None
            last.register_forward_hook(lambda _module, _inputs, output: output.detach())

    def settings(self) -> dict[str, Any]:
        """Return the stream's name."""
        return {"streams": [self.config.stream]}

    def groups(self) -> list[Group]:
        """Return the backbone's parts from first to last, and the new layers."""
        named = dict(self.model.named_parameters())
        stages = [named.pop(name) for name in list(named) if ".backbone.stages." in name]
        rates = np.geomspace(self.config.first_layer_rate, 1, DEPTHS).tolist()
        parts = np.array_split(np.arange(len(stages)), DEPTHS)
        groups = [Group([stages[i] for i in part], rate) for part, rate in zip(parts, rates, strict=True)]
        return [*groups, Group(list(named.values()), self.config.head_rate)]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Draw each pool's share, in a random order."""
        shares = np.cumsum([0, *(POOLS[pool] for pool in self.pools)])
        counts = np.diff(np.round(shares / shares[-1] * self.config.batch_size)).astype(int)
        parts = []
        for (name, pool), count in zip(self.pools.values(), counts.tolist(), strict=True):
            if count:
                views, rows = self.views[name], pool[epoch_rows(len(pool), count, step, self.config.seed)]
                arrays = views.faces.labels | (views.encoded if self.reads_encoder else {"window": views.faces.windows})
                arrays |= {"taught": self.taught[name]} if self.taught else {}
                parts.append({key: array[rows] for key, array in arrays.items()})
                parts[-1]["whole"] = np.full(count, name in WHOLE_PORTRAITS)
        order = rng.permutation(self.config.batch_size)
        return {key: torch.from_numpy(np.concatenate([part[key] for part in parts])[order]) for key in parts[0]}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Return the weighted losses. Portraits are changed at random here; encoded faces were before their caching."""
        if self.reads_encoder:
            inputs, done = batch, dict(zip(CHANGES, batch["changes"].T, strict=True))
        else:
            with torch.no_grad(), torch.autocast(batch["whole"].device.type, enabled=False):
                portraits, done = self.augmentation(batch["window"], batch["whole"])
            inputs = {"portrait": portraits}
        return dict(self.objective(self.model.mixed(self.model.votes(inputs)), batch, done))

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Score each data set's validation split. A report gets the confusion of CelebA's attributes."""
        return validation_metrics(self.model, self.held_out, report)


def validation_metrics(
    network: PortraitNetwork, held_out: dict[str, Views], report: Report | None = None
) -> dict[str, float]:
    """Score a network on what `read_sources` returned. A report gets the confusion of CelebA's attributes."""
    metrics: dict[str, float] = {}
    for name, views in held_out.items():
        faces = views.faces
        estimates = views.estimates(network, faces.rows)
        labels = {key: array[faces.rows] for key, array in faces.labels.items()}
        metrics |= label_metrics(name, estimates, labels)
        if report and name == "celeba":
            truth, windows = labels["attributes"][:, CELEBA] == 1, faces.windows[faces.rows]
            report.attributes(NAMES[CELEBA], truth, estimates[:, CELEBA], windows.__getitem__)
    return metrics | {"score": sum(weight * metrics.get(name, 0) for name, weight in SCORE.items())}


def _described_rows(celeba: LabelledFaces) -> np.ndarray:
    stated = celeba.labels["attributes"][celeba.rows][:, rules.columns(("Long_Hair", "Blue_Eyes", "Red_Hair"))]
    return celeba.rows[(stated > 0).any(axis=1) | ~np.isnan(stated[:, 1])]
