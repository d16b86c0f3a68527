import shutil

import numpy as np
import pytest
from PIL import Image

from captionface import CaptionFace
from captionface.io.images import load_image


@pytest.fixture
def photos(face_models, collins, hopper, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos/ada").mkdir(parents=True)
    Image.fromarray(np.hstack([load_image(collins), load_image(hopper)[:512]])).save("photos/a.jpg")
    shutil.copy(hopper, "photos/ada/a.jpg")
    Image.new("RGB", (200, 200), "grey").save("photos/wall.png")
    return tmp_path


def test_every_face_has_its_box_landmarks_confidence_and_a_crop_that_embeds_as_its_photo_does(photos, run):
    result = run("captionface", "detect", "photos", "--crops", "crops", "--json")
    assert result.exit_code == 1
    assert "wall.png: no face found" in result.stderr
    crops = [record["crop"] for record in result.records]
    assert crops == ["crops/a.jpg.1.png", "crops/a.jpg.2.png", "crops/ada/a.jpg.1.png"]
    for record in result.records:
        (left_eye, right_eye, nose, *mouth), box = np.array(record["landmarks"]), np.array(record["box"])
        assert left_eye[0] < nose[0] < right_eye[0]
        assert left_eye[1] < nose[1] < mouth[0][1]
        assert (box[:2] < record["landmarks"]).all()
        assert (box[2:] > record["landmarks"]).all()
        assert 0.9 < record["confidence"] <= 1
    model = CaptionFace()
    whole = model.embed("photos", face="all", on_error=lambda error: None)
    assert model.embed(crops, aligned=True).embeddings == pytest.approx(whole.embeddings, abs=1e-5)
    assert "Confidence" in run("captionface", "detect", "photos/a.jpg", "--crops", "crops").stdout


def test_the_api_gives_the_detectors_own_results_with_their_inputs_position(photos, finder):
    failed, model = [], CaptionFace()
    faces = model.detect(["photos/wall.png", "photos/a.jpg"], on_error=failed.append)
    assert [(face.index, face.is_main) for face in faces] == [(1, True), (1, False)]
    assert [error.index for error in failed] == [0]
    assert [face.confidence for face in faces] == [d.score for d in finder.detector.detect(load_image("photos/a.jpg"))]
    (main,) = model.detect("photos/a.jpg", face="main")
    assert np.array_equal(main.crop, faces[0].crop)


def test_crops_replace_no_photo_and_stay_out_of_the_folder_that_is_read(photos, run, hopper):
    assert run("captionface", "detect", "photos", "--crops", "photos/crops").exit_code == 2
    mine = shutil.copy(hopper, photos / "a.jpg.1.png")
    assert run("captionface", "detect", "photos/a.jpg", "--crops", ".").exit_code == 2
    assert mine.read_bytes() == hopper.read_bytes()
