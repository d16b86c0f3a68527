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
from gptface import Decoding, GPTFace
from gptface.decoder import SHIPPED, load_tokenizer
from gptface.decoding import END
from gptface.exclusions import ConsistentCursor
from gptface.network import GPTFaceNetwork

BATCH = 16
WEIGHTS = SHIPPED / "gptface.safetensors"


class Generator(PreTrainedModel, GenerationMixin):
    """Our network, with cached keys and values and the same exclusions, as `generate` wants it."""

    def __init__(self) -> None:
        super().__init__(PretrainedConfig())
        self.network, self.settings = GPTFaceNetwork.from_file(WEIGHTS), checkpoint.read_settings(WEIGHTS, "gptface")

    @torch.no_grad()
    def tokens(self, vectors: np.ndarray, local: np.ndarray) -> list[list[int]]:
        self._image = self.network.project_keys_values(
            self.network.projection(torch.tensor(vectors), torch.tensor(local))[0]
        )
        self._past: Sequence[Any] = ()
        self._cursor = ConsistentCursor(self, self.settings["exclusions"])
        # The cache is kept here, in the network's own layout, and so `generate` is told to keep none.
        options = GenerationConfig(
            max_new_tokens=Decoding().max_tokens, eos_token_id=END, pad_token_id=END, use_cache=False
        )
        written = self.generate(torch.full((len(vectors), 1), END), options, attention_mask=torch.ones(len(vectors), 1))
        return [[self.settings["vocabulary"][token] for token in row if token != END] for row in written.tolist()]

    def advance(self, rows: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        position = torch.tensor([self._past[0][0].shape[2] if self._past else 0])
        logits, _, self._past = self.network.decode(torch.tensor(tokens)[:, None], position, self._image, self._past)
        return logits[:, 0].numpy()

    def forward(self, input_ids: torch.Tensor, **_: Any) -> CausalLMOutputWithPast:
        scores = self._cursor.advance(np.arange(len(input_ids)), input_ids[:, -1].numpy())
        return CausalLMOutputWithPast(logits=torch.from_numpy(scores)[:, None])


class Transformers:
    def __init__(self) -> None:
        self._faces, self._generator, self._tokenizer = GPTFace("torch-cpu"), Generator(), load_tokenizer()

    def caption(self, paths: Sequence[Path | str]) -> list[str]:
        captions, faces = [], (self._faces.finder.find(path)[0] for path in paths)
        while batch := list(islice(faces, BATCH)):
            features = self._faces.encoder.encode(crops_of(batch))
            captions += self._tokenizer.decode_batch(self._generator.tokens(features.vectors, features.local))
        return [caption.strip() for caption in captions]


if __name__ == "__main__":
    command, *images = sys.argv[1:]
    print(Transformers().caption(images) if command == "caption" else CaptionFace("torch-cpu").verify(*images[:4]))
