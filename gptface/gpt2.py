"""GPT-2's blocks, with cross-attention between their self-attention and their perceptron."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.attention import Attention, scaled_attention, split_heads
from captionface.runtime.store import locate
from captionface.runtime.weights import GPT2

WIDTH, HEADS, LAYERS, POSITIONS = 768, 12, 12, 1024
HEAD_SIZE = WIDTH // HEADS

KeysValues = tuple[Tensor, Tensor]  # each [batch, heads, length, head size]


class Block(nn.Module):
    """One of GPT-2's transformer blocks. The attribute names are those of the published checkpoint."""

    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attn = nn.ModuleDict({"c_attn": nn.Linear(WIDTH, 3 * WIDTH), "c_proj": nn.Linear(WIDTH, WIDTH)})
        self.mlp = nn.ModuleDict({"c_fc": nn.Linear(WIDTH, 4 * WIDTH), "c_proj": nn.Linear(4 * WIDTH, WIDTH)})

    def forward(
        self, x: Tensor, mask: Tensor, cross: Attention, image: KeysValues, past: KeysValues | None
    ) -> tuple[Tensor, KeysValues]:
        """Run self-attention, cross-attention and the perceptron.

        Args:
            x: The states [batch, length, WIDTH] of a whole caption or, with `past`, of its next tokens.
            mask: The additive causal mask.
            cross: This block's cross-attention.
            image: Its keys and values of the face.
            past: The self-attention's keys and values of the earlier tokens.

        Returns:
            The new states, and the keys and values of all tokens so far.
        """
        query, key, value = split_heads(self.attn["c_attn"](self.ln_1(x)), 3 * HEADS).split([HEADS] * 3, dim=1)
        if past is not None:
            key, value = torch.cat([past[0], key], dim=2), torch.cat([past[1], value], dim=2)
        x = x + self.attn["c_proj"](scaled_attention(query, key, value, mask))
        x = cross.attend(x, *image)
        return x + self.mlp["c_proj"](F.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate="tanh")), (key, value)


class PretrainedGPT2(nn.Module):
    """The published GPT-2's first `layers` blocks, with the embeddings of the ids in `vocabulary` only."""

    def __init__(self, vocabulary: list[int], layers: int) -> None:
        super().__init__()
        with torch.device("meta"):
            self.wte, self.wpe = nn.Embedding(len(vocabulary), WIDTH), nn.Embedding(POSITIONS, WIDTH)
            self.h = nn.ModuleList(Block() for _ in range(layers))
            self.ln_f = nn.LayerNorm(WIDTH)
        stored = load_file(locate(GPT2))
        stored["wte.weight"] = stored["wte.weight"][vocabulary]
        # The checkpoint stores a block's matrices as [inputs, outputs].
        state = {n: stored[n].t().contiguous() if n.startswith("h.") else stored[n] for n in self.state_dict()}
        self.load_state_dict(state, assign=True)
