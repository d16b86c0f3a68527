"""The detector on real photos that it was not trained on, its geometry, and the training of its two stages."""

import shutil

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from captionface import CaptionFace, NoFaceError
from captionface.datasets.splits import train_or_validation
from captionface.datasets.wider import read_wider_val
from captionface.faces.align import TEMPLATE, roll
from captionface.faces.boxes import centres, extents, moved_boxes, overlaps
from captionface.faces.candidates import BOX, LANDMARKS, STRIDES, from_grids
from captionface.faces.detect import Detector, detector_files
from captionface.faces.detector.data import pet_photos
from captionface.faces.detector.network import YuNet
from captionface.faces.detector.train import WINDOW, DetectorConfig, DetectorTask, cell_targets
from captionface.faces.finder import InputOptions
from captionface.faces.frame import moved
from captionface.faces.refiner.predictor import CROP, FACE, crop_matrix, cut
from captionface.faces.refiner.train import RefinerConfig, RefinerTask
from captionface.io.images import load_image
from captionface.runtime import graphs, weights
from captionface.runtime.store import locate
from captionface.training.loop import train


def turned(image, degrees):
    """The whole image on a larger canvas, and the matrix that put it there."""
    side, centre = int(np.hypot(*image.shape[:2])), (np.array(image.shape[1::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D(tuple(centre), degrees, 1)
    matrix[:, 2] += (side - 1) / 2 - centre
    return cv2.warpAffine(image, matrix, (side, side), borderValue=(128,) * 3), matrix


@pytest.mark.parametrize("degrees", [45, 90, 135, 180, 270, 330])
def test_a_turned_face_is_found_in_place_and_read_upright(degrees, model, collins, hopper):
    pictures = []
    for image in map(load_image, (collins, hopper)):
        picture, matrix = turned(image, degrees)
        upright, face = (model.analyze(one, only=["keypoints"])[0] for one in (image, picture))
        side = upright.box[3] - upright.box[1]
        assert overlaps(np.array([face.box]), moved_boxes(np.array([upright.box]), matrix)) > 0.7
        assert np.linalg.norm(face.keypoints - moved(np.array(upright.keypoints), matrix), axis=1).mean() < 0.04 * side
        verdict = model.verify(image, picture)
        assert verdict.match
        assert verdict.score > 0.85
        pictures.append(picture)
    assert model.verify(*pictures).score < 0.35


def test_pets_have_no_face(finder, data):
    photos = pet_photos(data / "pets", "test")
    found = [not isinstance(result, NoFaceError) for result in finder.find_each(photos, InputOptions())]
    assert len(photos) >= 20
    assert np.mean(found) <= 0.05


def test_crowds_are_found(finder, data):
    hits, true = [], []
    for scene in read_wider_val(data / "wider"):
        found = np.reshape([face.box for face in finder.detector.detect(load_image(scene.path))], (-1, 4))
        shared = overlaps(found, scene.boxes) >= 0.5
        hits += shared.any(axis=0)[extents(scene.boxes)[:, 1] >= 20].tolist()
        true += shared.any(axis=1).tolist()
    assert len(hits) > 20
    assert np.mean(hits) > 0.75
    assert np.mean(true) > 0.85


def test_the_published_yunet_gives_opencvs_face(portrait, face_models):
    image = np.ascontiguousarray(portrait[:256, :256])
    reference = cv2.FaceDetectorYN.create(str(locate(weights.YUNET)), "", (256, 256), 0.7)
    ((x, y, width, height, *points, _),) = reference.detect(image[..., ::-1].copy())[1]
    rows = from_grids([grid[0] for grid in graphs.on_arrays(YuNet.published())(image[None])], 0)
    assert abs(rows[:, 1:] - (x, y, x + width, y + height, *points)).max(axis=1).min() < 0.1


@pytest.mark.parametrize("size", [(32, 32), (96, 288), (256, 160)])
def test_the_exported_first_stage_matches_pytorch(size, portrait):
    image, kind = portrait[None, : size[0], : size[1]], "captionface.faces.detector.network:YuNet"
    exported, eager = (graphs.load_trained(kind, detector_files()[0], d)(image) for d in (graphs.EXACT, "torch-cpu"))
    for ours, reference in zip(exported, eager, strict=True):
        assert np.abs(ours - reference).max() < 1e-3


def test_the_exported_detector_finds_what_pytorch_does(finder, portrait):
    (ours,), (reference,) = finder.detector.detect(portrait), Detector("torch-cpu").detect(portrait)
    assert ours.landmarks == pytest.approx(reference.landmarks, abs=0.5)


@given(st.floats(-3.1, 3.1), st.floats(12, 90), st.booleans())
def test_a_candidates_crop_is_centred_upright_and_of_one_size(angle, size, mirror):
    (matrix,) = crop_matrix(np.array([[100.0, 90.0]]), np.array([size]), np.array([angle]), mirror)
    assert mirror or roll(moved(TEMPLATE / 112, matrix)) == pytest.approx(angle, abs=1e-6)
    places = np.dstack([*np.meshgrid(np.arange(200), np.arange(200)), np.zeros((200, 200))]).astype(np.float32)
    own = (np.array([[40, 20]]) - (CROP - 1) / 2) / FACE
    assert cut(places, matrix)[20, 40, :2] == pytest.approx(moved(own, matrix)[0], abs=0.1)


@given(st.floats(20, 140), st.floats(20, 140), st.floats(9, 200))
def test_a_faces_targets_decode_to_that_face(x, y, size):
    box = np.array([[x - 0.4 * size, y - size / 2, x + 0.4 * size, y + size / 2]])
    landmarks = centres(box) + size * (TEMPLATE[None] - 56) / 112
    cells = np.split(cell_targets(box, landmarks), np.cumsum([(WINDOW // stride) ** 2 for stride in STRIDES[:2]]))
    rows = from_grids([grid.reshape(WINDOW // s, -1, 15) for grid, s in zip(cells, STRIDES, strict=True)], 1)
    assert len(rows)
    assert abs(rows[BOX] - box).max() < 1e-3
    assert abs(rows[LANDMARKS] - landmarks.ravel()).max() < 1e-3


@pytest.fixture
def wider(data, tmp_path):
    """The sample's photos, and a copy of one under a name that is held out."""
    root = shutil.copytree(data / "wider", tmp_path / "wider")
    labelled = {path.stem for path in root.glob("WIDER_FACE_landmark/annotations/*.xml")}
    photo = next(p for p in sorted(root.glob("WIDER_train/images/*/*.jpg")) if f"{p.parent.name}_{p.stem}" in labelled)
    name = next(str(n) for n in range(99) if train_or_validation(f"{n}.jpg") == "validation")
    shutil.copy(photo, photo.with_stem(name))
    for file in list(root.glob(f"*/annotations/{photo.parent.name}_{photo.stem}.xml")):
        shutil.copy(file, file.with_stem(f"{photo.parent.name}_{name}"))
    return root


@pytest.mark.parametrize(("task", "config"), [(DetectorTask, DetectorConfig), (RefinerTask, RefinerConfig)])
def test_a_stage_trains_and_its_weights_replace_the_shipped_ones(task, config, wider, data, model, tmp_path):
    sets = {"data": wider, "celeba": data / "celeba", "fairface": None, "pets": None, "cub": data / "cub"}
    sizes = {"steps": 60, "validate_every": 30, "batch_size": 16, "portraits": 40, "validation_batches": 1}
    early, late = train(task, config(**sets, **sizes, run=tmp_path / "run", warmup_steps=1))
    assert late["loss/face"] < early["loss/face"]
    assert torch.isfinite(torch.tensor(late["score"]))
    own = (tmp_path / "run/best.safetensors").rename(tmp_path / f"{task.kind}.safetensors")
    assert own in detector_files(tmp_path)
    assert CaptionFace(weights=tmp_path).fingerprint != model.fingerprint
