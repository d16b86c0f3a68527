"""Sort what is to be added into files and faces that are already embedded, and notice when a file changes."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from pathlib import Path

from captionface.errors import DataError, ImageError
from captionface.faces.finder import InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.io.files import canonical_path
from captionface.io.folders import VIDEO_SUFFIXES
from captionface.io.images import ImageInput, each_input, expand, file_digest
from captionface.io.xmp import sidecars
from captionface.migration import migrate
from captionface.pipeline import CaptionFace

Source = ImageInput | Embeddings
Sources = Source | Iterable[Source]

SAMPLED_BYTES = 65_536


def is_saved(source: Source) -> bool:
    """Return whether a source is the path of an .npz file."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npz"


def photos_in(embedded: Embeddings) -> Iterator[range]:
    """Yield the rows of each photo. Of one that was embedded twice in a row, the first."""
    keys = zip(embedded.paths, map(bytes, embedded.details["digest"]), strict=True)
    for _, run in groupby(enumerate(keys), lambda pair: pair[1]):
        first, *others = (row for row, _ in run)
        again = (row for row in others if embedded.boxes[row].tobytes() == embedded.boxes[first].tobytes())
        yield range(first, next(again, first + 1 + len(others)))


def stamp_of(place: str) -> str | None:
    """Return a text that changes whenever a file or its XMP files do. None if the file cannot be reached."""
    try:
        return "; ".join([_own_stamp(place), " ".join(map(_own_stamp, sidecars(place)))])
    except OSError, ValueError:
        return None


def _own_stamp(path: str) -> str:
    """A tool that writes tags may put the time of modification back, but it cannot do that to the time of change."""
    stat = os.stat(path)  # noqa: PTH116 (called for every photo; Path is slower)
    change: object = stat.st_ctime_ns
    if sys.platform == "win32":  # where that is the time of creation; an edit shows at one end of the file or both
        with Path(path).open("rb") as file:
            head = file.read(SAMPLED_BYTES)
            file.seek(max(0, stat.st_size - SAMPLED_BYTES))
            change = hashlib.sha256(head + file.read(SAMPLED_BYTES)).hexdigest()[:16]
    return f"{stat.st_size} {stat.st_mtime_ns} {change}"


@dataclass
class Additions:
    """What one call of `add` was given.

    Attributes:
        files: Each photo's or video's path as it was given, by its place.
        named: The places that were asked for themselves, and not through their folder.
        folders: The folders that were given.
        embedded: Faces that need no photos. Their paths are places.
        loose: The places that lie in no subfolder of what was given, so that their folder may be no person's.
        beside_folders: Those of them that lie beside subfolders with photos.
    """

    files: dict[str, str] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    folders: list[Path] = field(default_factory=list)
    embedded: list[Embeddings] = field(default_factory=list)
    loose: set[str] = field(default_factory=set)
    beside_folders: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._resolve = cache(os.path.realpath)

    @classmethod
    def gather(cls, sources: Sources, model: CaptionFace, options: InputOptions, videos: bool) -> Additions:
        """List the folders, load the .npz files and embed the pictures in memory. A bad one goes to `options.fail`."""
        inputs = cls()
        for source in [sources] if isinstance(sources, Embeddings) else each_input(sources):  # type: ignore[arg-type]
            try:
                if isinstance(source, Embeddings):
                    inputs._take_embedded(migrate(source, model), None)
                elif not isinstance(source, str | os.PathLike):
                    inputs._take_embedded(model.embed(source, face=options.face, aligned=options.aligned), None)
                elif is_saved(source):
                    inputs._take_embedded(migrate(Embeddings.load(source), model, source), Path(source))
                else:
                    inputs._take_files(os.fspath(source), videos and not options.aligned)
            except (DataError, ImageError) as error:
                options.fail(error)
        return inputs

    @property
    def places(self) -> dict[str, str]:
        """The path of every photo as it was given, by its place."""
        return {place: place for embedded in self.embedded for place in embedded.paths} | self.files

    def _take_files(self, source: str, videos: bool) -> None:
        paths = [os.fspath(path) for path in expand(source, VIDEO_SUFFIXES if videos else ())]  # type: ignore[arg-type]
        self.files |= (files := {canonical_path(path, self._resolve): path for path in paths})
        if paths == [source]:
            self.named.update(loose := set(files))
        else:
            self.folders.append(folder := Path(source))
            loose = {place for place, path in files.items() if Path(path).parent == folder}
        self.loose |= loose
        self.beside_folders |= loose if len(loose) < len(files) else set()

    def _take_embedded(self, embedded: Embeddings, file: Path | None) -> None:
        """Relative paths start where the photos are found, or else where they were embedded."""
        digests = list(map(bytes, embedded.details["digest"]))
        starts = [Path(embedded.folder), Path(), *([file.parent] if file else [])]
        sample = [(p, d) for p, d in zip(embedded.paths[:20], digests, strict=False) if not Path(p).is_absolute()]
        start = max(starts, key=lambda start: sum(file_digest(start / path) == digest for path, digest in sample))
        places = [
            f"<image {digest[:6].hex()}>"  # a picture from memory has no path, so its content names it
            if path in ("<array>", "<image>")
            else canonical_path(os.path.join(start, path), self._resolve)  # noqa: PTH118 (Path is slower)
            for path, digest in zip(embedded.paths, digests, strict=True)
        ]
        self.embedded.append(replace(embedded, paths=places))
        if len(set(map(os.path.dirname, places))) == 1:
            self.loose.update(places)
