"""From embedded faces to a gallery's rows, and from a photo's old rows to its new ones."""

from collections.abc import Sequence

import numpy as np

from captionface.errors import WeightsError
from captionface.faces.boxes import overlaps
from captionface.faces.finder import Face
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.thresholds import Thresholds
from captionface.gallery.names import rank
from captionface.gallery.record import HALF, SINGLE, StoredFace, vectors_of
from captionface.pipeline import CaptionFace
from captionface.text.description import Description

SAME_PICTURE = 0.9  # a cosine that an edit leaves a face above, and that impostors do not reach, even among infants
SAME_PLACE = 0.4  # intersection over union; two detectors' boxes of one face differ a little


def thresholds_if_any(model: CaptionFace) -> Thresholds | None:
    """Return the model's thresholds, or None for weights that are not calibrated, which may still fill a gallery."""
    try:
        return model.thresholds
    except WeightsError:
        return None


def embed_found(model: CaptionFace, faces: Sequence[Face], captions: Sequence[str | None] = ()) -> list[StoredFace]:
    """Embed faces that the detector found, with a caption or None for each, and return their rows."""
    rows = stored_faces(model.embed_faces(faces, captions or [None] * len(faces)), range(len(faces)))
    return [row._replace(main=face.is_main) for row, face in zip(rows, faces, strict=True)]


def stored_faces(embedded: Embeddings, rows: range) -> list[StoredFace]:
    """Return the rows for the faces of one photo. The first is taken for the main one."""
    part = slice(rows.start, rows.stop)
    details, vectors = embedded.details[part], embedded.embeddings[part].astype(HALF)
    points = np.hstack([embedded.boxes[part], details["landmarks"].reshape(-1, 10)]).astype(SINGLE)
    columns = zip(points, details["damage"].tolist(), details["attributes"], vectors, strict=True)
    faces = [
        StoredFace(i == 0, None, where.tobytes(), severity, attributes.tobytes(), vector.tobytes())
        for i, (where, severity, attributes, vector) in enumerate(columns)
    ]
    if embedded.originals is not None:
        originals = zip(faces, embedded.originals[part].astype(HALF), strict=True)
        faces = [face._replace(origin=embedded.origin, original=original.tobytes()) for face, original in originals]
    return list(map(captioned, faces, embedded.captions[part], strict=True))


def captioned(face: StoredFace, caption: str | None) -> StoredFace:
    """Return the face with this caption, whose statements replace the estimates of the same attributes."""
    if not caption:
        return face
    probabilities = np.frombuffer(face.attributes, HALF).copy()
    if description := Description.read(caption):
        probabilities = description.applied(probabilities)
    return face._replace(caption=caption, attributes=probabilities.tobytes())


def inherit(new: StoredFace, old: StoredFace) -> StoredFace:
    """Return a face with the caption and the person of its earlier self, unless its own outrank them."""
    if rank(old.source) > rank(new.source):
        new = new._replace(person=old.person, source=old.source, name=old.name)
    return new if new.caption else captioned(new, old.caption)


def same_faces(
    new: Sequence[StoredFace], old: Sequence[StoredFace], thresholds: Thresholds | None
) -> list[tuple[int, int]]:
    """Pair the faces of a photo before and after an edit, one to one, by their vectors."""
    return best_pairs(likeness(new, old, thresholds)) if new and old else []


def likeness(new: Sequence[StoredFace], old: Sequence[StoredFace], thresholds: Thresholds | None) -> np.ndarray:
    """Return the cosines [new, old] of the pairs that match at the strictest calibrated rate, and 0 for the others."""
    a, b, limits = vectors_of(new), vectors_of(old), np.array(SAME_PICTURE)
    if thresholds:
        first = thresholds.assess(a, np.array([face.damage for face in new]))
        second = thresholds.assess(b, np.array([face.damage for face in old]))
        limits = thresholds.between(first, second, thresholds.fars[0]).clip(max=SAME_PICTURE)
    return np.where((cosines := a @ b.T) > limits, cosines, 0)


def at_same_places(new: np.ndarray, old: np.ndarray) -> list[tuple[int, int]]:
    """Pair the boxes [n, 4] and the boxes [m, 4] that show the same faces of a picture, one to one."""
    return best_pairs(overlaps(new, old) - SAME_PLACE)


def best_pairs(scores: np.ndarray) -> list[tuple[int, int]]:
    """Pair rows and columns one to one, the highest score first. Only a positive score makes a pair."""
    pairs: dict[int, int] = {}
    for i, j in sorted(np.argwhere(scores > 0).tolist(), key=lambda pair: -scores[pair[0], pair[1]]):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return list(pairs.items())
