"""The parameters and answers that several routes share."""

import os
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Form, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from captionface.console import printable
from captionface.gallery import Entry
from captionface.ui.session import Session

PAGE, MAX_PAGE = 60, 1000
MAX_TEXT, MAX_IDS = 5000, 100_000


async def _session(request: Request) -> Session:
    return request.app.state.session


Current = Annotated[Session, Depends(_session)]
Id = Annotated[int, Field(ge=0, le=2**53)]
Ids = Annotated[list[Id], Field(max_length=MAX_IDS)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
FormText = Annotated[str, Form(max_length=MAX_TEXT, description="A description of the face")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items that are wanted")]
Offset = Annotated[int, Query(ge=0, le=2**53, description="How many items to pass over")]


class Body(BaseModel):
    """A JSON body. A field that it does not know is refused, and not ignored."""

    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Listed[T]:
    """A page of a list, and the length of the whole list."""

    items: list[T]
    total: int


@dataclass(frozen=True)
class GalleryFace(Entry):
    """A face in the gallery. `missing` says that there is no file at its `image`."""

    missing: bool


def with_printable_text[T](answer: T) -> T:
    """Return a library's result, in whose `image` and `reason` the bytes that JSON cannot hold are spelt out."""
    texts = {field: printable(text) for field in ("image", "reason") if (text := getattr(answer, field, None))}
    return replace(answer, **texts)  # type: ignore[type-var]


def is_missing(face: Entry) -> bool:
    """Return whether there is no file at a face's path."""
    return not os.path.isfile(face.image)  # noqa: PTH113 (never raises)


def gallery_face(face: Entry) -> GalleryFace:
    """Return a stored face as the routes give it."""
    return GalleryFace(**vars(with_printable_text(face)), missing=is_missing(face))
