import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from captionface import ImageError, NoFaceError
from captionface.encoders.source import DEFAULT_SOURCE
from captionface.faces.align import TEMPLATE, align, similarity
from captionface.faces.finder import InputOptions
from captionface.io.images import expand, load_image


@pytest.fixture(scope="module")
def likeness(finder, portrait):
    encoder = DEFAULT_SOURCE.graph("cpu")
    clean = encoder(finder.find(portrait)[0].crop[None])[0][0]
    return lambda face: float(encoder(face.crop[None])[0][0] @ clean)


def rotated(orientation, undo):
    def save(picture, path):
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture.transpose(undo).save(path, exif=exif.tobytes(), quality=95)

    return save


def deep_grey(white, kind=np.uint16):
    return lambda p, path: Image.fromarray((np.asarray(p.convert("L")) / 255 * white).astype(kind)).save(path)


def hidden_border(picture, path):
    pixels = np.array(picture.convert("RGBA"))
    pixels[:, :30] = np.random.default_rng(0).integers(0, 256, pixels[:, :30].shape) * [1, 1, 1, 0]
    Image.fromarray(pixels).save(path)


SAVED_AS = {
    "mirrored.jpg": rotated(2, Image.Transpose.FLIP_LEFT_RIGHT),
    "upside-down.jpg": rotated(3, Image.Transpose.ROTATE_180),
    "turned-left.jpg": rotated(6, Image.Transpose.ROTATE_90),
    "turned-right.webp": rotated(8, Image.Transpose.ROTATE_270),
    "turned.png": rotated(6, Image.Transpose.ROTATE_90),
    "turned.tif": lambda p, path: p.transpose(Image.Transpose.ROTATE_90).save(path, tiffinfo={0x0112: 6}),
    "turned.heic": rotated(6, Image.Transpose.ROTATE_90),
    "grey.jpg": lambda p, path: p.convert("L").save(path),
    "grey-16.png": deep_grey(65535),
    "grey-12.tif": deep_grey(4095),
    "float.tif": deep_grey(1, np.float32),
    "colour-16.png": lambda p, path: cv2.imwrite(str(path), np.asarray(p)[..., ::-1].astype(np.uint16) * 257),
    "colour-16.tif": lambda p, path: cv2.imwrite(str(path), np.asarray(p)[..., ::-1].astype(np.uint16) * 257),
    "alpha.png": hidden_border,
    "palette.png": lambda p, path: p.quantize(256).save(path),
    "palette.gif": lambda p, path: p.save(path),
    "cmyk.jpg": lambda p, path: p.convert("CMYK").save(path, quality=95),
    "plain.webp": lambda p, path: p.save(path, quality=95),
    "plain.tiff": lambda p, path: p.save(path, compression="tiff_lzw"),
    "plain.heic": lambda p, path: p.save(path, quality=95),
    "plain.avif": lambda p, path: p.save(path, quality=95),
    "UPPER.JPG": lambda p, path: p.save(path, quality=95),
    "really-a-png.jpg": lambda p, path: p.save(path, "PNG"),
    "写真 é.png": lambda p, path: p.save(path),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_photo_gives_the_same_face_however_it_was_saved(name, tmp_path, finder, portrait, likeness):
    SAVED_AS[name](Image.fromarray(portrait), tmp_path / name)
    (path,) = expand(tmp_path)
    (face,) = finder.find(path, InputOptions("all"))
    assert face.box == pytest.approx(finder.find(portrait)[0].box, abs=6)
    assert likeness(face) > (0.8 if name.startswith(("grey", "float")) else 0.9)


def test_a_25_megapixel_photo_gives_one_face_in_its_own_coordinates(finder, portrait, likeness):
    (face,) = finder.find(
        cv2.resize(portrait, None, fx=16.5, fy=16.5, interpolation=cv2.INTER_CUBIC), InputOptions("all")
    )
    assert np.array(face.box) / 16.5 == pytest.approx(finder.find(portrait)[0].box, abs=8)
    assert likeness(face) > 0.9


@pytest.mark.parametrize("zoom", [0.5, 1, 2.5, 4, 12])
def test_a_face_that_fills_the_frame_is_found(zoom, finder, portrait, likeness):
    x1, y1, x2, y2 = map(round, finder.find(portrait)[0].box)
    (face,) = finder.find(
        cv2.resize(portrait[y1:y2, x1:x2], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), InputOptions("all")
    )
    assert likeness(face) > 0.75


def test_a_group_photo_gives_every_face_large_and_small(finder, portrait):
    photo = np.full((3000, 4000, 3), 128, np.uint8)
    x1, y1, x2, y2 = finder.find(portrait)[0].box
    centres = []
    for zoom, x, y in [(8, 1000, 500), (3, 20, 20), (1.5, 20, 1200), (0.6, 20, 2000), (0.25, 3700, 100)]:
        patch = cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        photo[y : y + patch.shape[0], x : x + patch.shape[1]] = patch
        centres.append((x + zoom * (x1 + x2) / 2, y + zoom * (y1 + y2) / 2, zoom))
    faces = sorted(finder.find(photo, InputOptions("all")), key=lambda face: face.box[0] - face.box[2])
    assert len(faces) == len(centres)
    for face, (x, y, zoom) in zip(faces, centres, strict=True):
        assert np.reshape(face.box, (2, 2)).mean(axis=0) == pytest.approx((x, y), abs=12 * zoom)
    assert finder.find(photo)[0].box == faces[0].box


def test_the_main_face_is_lfws_labelled_person(finder, data):
    rows = [line.split("\t") for line in (data / "lfw/landmarks5.tsv").read_text().splitlines()]
    crowded = 0
    for name, *points in rows:
        (face,) = finder.find(data / "lfw/lfw" / name)
        assert face.box[0] < float(points[4]) < face.box[2] and face.box[1] < float(points[5]) < face.box[3], name
        crowded += face.faces_in_image > 1
    assert crowded > 20


def test_alignment_agrees_with_opencvs(finder, portrait):
    (face,) = finder.find(portrait)
    matrix = cv2.estimateAffinePartial2D(face.landmarks, TEMPLATE, ransacReprojThreshold=100, refineIters=100)[0]
    assert similarity(face.landmarks, TEMPLATE) == pytest.approx(matrix, abs=1e-2)
    assert np.abs(face.crop.astype(int) - cv2.warpAffine(portrait, matrix, (112, 112))).mean() < 0.5


def test_a_large_face_is_averaged_down_and_does_not_alias():
    stripes = np.zeros((1200, 1200, 3), np.uint8)
    stripes[::2] = 200
    assert np.abs(align(stripes, TEMPLATE * 9.3 + 40).astype(int) - 100).max() < 20


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    size = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", zlib.compress(b"\0"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a shopping list", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (png_header(14200, 14200), "200 megapixels"),
        (png_header(90000, 90000), "200 megapixels"),
        (png_header(14000, 14000), "damaged"),  # just under the limit, so it is decoded
    ],
)
def test_a_bad_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(ImageError, match=rf"bad\.png: .*{cause}"):
        load_image(tmp_path / "bad.png")


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (4000, 3), (300, 300)])
def test_an_image_without_a_face_is_an_error(shape, finder):
    with pytest.raises(NoFaceError):
        finder.find(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))


def test_a_small_face_is_aligned_nearly_as_a_large_one(finder, celeba):
    errors = []
    for photo in celeba["test"][:24]:
        image = load_image(photo.path)
        (large,) = finder.find(image)
        scale = 24 / (large.box[3] - large.box[1])
        (small,) = finder.find(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        truth, matrix = (large.landmarks + 0.5) * scale - 0.5, similarity(small.landmarks, TEMPLATE)
        moved = np.column_stack([truth, np.ones(5)]) @ (matrix - similarity(truth, TEMPLATE)).T
        errors.append(np.linalg.norm(moved, axis=1).mean())
    assert np.mean(errors) < 3.5  # pixels of the aligned crop; without the second look, about twice that
