"""Follow the faces of a video, and pool each track into one face."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from captionface.errors import NoFaceError
from captionface.faces.boxes import centres, sides
from captionface.faces.finder import Face, InputOptions
from captionface.fusion.thresholds import Assessment, Thresholds
from captionface.gallery.entries import SAME_PICTURE, best_pairs, embed_found
from captionface.gallery.record import HALF, StoredFace, vectors_of
from captionface.io.video import sample_frames
from captionface.pipeline import CaptionFace
from captionface.runtime.threads import in_order, workers

GAP = 1.5  # seconds for which a track waits for its face to be seen again
NEAR_FAR = 1e-3  # the false accept rate for a face within its own size of where the track was


class Track:
    """One face through consecutive frames. Only its sums, its best frame and its last are kept."""

    def __init__(self, face: StoredFace) -> None:
        self._since, self._best, self.last = face.time, face, face
        self._vectors, self._severity, self._weights = np.zeros_like(vectors_of([face])[0]), 0.0, 0.0
        self.extend(face)

    def extend(self, face: StoredFace) -> None:
        """Add the face in a later frame. The better the frame, the more it counts."""
        weight = max(1 - face.damage, 0.05) ** 2
        self._vectors += weight * vectors_of([face])[0]
        self._severity, self._weights = self._severity + weight * face.damage, self._weights + weight
        self._best, self.last = min(self._best, face, key=lambda one: one.damage), face

    @property
    def pooled(self) -> StoredFace:
        """The mean vector and severity, with the box, time and estimates of the best frame."""
        vector = (self._vectors / np.linalg.norm(self._vectors)).astype(HALF).tobytes()
        severity, until = self._severity / self._weights, self.last.time
        return self._best._replace(vector=vector, damage=severity, main=False, since=self._since, until=until)


def follow_faces(model: CaptionFace, path: str) -> list[StoredFace]:
    """Return a pooled face for each track of a video, in the order in which they begin. The longest is the main one.

    Raises:
        ImageError: The video cannot be read.
        NoFaceError: It shows no face.
        WeightsError: The model has no thresholds.
    """
    thresholds, options, _ = model.thresholds, InputOptions("all"), model.finder.detector

    def found_in(sample: tuple[float, np.ndarray]) -> tuple[float, list[Face]]:
        try:
            return sample[0], [replace(face, image=path) for face in model.finder.find(sample[1], options)]
        except NoFaceError:
            return sample[0], []

    frames, tracks, current = sample_frames(path), list[Track](), list[Track]()
    while samples := list(in_order(found_in, islice(frames, 2 * workers()))):  # a few at a time, as frames are large
        rows = iter(embed_found(model, [face for _, found in samples for face in found]))
        for time, found in samples:
            faces = [next(rows)._replace(time=time) for _ in found]
            current = [track for track in current if time - (track.last.time or 0) <= GAP]
            continued = dict(_continued(faces, current, thresholds)) if faces and current else {}
            for row, face in enumerate(faces):
                if row in continued:
                    current[continued[row]].extend(face)
                else:
                    tracks.append(Track(face))
                    current.append(tracks[-1])
    if not (faces := [track.pooled for track in tracks]):
        raise NoFaceError(f"{path}: no face found")
    longest = max(faces, key=lambda face: (face.until or 0) - (face.since or 0))
    return [face._replace(main=face is longest) for face in faces]


def _continued(faces: Sequence[StoredFace], tracks: Sequence[Track], thresholds: Thresholds) -> list[tuple[int, int]]:
    """Pair a frame's faces with tracks. A place alone never does it, since a cut may put someone else there."""
    new, margins = vectors_of(faces), []
    boxes, last = np.stack([face.box for face in faces]), np.stack([track.last.box for track in tracks])
    near = np.linalg.norm(centres(boxes)[:, None] - centres(last), axis=-1) < sides(last)

    def assess(some: Sequence[StoredFace]) -> Assessment:
        assessed = thresholds.assess(vectors_of(some), np.array([face.damage for face in some]))
        return replace(assessed, classes=0 * assessed.classes)  # an infant can be followed, if not identified

    assessed = assess(faces)
    for old in ([track.last for track in tracks], [track.pooled for track in tracks]):
        held = assess(old)
        loose, strict = (thresholds.between(assessed, held, far) for far in (NEAR_FAR, thresholds.fars[0]))
        margins.append(new @ vectors_of(old).T - np.where(near, loose, strict).clip(max=SAME_PICTURE))
    return best_pairs(np.maximum(*margins))
