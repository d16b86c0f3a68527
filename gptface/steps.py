"""GPTFace as the two networks that decoding calls, with flat inputs and outputs so that they can be exported."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from captionface.runtime.eight_bit import ByteLinear, narrow_linear_layers
from gptface import gpt2
from gptface.network import GPTFaceNetwork


class Start(nn.Module):
    """An encoder's vector and local map, and a prompt if the model reads one -> each block's keys and values."""

    def __init__(self, model: GPTFaceNetwork) -> None:
        super().__init__()
        self.model = model

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example of each input, with the axes that may vary."""
        examples = self.model.inputs.image_signature()
        if self.model.prompt:
            sizes = self.model.prompt.sizes
            examples += [(torch.zeros(2, sizes.slots, dtype=torch.long), {0}), (torch.zeros(2, sizes.levels), {0})]
        return examples

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """Return the cross-attention's keys and values, in turn, block by block."""
        return tuple(part for pair in self.model.project_keys_values(self.model.context(*inputs)[0]) for part in pair)


class Step(nn.Module):
    """One pass of the decoder over the next few tokens of each caption."""

    def __init__(self, model: GPTFaceNetwork) -> None:
        super().__init__()
        self.model = model

    def in_8_bits(self) -> Step:
        """A copy with bytes for the weights that every token reads. The output layer needs its precision."""
        model = deepcopy(self.model)
        narrow_linear_layers(model.gpt2.h)
        for cross in model.cross:
            cross.query, cross.output = ByteLinear(cross.query), ByteLinear(cross.output)  # type: ignore[arg-type]
        return Step(model)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example of each input, with the axes that may vary."""
        start = Start(self.model)
        image = [(part.detach().contiguous(), {0}) for part in start(*(example for example, _ in start.signature()))]
        past = [(torch.zeros(2, gpt2.HEADS, 3, gpt2.HEAD_SIZE), {0, 2}) for _ in image]
        return [(torch.zeros(2, 2, dtype=torch.long), {0, 1}), (torch.tensor([3, 4]), {0}), *image, *past]

    def forward(self, tokens: Tensor, positions: Tensor, *cache: Tensor) -> tuple[Tensor, ...]:
        """Return next-token log-probabilities and the new past. `cache` is `Start`'s outputs, and then the past."""
        pairs = list(zip(cache[::2], cache[1::2], strict=True))
        logits, _, present = self.model.decode(tokens, positions, pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :])
        return logits.log_softmax(-1), *(part for pair in present for part in pair)
