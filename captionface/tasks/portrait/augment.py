"""Random changes to a batch of training faces, on the batch's device.

Each data set has its own look: tight crops in black, or small grey photos. So every face is given the others' looks,
and the network cannot tell an age or an expression from where a photo came.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.faces import occluders
from captionface.faces.align import SIZE
from captionface.faces.portrait import HEIGHT, VIEW, WIDTH, WINDOW

DRAWN = 256  # masks, and as many sunglasses
SIDES = {64: 0.05, 48: 0.05, 36: 0.03, 20: 0.02, 15: 0.015, 10: 0.01, 7: 0.005}  # an aligned crop's pixels -> share
COARSE, RUINED = 20, 10  # the largest of those sides that count so
CHANGES = ("mask", "sunglasses", "surrounded", "shrunk", "monochrome", "coarse", "ruined")  # that a face is flagged for
SHARES = {"mask": 0.04, "sunglasses": 0.03, "surrounded": 0.3, "cropped": 0.25, "grey": 0.08, "dark": 0.04}


class Augmentation(nn.Module):
    """Training windows -> portraits, and what was done to each.

    Args:
        seed: Of the masks and sunglasses, which are drawn once.
    """

    layers: Tensor
    places: Tensor
    face: Tensor

    def __init__(self, seed: int) -> None:
        super().__init__()
        rng = np.random.default_rng(seed)
        layers = torch.tensor(np.array([[draw(rng) for _ in range(DRAWN)] for draw in occluders.WORN.values()]))
        self.register_buffer("layers", layers.permute(0, 1, 4, 2, 3).half(), persistent=False)
        # Each of a portrait's pixels, in the coordinates of an aligned crop.
        x = (torch.arange(WIDTH) + 0.5) * VIEW[2] / WIDTH + VIEW[0]
        y = (torch.arange(HEIGHT) + 0.5) * VIEW[3] / HEIGHT + VIEW[1]
        places = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)
        self.register_buffer("places", places, persistent=False)
        face = torch.zeros(WINDOW[3], WINDOW[2])
        face[-WINDOW[1] :, -WINDOW[0] :][34:106, 20:92] = 1
        self.register_buffer("face", face, persistent=False)

    def forward(self, windows: Tensor, whole: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Change a batch.

        Args:
            windows: uint8 [batch, height, width, 3].
            whole: Whether each is from a data set that shows the head and shoulders.

        Returns:
            Float portraits from 0 to 255, and a flag for each face under each of CHANGES.
        """
        x = windows.permute(0, 3, 1, 2).float()
        done = {name: torch.zeros_like(whole) for name in ("mask", "sunglasses", "surrounded")}
        was_grey = (x[:, 0, ::4, ::4] - x[:, 2, ::4, ::4]).abs().mean((1, 2)) < 1

        def change(share: float, function: Callable[[Tensor], Tensor]) -> Tensor:
            """The count is drawn on the CPU, so that nothing waits for the device."""
            rows = torch.randperm(len(x), device=x.device)[: int((torch.rand(len(x)) < share).sum())]
            if len(rows):
                x[rows] = function(rows)
            return torch.zeros_like(whole).index_fill_(0, rows, True)

        done["surrounded"] = change(SHARES["surrounded"], lambda rows: self._surrounded(x, rows, whole)) & ~whole
        for kind, name in enumerate(occluders.WORN):
            done[name] = change(SHARES[name], lambda rows, kind=kind: self._wearing(x[rows], kind))  # type: ignore[misc]
        x = _recoloured(self._moved(x))
        done["monochrome"] = was_grey | change(SHARES["grey"], lambda rows: _monochrome(x[rows], tinted=True))
        x = torch.where((was_grey & (_uniform(x, 0, 1).flatten() < 0.9))[:, None, None, None], _monochrome(x), x)
        side = torch.full((len(x),), SIZE, device=x.device)
        for pixels, share in SIDES.items():
            shrunk = change(share, lambda rows, pixels=pixels: _shrunk(x[rows], pixels))  # type: ignore[misc]
            side = torch.where(shrunk, side.clamp(max=pixels), side)
        side = torch.where(change(0.015, lambda rows: _shaken(x[rows])), side.clamp(max=COARSE), side)
        change(0.15, lambda rows: _sharpened(x[rows]))
        change(SHARES["dark"], lambda rows: _noisy(x[rows] * _uniform(rows, 0.15, 0.6)))
        change(0.08, lambda rows: _noisy(x[rows]))
        change(SHARES["cropped"], lambda rows: self._cropped(x[rows]))
        done |= {"shrunk": side < SIZE, "coarse": side <= COARSE, "ruined": side <= RUINED}
        return x.clamp(0, 255).permute(0, 2, 3, 1).contiguous(), done

    def _surrounded(self, x: Tensor, rows: Tensor, whole: Tensor) -> Tensor:
        """Fill the black around tight crops from whole portraits, or no child would ever be seen in one."""
        own, donors = x[rows], x[(torch.rand(len(rows), len(x), device=x.device) + whole).argmax(1)]
        outside = (F.avg_pool2d(own.amax(1, True), 5, 1, 2) < 2).float()
        outside = F.avg_pool2d(F.max_pool2d(outside, 13, 1, 6), 5, 1, 2, count_include_pad=False)
        return torch.lerp(own, donors, outside * (1 - self.face) * ~whole[rows, None, None, None])

    def _wearing(self, x: Tensor, kind: int) -> Tensor:
        layers = self.layers[kind, torch.randint(DRAWN, (len(x),), device=x.device)].float()
        face = x[..., -WINDOW[1] :, -WINDOW[0] :][..., : occluders.CANVAS, : occluders.CANVAS]
        light = (0.3 + face[..., 30:110, 20:92].mean((1, 2, 3), True) / 170).clamp(max=1.05)
        face.lerp_(layers[:, :3] * light, layers[:, 3:])
        return x

    def _moved(self, x: Tensor) -> Tensor:
        """Mirror, turn, scale and shift, and cut the portrait."""
        noise = torch.randn(5, len(x), 1, 1, device=x.device)
        turn, scale = 0.06 * noise[0], 1 + 0.035 * noise[1]
        across, down = (self.places[..., 0] - SIZE / 2) * noise[2].sign() * scale, (self.places[..., 1] - 64) * scale
        columns = across * turn.cos() - down * turn.sin() + SIZE / 2 + 1.8 * noise[3] - WINDOW[0]
        rows = across * turn.sin() + down * turn.cos() + 64 + 1.8 * noise[4] - WINDOW[1]
        grid = torch.stack([columns / WINDOW[2], rows / WINDOW[3]], dim=-1) * 2 - 1
        return F.grid_sample(x, grid, padding_mode="border", align_corners=False)

    def _cropped(self, x: Tensor) -> Tensor:
        """Black outside an aligned crop, or outside a box from about UTKFace's to the whole portrait."""
        aligned, tightness = _uniform(x, 0, 1) < 0.3, _uniform(x, 0, 1)
        turn = _uniform(x, -0.12, 0.12) * ~aligned
        across, down = self.places[..., 0] - SIZE / 2, self.places[..., 1] - SIZE / 2
        across, down = across + turn * down, down - turn * across
        for distance, loosest, tightest in ((across, 76, 44), (-across, 76, 44), (down, 88, 56), (-down, 80, 28)):
            reach = loosest + (tightest - loosest) * (tightness + _uniform(x, -0.2, 0.2)).clamp(max=1)
            x = x * (distance < torch.where(aligned, SIZE / 2, reach))
        return x


def _uniform(batch: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(len(batch), channels, 1, 1, device=batch.device).uniform_(low, high)


def _recoloured(x: Tensor) -> Tensor:
    """Saturation, gamma, exposure and white balance, mild enough to keep the colour of hair. Black stays black."""
    x = torch.lerp(x.mean(1, True), x, _uniform(x, 0.8, 1.2)).clamp(0) / 255
    return (x ** _uniform(x, -0.25, 0.25).exp() * 255 * _uniform(x, 0.8, 1.15) * _uniform(x, 0.95, 1.05, 3)).clamp(
        max=255
    )


def _monochrome(x: Tensor, tinted: bool = False) -> Tensor:
    grey = 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]
    sepia = _uniform(x, -0.25, 0.15).clamp(0) * tinted
    return torch.cat([grey * (1 + sepia), grey, grey * (1 - 1.5 * sepia)], dim=1)


def _shrunk(x: Tensor, side: int) -> Tensor:
    scale = side / SIZE * (1 + 0.15 * (2 * float(torch.rand(())) - 1))
    small = F.interpolate(x, (round(VIEW[3] * scale), round(VIEW[2] * scale)), mode="area")
    small = small + torch.randn_like(small[:, :1]) * _uniform(x, -3, 5).clamp(0) * (small > 2)
    return F.interpolate(small, (HEIGHT, WIDTH), mode="bicubic" if torch.rand(()) < 0.4 else "bilinear")


def _shaken(x: Tensor) -> Tensor:
    """Motion blur of 14 to 24 pixels, in one direction."""
    step = torch.polar(14 + 10 * torch.rand(()), torch.pi * torch.rand(())).item() / 12
    shifts = [(round((step * i).imag), round((step * i).real)) for i in range(-6, 7)]
    return torch.stack([x.roll(shift, (2, 3)) for shift in shifts]).mean(0)


def _sharpened(x: Tensor) -> Tensor:
    return x + _uniform(x, 0.3, 1.5) * (x - F.avg_pool2d(x, 3, 1, 1, count_include_pad=False))


def _noisy(x: Tensor) -> Tensor:
    return x + torch.randn_like(x) * _uniform(x, 1, 8) * (x > 1)
