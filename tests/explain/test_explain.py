"""Explanations: their maps point at the right places, and depend on the weights."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import spearmanr

from captionface import CaptionFace
from captionface.explain.gradients import whole_map
from captionface.explain.phrases import phrases_of
from captionface.faces import degrade
from captionface.text.attributes import NAMES, PRESENT
from evaluation.shipped.explanations import CASES, peak, randomised


class Patches(torch.nn.Module):
    """An encoder whose every cell sees its own patch alone."""

    def __init__(self):
        super().__init__()
        self.patches = torch.nn.Conv2d(3, 4, 16, 16, bias=False)
        torch.nn.init.constant_(self.patches.weight, 1e-3)

    def forward(self, faces):
        local = self.patches(faces.permute(0, 3, 1, 2) / 255).flatten(2).transpose(1, 2)
        return torch.nn.functional.normalize(local.mean(1)), local


def test_the_map_of_a_known_network_peaks_on_the_one_patch_that_it_can_see():
    crop = np.zeros((112, 112, 3), np.uint8)
    crop[16:32, 80:96] = 255
    x, y = peak(whole_map(Patches(), lambda vector, local: vector @ vector[0].detach(), crop))
    assert 80 <= x < 96
    assert 16 <= y < 32


def test_a_caption_is_cut_into_phrases():
    caption = "She is smiling, and has wavy hair and a big nose. He's not bald! This person wears eyeglasses, ,"
    assert phrases_of(caption) == ["smiling", "wavy hair", "a big nose", "He's not bald", "eyeglasses"]


def test_phrases_peak_in_their_regions(model, celeba, crops):
    hits = []
    for attribute, phrase, (x1, y1, x2, y2) in CASES:
        having = [photo.attributes[NAMES.index(attribute)] == PRESENT for photo in celeba["test"]]
        for crop in crops[having][:4]:
            x, y = peak(model.explain(crop, phrase, aligned=True).phrases[phrase])
            hits.append(x1 <= x <= x2 and y1 <= y <= y2)
    assert len(hits) >= 8
    assert np.mean(hits) > 0.6


def test_shuffled_weights_give_other_maps(model, hopper):
    true, shuffled = (one.explain(hopper, "eyeglasses") for one in (model, randomised()))
    for a, b in zip(
        *([e.face.encoder, e.face.captionface, *e.phrases.values()] for e in (true, shuffled)), strict=True
    ):
        assert a.max() == pytest.approx(1, abs=0.01)
        assert not spearmanr(a, b, axis=None)[0] > 0.7


def test_the_score_is_verifys_and_a_poor_face_has_maps_too(model, crops):
    poor = degrade.low_resolution(crops[0], 14)
    result = model.explain(poor, "smiling", crops[1], against_text="a man", aligned=True)
    assert result.score == pytest.approx(model.verify(poor, crops[1], "smiling", "a man", aligned=True).score, abs=1e-5)
    assert (list(result.phrases), list(result.against_phrases)) == (["smiling"], ["a man"])
    assert np.ptp(result.face.captionface) > 0.9
    assert not np.allclose(result.face.captionface, result.face.encoder)


def test_an_encoder_without_a_fusion_gets_its_own_map_alone(face_models, collins):
    result = CaptionFace(encoder=Patches()).explain(collins)
    assert (result.face.captionface, result.phrases) == (None, {})
    assert np.ptp(result.face.encoder) > 0.9


def test_the_command_captions_the_face_itself_and_spares_the_photos(run, model, collins, hopper, tmp_path):
    (record,) = run("captionface", "explain", collins, "--against", hopper, "-o", tmp_path / "x.png", "--json").records
    assert record["caption"] == model.captioner.caption(collins)[0].caption
    assert any(phrase.startswith("smiling") or "smile" in phrase for phrase in record["phrases"])
    assert record["score"] == pytest.approx(model.verify(collins, hopper).score, abs=1e-5)
    assert Image.open(tmp_path / "x.png").height > 3 * 224
    refused = run("captionface", "explain", collins, "--against", tmp_path / "x.png", "-o", tmp_path / "x.png")
    assert refused.exit_code == 2
    assert "is an input" in refused.stderr
