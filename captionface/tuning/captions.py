"""Let GPTFace caption the photos that have no caption, as the paper does."""

from dataclasses import replace
from functools import cache

import numpy as np

from captionface.console import note
from captionface.datasets.cache.arrays import aligned_crops, cached_rows, detector_key, files_key
from captionface.datasets.photos import Photo
from captionface.frontend import FrontEnd
from captionface.io.files import digest
from gptface.decoder import SHIPPED
from gptface.predictor import GPTFace

STORED = "<U600"  # more characters than training reads of a caption


def with_captions(photos: list[Photo], device: str = "cpu") -> list[Photo]:
    """Give each photo that shows a face, and has no caption, one by the shipped GPTFace. They are cached.

    Raises:
        ImageError: A photo cannot be read.
        WeightsError: GPT-2 cannot be had.
    """
    if all(photo.captions for photo in photos):
        return photos
    paths = [photo.path for photo in photos]
    crops, found = aligned_crops(paths)
    if not (lacking := [row for row, photo in enumerate(photos) if found[row] and not photo.captions]):
        return photos
    note("GPTFace writes a caption for each photo that has none")
    captioner = cache(lambda: GPTFace(device))

    def compute(rows: range) -> list[np.ndarray]:
        features = captioner().encoder.encode(crops[[lacking[row] for row in rows]])
        return [np.array(captioner().describe_for_fusion(features), STORED)]

    weights = (
        detector_key(),
        FrontEnd().encoder.key,
        SHIPPED / "gptface.safetensors",
        FrontEnd().weights_file("portrait"),
    )
    key = digest(files_key([paths[row] for row in lacking]), *weights)
    written = dict(zip(lacking, cached_rows("generated-captions", key, len(lacking), compute)[0].tolist(), strict=True))
    return [replace(photo, captions=(written[row],)) if row in written else photo for row, photo in enumerate(photos)]
