"""MiniLM, a small BERT, built by transformers from hash-checked files."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from captionface.runtime.store import locate
from captionface.runtime.weights import MINILM


class MiniLM(nn.Module):
    """Token ids and their mask [batch, tokens] -> features [batch, tokens, 384]."""

    def __init__(self) -> None:
        super().__init__()
        bert = BertModel(BertConfig.from_json_file(locate(MINILM, "config.json")), add_pooling_layer=False)
        self.embeddings, self.encoder = bert.embeddings, bert.encoder
        stored = load_file(locate(MINILM))
        self.load_state_dict({name: stored[name] for name in self.state_dict()})
        self.requires_grad_(False)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return example inputs for export, each with its dynamic axes."""
        return [(torch.ones(2, 5, dtype=torch.long), {0, 1}), (torch.ones(2, 5, dtype=torch.long).tril(3), {0, 1})]

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        """Return the last layer's token features."""
        # A ready additive mask, since transformers decides from a plain one's values, which an export cannot follow.
        padding = (mask[:, None, None] - 1) * 1e4
        return (self.encoder(self.embeddings(ids), attention_mask=padding)[0],)
