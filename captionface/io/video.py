"""Frames of a video file, upright and in RGB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from captionface.console import note
from captionface.errors import ImageError
from captionface.io.folders import VIDEO_SUFFIXES

SAMPLES_A_SECOND = 4
MAX_PIXELS = 40_000_000  # of a frame; 8K has 33 million

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a damaged file gets one line of ours, and none of FFmpeg's


def is_video(source: object) -> bool:
    """Return whether an input is a path with a video's suffix."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def sample_frames(path: str) -> Iterator[tuple[float, np.ndarray]]:
    """Read about SAMPLES_A_SECOND frames of each second. A note says if the file ends early.

    Yields:
        A frame's time in seconds, and its pixels: uint8 [height, width, 3].

    Raises:
        ImageError: The file is missing, or no video that can be read.
    """
    with _opened(path) as video:
        due, time, rate = 0.0, None, video.get(cv2.CAP_PROP_FPS)
        length = video.get(cv2.CAP_PROP_FRAME_COUNT) / rate if rate > 0 else 0
        while video.grab():
            if (time := _time(video)) >= due and (frame := video.retrieve()[1]) is not None:
                yield time, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
                due = (int(time * SAMPLES_A_SECOND) + 1) / SAMPLES_A_SECOND
    if time is None:
        raise ImageError(f"{path}: has no frame that can be read")
    if time + 1 / max(rate, 1e-3) < 0.9 * length - 1:  # a header's length is only about right
        note(f"{path}: could be read for only {time:.0f} of its {length:.0f} seconds")


def frame_at(path: str, time: float) -> np.ndarray:
    """Return the frame at a time that `sample_frames` gave. Raises ImageError if it cannot be read."""
    with _opened(path) as video:
        for start in (time - 1, 0):  # a seek goes by the mean frame rate, and may overshoot if the rate varies
            video.set(cv2.CAP_PROP_POS_MSEC, max(0, 1000 * start))
            while (more := video.grab()) and _time(video) < time:
                pass
            if more and _time(video) == time and (frame := video.retrieve()[1]) is not None:
                return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    raise ImageError(f"{path}: has no frame at {time:g} s")


def _time(video: cv2.VideoCapture) -> float:
    return round(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)


@contextmanager
def _opened(path: str) -> Iterator[cv2.VideoCapture]:
    """FFmpeg is given an open file, since it would take some names for addresses or patterns."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise ImageError(f"{path}: not a regular file")
        file = Path(path).open("rb")  # noqa: SIM115 (errors in the block are not the file's)
    except (OSError, ValueError) as error:
        raise ImageError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    with file:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        video = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        cv2.utils.logging.setLogLevel(level)
        try:
            if not video.isOpened():
                raise ImageError(f"{path}: damaged, or not a video in a supported format")
            if video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
                raise ImageError(f"{path}: its frames are larger than {MAX_PIXELS // 10**6} megapixels")
            video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield video
        finally:
            video.release()
