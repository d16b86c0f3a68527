"""How near restored uint8 images [batch, height, width, 3] are to the originals, image by image."""

import cv2
import numpy as np

BEST = 60.0  # dB, given to an image that is nearer still, so that a mean stays finite


def psnr(images: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Return each image's peak signal-to-noise ratio in dB, capped at BEST."""
    return np.array([min(BEST, cv2.PSNR(a, b)) for a, b in zip(images, originals, strict=True)])


def ssim(images: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Return each image's SSIM (Wang et al., 2004), with their Gaussian window, averaged over the colours."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (11, 11), 1.5)[5:-5, 5:-5]

    def one(a: np.ndarray, b: np.ndarray) -> float:
        mean_a, mean_b, c1, c2 = local(a), local(b), 0.01**2, 0.03**2
        product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
        structure = (2 * (local(a * b) - product) + c2) / (local(a * a + b * b) - squares + c2)
        return float(np.mean((2 * product + c1) / (squares + c1) * structure))

    return np.array([one(a / 255, b / 255) for a, b in zip(images, originals, strict=True)])
