"""Draw what `analyze` found on a copy of the photo."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw

from captionface.io.images import ImageInput, load_image

if TYPE_CHECKING:
    from captionface.tasks.analysis import Analysis


def draw(image: ImageInput, faces: Iterable[Analysis]) -> Image.Image:
    """Return an upright copy of the photo with each face's box, estimates, keypoints and mask drawn on it."""
    picture = Image.fromarray(load_image(image))
    pen = ImageDraw.Draw(picture)
    for face in faces:
        line = max(1, round((face.box[3] - face.box[1]) / 120))
        style = {"fill": "white", "font_size": 9 + 5 * line, "stroke_width": 1 + line // 2, "stroke_fill": "black"}
        pen.rectangle(face.box, outline="white", width=line)
        words = ", ".join(str(word) for word in (face.gender, face.age, face.expression) if word is not None)
        pen.text((face.box[0], max(face.box[1] - line, 12 + 6 * line)), words, anchor="ld", **style)  # type: ignore[arg-type]
        for point in face.keypoints or ():
            pen.circle(point, line, fill="lime")
        if face.mask:
            x1, y1, x2, y2 = face.mask.box
            pen.rectangle((x1, y1, max(x1, x2), max(y1, y2)), outline="cyan", width=line)
            pen.text((x1, y2 + line), face.mask.type, **style)  # type: ignore[arg-type]
    return picture
