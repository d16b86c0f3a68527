"""Sort what is to be added into photo files and faces that are already embedded, and find their labels."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from pathlib import Path

from captionface.errors import DataError, ImageError, OnError
from captionface.faces.finder import InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.io.files import canonical_path
from captionface.io.images import ImageInput, expand, is_one_image
from captionface.io.labels import Label, read_labels, tidy
from captionface.migration import migrate
from captionface.pipeline import CaptionFace

Source = ImageInput | Embeddings
Sources = Source | Iterable[Source]


def each(sources: Sources) -> Iterable[Source]:
    return [sources] if isinstance(sources, Embeddings) or is_one_image(sources) else sources  # type: ignore[list-item, return-value]


def is_saved(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npz"


def photos_in(embedded: Embeddings) -> Iterator[range]:
    """The rows of each photo. Of one that was embedded twice in a row, the first."""
    for _, run in groupby(range(len(embedded.paths)), embedded.paths.__getitem__):
        first, *others = run
        again = (row for row in others if embedded.boxes[row].tobytes() == embedded.boxes[first].tobytes())
        yield range(first, next(again, first + 1 + len(others)))


@dataclass
class Additions:
    files: dict[str, str] = field(default_factory=dict)  # each photo's path as it was given, by its place
    named: set[str] = field(default_factory=set)  # the places that were asked for themselves, and not by their folder
    folders: list[Path] = field(default_factory=list)
    embedded: list[Embeddings] = field(default_factory=list)  # whose paths are places

    @classmethod
    def gather(cls, sources: Sources, model: CaptionFace, options: InputOptions) -> Additions:
        inputs, resolve = cls(), cache(os.path.realpath)

        def placed(embedded: Embeddings, start: Path) -> Embeddings:
            # A picture from memory has no path, so its content names it.
            places = [
                f"<image {digest.tobytes()[:6].hex()}>"
                if path in ("<array>", "<image>")
                else canonical_path(start / path, resolve)
                for path, digest in zip(embedded.paths, embedded.details["digest"], strict=True)
            ]
            return replace(embedded, paths=places)

        for source in each(sources):
            try:
                if isinstance(source, Embeddings):
                    inputs.embedded.append(placed(migrate(source, model), Path()))
                elif not isinstance(source, str | os.PathLike):
                    embedded = model.embed(source, face=options.face, aligned=options.aligned)
                    inputs.embedded.append(placed(embedded, Path()))
                elif is_saved(source):
                    saved = migrate(Embeddings.load(source), model, source)
                    starts = (Path(), Path(source).parent)
                    start = max(starts, key=lambda start: sum(os.path.exists(start / p) for p in saved.paths[:50]))  # noqa: PTH110
                    inputs.embedded.append(placed(saved, start))
                else:
                    paths = [os.fspath(path) for path in expand(source)]  # type: ignore[arg-type]
                    inputs.files |= {canonical_path(path, resolve): path for path in paths}
                    if paths == [os.fspath(source)]:
                        inputs.named.add(canonical_path(source, resolve))
                    else:
                        inputs.folders.append(Path(source))
            except (DataError, ImageError) as error:
                options.fail(error)
        return inputs

    def labels(self, table: Path | None, person: str | None, folder_names: bool, on_error: OnError) -> dict[str, Label]:
        """By place. A name in the table goes before the one for all, or the folder's."""
        places = {*self.files, *(place for embedded in self.embedded for place in embedded.paths)}
        labels = read_labels(table, places, self.folders, on_error) if table else {}
        if table and places and places.isdisjoint(labels):
            raise DataError(f"{table}: names none of the photos")
        for place in places if person or folder_names else ():
            label = labels.get(place, Label())
            labels[place] = label._replace(person=label.person or tidy(person or Path(place).parent.name))
        return labels
