"""The ONNX export against `embed --device cpu-fp32` and `verify`. The file is the one that docs/onnx.md makes."""

import contextlib
import json
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from captionface import CaptionFace, Embeddings
from captionface.faces import degrade
from captionface.faces.non_faces import non_face
from tests.conftest import ROOT, run_examples


@pytest.fixture(scope="module")
def example(face_models, tmp_path_factory):
    """The page's variables, and its file."""
    folder = tmp_path_factory.mktemp("export")
    shutil.copytree(ROOT / "samples", folder / "samples")
    with contextlib.chdir(folder):
        return run_examples("onnx.md") | {"file": folder / "faces.onnx"}


@pytest.fixture(scope="module")
def faces(crops):
    """Good faces first, then some of every quality, and last some that are no faces."""
    poor = [degrade.low_resolution(crop, side) for crop, side in zip(crops, (30, 22, 16, 13, 11, 8, 6), strict=False)]
    return np.stack([*crops[:5], *poor, *degrade.degrade_rows(crops[:3], range(3), non_face, 0)])


@pytest.fixture(scope="module")
def in_fp32(face_models):
    return CaptionFace("cpu-fp32")


def test_onnx_runtime_gives_the_vectors_of_embed_at_any_batch_size(example, faces, run, tmp_path):
    (tmp_path / "crops").mkdir()
    for number, face in enumerate(faces):
        Image.fromarray(face).save(tmp_path / f"crops/{number:02}.png")
    run("captionface", "embed", tmp_path / "crops", "--aligned", "--device", "cpu-fp32", "-o", tmp_path / "f.npz")
    expected = Embeddings.load(tmp_path / "f.npz").embeddings
    for rows in (slice(None), slice(1), slice(3), slice(9, 10), slice(7, 12)):
        assert example["session"].run(None, {"faces": faces[rows]})[0] == pytest.approx(expected[rows], abs=1e-4)


def test_the_pages_rule_gives_the_thresholds_of_verify(example, faces, in_fp32, collins, hopper):
    verdict = in_fp32.verify(collins, hopper)
    assert (example["score"], example["threshold"]) == pytest.approx((verdict.score, verdict.threshold), abs=1e-3)
    features = in_fp32.encoder.encode(faces)
    assessed = in_fp32.thresholds.assess(in_fp32.vectors(features), features.severity)
    assert set(assessed.qualities) == {0, 1, 2, 3}
    assert assessed.classes.any()
    _, qualities, offsets = example["session"].run(None, {"faces": faces})
    limits = np.array(example["table"])[qualities[:, None], qualities] + offsets[:, None] + offsets
    assert limits.clip(max=1) == pytest.approx(in_fp32.thresholds.between(assessed, assessed, 1e-4), abs=1e-3)


def test_the_file_names_its_weights_and_no_path_of_this_machine(example, in_fp32):
    header = json.loads(example["session"].get_modelmeta().custom_metadata_map["captionface"])
    assert (header["format"], header["fingerprint"], header["lowest_far"]) == (1, in_fp32.fingerprint, 1e-5)
    assert example["session"].get_inputs()[0].shape == ["n", 112, 112, 3]
    assert str(ROOT).encode() not in example["file"].read_bytes()


def test_our_export_is_an_encoder(example, faces, in_fp32):
    for batch in (faces, faces[:1]):
        embedded = CaptionFace(encoder=f"onnx:{example['file']}").embed(batch, aligned=True).embeddings
        assert embedded == pytest.approx(in_fp32.vectors(in_fp32.encoder.encode(batch)), abs=1e-4)


class Patches(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.patches = torch.nn.Conv2d(3, 8, 16, 16)

    def forward(self, faces):
        local = self.patches(faces.permute(0, 3, 1, 2) / 255).flatten(2).transpose(1, 2)
        return torch.nn.functional.normalize(local.mean(1)), local


def test_another_encoder_is_exported_without_verdicts_and_only_an_export_is_replaced(example, faces, run, tmp_path):
    def export(target, encoder="python:tests.nn.test_export:Patches"):
        return run("captionface", "export", "-o", target, "--encoder", encoder, "--json")

    file = shutil.copyfile(example["file"], tmp_path / "f.onnx")
    result = export(file)
    assert result.records == [{"output": str(file), "bytes": file.stat().st_size}]
    assert "no verdicts" in result.stderr
    (vectors,) = onnxruntime.InferenceSession(file).run(None, {"faces": faces})
    assert vectors == pytest.approx(Patches()(torch.tensor(faces))[0].detach().numpy(), abs=1e-5)
    assert "an ONNX file already" in export(tmp_path / "again.onnx", f"onnx:{file}").stderr
    file.write_text("mine")
    assert [export(target).exit_code for target in (file, tmp_path / "f.pt")] == [2, 2]
    assert file.read_text() == "mine"
