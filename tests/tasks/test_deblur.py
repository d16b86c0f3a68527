"""Deblurring: its measures, the shipped network on whole photos, and the files that the command writes."""

import os
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from captionface.faces import degrade
from captionface.io.images import load_image
from captionface.metrics.restoration import psnr, ssim
from captionface.tasks.deblur import predictor as deblur
from captionface.tasks.deblur.train import DeblurConfig, DeblurTask
from captionface.training.loop import train


def test_psnr_and_ssim_equal_scikit_images(portrait):
    blurred = degrade.defocus(portrait, 3)
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
    assert psnr(blurred[None], portrait[None]) == pytest.approx([peak_signal_noise_ratio(portrait, blurred)])
    assert ssim(blurred[None], portrait[None]) == pytest.approx([structural_similarity(portrait, blurred, **options)])


@pytest.mark.parametrize("zoom", [1, 4])
def test_a_blurred_photo_of_any_size_comes_nearer_to_the_sharp_one(zoom, model, portrait):
    sharp = cv2.resize(portrait[:299, :301], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    blurred = cv2.GaussianBlur(sharp, (0, 0), 2 * zoom)
    assert cv2.PSNR(np.asarray(model.deblur(blurred)), sharp) > cv2.PSNR(blurred, sharp) + 1


def test_a_sharp_photo_comes_back_nearly_unchanged(model, collins, hopper):
    for photo in (collins, hopper):
        assert cv2.PSNR(np.asarray(model.deblur(photo)), load_image(photo)) > 40


def test_tiles_leave_no_seams(model, collins, monkeypatch):
    blurred = degrade.defocus(load_image(collins)[:401, :333], 3)
    whole = model.deblurrer.photo(blurred, None)
    monkeypatch.setattr(deblur, "TILE", 128)
    assert cv2.PSNR(model.deblurrer.photo(blurred, None), whole) > 50


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (600, 2)])
def test_a_picture_without_a_face_keeps_its_size(size, model):
    assert model.deblur(Image.new("RGB", size, "grey")).size == size


def test_the_command_replaces_its_own_output_and_nothing_else(run, model, collins, hopper, tmp_path):
    photo, other = (shutil.copyfile(source, tmp_path / source.name) for source in (collins, hopper))
    (tmp_path / "link.jpg").symlink_to(photo)
    os.link(photo, tmp_path / "same.jpg")
    for target in (photo, other, tmp_path / "link.jpg", tmp_path / "same.jpg", tmp_path / "out.txt"):
        assert run("captionface", "deblur", photo, "-o", target).exit_code == 2
    assert run("captionface", "deblur", tmp_path, "-o", tmp_path / "inside").exit_code == 2
    assert (photo.read_bytes(), other.read_bytes()) == (collins.read_bytes(), hopper.read_bytes())
    for name in ("out.png", "out.jpg", "out.webp") * 2:
        assert run("captionface", "deblur", photo, "-o", tmp_path / name).exit_code == 0
    assert run("captionface", "deblur", tmp_path / "out.png", "-o", tmp_path / "out.png").exit_code == 2


def test_a_folder_is_mirrored_upright_with_its_colours_and_without_the_bad_files(run, model, portrait, tmp_path):
    (tmp_path / "in/trip").mkdir(parents=True)
    (exif := Image.Exif())[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(np.rot90(portrait)).save(tmp_path / "in/trip/a.jpg", exif=exif, icc_profile=profile)
    Image.fromarray(portrait).save(tmp_path / "in/b.bmp")
    (tmp_path / "in/c.jpg").write_text("not a photo")
    result = run("captionface", "deblur", tmp_path / "in", "-o", tmp_path / "out", "--json")
    assert result.exit_code == 1
    assert "c.jpg: not an image" in result.stderr
    assert [record["output"] for record in result.records] == [
        f"{tmp_path}/out/b.bmp.png",
        f"{tmp_path}/out/trip/a.jpg",
    ]
    with Image.open(tmp_path / "out/trip/a.jpg") as written:
        assert written.size == portrait.shape[1::-1]
        assert written.info["icc_profile"] == profile


def test_the_benchmark_shows_a_gain_on_blurred_faces_and_little_change_on_sharp_ones(run, model, data):
    given, restored, sharp = run("captionface", "evaluate", "deblur", data / "celeba", "--json").records
    assert restored["psnr"] > given["psnr"] + 1.5
    assert restored["ssim"] > given["ssim"]
    assert sharp["psnr"] > 40


@pytest.mark.parametrize("network", ["unet", "srcnn"])
def test_training_starts_at_the_identity_and_improves_on_it(network, data, face_models, tmp_path):
    settings = {"steps": 150, "batch_size": 8, "window": 32, "warmup_steps": 5, "validation_faces": 16}
    config = DeblurConfig(data=data / "celeba", run=tmp_path, network=network, **settings)
    assert DeblurTask(config).validate()["gain"] == 0 < train(DeblurTask, config)[-1]["gain"]
