"""What users stored with a release must open whole. The files in stored/ are never made again."""

import shutil
from pathlib import Path

import pytest

from captionface import Embeddings, Gallery
from captionface.fusion.thresholds import Thresholds
from captionface.runtime import checkpoint
from captionface.training.history import History
from captionface.training.loop import train
from tests.training.test_loop import Regression, toy


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored") / "0.1.0", tmp_path / "stored")


def test_a_gallery_answers_without_its_photos(stored, model, collins, hopper):
    with Gallery(stored / "gallery", model) as gallery:
        assert [(face.person, face.caption) for face in gallery.faces()] == [
            ("Grace Hopper", "She wears a hat and glasses."),
            (None, None),
        ]
        assert not gallery.info().needs_rebuild
        for query, people in ((hopper, ["Grace Hopper", None]), (collins, [None, "Grace Hopper"])):
            hits = gallery.search(query).hits
            assert [hit.person for hit in hits] == people
            assert [hit.match for hit in hits] == [True, False]

        assert gallery.add([collins, hopper]).keys() <= {"moved", "copy"}
        assert gallery.rebuild().faces == 2
        assert not gallery.info().migrated
        best = gallery.search(hopper).hits[0]
        assert (best.person, best.match) == ("Grace Hopper", True)
        assert best.score > 0.95


def test_embeddings(stored):
    faces = Embeddings.load(stored / "faces.npz")
    assert faces.paths == ["samples/collins.jpg", "samples/hopper.jpg"]
    assert faces.captions == [None, "She wears a hat and glasses."]
    assert faces.embeddings.shape == (2, 256)


def test_thresholds(stored):
    assert Thresholds.load(stored / "thresholds.json").at(1e-4, "good-good/0") == pytest.approx(0.509, abs=1e-3)


def test_a_run_is_listed_and_resumed_and_its_weights_load(stored, any_precision):
    before = History.read(stored / "run").rows
    kept = checkpoint.loaded(Regression(None).model, stored / "run/best.safetensors")
    assert checkpoint.read_settings(stored / "run/best.safetensors", "toy") == {}
    assert kept[2].bias.item() == before[0]["bias"]
    after = train(Regression, toy(stored / "run", precision="no"))
    assert after[:1] == before
    assert [row["step"] for row in after] == [4, 8, 12]
