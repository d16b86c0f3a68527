"""Train CaptionFace on an encoder's features."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from captionface.datasets.cache.features import inference_device, training_device
from captionface.datasets.cache.views import Views
from captionface.datasets.caption_pool import CaptionPool
from captionface.datasets.photo_sets import PhotoLayout
from captionface.datasets.photos import Photo, captioned, sample_hashes
from captionface.datasets.splits import Splits
from captionface.faces import degrade
from captionface.fusion.data import TextFeatures, TextIds
from captionface.fusion.network import CaptionFaceNetwork, CaptionFaceShape
from captionface.fusion.objective import DROP_CAPTIONS, SWAP_CAPTIONS, LossOptions, LossWeights, Objective, extra_tokens
from captionface.metrics.identification import nearest_class
from captionface.metrics.verification import all_pairs, tar_at_far
from captionface.registry import system_names
from captionface.reports.charts import against_degradation
from captionface.reports.report import Report
from captionface.runtime import checkpoint
from captionface.runtime.settings import Share
from captionface.runtime.weights import MINILM
from captionface.tasks.appearance import tokens as auxiliary_tokens
from captionface.text import encoder as text_encoder
from captionface.text.encoder import TextEncoder
from captionface.training.feature_task import FeatureConfig, FeatureTask
from captionface.training.task import Batch, Group, epoch_rows

if TYPE_CHECKING:
    from captionface.text.transformer import Transformer

BIAS_RATE = 10  # with `last_layer_only`: the bias takes away what all of a camera's faces have in common


class CaptionFaceConfig(FeatureConfig):
    """The settings of `captionface train captionface`, with the shipped recipe as defaults."""

    run: Path = Path("runs/captionface")
    layout: PhotoLayout = "auto"
    steps: PositiveInt = 450
    batch_size: Annotated[int, Field(gt=0, multiple_of=2)] = 256
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.1
    warmup_steps: NonNegativeInt = 30
    validate_every: PositiveInt = 225
    clean_share: Share = 0.5
    drop_captions: Share = DROP_CAPTIONS  # 1 trains the no-text control's fusion
    swap_captions: Share = SWAP_CAPTIONS
    text_encoder: str = text_encoder.DEFAULT  # or a transformers model's name or folder
    tune_text_from: Share | None = None  # of the steps; until then, or without it, the text encoder is frozen
    text_rate: PositiveFloat = 0.02  # times the learning rate
    last_layer_only: bool = False  # train only the fusion's output layer, which suits a small set
    auxiliary: tuple[auxiliary_tokens.Name, ...] = ()
    auxiliary_weights: Path | None = None  # a folder with your own, in place of the shipped ones
    shape: CaptionFaceShape = CaptionFaceShape()
    losses: LossWeights = LossWeights()
    options: LossOptions = LossOptions()

    def model_post_init(self, context: object) -> None:
        super().model_post_init(context)
        if self.auxiliary and (self.shape.fusion == "linear" or self.layout == "cub"):
            raise ValueError("auxiliary encoders need faces, and shape.fusion=attention")
        if self.last_layer_only and self.tune_text_from is not None:
            raise ValueError("tune_text_from needs last_layer_only=false")
        if len(set(self.auxiliary)) < len(self.auxiliary):
            raise ValueError("auxiliary names an encoder twice")


class CaptionFaceTask(FeatureTask):
    """Trains the fusion on pairs of one person's photos, and validates it by the TAR on held-out identities."""

    kind = "captionface"
    model: CaptionFaceNetwork
    together = 2  # two photos of one person
    validated_on: tuple[str, ...] = ("16px",)  # besides the photos as they are, and the config's further views

    def __init__(self, config: CaptionFaceConfig, splits: Splits[Photo] | None = None) -> None:
        super().__init__(config, splits)
        self.config, self._tuning_starts = config, int((config.tune_text_from or 0) * config.steps)
        for split in ("train", "validation"):
            captioned(self.splits[split], config.data)
        reader, language = self._text_encoder()
        texts = TextIds if language else TextFeatures
        device = inference_device()
        auxiliary = [auxiliary_tokens.auxiliary_encoder(n, config.auxiliary_weights, device) for n in config.auxiliary]
        self._auxiliary = {name: encoder.identity for name, encoder in zip(config.auxiliary, auxiliary, strict=True)}

        inputs = self.load_training_faces(auxiliary).model_copy(update={"text": reader.width})
        self.pool = CaptionPool(self.faces.photos, descriptions=True)
        self.texts = texts(self.pool.texts, reader)
        self.rows = np.flatnonzero(self.pool.has_caption)
        self.rows = self.rows[np.argsort(self.faces.identities[self.rows], kind="stable")]
        people = self.faces.identities[self.rows]
        self.first, self.end = people.searchsorted(people, "left"), people.searchsorted(people, "right")

        self.held_out = self.face_set(self.splits["validation"])
        self.conditions = ["clean"] if self.faces.whole else ["clean", *self.validated_on, *config.further_views]
        self.held_out_views = Views(self.held_out, config.branch_file, self.conditions[1:], auxiliary)
        pool = CaptionPool(self.held_out.photos, descriptions=False)
        self.held_out_rows = np.flatnonzero(pool.has_caption)
        self.held_out_texts = texts([pool.texts[pool.choices[row][0]] for row in self.held_out_rows], reader)

        torch.manual_seed(config.seed)
        self.model = CaptionFaceNetwork(config.shape, inputs, language)
        if config.last_layer_only:  # not frozen, since the other layers are saved too
            self._last_layer().register_forward_pre_hook(lambda _, inputs: inputs[0].detach())
        sizes = int(people.max()) + 1, config.shape.width, self.model.length
        self.objective = Objective(*sizes, config.losses, config.options)

    def _last_layer(self) -> nn.Linear:
        return [layer for layer in self.model.fusion.output.modules() if isinstance(layer, nn.Linear)][-1]

    def _text_encoder(self) -> tuple[TextEncoder, Transformer | None]:
        name = self.config.text_encoder
        if self.config.tune_text_from is None:
            reader = TextEncoder.named(name, training_device())
            self._text: dict[str, str | None] = {"name": name, "identity": reader.identity}
            return reader, None
        from captionface.text.transformer import Transformer

        language = Transformer(name := MINILM.repo if name == text_encoder.DEFAULT else name)
        self._text = {"name": name, "identity": None}
        return TextEncoder(other=language), language

    def settings(self) -> dict[str, Any]:
        start = self.config.start_from  # which may be gone by the time that a run is resumed
        earlier = checkpoint.read_settings(start, self.kind).get("trained_on", ()) if start and start.exists() else ()
        return {
            "shape": self.config.shape.model_dump(),
            "inputs": self.model.inputs.model_dump(),
            "encoder": self.source.record(),
            "features": self.views.encoder.key,
            "text": self._text,
            "auxiliary": self._auxiliary,
            "trained_on": sorted({*earlier, *sample_hashes(self.splits["train"])}),
        }

    def groups(self) -> list[Group]:
        if self.config.last_layer_only:
            last = self._last_layer()
            rest = [value for value in self.parameters() if value is not last.weight and value is not last.bias]
            weight, bias = last.parameters()
            return [Group([weight]), Group([bias], BIAS_RATE), Group(rest, 0)]
        heads = [value for name, value in self.model.named_parameters() if not name.startswith("language.")]
        language = list(self.model.language.parameters()) if self.model.language else []
        return [
            Group(heads),
            Group(list(self.objective.parameters()), tables=True),
            Group(language, self.config.text_rate, self._tuning_starts, tables=True),
        ]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        config = self.config
        positions = epoch_rows(len(self.rows), config.batch_size // 2, step, config.seed)
        first, count = self.first[positions], (self.end - self.first)[positions]
        # Another photo of the person, or the same one where there is no other.
        partners = first + (positions - first + rng.integers(1, np.maximum(count, 2))) % count
        rows = self.rows[np.stack([positions, partners], axis=1).ravel()]
        captions = self.pool.pick(rows, rng)
        arrays = {
            **self.views.sample(rows, config.clean_share, rng),
            **self.texts.take(captions),
            "clean_vector": self.views.clean_vectors[rows],
            "identity": self.faces.identities[rows],
            "labels": self.faces.attributes[rows],
            "stated": self.pool.attributes[captions],
            "dropped": rng.random(len(rows)) < config.drop_captions,
            "swapped": rng.random(len(rows)) < config.swap_captions,
            "tuning": np.full(len(rows), step >= self._tuning_starts),
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with torch.set_grad_enabled(bool(batch["tuning"][0])):
            tokens = self._tokens(batch)
        return dict(self.objective(self.model, self.with_features(batch) | {"tokens": tokens}))

    def _tokens(self, batch: Batch) -> Tensor:
        return self.model.language(batch["ids"], batch["mask"])[0] if self.model.language else batch["tokens"]

    def _fused(self, views: Views, rows: np.ndarray, view: int, with_text: bool = False) -> np.ndarray:
        """Only the held-out rows, all of them, can be fused with text."""
        parts = []
        for part in np.array_split(np.arange(len(rows)), -(-len(rows) // 128)):
            arrays = views.features(rows[part], np.full(len(part), view))
            arrays |= self.held_out_texts.take(part) if with_text else {}
            batch = {name: self.on_device(array) for name, array in arrays.items()}
            no_text = self.on_device(torch.zeros(len(part), 1, self.model.inputs.text))
            text = (self._tokens(batch).float(), batch["mask"]) if with_text else (no_text, no_text[..., 0].bool())
            parts.append(self.model(batch["vector"], batch["local"], *text, *extra_tokens(batch))[0])
        return torch.cat(parts).float().cpu().numpy()

    def probes(self) -> dict[str, np.ndarray]:
        """Fuse the held-out faces under each condition, without a caption and, as "CONDITION+text", with one."""
        rows = self.held_out_rows
        return {
            f"{name}{'+text' * with_text}": self._fused(self.held_out_views, rows, view, with_text)
            for view, name in enumerate(self.conditions)
            for with_text in (False, True)
        }

    def validate(self, report: Report | None = None) -> dict[str, float]:
        rows, probes = self.held_out_rows, self.probes()
        if self.faces.whole:  # the species are known, and the task is to name them
            known = self._fused(self.views, np.arange(len(self.faces)), 0)
            classes, truth = (np.array([p.identity for p in faces.photos]) for faces in (self.faces, self.held_out))
            metrics = {
                f"rank_1/{name}": float(np.mean(nearest_class(known, classes, vectors) == truth[rows]))
                for name, vectors in probes.items()
            }
        else:
            metrics = {
                f"tar/{name}": tar_at_far(*all_pairs(probes["clean"], v, self.held_out.identities[rows]), 1e-4).tar
                for name, v in probes.items()
            }
            if report:
                self.illustrate(report, probes, metrics, 1e-4)
        return {**metrics, "score": float(np.mean(list(metrics.values())))}

    def illustrate(self, report: Report, probes: dict[str, np.ndarray], metrics: dict[str, float], far: float) -> None:
        """Add the TARs at this rate, the curves and the worst errors of a validation to the report."""
        rows, systems = self.held_out_rows, {"none": "", "given": "+text"}
        names = system_names()
        lines = {names[s]: {c: metrics[f"tar/{c}{end}"] for c in self.conditions} for s, end in systems.items()}
        if len(self.conditions) > 1:
            report.chart("Against degradation", against_degradation(f"TAR at FAR {far:g}", lines))
        for condition, (system, end) in product(self.conditions, systems.items()):
            faces = None if end else partial(self.held_out.pair, rows, degrade.named(condition))
            sides = probes["clean"], probes[condition + end]
            report.all_pairs(system, condition, sides, self.held_out.identities[rows], faces)
