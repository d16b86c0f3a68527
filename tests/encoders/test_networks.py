"""Our networks against the publishers' files run by other libraries, and the exported graphs against ours."""

import numpy as np
import onnx
import pytest
import torch
from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel

from captionface import CaptionFace
from captionface.encoders.branch.network import DegradedFaceBranch
from captionface.encoders.sface import SFace
from captionface.encoders.source import BRANCH, tuned_sface
from captionface.faces import degrade
from captionface.runtime import checkpoint, weights
from captionface.runtime.store import locate
from gptface import Decoding
from gptface.decoder import SHIPPED, CachedCursor
from gptface.network import GPTFaceNetwork, GPTFaceShape

TEXTS = ["A smiling young woman with long, wavy, blonde hair and no glasses.", None, "bald", "He has a goatee."]


@pytest.fixture(scope="module")
def faces(finder, collins, hopper):
    """Two good faces and two poor ones, interleaved."""
    good = [finder.find(path)[0].crop for path in (collins, hopper)]
    return np.stack([degrade.low_resolution(good[0], 14), good[0], degrade.low_resolution(good[1], 12), good[1]])


@pytest.fixture(scope="module")
def plain(model):
    return CaptionFace("torch-cpu")


def test_sface_matches_its_onnx_file_and_is_frozen(faces):
    import onnxruntime

    published = onnx.load(locate(weights.SFACE))
    del published.graph.input[1:]  # the file lists its parameters as inputs
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(published.SerializeToString())
    expected = np.concatenate([session.run(None, {"data": np.float32([f.transpose(2, 0, 1)])})[0] for f in faces])
    encoder = SFace.published()
    vectors, local = encoder(torch.tensor(faces))
    assert vectors.numpy() == pytest.approx(expected / np.linalg.norm(expected, axis=1, keepdims=True), abs=1e-4)
    assert local.shape == (4, encoder.regions, encoder.channels)
    assert not any(parameter.requires_grad for parameter in encoder.parameters())


def test_the_branch_starts_as_sface_and_its_fast_training_path_has_the_same_gradients(faces):
    branch, images, gradients = DegradedFaceBranch(7).encoder, torch.tensor(faces[:2]), []
    for training in (True, False):
        vectors = branch.train(training)(images)[0]
        assert torch.allclose(vectors, SFace.published()(images)[0], atol=1e-5)
        trained = [parameter for parameter in branch.parameters() if parameter.requires_grad]
        gradients.append(torch.cat([g.flatten() for g in torch.autograd.grad(vectors[0] @ vectors[1], trained)]))
    assert (gradients[0] - gradients[1]).norm() < 1e-2 * gradients[1].norm()


def test_untrained_gptface_is_transformers_gpt2(text_models):
    configs = {"config": GPT2Config(), "generation_config": GenerationConfig()}
    reference = GPT2LMHeadModel.from_pretrained(locate(weights.GPT2).parent, **configs).eval()
    vocabulary, tokens = [50256, 3347, 468, 2042, 4190, 13], torch.tensor([[0, 1, 2, 3, 4, 5]])
    network = GPTFaceNetwork(GPTFaceShape(), vocabulary)
    with torch.no_grad():
        logits = network(torch.randn(1, 5, 256), tokens, tokens >= 0)[0]
        assert torch.allclose(logits, reference(torch.tensor([vocabulary])).logits[..., vocabulary], atol=2e-3)


def test_our_encoder_is_a_part_of_the_way_to_the_branch_which_needs_no_download(faces):
    trained = checkpoint.loaded(DegradedFaceBranch(checkpoint.read_settings(BRANCH, "branch")["frozen_layers"]), BRANCH)
    networks = SFace.published(), tuned_sface(), tuned_sface(BRANCH), trained.encoder
    published, ours, branch, expected = (network(torch.tensor(faces))[0] for network in networks)
    assert (branch * expected).sum(1).min() > 0.9999
    assert ((published * branch).sum(1) < (published * ours).sum(1)).all()
    assert (published * ours).sum(1).max() < 0.999


def test_encoder_only_and_sface_published_are_the_published_model(exact, faces):
    expected = SFace.published()(torch.tensor(faces))[0].numpy()
    named = CaptionFace("cpu-fp32", encoder="sface-published").embed(list(faces), aligned=True)
    for result in (named, exact.embed(list(faces), aligned=True, encoder_only=True)):
        assert result.embeddings == pytest.approx(expected, abs=1e-4)


def test_the_exported_encoders_and_heads_match_pytorch_face_by_face(exact, plain, faces):
    features = exact.encoder.encode(faces)
    fused = exact.fuser.fuse(features, TEXTS)
    assert features.poor.tolist() == [True, False, True, False]
    for i, text in enumerate(TEXTS):
        alone = plain.encoder.encode(faces[i : i + 1])
        assert features.vectors[i] == pytest.approx(alone.vectors[0], abs=1e-4)
        assert features.severity[i] == pytest.approx(alone.severity[0], abs=1e-3)
        assert fused[i] == pytest.approx(plain.fuser.fuse(alone, [text])[0], abs=1e-4)


@pytest.mark.parametrize("decoding", [Decoding(), Decoding(beams=3), Decoding(temperature=1, seed=1)])
def test_the_exported_decoder_writes_pytorchs_captions(decoding, exact, plain, faces):
    features = exact.encoder.encode(faces)
    assert exact.captioner.describe(features, decoding) == plain.captioner.describe(features, decoding)


def test_cached_steps_match_a_whole_pass_and_every_block_looks_at_the_face(exact, faces):
    network, decoder = GPTFaceNetwork.from_file(SHIPPED / "gptface.safetensors"), exact.captioner.decoder
    features, tokens = exact.encoder.encode(faces), torch.randint(0, 50, (4, 6), generator=torch.manual_seed(0))
    inputs = exact.captioner.decoder_inputs(features, "plain")
    image = network.context(*map(torch.tensor, inputs))[0]
    whole = network(image, tokens, tokens >= 0)[0].log_softmax(-1)
    cursor, alive = CachedCursor(decoder.step, decoder.start(*inputs)), np.arange(4)
    for position, rows in enumerate([[0, 1, 2, 3], [0, 1, 2, 3], [3, 1, 1], [0, 1, 2], [2], [0]]):
        alive = alive[rows]
        scores = cursor.advance(np.array(rows), tokens[alive, position].numpy())
        assert scores == pytest.approx(whole[alive, position].detach().numpy(), abs=5e-3)
    whole[..., 0].sum().backward()
    assert [bool(cross.value.weight.grad.any()) for cross in network.cross] == [True] * len(network.gpt2.h)
    assert all(parameter.grad is None for parameter in network.gpt2.parameters())
