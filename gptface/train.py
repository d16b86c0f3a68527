"""Train GPTFace on cached features."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.caption_pool import CaptionPool
from captionface.datasets.photos import captioned
from captionface.errors import DataError
from captionface.layers.attribute_loss import attribute_loss
from captionface.reports.report import Report
from captionface.runtime import checkpoint
from captionface.runtime.graphs import on_arrays
from captionface.runtime.processes import gathered
from captionface.runtime.settings import Settings, Share
from captionface.training.feature_task import FeatureConfig, FeatureTask
from captionface.training.task import Batch, Group, epoch_rows
from gptface import metrics
from gptface.consensus import Consensus, ConsensusOptions
from gptface.decoder import Decoder, load_tokenizer
from gptface.decoding import END, Decoding
from gptface.drafts import continuations
from gptface.exclusions import exclusions
from gptface.network import GPTFaceNetwork, GPTFaceShape
from gptface.steps import Start, Step

PADDING = -100
SORTED_TOGETHER = 4  # batches, which are then cut by caption length so that little of each is padding


class GPTFaceLosses(Settings):
    """The weight of each loss."""

    next_token: NonNegativeFloat = 1
    attributes: NonNegativeFloat = 0.2  # the decoder's states against the caption's attributes
    labels: NonNegativeFloat = 3  # the projection network against the photo's own labels


class GPTFaceConfig(FeatureConfig):
    """The recipe of GPTFace."""

    run: Path = Path("runs/gptface")
    steps: PositiveInt = 3300
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    validate_every: PositiveInt = 550
    clean_share: Share = 0.7
    projection_steps: NonNegativeInt = 900  # the first steps train the projection network alone, on larger batches
    projection_batch_size: PositiveInt = 128
    projection_rate: PositiveFloat = 0.3  # times the learning rate
    unfreeze_at: Share = 3 / 8  # of the steps, if shape.tune_gpt2
    gpt2_rate: PositiveFloat = 0.05
    whole_vocabulary: bool = False  # otherwise only the tokens of the training captions
    without_words: tuple[str, ...] = ("attractive",)  # captions that hold one are not trained on
    validation_faces: PositiveInt = 320
    shape: GPTFaceShape = GPTFaceShape()
    losses: GPTFaceLosses = GPTFaceLosses()
    layout: Literal["celeba", "table"] = "celeba"
    consensus: ConsensusOptions | None = None  # train on the captions that it chooses, and not on the photos' own

    def model_post_init(self, context: object) -> None:
        super().model_post_init(context)
        if self.consensus and not (self.start_from and self.cache_features and self.layout == "celeba"):
            raise ValueError("consensus needs CelebA, cached features, and start_from, whose estimates it chooses by")


class GPTFaceTask(FeatureTask):
    """Trains GPTFace to write a face's captions from its cached features."""

    kind = "gptface"
    model: GPTFaceNetwork

    def __init__(self, config: GPTFaceConfig) -> None:
        super().__init__(config)
        self.config = config
        with_references = captioned(self.splits["train"], config.data)
        self.held_out = self.face_set(captioned(self.splits["validation"], config.data)[: config.validation_faces])
        inputs = self.load_training_faces()
        self.pool = CaptionPool(self.faces.photos, descriptions=False, without=config.without_words)
        self.rows = np.flatnonzero(self.pool.has_caption)

        tokenizer = load_tokenizer()
        captions = [encoding.ids for encoding in tokenizer.encode_batch(self.pool.texts)]
        (end,) = tokenizer.encode("<|endoftext|>").ids
        used = range(end) if config.whole_vocabulary else sorted({token for caption in captions for token in caption})
        self.vocabulary = [end, *used]
        self.words = [tokenizer.id_to_token(token) for token in self.vocabulary]
        index = {token: i for i, token in enumerate(self.vocabulary)}
        self.captions = [torch.tensor([index[token] for token in caption] + [END]) for caption in captions]
        self.mean_length = float(np.mean([len(caption) for caption in self.captions]))
        self.model = GPTFaceNetwork(config.shape, self.vocabulary, inputs)

        self.faultless = np.flatnonzero([not metrics.is_faulty(text) for text in self.pool.texts])
        examples = [self.captions[i][:-1].tolist() for i in self.faultless]
        self.exclusions, self.continuations = exclusions(examples), continuations(examples)
        self.consensus = None
        if (
            config.start_from
            and checkpoint.read_settings(config.start_from, self.kind)["vocabulary"] != self.vocabulary
        ):
            raise DataError(f"{config.start_from}: was trained on captions with other words than {config.data} has")
        if config.consensus and config.start_from:
            texts, stated = [self.pool.texts[i] for i in self.faultless], self.pool.attributes[self.faultless]
            self.consensus = Consensus(with_references, texts, stated, config.consensus)
            # A copy that stays as it is, so that a batch depends on its step alone.
            self._estimate = on_arrays(GPTFaceNetwork.from_file(config.start_from).projection)
        self._group: tuple[int, dict[str, np.ndarray]] = (-1, {})

    def settings(self) -> dict[str, Any]:
        return {
            "shape": self.config.shape.model_dump(),
            "inputs": self.model.inputs.model_dump(),
            "encoder": self.source.record(),
            "vocabulary": self.vocabulary,
            "words": self.words,
            "exclusions": self.exclusions,
            "continuations": self.continuations,
        }

    def groups(self) -> list[Group]:
        model, config = self.model, self.config
        outputs = [*model.attributes.parameters(), *([] if model.retuning is None else [model.retuning])]
        return [
            Group(list(model.projection.parameters()), config.projection_rate),
            Group(list(model.cross.parameters()), start=config.projection_steps),
            Group(outputs, rate=0.25, start=config.projection_steps, tables=True),
            Group(list(model.gpt2.parameters()), config.gpt2_rate, int(config.unfreeze_at * config.steps), tables=True),
        ]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        config = self.config
        if step < config.projection_steps:
            rows = epoch_rows(len(self.faces), config.projection_batch_size, step, config.seed)
            return {name: torch.from_numpy(array) for name, array in self._samples(rows, rng).items()}
        group, place = divmod(step, SORTED_TOGETHER)
        if self._group[0] != group:
            self._group = group, self._sorted_samples(group)
        batch = {name: torch.from_numpy(np.split(a, SORTED_TOGETHER)[place]) for name, a in self._group[1].items()}
        captions = [self.captions[pick] for pick in batch.pop("picks")]
        return batch | {"targets": torch.nn.utils.rnn.pad_sequence(captions, True, PADDING)}

    def _samples(self, rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {**self.views.sample(rows, self.config.clean_share, rng), "labels": self.faces.attributes[rows]}

    def _sorted_samples(self, group: int) -> dict[str, np.ndarray]:
        """The samples of SORTED_TOGETHER batches, in each of which the captions are alike in length."""
        config, rng = self.config, np.random.default_rng([self.config.seed, group, SORTED_TOGETHER])
        rows = self.rows[epoch_rows(len(self.rows), SORTED_TOGETHER * config.batch_size, group, config.seed)]
        samples = self._samples(rows, rng)
        if self.consensus:
            logits = self._estimate(samples["vector"], samples["local"])[1]
            picks = self.faultless[self.consensus.choose(1 / (1 + np.exp(-logits)), rng)]
        else:
            picks = self.pool.pick(rows, rng)
        by_length = np.argsort([len(self.captions[pick]) for pick in picks], kind="stable")
        order = rng.permutation(by_length.reshape(SORTED_TOGETHER, -1)).ravel()
        samples |= {"picks": picks, "stated": self.pool.attributes[picks]}
        return {name: array[order] for name, array in samples.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        batch = self.with_features(batch)
        image_tokens, label_logits = self.model.projection(batch["vector"], batch["local"])
        losses = {"labels": attribute_loss(label_logits, batch["labels"])}
        if (targets := batch.get("targets")) is not None:
            tokens = F.pad(targets[:, :-1].clamp_min(0), (1, 0), value=END)
            logits, attribute_logits = self.model(image_tokens, tokens, targets != PADDING)
            # A batch's captions are alike in length. Dividing by its own token count would favour the short ones.
            total = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING, reduction="sum")
            losses["next_token"] = total / (len(targets) * self.mean_length)
            losses["attributes"] = attribute_loss(gathered(attribute_logits), gathered(batch["stated"]))
        return {name: getattr(self.config.losses, name) * loss for name, loss in losses.items()}

    def validate(self, report: Report | None = None) -> dict[str, float]:
        decoder = Decoder(on_arrays(Start(self.model)), on_arrays(Step(self.model)), self.settings())
        vectors, local = self.held_out.clean
        captions = decoder.describe(vectors, local.astype(np.float32), Decoding())
        bleu4 = metrics.bleu4(captions, [photo.captions for photo in self.held_out.photos])
        stated = metrics.attribute_metrics(captions, self.held_out.attributes)
        if report:
            metrics.show_errors(report, captions, self.held_out.attributes, lambda i: self.held_out.crops(np.array(i)))
        return {
            "bleu4": bleu4,
            **stated,
            "distinct": len(set(captions)) / len(captions),
            "score": bleu4 + stated["attribute_precision"] + stated["attribute_recall"],
        }
