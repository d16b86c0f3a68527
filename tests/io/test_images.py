import io

import numpy as np
import pytest
from PIL import Image

from captionface import ImageError
from captionface.io.images import expand, load_image


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "GIF", "BMP"])
def test_damaged_files_raise_only_image_errors(kind, tmp_path, portrait):
    buffer, rng, path = io.BytesIO(), np.random.default_rng(0), tmp_path / "photo"
    Image.fromarray(portrait[:96, :96]).save(buffer, kind)
    whole = np.frombuffer(buffer.getvalue(), np.uint8)
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(ImageError, match="photo: "):
        load_image(path)
    for _ in range(40):
        broken = whole.copy()
        broken[rng.integers(0, min(400, len(whole)), 3)] = rng.integers(0, 256, 3)
        path.write_bytes(broken)
        try:
            assert load_image(path).shape[2] == 3
        except ImageError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("array", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8)])
def test_an_array_that_is_not_rgb_bytes_is_refused(array):
    with pytest.raises(ImageError):
        load_image(array)


def test_a_pil_image_is_left_open_and_unchanged(collins):
    with Image.open(collins) as picture:
        assert np.array_equal(load_image(picture), np.asarray(picture))


def test_folders_give_their_photos_in_order_without_hidden_files(tmp_path):
    for name in ("b.JPG", "a/z.heic", "notes.txt", "._b.JPG", ".trash/c.jpg", "empty/x.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(expand(tmp_path)) == [tmp_path / "a/z.heic", tmp_path / "b.JPG"]
    assert list(expand([tmp_path / "empty", ""])) == [tmp_path / "empty", ""]
