"""What makes the default path quick must not make it wrong: 8 bits, threads, drafts, and glances at large photos."""

import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch import nn
from torch.nn import functional as F

from captionface import Gallery
from captionface.faces import finder as finding
from captionface.faces.finder import InputOptions
from captionface.faces.frame import framed
from captionface.io.images import load_image
from captionface.runtime import checkpoint, graphs
from captionface.runtime.eight_bit import ByteLinear, rounded_values, rounded_weight, weight_steps
from captionface.runtime.threads import AHEAD, in_order
from gptface import Decoding, metrics
from gptface.decoder import SHIPPED, CachedCursor, Decoder
from gptface.decoding import END, generate
from gptface.drafts import continuations, draft


class Rounded(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.weight, self.linear = torch.randn(32, 16, 2, 2) / 16, ByteLinear(nn.Linear(16 * 6 * 6, 1024))
        self.steps = 2 * weight_steps(self.weight)  # 7 bits; without VNNI, a sum of two 8-bit products can saturate

    def signature(self):
        return [(torch.zeros(1, 16, 6, 6), {0})]

    def forward(self, x):
        return F.conv2d(rounded_values(x), rounded_weight(self.weight, self.steps)), self.linear(x.flatten(1))


@pytest.mark.skipif(not graphs.IS_X86, reason="8 bits are for x86 processors")
def test_rounded_layers_are_compiled_to_bytes():
    network = graphs.Network("rounded", Rounded, (Path(__file__),))
    graph, x = graphs.load(network), np.random.default_rng(0).uniform(-0.5, 0.5, (3, 16, 6, 6)).astype(np.float32)
    for ours, reference in zip(graph(x), graphs.load(network, "torch-cpu")(x), strict=True):
        assert ours == pytest.approx(reference, abs=0.02)
    nodes = {node.get_rt_info()["layerType"].astype(str): node for node in graph._model.get_runtime_model().get_ops()}
    for kind in ("Convolution", "FullyConnected"):
        assert nodes[kind].get_input_element_type(1).get_type_name() in ("i8", "u8")


class Pyramid(nn.Module):
    size_step = 4

    def signature(self):
        return [(torch.zeros(1, 1, 4, 8), {0, 2, 3})]

    def forward(self, x):
        return (x + F.interpolate(F.max_pool2d(x, 4), scale_factor=4.0) / x.shape[2],)


@pytest.mark.parametrize("shape", [(1, 1, 4, 4), (5, 1, 28, 12)])
def test_free_axes_take_any_size(shape):
    network, x = graphs.Network("pyramid", Pyramid, (Path(__file__),)), np.random.default_rng(0).random(shape, "f")
    assert graphs.load(network)(x)[0] == pytest.approx(graphs.load(network, "torch-cpu")(x)[0], abs=1e-5)


def test_8_bit_vectors_are_near_the_exact_ones(model, exact, crops):
    fast, slow = (one.embed(list(crops), aligned=True).embeddings for one in (model, exact))
    likeness = (fast * slow).sum(axis=1)
    assert likeness.mean() > 0.993
    assert likeness.min() > 0.98
    assert abs(fast @ fast.T - slow @ slow.T).mean() < 0.015


def test_8_bits_work_without_vnni(exact, crops, tmp_path):
    np.save(tmp_path / "crops.npy", crops)
    program = """
import numpy as np
from captionface.encoders.source import DEFAULT_SOURCE
np.save("vectors.npy", DEFAULT_SOURCE.graph("cpu")(np.load("crops.npy"))[0])

import torch
from captionface.runtime import graphs
from captionface.runtime.eight_bit import ByteLinear
layer, x = ByteLinear(torch.nn.Linear(256, 256)), torch.randn(2, 256)
layer.signature = lambda: [(x, {0})]
graph = graphs.load(graphs.Network("bytes", lambda: layer, ()))
assert abs(graph(x.numpy())[0] - layer(x).detach().numpy()).max() < 0.05
"""
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "CAPTIONFACE_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=env, check=True)
    assert (np.load(tmp_path / "vectors.npy") * exact.encoder.frozen(crops)[0]).sum(axis=1).min() > 0.97


def test_a_vector_does_not_depend_on_its_batch(model, crops):
    faces = [*crops[:37], cv2.resize(cv2.resize(crops[0], (12, 12)), (112, 112))]
    together = model.embed(faces, aligned=True).embeddings
    assert model.embed(faces[::-1], aligned=True).embeddings[::-1] == pytest.approx(together, abs=1e-5)
    for row in (0, 13, 36, 37):
        assert model.embed(faces[row], aligned=True).embeddings[0] == pytest.approx(together[row], abs=1e-5)


def test_8_bit_captions_are_as_good_as_the_exact_ones(model, exact, crops, celeba):
    fast, slow = (one.captioner.describe_for_fusion(one.encoder.encode(crops)) for one in (model, exact))
    references = [photo.captions for photo in celeba["test"]]
    assert np.mean(np.equal(fast, slow)) > 0.5
    assert metrics.bleu4(fast, references) > metrics.bleu4(slow, references) - 0.04


@pytest.mark.parametrize("decoding", [Decoding(), Decoding(temperature=1, seed=0)])
def test_drafts_save_passes_and_change_no_caption(decoding, exact, crops):
    settings, decoder = checkpoint.read_settings(SHIPPED / "gptface.safetensors", "gptface"), exact.captioner.decoder
    inputs, captions, passes = exact.captioner.decoder_inputs(exact.encoder.encode(crops[:3]), "plain"), [], []

    def step(*arrays):
        passes[-1] += 1
        return decoder.step(*arrays)

    for table in (settings["plain"]["continuations"], []):
        passes.append(0)
        counted = Decoder(decoder.start, step, settings | {"plain": settings["plain"] | {"continuations": table}})
        captions.append([counted.describe([part[[i]] for part in inputs], "plain", decoding) for i in range(3)])
    assert captions[0] == captions[1]
    assert passes[0] < 0.7 * passes[1]


@given(
    st.lists(st.integers(0, 99), min_size=1, max_size=3),
    st.lists(st.lists(st.integers(1, 2), max_size=8), min_size=1, max_size=4),
    st.sampled_from([{}, {"beams": 2}, {"temperature": 1}]),
)
def test_no_draft_changes_what_is_decoded(faces, examples, options):
    def step(tokens, positions, face, past):
        """A language model whose keys are the tokens themselves."""
        assert positions[0] == past.shape[2]
        past = np.concatenate([past, np.broadcast_to(tokens[:, None, :, None], (len(past), 12, len(positions), 64))], 2)
        seeds = [
            [[own, at, *row[0, : at + 1, 0].astype(int)] for at in positions]
            for own, row in zip(face, past, strict=True)
        ]
        return np.log([[np.random.default_rng(seed).dirichlet([1, 3, 3]) for seed in row] for row in seeds]), past

    def decoded(table):
        cursor = CachedCursor(step, (np.array(faces),), continuations=table)
        return generate(cursor, len(faces), Decoding(max_tokens=9, **options), np.random.default_rng(0))

    assert decoded({(a, b): c for a, b, c in continuations(examples)}) == decoded(None)


def test_a_draft_follows_the_commonest_captions():
    table = {(a, b): c for a, b, c in continuations([[1, 2, 3], [1, 2, 3], [1, 2, 4, 5]])}
    assert draft(table, END, END) == [1, 2, 3, END]
    assert draft(table, 2, 4)[:2] == [5, END]


def test_work_ahead_keeps_its_order_and_its_bounds():
    begun = []

    def work(number):
        begun.append(number)
        time.sleep(0.002 * (number % 3))
        return number

    results = in_order(work, range(10**9))
    assert [next(results) for _ in range(20)] == list(range(20))
    results.close()
    assert len(begun) <= 20 + AHEAD


def test_an_array_that_the_caller_fills_anew_is_read_in_time(model, crops):
    def frames():
        buffer = np.empty_like(crops[0])
        for crop in crops[:8]:
            buffer[:] = crop
            yield buffer

    expected = model.embed(list(crops[:8]), aligned=True).embeddings
    assert model.embed(frames(), aligned=True).embeddings == pytest.approx(expected, abs=1e-5)


def large_photo(portrait, zooms):
    photo = np.full((3021, 4030, 3), 128, np.uint8)
    for place, zoom in enumerate(zooms):
        patch = cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        photo[900 : 900 + patch.shape[0], 100 + 1300 * place :][:, : patch.shape[1]] = patch
    return Image.fromarray(photo)


@pytest.mark.parametrize(
    ("zooms", "decoded_whole"), [((4, 2), False), ((4, 1), True), ((4, 0.42, 0.25), True), ((0.25,), True)]
)
def test_a_large_jpeg_gives_the_faces_of_its_pixels(zooms, decoded_whole, model, portrait, tmp_path, monkeypatch):
    """The portrait's face is about 115 pixels high."""
    exif, path, loads = Image.Exif(), tmp_path / "turned.jpg", []
    exif[0x0112] = 6
    large_photo(portrait, zooms).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)
    monkeypatch.setattr(finding, "load_image", lambda image: loads.append(image) or load_image(image))
    found, expected = (model.finder.find(image, InputOptions("all", frame=True)) for image in (path, load_image(path)))
    assert len(found) == len(expected) == len(zooms)
    assert bool(loads) == decoded_whole
    for a, b in zip(found, expected, strict=True):
        assert a.box == pytest.approx(b.box, abs=0.06 * (b.box[3] - b.box[1]) + 1)
        assert a.photo_size == (4030, 3021)
        assert abs(a.frame.astype(int) - framed(load_image(path), a.frame_matrix)).mean() < 5
    vectors = (model.embed_faces(faces, [None] * len(faces)).embeddings for faces in (found, expected))
    assert np.einsum("ij,ij->i", *vectors).min() > 0.93


def test_a_rebuild_knows_a_large_jpeg_whose_tags_were_edited(model, portrait, tmp_path):
    large_photo(portrait, (4, 2)).save(path := tmp_path / "large.jpg")
    with Gallery(tmp_path / "faces", model) as gallery:
        gallery.add(path)
        path.write_bytes(path.read_bytes() + b"tags")
        assert gallery.rebuild().faces == 2
