"""Train GPTFace on cached features and estimates."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.cache.features import FaceSet, inference_device
from captionface.datasets.caption_pool import CaptionPool
from captionface.datasets.fairface import read_fairface
from captionface.datasets.photos import UNLABELLED, Photo, captioned
from captionface.datasets.utkface import read_utkface
from captionface.errors import UsageError
from captionface.frontend import FrontEnd
from captionface.layers.attribute_loss import attribute_loss
from captionface.reports.report import Report
from captionface.runtime import checkpoint
from captionface.runtime.graphs import on_arrays
from captionface.runtime.processes import gathered
from captionface.tasks.portrait.analyzer import PortraitAnalyzer
from captionface.tasks.portrait.evaluate import photo_estimates
from captionface.text import vocabulary
from captionface.training.feature_task import FeatureTask
from captionface.training.run import Run
from captionface.training.task import Batch, Group, epoch_rows
from gptface import metrics, prompts, variations
from gptface.composing import compose, compositions
from gptface.config import GPTFaceConfig
from gptface.consensus import Consensus
from gptface.decoder import Decoder
from gptface.decoding import END, Decoding
from gptface.findings import findings_of
from gptface.network import GPTFaceNetwork, GPTFaceShape, PromptSizes
from gptface.steps import Start, Step
from gptface.texts import TrainingTexts

PADDING = -100


class GPTFaceTask(FeatureTask):
    """GPTFace with its texts and losses.

    Args:
        config: The recipe.

    Raises:
        UsageError: The recipe asks for what its kind of estimates cannot give.
        DataError: The data has no captions, or has words that the weights to start from lack.
    """

    kind = "gptface"
    model: GPTFaceNetwork

    def __init__(self, config: GPTFaceConfig) -> None:
        super().__init__(config)
        self.config = config
        earlier_file = next((f for f in (config.start_from, Run(config).best) if f and f.exists()), None)
        earlier = checkpoint.read_settings(earlier_file, self.kind) if earlier_file else {}
        from_grammar = config.layout == "celeba" and config.texts == "mmceleba"
        by_default = earlier.get("estimates", "appearance" if from_grammar and not earlier else "own")
        self.estimates_from = config.estimates or by_default
        self.styled = self.estimates_from == "appearance"
        self.shape = config.shape
        if earlier and "shape" not in config.model_fields_set:
            self.shape = GPTFaceShape(**earlier["shape"])
        if config.consensus and not self.styled and not (config.start_from and config.cache_features):
            raise UsageError("consensus with estimates=own needs cached features, and start_from to choose by")
        if (config.fairface or config.utkface) and not self.styled:
            raise UsageError("fairface and utkface have no captions, and need estimates=appearance")

        with_references = captioned(self.splits["train"], config.data)
        self.held_out = self.face_set(captioned(self.splits["validation"], config.data)[: config.validation_faces])
        self.splits["train"] = _training_photos(self.splits["train"], config)
        inputs = self.load_training_faces()
        self.pool = CaptionPool(self.faces.photos, descriptions=False, without=config.without_words)
        self.texts = TrainingTexts(config, self.pool, self.styled, earlier.get("vocabulary"))
        self.rows = np.flatnonzero(self.pool.has_caption | self.styled)
        self.mean_length = float(np.mean([len(caption) for caption in self.texts.captions]))
        self._row_of = {photo.path.name: row for row, photo in enumerate(self.faces.photos)}
        self._base_rates = np.mean([photo.attributes > 0 for photo in with_references], axis=0)

        sizes = PromptSizes(tokens=len(prompts.TOKENS), slots=prompts.SLOTS, levels=prompts.LEVELS)
        prompt = sizes if self.styled else None
        self.model = GPTFaceNetwork(self.shape, self.texts.vocabulary, inputs, self.estimates_from, prompt)
        self.consensus = None
        if config.consensus:
            faultless, device = self.texts.faultless, PartialState().device
            texts, stated = [self.pool.texts[i] for i in faultless], self.pool.attributes[faultless]
            self.consensus = Consensus(with_references, texts, stated, config.consensus, device)
            candidates = _padded([self.texts.captions[i] for i in faultless]), stated
            self._candidates = [torch.tensor(array, device=device) for array in candidates]
        if self.styled and not config.styles.simulated:
            self._estimates = self.estimate(self.faces)

    def estimate(self, faces: FaceSet) -> np.ndarray:
        """Return the appearance model's estimates of clean faces or, if the recipe says so, simulated ones."""
        if self.config.styles.simulated:
            return variations.simulated_estimates(faces.attributes, self._base_rates, np.random.default_rng(0))
        estimator = PortraitAnalyzer(FrontEnd(inference_device())).estimator
        return photo_estimates(estimator, [photo.path for photo in faces.photos])[0]

    def settings(self) -> dict[str, Any]:
        """Return the header of the weights."""
        settings = {
            "shape": self.shape.model_dump(),
            "inputs": self.model.inputs.model_dump(),
            "encoder": self.source.record(),
            "estimates": self.estimates_from,
            **self.texts.tables,
        }
        if self.model.prompt:
            settings |= {"prompt": self.model.prompt.sizes.model_dump(), "prompt_names": prompts.names()}
        return settings

    def check_start(self, settings: dict[str, Any], path: Path) -> None:
        """Raise WeightsError if the weights were trained on another encoder or on other estimates."""
        super().check_start(settings, path)
        prompts.check_names(settings, path)

    def groups(self) -> list[Group]:
        """Return the parameters by learning rate and first step."""
        model, config = self.model, self.config
        outputs = [*model.attributes.parameters(), *([] if model.retuning is None else [model.retuning])]
        groups = [
            Group(list(model.projection.parameters()), config.projection_rate),
            Group([*model.cross.parameters(), *model.adapters.parameters()], start=config.projection_steps),
            Group(outputs, rate=0.25, start=config.projection_steps, tables=True),
            Group(list(model.gpt2.parameters()), config.gpt2_rate, int(config.unfreeze_at * config.steps), tables=True),
        ]
        if prompt := model.prompt:
            tables = [*prompt.embedding.parameters(), *prompt.levels.parameters()]
            groups.append(Group(tables, start=config.projection_steps, tables=True))
            layers = torch.nn.ModuleList([prompt.mix, prompt.attention, prompt.together])
            groups.append(Group(list(layers.parameters()), start=config.projection_steps))
        return groups

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Return faces and their captions. These are sorted by length, so an accumulation's parts need less padding."""
        config = self.config
        if step < config.projection_steps:
            samples = self._faces(epoch_rows(len(self.faces), config.projection_batch_size, step, config.seed), rng)
            return {name: torch.from_numpy(array) for name, array in samples.items()}
        rows = self.rows[epoch_rows(len(self.rows), config.batch_size, step, config.seed)]
        samples = self._in_styles(rows, rng) if self.styled else self._in_one_style(rows, rng)
        order = np.argsort((samples["targets"] != PADDING).sum(axis=1), kind="stable")
        return {name: torch.from_numpy(array[order]) for name, array in samples.items()}

    def _faces(self, rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {**self.views.sample(rows, self.config.clean_share, rng), "labels": self.faces.attributes[rows]}

    def _in_one_style(self, rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        picks, samples = self.pool.pick(rows, rng), self._faces(rows, rng)
        samples |= {"targets": _padded([self.texts.captions[i] for i in picks]), "stated": self.pool.attributes[picks]}
        if self.consensus:
            logits = self._starting_projection(samples["vector"], samples["local"])[1]
            samples |= {"probabilities": 1 / (1 + np.exp(-logits)), "by_consensus": np.ones(len(rows), bool)}
        return samples

    @cached_property
    def _starting_projection(self) -> Any:
        """A copy that stays as it is, so that a batch depends on its step alone."""
        return on_arrays(GPTFaceNetwork.from_file(Path(self.config.start_from or "")).projection)

    def _in_styles(self, rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each caption agrees with its prompt. Where that was varied or simulated, it need not agree with the face."""
        options, texts, count = self.config.styles, self.texts, len(rows)
        shares = {"plain": options.plain, "face2text": options.face2text if texts.descriptions else 0}
        styles = rng.choice([*shares, "celeba"], count, p=[*shares.values(), 1 - sum(shares.values())]).tolist()
        labels, seen = self.faces.attributes[rows], np.full(count, not options.simulated)
        descriptions = {}
        for i in np.flatnonzero(np.equal(styles, "face2text")).tolist():
            descriptions[i] = description = texts.descriptions[rng.integers(len(texts.descriptions))]
            # Without its photo, a description keeps another face's features, and has only its labels to go by.
            labels[i], rows[i] = description.labels, self._row_of.get(description.image, rows[i])
            seen[i] &= description.image in self._row_of
        estimates = variations.simulated_estimates(labels, self._base_rates, rng)
        if seen.any():
            estimates[seen] = variations.jittered(self._estimates[rows[seen]], rng)
        has_celeba_caption = seen | labels.any(axis=1) if self.consensus else self.pool.has_caption[rows]

        findings, wordings = findings_of(estimates), rng.integers(prompts.WORDINGS, size=count)
        targets, stated = [], np.zeros_like(labels)
        for i, style in enumerate(styles):
            if style == "face2text":
                targets.append(texts.tokens(descriptions[i].text))
            elif style == "celeba" and has_celeba_caption[i]:
                pick = 0 if self.consensus else int(self.pool.pick(rows[[i]], rng)[0])  # 0: `forward` chooses
                targets.append(texts.captions[pick])
                stated[i] = self.pool.attributes[pick]
            else:
                styles[i] = "plain"
                if rng.random() < options.recombined or not findings[i]:
                    findings[i] = variations.recombined(findings[i], rng)
                targets.append(texts.tokens(compose(findings[i], int(wordings[i]))))
        tokens, levels = prompts.prompt(styles, estimates, findings, wordings)
        samples = {"prompt": tokens, "levels": levels, "targets": _padded(targets), "stated": stated}
        if self.consensus:
            samples |= {"probabilities": estimates[:, vocabulary.CELEBA], "by_consensus": np.equal(styles, "celeba")}
        return self._faces(rows, rng) | samples

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Return the weighted losses."""
        batch = self.with_features(batch)
        if "targets" not in batch:
            label_logits = self.model.projection(batch["vector"], batch["local"])[1]
            return {"labels": self.config.losses.labels * attribute_loss(label_logits, batch["labels"])}
        inputs = (batch[name] for name in ("vector", "local", "prompt", "levels") if name in batch)
        context, label_logits = self.model.context(*inputs)
        targets, stated = self._targets(batch)
        tokens = F.pad(targets[:, :-1].clamp_min(0), (1, 0), value=END)
        logits, attribute_logits = self.model(context, tokens, targets != PADDING)
        # A part's captions are alike in length. Dividing by its own token count would favour the short ones.
        total = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING, reduction="sum")
        losses = {
            "labels": attribute_loss(label_logits, batch["labels"]),
            "next_token": total / (len(targets) * self.mean_length),
            "attributes": attribute_loss(gathered(attribute_logits), gathered(stated)),
        }
        return {name: getattr(self.config.losses, name) * loss for name, loss in losses.items()}

    def _targets(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The tokens to write and the attributes that they state. Consensus runs here, on the training device."""
        targets, stated = batch["targets"], batch["stated"].clone()
        if self.consensus and (rows := batch["by_consensus"]).any():
            picks = self.consensus.choose(batch["probabilities"][rows])
            chosen, stated[rows] = (table[picks] for table in self._candidates)
            width = max(targets.shape[1], chosen.shape[1])
            targets, chosen = (F.pad(part, (0, width - part.shape[1]), value=PADDING) for part in (targets, chosen))
            targets[rows] = chosen
        return targets[:, : int((targets != PADDING).sum(1).max())], stated

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Caption the held-out faces. `plain/exact` is the share that state their findings in the composed grammar."""
        decoder = Decoder(on_arrays(Start(self.model)), on_arrays(Step(self.model)), self.settings())
        vectors, local = self.held_out.clean
        estimates, labels = self.estimate(self.held_out) if self.styled else None, self.held_out.attributes

        def written(style: str) -> list[str]:
            prompt = () if estimates is None else prompts.prompt_for(style, estimates, vectors)
            return decoder.describe((vectors, local.astype(np.float32), *prompt), style, Decoding())

        captions = written("celeba")
        if report:
            metrics.show_errors(report, captions, labels, lambda i: self.held_out.crops(np.array(i)))
        results = {
            "bleu4": metrics.bleu4(captions, [photo.captions for photo in self.held_out.photos]),
            **metrics.attribute_metrics(captions, labels),
            "distinct": len(set(captions)) / len(captions),
        }
        score = results["bleu4"] + results["attribute_precision"] + results["attribute_recall"]
        if estimates is not None:
            pairs = zip(written("plain"), findings_of(estimates), strict=True)
            results["plain/exact"] = float(np.mean([text in compositions(findings) for text, findings in pairs]))
        return results | {"score": score + results.get("plain/exact", 0)}


def _training_photos(photos: list[Photo], config: GPTFaceConfig) -> list[Photo]:
    """The data's own photos, up to the limit, and a sample of each further data set."""
    if config.max_faces:
        photos = sorted(photos, key=lambda photo: not (photo.captions or photo.descriptions))[: config.max_faces]
    for read, root in ((read_fairface, config.fairface), (read_utkface, config.utkface)):
        people = read(root)["train"] if root else []
        rows = np.random.default_rng(0).permutation(len(people))[: config.further_faces]
        photos = photos + [Photo(people[row].path, -1, UNLABELLED, ()) for row in np.sort(rows)]
    return photos


def _padded(captions: Sequence[Sequence[int]]) -> np.ndarray:
    width = max(map(len, captions))
    return np.array([[*caption, *[PADDING] * (width - len(caption))] for caption in captions], np.int64)
