"""Run with caption|verify IMAGE...: the shipped weights in PyTorch and transformers."""

import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig, GenerationMixin, PretrainedConfig, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutputWithPast

from captionface import CaptionFace
from captionface.faces.finder import crops_of
from captionface.runtime import checkpoint
from captionface.tasks.portrait.predictor import portraits_of
from gptface import Decoding, GPTFace
from gptface.decoder import SHIPPED, load_tokenizer
from gptface.decoding import END
from gptface.network import GPTFaceNetwork

BATCH = 16
WEIGHTS = SHIPPED / "gptface.safetensors"


class Generator(PreTrainedModel, GenerationMixin):
    """Our network, with cached keys and values, as `generate` wants it."""

    def __init__(self) -> None:
        super().__init__(PretrainedConfig())
        self.network = GPTFaceNetwork.from_file(WEIGHTS)
        self._vocabulary: list[int] = checkpoint.read_settings(WEIGHTS, "gptface")["vocabulary"]

    @torch.no_grad()
    def tokens(self, inputs: Sequence[np.ndarray]) -> list[list[int]]:
        self._image = self.network.project_keys_values(self.network.context(*map(torch.tensor, inputs))[0])
        self._past: Sequence[Any] = ()
        count = len(inputs[0])
        # The cache is kept here, in the network's own layout, and so `generate` is told to keep none.
        options = GenerationConfig(
            max_new_tokens=Decoding().max_tokens, eos_token_id=END, pad_token_id=END, use_cache=False
        )
        written = self.generate(torch.full((count, 1), END), options, attention_mask=torch.ones(count, 1))
        return [[self._vocabulary[token] for token in row if token != END] for row in written.tolist()]

    def forward(self, input_ids: torch.Tensor, **_unused: Any) -> CausalLMOutputWithPast:
        position = torch.tensor([self._past[0][0].shape[2] if self._past else 0])
        logits, _, self._past = self.network.decode(input_ids[:, -1:], position, self._image, self._past)
        return CausalLMOutputWithPast(logits=logits)


class Transformers:
    def __init__(self) -> None:
        self._faces, self._generator, self._tokenizer = GPTFace("torch-cpu"), Generator(), load_tokenizer()

    def caption(self, paths: Sequence[Path | str]) -> list[str]:
        captions, faces = [], (self._faces.finder.find(path)[0] for path in paths)
        while batch := list(islice(faces, BATCH)):
            features = self._faces.encoder.encode(crops_of(batch))
            estimates = self._faces.appearance.estimates(portraits_of(batch), features)
            inputs = self._faces.decoder_inputs(features, "plain", estimates)
            captions += self._tokenizer.decode_batch(self._generator.tokens(inputs))
        return [caption.strip() for caption in captions]


if __name__ == "__main__":
    command, *images = sys.argv[1:]
    print(Transformers().caption(images) if command == "caption" else CaptionFace("torch-cpu").verify(*images[:4]))
