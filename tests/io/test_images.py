import io
import os
import threading
import zipfile

import numpy as np
import pytest
from PIL import Image

from captionface import ImageError
from captionface.io.images import load_image, load_reduced, name_of
from tests.faces.test_finder import png_header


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


def jpeg_of(pixels, **options):
    Image.fromarray(pixels).save(content := io.BytesIO(), "JPEG", **options)
    return content.getvalue()


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"restart_marker_rows": 1}, {"progressive": True}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(options, portrait, tmp_path):
    whole, path = jpeg_of(portrait, **options), tmp_path / "a.jpg"
    for missing in (1, 2):
        path.write_bytes(whole[:-missing])
        assert np.array_equal(load_image(path), load_image(whole))
        assert np.array_equal(*(load_reduced(one, lambda *_: 0.25).pixels for one in (whole[:-missing], whole)))
    for kept in range(700, len(whole) - 100, 397):
        with pytest.raises(ImageError, match="damaged"):
            load_image(whole[:kept])


def test_a_heic_is_never_read_from_its_preview(portrait, tmp_path):
    Image.fromarray(portrait[:200, :300]).save(path := tmp_path / "a.heic", thumbnails=[210])
    with Image.open(path) as picture:
        assert picture.info["thumbnails"] == [210]
    pixels, scale, size = load_reduced(path, lambda *_: 0.5)
    assert (pixels.shape, scale, size) == ((200, 300, 3), 1, (300, 200))


def test_a_raw_file_is_not_mistaken_for_its_preview(portrait, tmp_path):
    Image.fromarray(portrait).save(tmp_path / "a.dng", "TIFF", tiffinfo={254: 1})
    (tmp_path / "b.cr3").write_bytes(b"\0\0\0\x18ftypcrx " + bytes(99))
    for name in ("a.dng", "b.cr3"):
        with pytest.raises(ImageError, match=f"{name}: a camera's RAW file"):
            load_image(tmp_path / name)


@pytest.mark.parametrize("size", [(6_000_000, 1), (1, 1_000_000), (32_001, 1), (100_001, 100)])
def test_a_long_thin_strip_is_refused_before_it_is_decoded(size):
    with pytest.raises(ImageError, match="times as long as it is wide"):
        load_image(png_header(*size))


def test_bytes_and_open_files_give_the_files_pixels(collins, tmp_path):
    expected, content = load_image(collins), collins.read_bytes()
    (just_written := io.BytesIO()).write(content)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jpg", content)
    with collins.open("rb") as file, zipfile.ZipFile(tmp_path / "a.zip") as archive, archive.open("a.jpg") as member:
        images = [content, bytearray(content), memoryview(content), just_written, member, file, file]
        for image in images:
            assert np.array_equal(load_image(image), expected)
        assert list(map(name_of, images)) == ["<image>"] * 5 + [str(collins)] * 2
        assert not file.closed


def test_a_tensor_is_read_as_torchvision_makes_it(portrait):
    torch = pytest.importorskip("torch")
    channels_last = torch.tensor(portrait)
    tensor = channels_last.permute(2, 0, 1)
    for image in (channels_last, tensor, (tensor / 255).requires_grad_(), tensor.half() / 255):
        assert np.array_equal(load_image(image), portrait)
    assert np.array_equal(load_image(tensor[:1])[..., 2], portrait[..., 0])
    for image in (tensor / 127.5 - 1, tensor.float(), tensor * torch.nan, tensor.long(), tensor[None]):
        with pytest.raises(ImageError, match="<array>: "):
            load_image(image)


def test_what_is_no_image_gets_one_short_line(collins):
    with collins.open() as text:
        causes = [(bytes(10**5), "not an image"), (b"", "empty"), (text, "as text"), (None, "NoneType")]
        for image, cause in [*causes, ("A" * 10**5, "too long")]:
            with pytest.raises(ImageError, match=cause) as raised:
                load_image(image)
            assert len(str(raised.value)) < 200
    with collins.open("rb") as file:
        pass
    with pytest.raises(ImageError, match="closed file"):
        load_image(file)


def test_an_endless_stream_is_refused(monkeypatch):
    class Endless:
        def read(self, count):
            return bytes(count)

    monkeypatch.setattr("captionface.io.encoded.MAX_BYTES", 5_000_000)
    with pytest.raises(ImageError, match="larger than 5 MB"):
        load_image(Endless())


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_read_if_it_has_a_writer_and_never_waited_for(collins, tmp_path):
    os.mkfifo(path := tmp_path / "b.jpg")
    with pytest.raises(ImageError, match=r"b\.jpg: a pipe to which nothing was written"):
        load_image(path)
    reader, writer = os.open(path, os.O_RDONLY | os.O_NONBLOCK), path.open("wb")

    def write():
        with writer:
            writer.write(collins.read_bytes().ljust(2_000_000, b"\0"))  # more than a pipe holds

    threading.Thread(target=write, daemon=True).start()
    assert np.array_equal(load_image(path), load_image(collins))
    os.close(reader)
