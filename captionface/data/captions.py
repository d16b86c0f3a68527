"""A captions file: one `{"image": path, "caption": text}` a line."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from captionface.data.files import read_records
from captionface.errors import DataError


class GivenCaptions:
    """Finds a photo's caption however its path is spelt."""

    def __init__(self, by_path: Mapping[str, str]) -> None:
        self._by_path = {_key(path): text for path, text in by_path.items()}

    @classmethod
    def read(cls, file: Path) -> GivenCaptions:
        """A relative path starts from the current folder or from the file's own, whichever has the photo."""
        captions: dict[str, str] = {}
        for number, (image, text) in read_records(file, {"image": str, "caption": str}):
            spellings = [start / path for start in (Path(), file.parent) for path in (image, image.replace("\\", "/"))]
            places = {_key(path) for path in spellings if os.path.isfile(path)}  # noqa: PTH113 (never raises)
            if len(places) > 1:
                raise DataError(f"{file}, line {number}: {image} could be {' or '.join(sorted(places))}")
            if not places:
                raise DataError(f"{file}, line {number}: {image} is neither under this folder nor under the file's")
            if captions.setdefault(places.pop(), text) != text:
                raise DataError(f"{file}, line {number}: a second, different caption for {image}")
        if not captions:
            raise DataError(f"{file}: holds no captions")
        return cls(captions)

    def get(self, image: str) -> str | None:
        return self._by_path.get(_key(image))


def _key(path: str | os.PathLike[str]) -> str:
    return os.path.normcase(os.path.realpath(path))
