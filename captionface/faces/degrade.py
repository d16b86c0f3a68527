"""Damage to uint8 RGB images, shared by training and evaluation. Sizes are in pixels of an aligned crop."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from captionface.errors import UsageError

Damage = Callable[[np.ndarray, Generator], np.ndarray]

TURBULENCE_LEVELS = {1: 2.0, 2: 3.5, 3: 5.0}  # aperture over the Fried parameter, D/r0
DIFFRACTION_PIXELS = 2  # wavelength over aperture: the crop samples the optics at the Nyquist rate
TILT_CELL_PIXELS = 32  # tilts this far apart are independent
MIXTURE = {"small": 0.49, "turbulence": 0.33, "defocus": 0.04, "motion": 0.05, "noise": 0.04, "occlusion": 0.05}


def low_resolution(
    image: np.ndarray, side: int, shrink: int = cv2.INTER_AREA, enlarge: int = cv2.INTER_CUBIC
) -> np.ndarray:
    return cv2.resize(cv2.resize(image, (side, side), interpolation=shrink), image.shape[1::-1], interpolation=enlarge)


def defocus(image: np.ndarray, radius: float) -> np.ndarray:
    y, x = _grid(radius)
    return _convolve(image, (radius + 0.5 - np.hypot(x, y)).clip(0, 1))


def motion_blur(image: np.ndarray, length: float, angle: float) -> np.ndarray:
    y, x = _grid(length / 2)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return _convolve(image, (length / 2 + 0.5 - abs(along)).clip(0, 1) * (1 - abs(across)).clip(0, 1))


def sensor_noise(image: np.ndarray, sigma: float, rng: Generator) -> np.ndarray:
    """Read noise and shot noise, of standard deviation `sigma` together at mid-grey."""
    spread = sigma * np.sqrt(0.5 + image.astype(np.float32) / 256)
    return (image + spread * rng.standard_normal(image.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


def jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def turbulence(image: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    """Tilt, then blur, through Kolmogorov turbulence of `strength` D/r0."""
    height, width = image.shape[:2]
    spread = DIFFRACTION_PIXELS * np.sqrt(0.182 * strength ** (5 / 3))  # Noll's tilt variance, per axis
    # A smooth random field. Bicubic enlargement keeps 0.87 of white noise's spread.
    coarse = (height // TILT_CELL_PIXELS + 1, width // TILT_CELL_PIXELS + 1, 2)
    tilt = cv2.resize(rng.normal(0, spread / 0.87, coarse), (width, height), interpolation=cv2.INTER_CUBIC)
    source = (np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + tilt).astype(np.float32)
    warped = cv2.remap(image, source[..., 0], source[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101)
    pupil, modes = _pupil_modes()
    field = np.zeros((DIFFRACTION_PIXELS * len(pupil),) * 2, complex)
    field[: len(pupil), : len(pupil)][pupil] = np.exp(1j * strength ** (5 / 6) * (modes @ rng.normal(size=len(modes))))
    return _convolve(warped, np.fft.fftshift(abs(np.fft.fft2(field)) ** 2))


@cache
def _pupil_modes(samples: int = 17) -> tuple[np.ndarray, np.ndarray]:
    """A round pupil, and the matrix that turns white noise into its phase at D/r0 = 1, without piston and tilt."""
    y, x = (np.mgrid[:samples, :samples] - samples // 2) / samples
    pupil = np.hypot(x, y) <= 0.5
    x, y = x[pupil], y[pupil]
    structure = 6.88 * np.hypot(x[:, None] - x, y[:, None] - y) ** (5 / 3)
    plane = np.linalg.qr(np.stack([np.ones_like(x), x, y], axis=1))[0]
    rest = np.eye(len(x)) - plane @ plane.T
    values, vectors = np.linalg.eigh(rest @ (-structure / 2) @ rest)
    # The symmetric root is unique, so a seed gives the same damage whichever eigenvectors the library picks.
    return pupil, (vectors * np.sqrt(values.clip(0))) @ vectors.T


def occlusion(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Cover an aligned face from the nose down with a shaded cloth of a random colour."""
    height, width = image.shape[:2]
    bridge, cheeks = rng.uniform(0.52, 0.62), rng.uniform(0.58, 0.68)
    outline = np.array(
        [(0.5, bridge), (0.88, cheeks), (0.84, 0.9), (0.66, 1.1), (0.34, 1.1), (0.16, 0.9), (0.12, cheeks)]
    )
    corners = ((outline + rng.normal(0, 0.015, outline.shape)) * (width, height)).round().astype(np.int32)
    cover = cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], 255, cv2.LINE_AA)[..., None] / 255
    colour = rng.uniform(10, 245) + rng.normal(0, 30, 3)
    folds = cv2.resize(rng.normal(1, 0.08, (12, 3)), (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    return (image * (1 - cover) + (colour * folds).clip(0, 255) * cover).round().astype(np.uint8)


def jitter(image: np.ndarray, rng: Generator, amount: float = 1.0) -> np.ndarray:
    """The small misalignment that a detector makes on a poor face."""
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 2 * amount), rng.normal(1, 0.025 * amount))
    matrix = matrix + np.column_stack([np.zeros((2, 2)), rng.normal(0, 1.2 * amount, 2)])
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def random_damage(image: np.ndarray, rng: Generator) -> np.ndarray:
    """A random mixture, in a camera's order: air and optics, sampling, sensor, compression."""

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    size = image.shape[1::-1]
    if rng.random() < 0.5:
        image = jitter(image, rng, rng.random())
    kind = rng.choice(list(MIXTURE), p=list(MIXTURE.values()))
    if kind == "turbulence":
        image = turbulence(image, rng.triangular(1.0, 5.0, 6.0), rng)
    elif kind == "occlusion":
        image = occlusion(image, rng)
    elif kind == "defocus":
        image = defocus(image, rng.uniform(2, 9))
    elif kind == "motion":
        image = motion_blur(image, rng.uniform(6, 28), rng.uniform(0, np.pi))
    elif kind == "small" and rng.random() < 0.2:
        image = defocus(image, rng.uniform(1, 4))
    if kind == "small":
        side = round(between(10, 22) if rng.random() < 0.8 else between(8, 48))
    else:
        side = round(between(28, 112)) if rng.random() < 0.3 else size[0]
    if rng.random() < 0.85:
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    else:  # samples a softened image, and so aliases a little
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.2, 0.5) * size[0] / side)
        image = cv2.resize(soft, (side, side), interpolation=cv2.INTER_LINEAR)
    severity = min(1.0, side / 64)  # the fewer the pixels, the more each one's damage costs
    if kind == "noise" or rng.random() < 0.25:
        image = sensor_noise(image, severity * (between(8, 45) if kind == "noise" else between(2, 16)), rng)
    if rng.random() < (0.6 if kind == "noise" else 0.25):
        image = jpeg(image, round(rng.uniform(8 + 65 * (1 - severity), 50 if kind == "noise" and side > 64 else 95)))
    kernels = [cv2.INTER_CUBIC, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4, cv2.INTER_NEAREST_EXACT]
    return cv2.resize(image, size, interpolation=int(rng.choice(kernels, p=[0.55, 0.3, 0.1, 0.05])))


def random_blur(image: np.ndarray, rng: Generator) -> np.ndarray:
    """One of five blurs, mild enough for a picture to be restored, and now and then noise and compression."""
    kind = rng.integers(5)
    if kind == 0:
        image = defocus(image, rng.uniform(1, 5))
    elif kind == 1:
        image = motion_blur(image, rng.uniform(3, 15), rng.uniform(0, np.pi))
    elif kind == 2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 3))
    elif kind == 3:
        image = low_resolution(image, int(rng.integers(20, 57)))
    else:
        image = turbulence(image, rng.uniform(0.5, 2), rng)
    if rng.random() < 0.3:
        image = sensor_noise(image, rng.uniform(1, 6), rng)
    return jpeg(image, int(rng.integers(60, 96))) if rng.random() < 0.4 else image


def mirror_and_damage(image: np.ndarray, rng: Generator) -> np.ndarray:
    return random_damage(image[:, ::-1].copy() if rng.random() < 0.5 else image, rng)


def night(image: np.ndarray, rng: Generator) -> np.ndarray:
    """A small, dim, grey picture, as an infrared camera takes it."""
    grey = cv2.cvtColor(low_resolution(image, 20), cv2.COLOR_RGB2GRAY)
    return cv2.cvtColor(sensor_noise(grey // 3, 2, rng), cv2.COLOR_GRAY2RGB)


def webp(image: np.ndarray, rng: Generator) -> np.ndarray:
    """A small picture after heavy compression by a video codec."""
    small = cv2.resize(image[..., ::-1], (32, 32), interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".webp", small, [cv2.IMWRITE_WEBP_QUALITY, 20])[1]
    decoded = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return cv2.resize(decoded, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def ghost(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Two exposures, between which the camera jumped by ten pixels."""
    angle, kernel = rng.uniform(0, np.pi), np.zeros((11, 11))
    y, x = round(5 * np.sin(angle)), round(5 * np.cos(angle))
    kernel[5 + y, 5 + x] = kernel[5 - y, 5 - x] = 1
    return _convolve(image, kernel)


def smear(image: np.ndarray, rng: Generator) -> np.ndarray:
    """What a heavy-handed denoiser leaves."""
    return cv2.medianBlur(image, 11)


UNSEEN = {damage.__name__: damage for damage in (night, webp, ghost, smear)}  # kinds that training must never use


def named(name: str) -> Damage:
    """A benchmark condition: `clean`, `16px` (any size), `turbulence1` to 3, `occlusion`, `blur` or an UNSEEN."""
    plain: dict[str, Damage] = {
        "clean": lambda image, rng: image,
        "occlusion": occlusion,
        "blur": random_blur,
        **UNSEEN,
    }
    if name in plain:
        return plain[name]
    if size := re.fullmatch(r"([1-9]\d{0,2})px", name):
        return lambda image, rng: low_resolution(image, int(size[1]))
    if level := re.fullmatch(r"turbulence([123])", name):
        return lambda image, rng: turbulence(image, TURBULENCE_LEVELS[int(level[1])], rng)
    raise UsageError(f"unknown damage {name!r}: use a size such as 16px, turbulence1 to 3, {', '.join(plain)}")


def damage_rows(crops: np.ndarray, rows: Iterable[int], damage: Damage, seed: int) -> np.ndarray:
    """Damage crops that are these rows of a set. A face's damage depends on the seed and its row alone."""
    return np.stack([damage(crop, np.random.default_rng([seed, row])) for crop, row in zip(crops, rows, strict=True)])


def _grid(reach: float) -> np.ndarray:
    edge = int(np.ceil(reach))
    return np.mgrid[-edge : edge + 1, -edge : edge + 1]


def _convolve(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.filter2D(image, -1, (kernel / kernel.sum()).astype(np.float32))
