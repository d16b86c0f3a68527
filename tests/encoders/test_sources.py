"""Encoders other than SFace: their files, and what may be done with them."""

import json
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import timm
import torch

from captionface import CaptionFace, Gallery, GalleryError, UsageError, WeightsError
from captionface.encoders import backbone
from captionface.encoders.sface import SFace
from captionface.encoders.source import encoder_source
from tests.published import layout, layout_digest, probe, write_checkpoint

# From each publisher's own network definition and preprocessing, with the weights of `published.filled`: a digest of
# its keys and shapes, and the start of its unit vector for `published.probe`.
PUBLISHED = {
    ("adaface", 18): (2896361168, [0.005928, -0.026201, 0.049586, -0.027259]),
    ("adaface", 50): (4076014980, [-0.018752, 0.149942, -0.007277, -0.013144]),
    ("adaface", 100): (2829240297, [0.024346, 0.035488, -0.072456, -0.047644]),
    ("cvlface", 18): (2896361168, [0.025672, -0.004119, 0.00635, -0.046898]),
    ("cvlface", 50): (4076014980, [0.005615, 0.124709, -0.038739, -0.004327]),
    ("cvlface", 100): (2829240297, [0.045842, 0.038154, -0.079898, -0.075037]),
    ("arcface", 18): (1410057085, [0.014744, 0.026365, 0.026618, 0.017859]),
    ("arcface", 50): (1141695737, [0.009519, 0.01067, -0.003141, 0.00563]),
    ("arcface", 100): (1313241129, [-0.056984, 0.02201, -0.067407, 0.030114]),
    ("magface", 18): (1410057085, [0.015221, 0.038147, 0.01583, 0.035263]),
    ("magface", 50): (1141695737, [0.000926, 0.011773, -0.027982, 0.012868]),
    ("magface", 100): (1313241129, [-0.051659, 0.015365, -0.081427, 0.023446]),
}


@pytest.mark.parametrize(("family", "depth"), PUBLISHED)
def test_a_publishers_file_gives_the_publishers_vector(family, depth, tmp_path):
    keys, start = PUBLISHED[family, depth]
    assert layout_digest(layout(family, depth)) == keys
    name = write_checkpoint(tmp_path, family, depth)
    vectors, local = encoder_source(name).graph("torch-cpu")(probe())
    assert vectors[0, :4] == pytest.approx(start, abs=1e-5)
    assert local.shape == (1, 49, 512)
    Path(name.partition(":")[2]).unlink()


def test_magfaces_other_prefix_and_cvlfaces_colour_order_are_followed(tmp_path):
    magface = encoder_source(write_checkpoint(tmp_path, "magface", 18, "module.features."))
    assert magface.graph("torch-cpu")(probe())[0][0, :4] == pytest.approx(PUBLISHED["magface", 18][1], abs=1e-5)
    rgb = encoder_source(name := write_checkpoint(tmp_path, "cvlface", 18))
    (tmp_path / "model.yaml").write_text("input_size: [3, 112, 112]\ncolor_space: 'BGR'\n")
    assert encoder_source(name).identity != rgb.identity
    assert encoder_source(name).graph("cpu")(probe())[0][0, :4] == pytest.approx(PUBLISHED["adaface", 18][1], abs=1e-4)


def test_adaface_comes_from_the_hub_by_name(tmp_path, monkeypatch):
    file = write_checkpoint(tmp_path, "cvlface", 18).partition(":")[2]
    asked = []
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *names: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names, **options: asked.append(names) or file)
    assert encoder_source("adaface-ir18").identity == encoder_source(f"adaface-ir18:{file}").identity
    assert {repo for repo, _ in asked} == {"minchul/cvlface_adaface_ir18_webface4m"}


def test_a_lightning_checkpoint_loads_without_lightning(tmp_path, monkeypatch):
    path = (name := write_checkpoint(tmp_path, "adaface", 18)).partition(":")[2]
    with monkeypatch.context() as patch:
        kinds = []
        for module, kind in (("callbacks.model_checkpoint", "ModelCheckpoint"), ("utilities.parsing", "AttributeDict")):
            kinds.append(type(kind, (dict,), {"__module__": f"pytorch_lightning.{module}"}))
            patch.setitem(sys.modules, "pytorch_lightning", types.ModuleType("pytorch_lightning"))
            patch.setitem(sys.modules, kinds[-1].__module__, types.SimpleNamespace(**{kind: kinds[-1]}))
        extra = {"callbacks": {kinds[0]: {"best": torch.ones(1)}}, "hparams": kinds[1](arch="ir_18", lr=0.1)}
        torch.save(torch.load(path, weights_only=False) | extra, path)
    assert encoder_source(name).graph("torch-cpu")(probe())[0][0, :4] == pytest.approx(
        PUBLISHED["adaface", 18][1], abs=1e-5
    )


@pytest.fixture(scope="module")
def arcface(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("arcface"), "arcface", 18)


@pytest.mark.parametrize("kind", ["arcface-ir50", "magface-ir18", "adaface-ir18"])
def test_a_file_of_another_depth_or_publisher_is_refused(kind, arcface):
    with pytest.raises(WeightsError, match=r"arcface18\.pth: not this encoder"):
        encoder_source(arcface.replace("arcface-ir18", kind)).build()


def test_a_checkpoint_that_would_run_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    torch.save({"state_dict": Trap()}, tmp_path / "trap.pth")
    with pytest.raises(WeightsError, match=r"trap\.pth"):
        encoder_source(f"arcface-ir18:{tmp_path / 'trap.pth'}").build()
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("facenet", "unknown encoder"),
        ("arcface-ir50", "name the publisher's file"),
        ("python:no_such_module:make", "PYTHONPATH"),
        ("python:torch.nn:Identity", "must return unit vectors"),
        ("python:builtins:dict", "must be a torch.nn.Module"),
    ],
)
def test_a_wrong_encoder_is_named(name, cause):
    with pytest.raises(UsageError, match=cause):
        encoder_source(name)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("test_resnet", (25, 96)), ("test_vit", (100, 64)), ("swin_tiny_patch4_window7_224", (49, 768))],
)
def test_a_timm_model_of_any_kind_gives_regions_and_channels(name, shape, monkeypatch):
    monkeypatch.setattr(backbone, "timm_model", timm.create_model)
    assert encoder_source(f"timm:{name}").graph("cpu")(probe())[1].shape == (1, *shape)


def test_shipped_heads_and_thresholds_are_not_applied_to_another_encoder(arcface, model, collins, hopper, tmp_path):
    other = CaptionFace(encoder=arcface)
    embedded, usual = other.embed(collins), model.embed(collins)
    crop = model.finder.find(collins)[0].crop
    assert embedded.embeddings == pytest.approx(other.encoder.source.graph("torch-cpu")(crop[None])[0], abs=1e-4)
    assert np.array_equal(embedded.details, usual.details)
    assert embedded.fingerprint != usual.fingerprint
    assert other.captioner.describe(other.encoder.encode(crop[None])) == model.captioner.describe(
        model.encoder.encode(crop[None])
    )
    with pytest.raises(WeightsError, match="evaluate calibrate"):
        other.verify(collins, hopper)
    with pytest.raises(UsageError, match="no fusion"):
        other.verify(collins, hopper, "She is smiling.")
    (tmp_path / "captionface.safetensors").write_bytes(model.fusion_file.read_bytes())
    with pytest.raises(WeightsError, match="was trained on the encoder sface"):
        CaptionFace(weights=tmp_path, encoder=arcface).embed(collins)


class Own(SFace):
    """SFace's weights under another name, and so an encoder that really recognises faces."""


def make_own():
    return Own.published()


def test_ones_own_encoder_is_calibrated_on_a_table_and_then_verifies_and_searches(
    run, model, data, tmp_path, collins, hopper
):
    photos = sorted((data / "lfw/lfw").glob("*/*.jpg"))
    table = tmp_path / "people.csv"
    table.write_text("image;identity\n" + "".join(f"{photo};{photo.parent.name}\n" for photo in photos))
    encoder, weights = ("--encoder", "python:tests.encoders.test_sources:make_own"), ("--weights", tmp_path / "own")
    assert "too few" in run("captionface", "evaluate", "calibrate", table, tmp_path / "own", *encoder).stderr
    assert run("captionface", "evaluate", "calibrate", table, tmp_path / "own", "--everyone", *encoder).exit_code == 0
    assert json.loads((tmp_path / "own/thresholds.json").read_text())["fars"][0] in (3e-5, 1e-4)

    def verify(*arguments):
        return run("captionface", "verify", *arguments, *encoder, *weights, "--json")

    ada, again = (data / f"lfw/lfw/Abel_Pacheco/Abel_Pacheco_000{number}.jpg" for number in (1, 4))
    (same,), (different,) = verify(ada, again).records, verify(collins, hopper).records
    assert same["match"]
    assert not different["match"]
    assert 0.3 < different["threshold"] < 0.6
    assert "calibrate on more photos" in verify(ada, again, "--far", "1e-5").stderr
    assert run("captionface", "verify", ada, again, *weights).exit_code == 1  # they are not SFace's thresholds

    assert run("captionface", "index", "add", tmp_path / "g", ada, hopper, *encoder).exit_code == 0
    hits = run("captionface", "search", tmp_path / "g", "--image", again, *encoder, *weights, "--json").records
    assert [(hit["image"], hit["match"]) for hit in hits][:2] == [(str(ada), True), (hits[1]["image"], False)]
    with Gallery(tmp_path / "g", model) as gallery:
        with pytest.raises(GalleryError, match="rebuild"):
            gallery.search(again)
        gallery.rebuild()
        assert gallery.search(again).hits[0].match
    assert CaptionFace(encoder=make_own()).scores_from == CaptionFace(encoder=encoder[1]).scores_from
