import numpy as np
import pytest
import torch

from captionface import UsageError
from captionface.faces import degrade


@pytest.fixture(scope="module")
def crop(portrait):
    return np.ascontiguousarray(portrait[60:172, 100:212])


def error(a, b):
    return np.abs(a.astype(int) - b).mean()


def test_16px_is_an_area_shrink_and_a_bicubic_enlargement(crop):
    small = crop.reshape(16, 7, 16, 7, 3).mean(axis=(1, 3)).round().astype(np.uint8)
    large = torch.nn.functional.interpolate(torch.tensor(small).permute(2, 0, 1)[None].float(), 112, mode="bicubic")
    assert error(degrade.named("16px")(crop, None), large[0].permute(1, 2, 0).clip(0, 255).numpy()) < 0.3


def test_turbulence_grows_with_its_level(crop):
    degradation = [
        np.mean([error(crop, degrade.named(f"turbulence{level}")(crop, np.random.default_rng(s))) for s in range(20)])
        for level in (1, 2, 3)
    ]
    assert degradation[0] < degradation[1] < degradation[2]


def test_the_pupils_phase_has_nolls_variance_after_tilt():
    modes = degrade._pupil_modes()[1]
    assert (modes**2).sum() / len(modes) == pytest.approx(0.134, rel=0.1)


def test_blurs_keep_brightness_and_have_their_stated_size():
    line = np.zeros((41, 41, 3), np.uint8)
    line[:, 20] = 255
    across = degrade.motion_blur(line, 15, 0)[20, :, 0]
    assert np.count_nonzero(across) == 15
    assert across.sum() == 255
    assert np.array_equal(degrade.motion_blur(line, 15, np.pi / 2), line)
    assert np.count_nonzero(degrade.defocus(line, 5)[20, :, 0]) == 11


def test_noise_has_its_stated_size_and_jpeg_keeps_the_colour_order():
    grey = np.full((200, 200, 3), 128, np.uint8)
    assert degrade.sensor_noise(grey, 10, np.random.default_rng(0)).std() == pytest.approx(10, rel=0.02)
    red = np.full((16, 16, 3), (200, 30, 30), np.uint8)
    assert error(degrade.jpeg(red, 80), red) < 2


def test_random_damage_depends_on_the_seed_alone(crop):
    first, again = ([degrade.random_degradation(crop, np.random.default_rng(s)) for s in range(200)] for _ in range(2))
    assert np.array_equal(first, again)
    assert {(image.shape, image.dtype) for image in first} == {(crop.shape, crop.dtype)}
    assert len({image.tobytes() for image in first}) > 150


@pytest.mark.parametrize("name", ["16", "0px", "turbulence4", ""])
def test_an_unknown_damage_is_refused(name):
    with pytest.raises(UsageError):
        degrade.named(name)


@pytest.mark.parametrize("name", degrade.UNSEEN)
def test_unseen_damage_does_harm_and_training_never_uses_it(name, crop, monkeypatch):
    degraded = degrade.named(name)(crop, np.random.default_rng(0))
    assert degraded.shape == crop.shape
    assert degraded.dtype == np.uint8
    assert error(degraded, crop) > 3
    monkeypatch.delattr(degrade, name)
    for seed in range(100):
        degrade.random_degradation(crop, np.random.default_rng(seed))


def test_occlusion_covers_the_mouth_and_leaves_the_eyes():
    for seed in range(20):
        covered = (degrade.occlusion(np.zeros((112, 112, 3), np.uint8), np.random.default_rng(seed)) > 0).any(axis=2)
        assert covered[80:100, 38:74].all()
        assert not covered[:54].any()
