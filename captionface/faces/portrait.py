"""The portrait: a crop of the head and shoulders, which shows the hair, a hat and the neck."""

import cv2
import numpy as np

from captionface.faces.align import SIZE, TEMPLATE, similarity, warp

WIDTH, HEIGHT = 128, 144
# Left, top, width and height, in the coordinates of an aligned crop.
VIEW = (-16, -22, 144, 162)  # what a portrait shows
WINDOW = (-24, -32, 160, 176)  # what training keeps of a face, with room to turn and shift it
MAX_SAMPLES = 4  # of a large face's pixels, along each side of one of the crop's


def portrait(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Cut a face's portrait [HEIGHT, WIDTH, 3], which is black where the photo ends."""
    # In two steps, as in training. One warp would give a sharper picture than the network has seen.
    return cv2.resize(_cut(image, landmarks, VIEW), (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)


def portrait_window(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Cut a face's WINDOW, at the scale of its aligned crop."""
    return _cut(image, landmarks, WINDOW)


def portrait_of_window(window: np.ndarray) -> np.ndarray:
    """Cut the portrait out of what `portrait_window` returned."""
    view = window[VIEW[1] - WINDOW[1] :, VIEW[0] - WINDOW[0] :][: VIEW[3], : VIEW[2]]
    return cv2.resize(view, (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)


def crop_of_window(window: np.ndarray) -> np.ndarray:
    """Cut the aligned crop out of what `portrait_window` returned."""
    return window[-WINDOW[1] :, -WINDOW[0] :][:SIZE, :SIZE]


def _cut(image: np.ndarray, landmarks: np.ndarray, area: tuple[int, int, int, int]) -> np.ndarray:
    return warp(image, similarity(landmarks, TEMPLATE - area[:2]), area[2:], most=MAX_SAMPLES)
