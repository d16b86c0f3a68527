"""GPTFace as one module, with its tokenizer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.source import DEFAULT, encoder_source
from captionface.errors import UsageError
from captionface.nn.saving import SavedModel
from captionface.runtime import checkpoint
from captionface.runtime.graphs import on_arrays
from captionface.runtime.trained import Folder, trained_file
from captionface.text.vocabulary import padded
from gptface import prompts
from gptface.decoder import SHIPPED, Decoder, load_tokenizer
from gptface.decoding import END, Decoding
from gptface.network import GPTFaceNetwork
from gptface.prompts import Style
from gptface.steps import Start, Step

PADDING = -100  # which `cross_entropy` ignores

Estimates = np.ndarray | None


class GPTFaceModel(SavedModel):
    """Scores and writes captions for an encoder's features."""

    network: GPTFaceNetwork

    def __init__(self, network: GPTFaceNetwork, settings: dict[str, Any]) -> None:
        super().__init__(network, settings)
        self._tokenizer = load_tokenizer()
        self._indices = {token: index for index, token in enumerate(settings["vocabulary"])}

    @classmethod
    def from_pretrained(
        cls, weights: Folder = None, encoder: str | nn.Module = DEFAULT, *, captions: Sequence[str] = ()
    ) -> Self:
        """Load GPTFace on the CPU, in evaluation mode. GPT-2 is frozen, unless training tuned it.

        Args:
            weights: Your own, as `--weights` takes them.
            encoder: The one that they were trained on.
            captions: Texts to train on. The weights know only the tokens of their own captions, and get these too.

        Returns:
            The module.

        Raises:
            WeightsError: A file is missing or damaged, or was trained on another encoder.
        """
        file, tokenizer = trained_file("gptface.safetensors", weights, SHIPPED), load_tokenizer()
        settings = checkpoint.read_settings(file, "gptface")
        encoder_source(encoder).check(settings, file)
        network = GPTFaceNetwork.from_file(file)
        used = {token for encoding in tokenizer.encode_batch(list(captions)) for token in encoding.ids}
        if added := sorted(used - set(settings["vocabulary"])):
            settings["vocabulary"] += added
            settings.pop("tokens", None)  # the style "celeba" may then use every token
            settings["words"] += map(tokenizer.id_to_token, added)
            known, network = checkpoint.trained_state(network), GPTFaceNetwork.from_settings(settings)
            for name, value in checkpoint.trained_state(network).items():
                value[: len(known[name])] = known[name]
        return cls(network, settings).eval()

    def tokenise(self, captions: Sequence[str]) -> Tensor:
        """Turn captions into the targets of `forward`.

        Args:
            captions: One for each face.

        Returns:
            Indices into the vocabulary [batch, length], each row ended and then padded with -100.

        Raises:
            UsageError: A caption has a token that the vocabulary lacks.
        """
        rows = []
        for encoding in self._tokenizer.encode_batch(list(captions)):
            if unknown := [token for token in encoding.ids if token not in self._indices]:
                word = self._tokenizer.decode(unknown[:1]).strip()
                raise UsageError(f"{word!r}: not in GPTFace's vocabulary; give from_pretrained your captions")
            rows.append(torch.tensor([*(self._indices[token] for token in encoding.ids), END]))
        return nn.utils.rnn.pad_sequence(rows, True, PADDING).to(next(self.parameters()).device)

    def forward(
        self, vectors: Tensor, local: Tensor, targets: Tensor, *, style: Style = "celeba", estimates: Estimates = None
    ) -> tuple[Tensor, Tensor]:
        """Predict each token from the face and the tokens before it.

        Args:
            vectors, local: From `ImageEncoder`.
            targets: From `tokenise`.
            style, estimates: As in `generate`.

        Returns:
            Logits [batch, length, vocabulary], whose loss is `cross_entropy(logits.mT, targets)`; and logits
            [batch, 40] of the attributes that the captions state, for `AttributeLoss`.
        """
        tokens = F.pad(targets[:, :-1].clamp_min(0), (1, 0), value=END)
        prompt = (torch.tensor(part, device=vectors.device) for part in self._prompt(vectors, local, style, estimates))
        return self.network(self.network.context(vectors, local, *prompt)[0], tokens, targets != PADDING)

    def generate(
        self,
        vectors: Tensor,
        local: Tensor,
        decoding: Decoding | None = None,
        *,
        style: Style = "celeba",
        estimates: Estimates = None,
    ) -> list[str]:
        """Write captions, without dropout and without gradients.

        Args:
            vectors, local: From `ImageEncoder`.
            decoding: How the words are chosen. By default greedily.
            style: "celeba" is the grammar that the fusion was trained on, and "plain" is natural English.
            estimates: The appearance model's, as in `embed(...).details["attributes"]`. Without them, GPTFace makes
                rougher ones of its own, which have CelebA's 40 attributes and no age.

        Returns:
            A caption for each face.

        Raises:
            UsageError: The weights cannot write the style.
        """
        modes = {module: module.training for module in self.modules()}
        decoder = Decoder(on_arrays(Start(self.network).eval()), on_arrays(Step(self.network)), self.settings)
        try:
            inputs = [*map(_array, (vectors, local)), *self._prompt(vectors, local, style, estimates)]
            return decoder.describe(inputs, style, decoding or Decoding())
        finally:
            for module, training in modes.items():
                module.training = training

    def _prompt(self, vectors: Tensor, local: Tensor, style: Style, estimates: Estimates) -> tuple[np.ndarray, ...]:
        if style not in (styles := prompts.styles_of(self.settings)):
            raise UsageError(f"style: these weights write {' and '.join(styles)}, not {style!r}")
        if not self.network.prompt:
            return ()
        if estimates is None:
            with torch.no_grad():
                estimates = _array(self.network.projection(vectors, local)[1].sigmoid())
        return prompts.prompt_for(style, padded(estimates), _array(vectors))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()
