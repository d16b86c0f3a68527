"""Describe one photo, and compare two. A photo that the page sends stays in memory."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter
from PIL import Image
from pydantic import Base64Bytes, BaseModel, Field

from captionface.console import printable
from captionface.faces.finder import InputOptions, crops_of
from captionface.gallery.thumbnails import cut_out
from captionface.io.images import decode
from captionface.registry import default_parts
from captionface.reports.drawing import draw
from captionface.reports.page import data_url, jpeg
from captionface.tasks.analysis import notable
from captionface.ui.session import Session

PREVIEW = 1000  # the longer side of a marked photo
MAX_FACES = 24  # that are described

Text = Annotated[str, Field(max_length=5000)]


class Upload(BaseModel):
    """A photo that the page sends: its file's name and content."""

    name: Text
    content: Base64Bytes

    def image(self) -> Image.Image:
        """Decode it, upright. Raises ImageError if that fails."""
        return decode(printable(self.name), self.content)


class Pair(BaseModel):
    """Two photos to compare, their descriptions, and the false accept rate."""

    a: Upload
    b: Upload
    text_a: Text = ""
    text_b: Text = ""
    far: float = 1e-4


def shown(picture: np.ndarray | Image.Image) -> str:
    """Return a picture as a JPEG data URL."""
    return data_url(jpeg(picture), "jpeg")


def router(session: Session) -> APIRouter:
    """Return the routes of the Describe and Compare tabs."""
    routes = APIRouter()

    @routes.post("/describe")
    def describe(photo: Upload) -> dict[str, Any]:
        image, parts = photo.image(), default_parts("face")
        with session.model() as model:
            found = model.finder.find(image, model.analyzer.with_crops(InputOptions("all"), parts, "face"))
            features = model.encoder.encode(crops_of(found[:MAX_FACES]))
            faces = model.analyzer.of(found[:MAX_FACES], parts, "face", features)
            captions = model.captioner.describe(features)
        pixels = np.asarray(image)
        marked = draw(image, faces)
        marked.thumbnail((PREVIEW, PREVIEW))
        described = [
            vars(face)
            | {"caption": caption, "picture": shown(cut_out(pixels, face.box))}
            | {"attributes": notable(face.attributes or {}), "mask": face.mask and face.mask.type, "keypoints": None}
            for face, caption in zip(faces, captions, strict=True)
        ]
        return {"picture": shown(marked), "found": len(found), "faces": described}

    @routes.post("/verify")
    def verify(pair: Pair) -> dict[str, Any]:
        with session.model() as model:
            return vars(model.verify(pair.a.image(), pair.b.image(), pair.text_a, pair.text_b, far=pair.far))

    @routes.post("/explain")
    def explain(pair: Pair) -> dict[str, Any]:
        with session.model() as model:
            result = model.explain(pair.a.image(), pair.text_a, pair.b.image(), against_text=pair.text_b)
        groups = [
            {"title": title, "tiles": [{"picture": shown(pixels), "text": " ".join(lines)} for pixels, lines in tiles]}
            for title, tiles in result.groups()
        ]
        return {"groups": groups}

    return routes
