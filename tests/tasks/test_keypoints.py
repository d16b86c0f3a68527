"""Keypoints: readers, augmentation, training, and the shipped network."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from captionface import DataError
from captionface.datasets.cache.frames import WIDE
from captionface.faces import augment
from captionface.faces.align import TEMPLATE
from captionface.io.images import load_image
from captionface.tasks.keypoints.data import read_keypoints
from captionface.tasks.keypoints.predictor import SCHEMES, point_errors
from captionface.tasks.keypoints.train import KeypointConfig, KeypointTask
from captionface.training.config import load_config
from captionface.training.loop import train
from tests.reports.test_reports import Page

CONFIGS = Path(__file__).parents[2] / "configs"


def shapes_of(root, layout):
    return [shape for split in read_keypoints(root, layout).values() for shape in split]


@pytest.mark.parametrize(("folder", "layout"), [("lfpw", "ibug"), ("imm", "imm")])
def test_a_mirror_swaps_each_point_with_its_counterpart(folder, layout, data):
    scheme = SCHEMES[layout]
    points = np.array([shape.points @ [1, 1j] for shape in shapes_of(data / folder, layout)])
    left, right = points[:, scheme.eye_corners].T
    mean = ((points - (left + right)[:, None] / 2) / (right - left)[:, None]).mean(axis=0)
    assert abs(mean + mean[list(scheme.mirror)].conj()).max() < 0.2
    assert [scheme.mirror[i] for i in scheme.mirror] == list(range(len(mean)))
    assert SCHEMES["ibug"].mirror[48:] == (
        54,
        53,
        52,
        51,
        50,
        49,
        48,
        59,
        58,
        57,
        56,
        55,
        64,
        63,
        62,
        61,
        60,
        67,
        66,
        65,
    )


def test_dlibs_xml_reads_as_the_pts_files_do(data, tmp_path):
    splits = read_keypoints(data / "lfpw", "ibug")
    assert len(splits["test"]) == 6
    assert all(shape.path.parent.name == "testset" for shape in splits["test"])
    for name, shapes in (("train", splits["train"] + splits["validation"]), ("test", splits["test"])):
        images = ""
        for shape in shapes:
            parts = [f"<part name='{i:02}' x='{x}' y='{y}'/>" for i, (x, y) in enumerate(shape.points)]
            images += f"<image file='{shape.path}'><box top='1' left='1'>{''.join(parts[::-1])}</box></image>"
        (tmp_path / f"labels_{name}.xml").write_text(
            f"<?xml version='1.0' encoding='ISO-8859-1'?><dataset>{images}</dataset>"
        )
    (tmp_path / "labels.xml").write_text("both again")
    again = read_keypoints(tmp_path, "dlib")
    assert np.array_equal([s.points for s in again["test"]], [s.points for s in splits["test"]])
    assert sum(map(len, again.values())) == 12


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 300), st.integers(0, 30), st.binary(max_size=6) | st.text("0123456789. -\ne").map(str.encode))
def test_an_edited_pts_file_is_read_or_refused_with_its_name(data, tmp_path, at, cut, patch):
    content = (data / "lfpw/testset/image_0060.pts").read_bytes()
    (tmp_path / "a.png").touch()
    (tmp_path / "a.pts").write_bytes(content[:at] + patch + content[at + cut :])
    try:
        assert shapes_of(tmp_path, "ibug")[0].points.shape == (68, 2)
    except DataError as error:
        assert "a.pts" in str(error)


@pytest.fixture
def imm(data, face_models, tmp_path):
    """The sample's first person for training and its second for validation."""
    (folder := tmp_path / "imm").mkdir()
    for file in (data / "imm").iterdir():
        shutil.copyfile(file, folder / file.name.replace("02-", "29-"))
    return [f"data={folder}", f"run={tmp_path / 'run'}", "warmup_steps=2"]


def test_augmentation_moves_the_points_with_the_picture(imm, monkeypatch):
    task = KeypointTask(load_config(KeypointConfig, CONFIGS / "keypoints-imm.yaml", imm))
    for name in ("vary_colours", "cover_patch"):
        monkeypatch.setattr(augment, name, lambda image, rng: image)
    wide = np.zeros((len(task.frames), WIDE, WIDE, 3), np.uint8)
    for picture, points in zip(wide, task.points, strict=True):
        for point, colour in ((13, (255, 0, 0)), (21, (0, 255, 0))):
            cv2.circle(picture, points[point].round().astype(int).tolist(), 3, colour, -1)
    task.frames.wide = wide.__getitem__
    batch = task.batch(0, np.random.default_rng(0))
    x, y = batch["points"].round().long()[:, [13, 21]].permute(2, 1, 0)
    first, second = (batch["frames"][range(24), y[i], x[i]] for i in (0, 1))
    assert (first.amax(1) > 200).all()
    assert (first.argmax(1) != second.argmax(1)).all()
    assert (x[0] > x[1]).all()  # the same eye is on the same side, mirrored or not
    assert 5 < first.argmax(1).sum() < 19


@pytest.mark.parametrize("recipe", ["keypoints-nose", "keypoints-imm"])
def test_a_recipe_learns_and_draws_its_report(recipe, imm, tmp_path):
    settings = [*imm, "steps=80", "validate_every=40", "rotation=5"]
    early, late = train(KeypointTask, load_config(KeypointConfig, CONFIGS / f"{recipe}.yaml", settings))
    assert late["loss/distance"] < 0.85 * early["loss/distance"]
    headings = Page(tmp_path / "run/report.html").headings
    assert all(part in headings for part in ("Learning curves", "Best cases", "Worst errors", "first layer's filters"))


def test_the_error_is_in_units_of_the_eye_corners_distance():
    truth = np.zeros((1, 68, 2))
    truth[0, 45, 0] = 50
    assert point_errors(truth + [3, 4], truth, SCHEMES["ibug"]) == pytest.approx(0.1)  # noqa: RUF005


def test_the_shipped_network_beats_the_mean_shape(run, model, data):
    mean, ours = run("captionface", "evaluate", "keypoints", data / "lfpw", "--json").records
    assert ours["error"] < 0.055 < mean["error"]
    assert not ours["undetected"]
    assert "other points" in run("captionface", "evaluate", "keypoints", data / "imm", "--layout", "imm").stderr


def test_keypoints_are_places_in_the_upright_photo_whatever_its_size(model, collins, crops, tmp_path):
    def points(image, **options):
        return np.array(model.analyze(image, only=["keypoints"], **options)[0].keypoints)

    pixels, exif = load_image(collins), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(cv2.resize(pixels, None, fx=4, fy=4))).save(tmp_path / "turned.jpg", exif=exif)
    assert abs(points(tmp_path / "turned.jpg") / 4 - points(collins)).mean() < 1.5
    assert points(collins)[36:42].mean(0) == pytest.approx(model.finder.find(collins)[0].landmarks[0], abs=4)
    assert points(crops[0], aligned=True)[[48, 54]] == pytest.approx(TEMPLATE[3:], abs=8)


def test_draw_marks_a_copy_and_replaces_no_input(run, model, collins, tmp_path):
    shutil.copyfile(collins, photo := tmp_path / "a.jpg")
    (record,) = run("captionface", "analyze", photo, "--draw", tmp_path, "--json").records
    x, y = np.round(record["keypoints"]).astype(int).T
    greener = load_image(tmp_path / "a.analysis.jpg")[y, x].astype(int) - load_image(photo)[y, x]
    assert len(x) == 68
    assert np.median(greener[:, 1] - greener[:, 0]) > 60
    result = run("captionface", "analyze", tmp_path, "--draw", tmp_path)
    assert result.exit_code == 2
    assert "would be replaced" in result.stderr
    assert photo.read_bytes() == collins.read_bytes()
