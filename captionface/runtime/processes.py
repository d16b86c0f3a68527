"""Losses over a batch that is spread over several processes."""

from typing import Any

import torch
from torch import Tensor, distributed


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor) -> Tensor:
        parts = [torch.empty_like(own, memory_format=torch.contiguous_format) for _ in range(_processes())]
        distributed.all_gather(parts, own.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        total = grad.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return local_rows(total)


def gathered(own: Tensor) -> Tensor:
    """Concatenate every process's rows, in rank order. Gradients flow back to the process that a row came from.

    So if all compute one loss from gathered rows, the mean of their gradients is that of a single process.
    """
    return _Gather.apply(own) if _processes() > 1 else own


def local_rows(rows: Tensor) -> Tensor:
    """Return this process's share of gathered rows."""
    return rows.tensor_split(_processes())[distributed.get_rank()] if _processes() > 1 else rows


def _processes() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1
