"""PyTorch's Muon, made quick on a processor without bfloat16, where its matrix products take some 25 times as long."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from captionface.datasets.cache.features import has_bfloat16

PRODUCTS = (Tensor.matmul, Tensor.__matmul__, torch.addmm)


class Muon(torch.optim.Muon):
    """The same updates. Its products are summed in fp32 and rounded, as a processor with bfloat16 does it."""

    def step(self, closure: Any = None) -> Any:
        """Take one step, and return the closure's loss."""
        with nullcontext() if has_bfloat16() else _ProductsInFp32():
            return super().step(closure)


class _ProductsInFp32(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in PRODUCTS and args[0].dtype == torch.bfloat16 and args[0].is_cpu:
            return func(*(matrix.float() for matrix in args), **(kwargs or {})).bfloat16()
        return func(*args, **(kwargs or {}))
