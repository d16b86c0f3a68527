"""Parts of the small networks that are trained from scratch."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Convolution(nn.Module):
    """Convolution, with batch norm or a bias. The kernels are the rows of a matrix, so that Muon can train them."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, *, norm: bool = True) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.weight = nn.Parameter(torch.randn(outputs, kernel**2 * inputs) * (kernel**2 * inputs) ** -0.5)
        self.bias = None if norm else nn.Parameter(torch.zeros(outputs))
        self.norm = nn.BatchNorm2d(outputs) if norm else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(len(self.weight), self.kernel, self.kernel, -1).permute(0, 3, 1, 2)
        return self.norm(F.conv2d(x, weight, self.bias, self.stride, (self.kernel - 1) // 2))


class Residual(nn.Module):
    """Two convolutions, added to their input. They start at zero."""

    def __init__(self, width: int, *, norm: bool = True) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, width, norm=norm), Convolution(width, width, norm=norm)
        self.end = nn.ReLU() if norm else nn.Identity()
        nn.init.zeros_(self.second.norm.weight if norm else self.second.weight)  # type: ignore[arg-type]

    def forward(self, x: Tensor) -> Tensor:
        return self.end(x + self.second(self.first(x).relu()))
