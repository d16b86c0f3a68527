"""The public modules against the commands' own graphs, and the loop of docs/pytorch.md."""

import math
import re

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from captionface import CaptionFace, UsageError, nn
from captionface.faces import degrade
from captionface.tasks.portrait.predictor import portraits_of_crops
from captionface.text.extraction import extract
from tests.conftest import ROOT, run_examples

CAPTIONS = ["She has wavy hair.", "He is smiling.", "He has a big nose.", "She wears lipstick."]
PAIRS = torch.tensor([0, 0, 1, 1])


@pytest.fixture(scope="module")
def faces(crops):
    """Two good faces and two poor ones."""
    return torch.tensor(np.stack([*crops[:2], *map(degrade.low_resolution, crops[2:4], (20, 9), strict=True)]))


@pytest.fixture(scope="module")
def encoder():
    return nn.ImageEncoder.from_pretrained()


@pytest.fixture(scope="module")
def features(encoder, faces):
    with torch.no_grad():
        return encoder(faces)


@pytest.fixture(scope="module")
def fusion(text_models):
    return nn.FusionModel.from_pretrained()


def test_the_modules_give_what_the_commands_give(encoder, fusion, features, faces, exact):
    expected, captions = exact.encoder.encode(faces.numpy()), [None, *CAPTIONS[1:]]
    assert expected.poor.tolist() == [False, False, True, True]
    with torch.no_grad():
        for vectors, local in (features, encoder(faces.permute(0, 3, 1, 2) / 255)):
            assert vectors.numpy() == pytest.approx(expected.vectors, abs=1e-4)
            np.testing.assert_allclose(local, expected.local, atol=1e-2)
        assert fusion(*features).numpy() == pytest.approx(exact.vectors(expected), abs=1e-4)
        fused = fusion(*features, fusion.encode_text(captions))
    assert fused.numpy() == pytest.approx(exact.vectors(expected, captions), abs=1e-4)
    with pytest.raises(UsageError, match=r"not torch.uint8 \[4, 56, 112, 3\]"):
        encoder(faces[:, ::2])


def test_a_scores_gradient_reaches_the_pixels_and_agrees_with_finite_differences(encoder, fusion, faces):
    def score(pixels):
        return torch.dot(*fusion(*encoder(pixels)))

    pixels = (faces[1:3] / 255).requires_grad_()
    score(pixels).backward()
    assert all(parameter.grad is not None for parameter in encoder.network.parameters())
    assert all(parameter.grad is not None for parameter in encoder.branch.parameters())
    step = 2e-3 * F.normalize(pixels.grad.flatten(), dim=0).view_as(pixels)
    with torch.no_grad():
        change = (score(pixels + step) - score(pixels - step)) / 2
    assert change.item() == pytest.approx((pixels.grad * step).sum().item(), rel=0.1)


def test_the_single_losses_are_those_that_training_sums(fusion, features):
    weights = dict.fromkeys(("attributes", "fusion"), 1) | {"anchor": 0}
    criterion = nn.CaptionFaceLoss.from_pretrained(fusion, 2, **weights).eval()
    summed, text = criterion(fusion, *features, CAPTIONS, PAIRS), fusion.encode_text(CAPTIONS)
    shared, adaptation = fusion.project(*features, text), nn.AdaptationLoss(2)
    adaptation.classifier = criterion.objective.classifier
    stated = torch.tensor(np.stack([extract(caption) for caption in CAPTIONS]))
    single = dict(zip(("identity", "adaptation"), adaptation(shared.faces, shared.captions, PAIRS), strict=True))
    single["global_alignment"] = nn.GlobalAlignmentLoss()(shared.faces, shared.captions, PAIRS)
    single["local_alignment"] = nn.LocalAlignmentLoss()(shared.regions, shared.tokens, text[1], PAIRS)
    single["attributes"] = nn.AttributeLoss()(fusion.network.attributes(shared.captions), stated)
    assert {name: loss.item() for name, loss in single.items()} == pytest.approx({n: summed[n].item() for n in single})
    assert "anchor" not in summed
    # Each row has its partner at a cosine of 1 - 0.25, and two impostors at 0.
    assert nn.FusionLoss(2, 0.25, 0)(torch.eye(2)[PAIRS], PAIRS).item() == pytest.approx(math.log(1 + 2 / math.e**1.5))


def test_a_batch_that_would_train_on_nonsense_is_refused(fusion, features):
    criterion = nn.CaptionFaceLoss.from_pretrained(fusion, 2)
    with pytest.raises(UsageError, match="must show one person"):
        criterion(fusion, *features, CAPTIONS, torch.tensor([0, 1, 0, 1]))
    with pytest.raises(UsageError, match="every face needs one"):
        criterion(fusion, *features, [" ", *CAPTIONS[1:]], PAIRS)
    with pytest.raises(UsageError, match="ancor"):
        nn.CaptionFaceLoss.from_pretrained(fusion, 2, ancor=0)


def test_gptface_writes_the_commands_captions_and_learns_new_words(features, faces, model, tmp_path):
    face, new = [part[:1] for part in features], ["A violinist."]
    captioner = nn.GPTFaceModel.from_pretrained()
    encoded = model.encoder.encode(faces[:1].numpy())
    estimates = model.appearance.estimates(portraits_of_crops(encoded.crops), encoded)
    plain = captioner.train().generate(*face, style="plain", estimates=estimates)
    assert captioner.network.projection.training
    assert plain == model.captioner.describe(encoded)
    (written,) = captioner.eval().generate(*face)
    targets = captioner.tokenise([written])
    known = captioner.eval()(*face, targets)[0].detach()
    assert (known.argmax(-1) == targets).float().mean() > 0.8
    with pytest.raises(UsageError, match="not in GPTFace's vocabulary"):
        captioner.tokenise(new)

    captioner = nn.GPTFaceModel.from_pretrained(captions=new)
    torch.testing.assert_close(captioner(*face, targets)[0][..., : known.shape[2]], known, atol=1e-3, rtol=0)
    targets, optimizer = captioner.tokenise(new), torch.optim.Adam([captioner.network.retuning], 3e-3)
    for _ in range(12):
        optimizer.zero_grad()
        F.cross_entropy(captioner(*face, targets)[0].mT, targets).backward()
        optimizer.step()
    captioner.requires_grad_(False).save_pretrained(tmp_path)
    assert nn.GPTFaceModel.from_pretrained(tmp_path).generate(*face) == new
    with pytest.raises(UsageError, match=r"no place for network\.gpt2"):
        captioner.requires_grad_().save_pretrained(tmp_path)


def test_the_pages_loop_has_thirty_lines_and_trains_weights_that_embed_takes(people, model, collins, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pytorch.md").read_text("utf-8"), re.DOTALL)
    assert len(example.splitlines()) <= 30
    monkeypatch.chdir(people.parent)
    history = run_examples("pytorch.md")["history"]
    assert history[-1] < 0.8 * history[0]
    own = CaptionFace("torch-cpu", weights="tuned").embed(collins).embeddings[0]
    assert 0.5 < own @ model.embed(collins).embeddings[0] < 0.999
