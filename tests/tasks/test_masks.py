"""Masks: readers, figures, training, and the shipped network."""

import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import precision_recall_curve

from captionface import DataError, WeightsError
from captionface.datasets.cache.frames import overlap
from captionface.metrics.classification import average_precision
from captionface.tasks.masks.data import read_masks
from captionface.tasks.masks.train import MaskConfig, MaskTask
from captionface.training.loop import train
from tests.conftest import unavailable


@pytest.fixture
def root(data, tmp_path):
    for file in (data / "masks").glob("*/*"):
        (folder := tmp_path / "masks" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.name)
    return tmp_path / "masks"


def test_voc_files_give_the_types_and_a_copy_of_a_test_photo_is_not_trained_on(root):
    before = read_masks(root, "voc")
    assert {face.kind for face in before["test"]} == {None, "homemade", "n95", "surgical"}
    assert before["test"][0].box.tolist() == [162, 279, 473, 531]
    photo = before["test"][0].path
    Image.open(photo).resize((320, 320)).save(root / "train/copy.JPG", quality=60)
    shutil.copyfile(photo.with_suffix(".xml"), root / "train/copy.xml")
    assert [len(faces) for faces in read_masks(root, "voc").values()] == [len(faces) for faces in before.values()]
    (root / "train/copy.xml").write_text(photo.with_suffix(".xml").read_text().replace("473", "4"))
    with pytest.raises(DataError, match=r"copy\.xml: a box needs"):
        read_masks(root, "voc")


def test_the_blitz_csv_is_written_in_the_publishers_form_and_read_back(run, model, data, root):
    records = run("captionface", "analyze", root / "test", "--mask-csv", root / "test.csv", "--json").records
    header, *rows = csv.reader((root / "test.csv").read_text().splitlines())
    published = list(csv.reader((data.parent / "formats/blitz_mask_submission.csv").read_text().splitlines()))
    assert header == published[0]
    assert published[1][1:] in [row[1:] for row in rows]
    faces = {str(face.path): face for split in read_masks(root / "test.csv", "blitz").values() for face in split}
    for record in records:
        face, mask = faces[record["image"]], record["mask"]
        assert (
            (face.kind, face.box) == (None, None) if mask is None else face.box == pytest.approx(mask["box"], abs=0.51)
        )


@given(st.lists(st.booleans(), min_size=1, max_size=30).filter(any), st.integers(0, 5))
def test_average_precision_is_the_area_under_the_envelope(hits, missed):
    precision, recall, _ = precision_recall_curve(hits, np.arange(len(hits)))
    area = -(np.diff(recall) * np.maximum.accumulate(precision)[:-1]).sum() * sum(hits) / (sum(hits) + missed)
    assert average_precision(list(enumerate(hits)), sum(hits) + missed) == pytest.approx(area)


def test_overlap():
    assert [overlap(np.array([0, 0, 2, 2]), np.array(box)) for box in ([1, 0, 3, 2], [3, 3, 5, 5])] == [1 / 3, 0]


def test_the_shipped_network_finds_masks_and_leaves_bare_faces_and_beards_alone(run, model, data, celeba):
    (record,) = run("captionface", "evaluate", "masks", data / "masks", "--json").records
    assert min(record["worn_if_detected"], record["type_if_detected"], record["average_precision"]) > 0.8
    assert not any(result.mask for result in model.analyze([photo.path for photo in celeba["test"]], only=["mask"]))


def test_the_types_are_learnt_from_the_data(root, data, face_models, tmp_path):
    for file in root.glob("*/*.xml"):
        file.write_text(file.read_text().replace(">homemade<", ">Cloth<"))
    for number, file in enumerate(sorted(root.glob("test/*.xml"))):  # under names of which one is for validation
        for old in root.glob(f"test/{file.stem}.*"):
            old.rename(root / f"train/{number}{old.suffix}")
    settings = {"steps": 20, "validate_every": 10, "batch_size": 8, "warmup_steps": 2, "celeba_photos": 8}
    try:
        config = MaskConfig(data=root, celeba=data / "celeba", run=tmp_path / "run", **settings)
        early, late = train(MaskTask, config)
    except WeightsError as error:
        unavailable(str(error))
    assert late["loss/type"] < early["loss/type"]
    assert MaskTask(config).types == ["cloth", "n95", "surgical"]
