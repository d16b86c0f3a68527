"""From embedded faces to a gallery's rows, and from a photo's old rows to its new ones."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from captionface.faces.boxes import overlaps
from captionface.fusion.embeddings import Embeddings
from captionface.gallery.record import HALF, SINGLE, StoredFace, stacked
from captionface.text.description import Description

SAME_PERSON = 0.7  # an edit leaves a face far above this, and a name must never pass to a stranger
SAME_PLACE = 0.4  # intersection over union; two detectors' boxes of one face differ a little


def stored_faces(embedded: Embeddings, rows: range) -> list[StoredFace]:
    """The faces of one photo. The first is taken for the main one."""
    part = slice(rows.start, rows.stop)
    details, vectors = embedded.details[part], embedded.embeddings[part].astype(HALF)
    points = np.hstack([embedded.boxes[part], details["landmarks"].reshape(-1, 10)]).astype(SINGLE)
    columns = zip(points, details["damage"].tolist(), details["attributes"], vectors, strict=True)
    faces = [
        StoredFace(None, i == 0, None, None, where.tobytes(), severity, attributes.tobytes(), vector.tobytes())
        for i, (where, severity, attributes, vector) in enumerate(columns)
    ]
    if embedded.originals is not None:
        originals = zip(faces, embedded.originals[part].astype(HALF), strict=True)
        faces = [face._replace(origin=embedded.origin, original=original.tobytes()) for face, original in originals]
    return list(map(captioned, faces, embedded.captions[part]))


def captioned(face: StoredFace, caption: str | None) -> StoredFace:
    """The face with this caption, whose statements replace the estimates of the same attributes."""
    if not caption:
        return face
    probabilities = np.frombuffer(face.attributes, HALF).copy()
    if description := Description.read(caption):
        probabilities[description.attributes] = description.present
    return face._replace(caption=caption, attributes=probabilities.tobytes())


def inherit(new: Sequence[StoredFace], old: Sequence[StoredFace], same_pixels: bool) -> list[StoredFace]:
    """The new faces, each with the name and caption of the old one that it is, where it has none of its own.

    In a photo that has not changed, an old face that was not taken again stays as well.
    """
    faces, left = list(new), dict(enumerate(old))
    for i, j in counterparts(new, old, same_pixels):
        faces[i] = captioned(new[i], new[i].caption or old[j].caption)._replace(person=new[i].person or old[j].person)
        del left[j]
    return faces + [face._replace(main=False) for face in left.values() if same_pixels]


def counterparts(new: Sequence[StoredFace], old: Sequence[StoredFace], same_pixels: bool) -> list[tuple[int, int]]:
    """One to one: by their places in an unchanged photo, and by their vectors in an edited one."""
    if not new or not old:
        return []
    if same_pixels:
        return at_same_places(np.stack([face.box for face in new]), np.stack([face.box for face in old]))
    a, b = (stacked([face.vector for face in faces]).astype(np.float32) for faces in (new, old))
    return _best_pairs(a @ b.T - SAME_PERSON)


def at_same_places(new: np.ndarray, old: np.ndarray) -> list[tuple[int, int]]:
    """One to one, the indices of boxes [n, 4] and boxes [m, 4] that show the same faces of a picture."""
    return _best_pairs(overlaps(new, old) - SAME_PLACE)


def _best_pairs(likeness: np.ndarray) -> list[tuple[int, int]]:
    pairs: dict[int, int] = {}
    for i, j in sorted(np.argwhere(likeness > 0).tolist(), key=lambda pair: -likeness[pair[0], pair[1]]):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return list(pairs.items())
