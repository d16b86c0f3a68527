"""Degradations, shared by training and evaluation.

Each takes a uint8 RGB image and returns one of the same size. Lengths are in pixels of an aligned crop.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from captionface.errors import UsageError
from captionface.faces import occluders
from captionface.faces.align import SIZE
from captionface.faces.augment import cover_patch

Degradation = Callable[[np.ndarray, Generator], np.ndarray]
Misalignment = Callable[[str, int, Generator], np.ndarray]

TURBULENCE_LEVELS = {1: 2.0, 2: 3.5, 3: 5.0}  # aperture over the Fried parameter, D/r0
DIFFRACTION_PIXELS = 2  # wavelength over aperture: the crop samples the optics at the Nyquist rate
TILT_CELL_PIXELS = 32  # tilts this far apart are independent
MIXTURE = {
    "tiny": 0.29,
    "small": 0.14,
    "mask": 0.13,
    "sunglasses": 0.13,
    "blur": 0.08,
    "turbulence": 0.07,
    "dark": 0.05,
    "compression": 0.04,
    "occlusion": 0.03,
    "noise": 0.02,
    "mild": 0.02,
}
SHRUNK = dict.fromkeys(MIXTURE, 0.4) | {"small": 1, "compression": 0.8, "dark": 0.6}  # how often each has fewer pixels


def low_resolution(
    image: np.ndarray, side: int, shrink: int = cv2.INTER_AREA, enlarge: int = cv2.INTER_CUBIC
) -> np.ndarray:
    """Shrink the image to `side` × `side` pixels and enlarge it again, with these OpenCV interpolations."""
    return cv2.resize(cv2.resize(image, (side, side), interpolation=shrink), image.shape[1::-1], interpolation=enlarge)


def defocus(image: np.ndarray, radius: float) -> np.ndarray:
    """Blur the image with a disc of this radius."""
    y, x = _grid(radius)
    return _convolve(image, (radius + 0.5 - np.hypot(x, y)).clip(0, 1))


def motion_blur(image: np.ndarray, length: float, angle: float) -> np.ndarray:
    """Blur the image along a straight line of this length, at an angle in radians."""
    y, x = _grid(length / 2)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return _convolve(image, (length / 2 + 0.5 - abs(along)).clip(0, 1) * (1 - abs(across)).clip(0, 1))


def sensor_noise(image: np.ndarray, sigma: float, rng: Generator) -> np.ndarray:
    """Read noise and shot noise, of standard deviation `sigma` together at mid-grey."""
    spread = sigma * np.sqrt(0.5 + image.astype(np.float32) / 256)
    return (image + spread * rng.standard_normal(image.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


def jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    """Compress the image as a JPEG of this quality, from 1 to 100."""
    encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def turbulence(image: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    """Simulate Kolmogorov turbulence of `strength` D/r0: a field of tilts, then a short-exposure blur."""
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
    # The symmetric root is unique, so a seed gives the same blur whichever eigenvectors the library picks.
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


def camera_shake(image: np.ndarray, length: float, rng: Generator) -> np.ndarray:
    """Motion blur along a curved path of about this length."""
    path = np.cumsum(np.exp(1j * (rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 48))))) * length / 48
    path, edges = path - path.mean(), np.arange(-np.ceil(length / 2) - 1.5, np.ceil(length / 2) + 2)
    return _convolve(image, cv2.GaussianBlur(np.histogram2d(path.imag, path.real, edges)[0], (3, 3), 0.6))


def uneven_light(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Shadows, glare and haze across the face, perhaps of coloured light."""
    cells = int(rng.integers(2, 6))
    gains = np.exp(rng.normal(0, 0.35, (cells, cells, 1)) + rng.normal(0, rng.uniform(0, 0.2), 3)).astype(np.float32)
    lit = image * cv2.resize(gains, image.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    haze = rng.uniform(0, 0.55) if rng.random() < 0.35 else 0
    return cv2.convertScaleAbs(lit, alpha=1 - haze, beta=haze * rng.uniform(90, 230))


def sharpened(image: np.ndarray, rng: Generator) -> np.ndarray:
    """An unsharp mask, as cameras and web sites apply it."""
    amount = rng.uniform(0.3, 1.5)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.5)), -amount, 0)


def tight_crop(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Black where an aligned crop reaches beyond a photo that was cut to the face."""
    size = np.array(image.shape[1::-1])
    left, top, right, bottom = rng.uniform((0, -0.06, 0.78, 0.92), (0.22, 0.2, 1, 1.12))
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) - 0.5
    corners = (corners @ cv2.getRotationMatrix2D((0, 0), rng.normal(0, 7), 1)[:, :2] + 0.5) * size
    inside = cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), corners.round().astype(np.int32), 255)
    return cv2.bitwise_and(image, image, mask=inside)


def jitter(image: np.ndarray, rng: Generator, amount: float = 1.0) -> np.ndarray:
    """Turn, scale and shift an image a little, as a detector's errors do."""
    size = image.shape[1::-1]
    return cv2.warpAffine(image, _jitter_matrix(size, amount, rng), size, borderMode=cv2.BORDER_REPLICATE)


def random_misalignment(kind: str, side: int, rng: Generator) -> np.ndarray:
    """A small error of alignment as a 2×3 matrix, of the same spread whatever the degradation."""
    return _jitter_matrix((SIZE, SIZE), rng.random(), rng)


def _jitter_matrix(size: tuple[int, ...], amount: float, rng: Generator) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D(
        (size[0] / 2, size[1] / 2), rng.normal(0, 2 * amount), rng.normal(1, 0.025 * amount)
    )
    return matrix + np.column_stack([np.zeros((2, 2)), rng.normal(0, 1.2 * amount, 2)])


def random_degradation(
    image: np.ndarray, rng: Generator, misalignment: Misalignment = random_misalignment
) -> np.ndarray:
    """Degrade an aligned face at random, in a camera's order: occluders, light, optics, sampling, sensor, codec.

    It never makes one of the UNSEEN kinds: no denoising, no double exposure, no codec but JPEG, and nothing that is
    both grey and dark.

    Args:
        image: uint8 RGB [112, 112, 3].
        rng: The source of all randomness.
        misalignment: Gives the detector's error for a kind of MIXTURE and a resolution.

    Returns:
        The degraded face, of the same size.
    """

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    size, kind = image.shape[1::-1], str(rng.choice(list(MIXTURE), p=list(MIXTURE.values())))
    if kind == "tiny":
        side = round(between(11, 22) if rng.random() < 0.9 else between(7, 12))
    else:
        side = round(between(22, 52) if kind == "small" else between(30, 112)) if rng.random() < SHRUNK[kind] else SIZE
    strength = min(1.0, side / 64)  # the fewer the pixels, the more noise in each one costs
    image = _covered(image, kind, rng)
    if rng.random() < 0.6:
        image = cv2.warpAffine(image, misalignment(kind, side, rng), size, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < (0.6 if kind == "dark" else 0.12):
        image = uneven_light(image, rng)
    if kind == "dark":
        image = cv2.convertScaleAbs(image, alpha=between(0.12, 0.6))
    elif rng.random() < 0.07:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if kind == "turbulence":
        image = turbulence(image, rng.triangular(1.0, 4.5, 6.0), rng)
    elif kind == "blur" or rng.random() < 0.15:
        image = _blurred(image, rng.uniform(0.3, 1) if kind == "blur" else rng.uniform(0.1, 0.4), rng)
    if rng.random() < 0.75:
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    else:  # samples a softened image, and so aliases a little
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.15, 0.5) * size[0] / side)
        image = cv2.resize(soft, (side, side), interpolation=cv2.INTER_LINEAR)
    if kind == "noise" or rng.random() < (0.8 if kind == "dark" else 0.2):
        image = sensor_noise(image, strength * (between(8, 40) if kind == "noise" else between(1.5, 10)), rng)
    if rng.random() < 0.12:
        image = sharpened(image, rng)
    if kind == "compression" or rng.random() < (0.3 if kind == "tiny" else 0.55):
        worst = 5 + 20 * (1 - strength) if kind == "compression" else 35 + 40 * (1 - strength)
        image = _jpeg_off_grid(image, round(rng.uniform(worst, worst + 20 if kind == "compression" else 95)), rng)
    kernels = [cv2.INTER_CUBIC, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4, cv2.INTER_NEAREST_EXACT]
    image = cv2.resize(image, size, interpolation=int(rng.choice(kernels, p=[0.62, 0.3, 0.05, 0.03])))
    return tight_crop(image, rng) if rng.random() < 0.15 else image


def _covered(image: np.ndarray, kind: str, rng: Generator) -> np.ndarray:
    if kind in occluders.WORN:
        return occluders.wearing(image, occluders.WORN[kind](rng))
    if kind == "occlusion":
        return occlusion(image, rng) if rng.random() < 0.25 else cover_patch(cover_patch(image, rng), rng)
    return image


def _blurred(image: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    """One of four blurs, at a strength of up to 1."""
    kind = rng.integers(4)
    if kind == 0:
        return defocus(image, 9 * strength)
    if kind == 1:
        return motion_blur(image, 24 * strength, rng.uniform(0, np.pi))
    if kind == 2:
        return camera_shake(image, 30 * strength, rng)
    return cv2.GaussianBlur(image, (0, 0), 4.5 * strength, sigmaY=4.5 * strength * rng.uniform(0.6, 1.2))


def _jpeg_off_grid(image: np.ndarray, quality: int, rng: Generator) -> np.ndarray:
    """A photo's JPEG blocks do not start at the corner of its face."""
    top, left = rng.integers(0, 16, 2).tolist()
    return jpeg(cv2.copyMakeBorder(image, top, 0, left, 0, cv2.BORDER_REFLECT_101), quality)[top:, left:]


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


def mirror_and_degrade(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Apply `random_degradation`, half the time to the mirror image."""
    return random_degradation(image[:, ::-1].copy() if rng.random() < 0.5 else image, rng)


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


UNSEEN = {kind.__name__: kind for kind in (night, webp, ghost, smear)}  # training must never use these


def named(name: str) -> Degradation:
    """Look up a benchmark's condition.

    Args:
        name: `clean`, a size such as `16px`, `turbulence1` to `turbulence3`, `occlusion`, `blur`, or a key of UNSEEN.

    Returns:
        The degradation.

    Raises:
        UsageError: The name is unknown.
    """
    plain: dict[str, Degradation] = {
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


def degrade_rows(crops: np.ndarray, rows: Iterable[int], degradation: Degradation, seed: int) -> np.ndarray:
    """Degrade some faces of a set, each in a way that depends on the seed and its row alone.

    Args:
        crops: uint8 RGB [faces, height, width, 3].
        rows: Each crop's row in the set.
        degradation: What is done to each.
        seed: Another seed draws other degradations.

    Returns:
        The degraded crops.
    """
    return np.stack(
        [degradation(crop, np.random.default_rng([seed, row])) for crop, row in zip(crops, rows, strict=True)]
    )


def _grid(reach: float) -> np.ndarray:
    edge = int(np.ceil(reach))
    return np.mgrid[-edge : edge + 1, -edge : edge + 1]


def _convolve(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.filter2D(image, -1, (kernel / kernel.sum()).astype(np.float32))
