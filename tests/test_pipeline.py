"""The shipped models on real faces that they were not trained on."""

import io

import numpy as np
import pytest
from PIL import Image

from captionface import DataError, ImageError, NoFaceError, UsageError
from captionface.faces import degrade
from captionface.fusion.thresholds import FARS
from captionface.io.images import load_image
from captionface.metrics.verification import all_pairs, tar_at_far
from captionface.runtime import checkpoint
from gptface import Decoding, metrics
from gptface.decoder import SHIPPED


@pytest.fixture(scope="module")
def people(celeba):
    return np.array([photo.identity for photo in celeba["test"]])


def test_captions_follow_the_face(model, crops, celeba):
    photos = celeba["test"]
    captions = [result.caption for result in model.captioner.caption([p.path for p in photos], style="celeba")]
    labels = np.stack([photo.attributes for photo in photos])
    scores = metrics.caption_metrics(captions, [photo.captions for photo in photos], labels)
    mismatched = metrics.attribute_metrics(captions, labels[::-1])
    assert scores["bleu4"] > 0.5
    assert scores["distinct"] > 0.5
    assert scores["faulty"] == 0
    assert scores["attribute_precision"] > max(0.8, mismatched["attribute_precision"] + 0.2)
    assert all(caption[0].isupper() and caption.endswith(".") for caption in captions)


def test_the_captioner_has_no_word_for_attractiveness_or_race(model):
    count = len(checkpoint.read_settings(SHIPPED / "gptface.safetensors", "gptface")["words"])
    words = set(metrics.words(" ".join(model.captioner.decoder.text([token]) for token in range(1, count))))
    assert "smiling" in words
    assert not words & {"attractive", "asian", "african", "caucasian", "indian"}


def test_the_penalties_lengthen_sentences_and_captions(model, crops):
    def written(stop, end):
        decoding = Decoding(stop_penalty=stop, end_penalty=end)
        return " ".join(model.captioner.describe(model.encoder.encode(crops[:8]), decoding, style="celeba"))

    plain, longer_sentences = written(0, 0), written(2, 0)
    assert len(longer_sentences) / longer_sentences.count(".") > len(plain) / plain.count(".")
    assert written(0, 10).count(".") > plain.count(".")


def test_sampling_varies_and_a_seed_repeats_it(model, collins):
    def sample(seed):
        return [r.caption for r in model.captioner.caption([collins] * 16, decoding=Decoding(temperature=1, seed=seed))]

    assert sample(1) == sample(1) != sample(2)
    assert len(set(sample(1))) > 1


def test_poor_faces_are_recognised_far_better_than_by_the_encoder_alone(model, crops, people):
    poor = [degrade.low_resolution(crop, 14) for crop in crops]
    tars = []
    for encoder_only in (True, False):
        sides = (
            model.embed(list(faces), aligned=True, encoder_only=encoder_only).embeddings for faces in (crops, poor)
        )
        tars.append(tar_at_far(*all_pairs(*sides, people), 1e-2).tar)
    assert tars[1] > tars[0] + 0.1


@pytest.mark.parametrize("side", [112, 20, 10, 7])
@pytest.mark.parametrize("caption", [None, "A smiling young woman with long blond hair."])
def test_strangers_do_not_match_for_being_blurred_or_described_alike(side, caption, model, crops, people):
    features = model.encoder.encode(np.stack([degrade.low_resolution(crop, side) for crop in crops]))
    assessed = model.thresholds.assess(vectors := model.fuser.fuse(features, [caption] * len(crops)), features.severity)
    limits = model.thresholds.between(assessed, assessed, 1e-3, 2 * bool(caption))
    assert (vectors @ vectors.T > limits)[people[:, None] != people].mean() < 5e-3


def test_verify_tells_people_apart(model, celeba, people):
    paths = [photo.path for photo in celeba["test"]]
    firsts = np.unique(people, return_index=True)[1]
    seconds = [np.flatnonzero(people == people[first])[1] for first in firsts]
    assert np.mean([model.verify(paths[a], paths[b]).match for a, b in zip(firsts, seconds, strict=True)]) >= 0.75
    assert not any(model.verify(paths[a], paths[b]).match for a, b in zip(firsts[1:], seconds, strict=False))


def test_a_caption_moves_the_score_a_little_and_a_blank_one_is_none(model, collins, hopper):
    plain = model.verify(collins, hopper)
    described = model.verify(collins, hopper, text_a="A smiling woman with brown hair.")
    assert 0 < abs(described.score - plain.score) < 0.1
    assert model.verify(collins, hopper, " ", "") == plain
    assert model.verify(collins, collins, "A bald man with a beard.", "\udcff 写真").match
    with pytest.raises(UsageError, match="256 tokens"):
        model.verify(collins, hopper, "very " * 300)


def test_thresholds_fall_as_the_far_rises_and_only_calibrated_ones_are_given(model, collins):
    assert all(len(row) == len(FARS) and row == sorted(row, reverse=True) for row in model.thresholds.table.values())
    strict, between, loose = (model.verify(collins, collins, far=far).threshold for far in (1e-5, 2e-5, 3e-5))
    assert strict > between > loose
    for far in (0, 1e-6, 0.5, float("nan")):
        with pytest.raises(UsageError, match="far must be"):
            model.verify(collins, collins, far=far)


def test_paths_pil_images_and_arrays_give_one_vector(model, collins):
    with Image.open(collins) as picture:
        result = model.embed([collins, str(collins), picture, load_image(collins)])
    assert result.paths == [str(collins)] * 3 + ["<array>"]
    assert result.embeddings.shape == (4, 256)
    assert result.embeddings.dtype == np.float32
    assert result.embeddings @ result.embeddings.T == pytest.approx(np.ones((4, 4)), abs=1e-5)


def test_a_file_in_memory_is_the_same_photo_as_on_the_disk(model, collins):
    content = collins.read_bytes()
    with collins.open("rb") as file:
        result = model.embed([collins, content, io.BytesIO(content), file])
    assert result.paths == [str(collins), "<image>", "<image>", str(collins)]
    assert len({digest.tobytes() for digest in result.details["digest"]}) == 1
    assert result.embeddings @ result.embeddings[0] == pytest.approx(np.ones(4), abs=1e-5)
    assert model.verify(content, io.BytesIO(content)).match
    assert len(model.embed(content).paths) == len(model.embed(io.BytesIO(content)).paths) == 1
    assert model.width == result.embeddings.shape[1]


def test_results_errors_and_captions_keep_to_their_inputs_position(model, collins, hopper):
    both, errors = np.hstack([load_image(collins), load_image(hopper)[:512]]), []
    images = [np.zeros((99, 99, 3), np.uint8), both, b"text", collins.parent, hopper.read_bytes()]
    captions = ["A beard.", "A smile.", None, None, "A hat."]
    result = model.embed(iter(images), captions=captions, face="all", on_error=errors.append)
    in_folder = len(model.embed(collins.parent, face="all").paths)
    assert result.indices == [1, 1, *[3] * in_folder, 4]
    assert result.captions == ["A smile.", None, *[None] * in_folder, "A hat."]
    assert [error.index for error in errors] == [0, 2]
    assert model.embed(np.stack([both, both])).indices == [0, 1]
    assert [caption.index for caption in model.captioner.caption([b"text", hopper], on_error=errors.append)] == [1]


def test_a_list_of_captions_must_pair_up_with_the_inputs(model, collins):
    for images, captions in (([collins] * 2, ["A."]), ([collins], ["A.", "B."]), ([collins], []), ([collins], [3])):
        for given in (images, iter(images)):
            with pytest.raises(UsageError, match="one text or None for each input"):
                model.embed(given, captions=captions)
    with pytest.raises(UsageError, match="a folder cannot have one caption"):
        model.embed(collins.parent, captions=["A hat."])


def test_a_face_is_found_at_the_far_end_of_a_panorama(model, portrait):
    panorama = np.zeros((300, 34_000, 3), np.uint8)
    panorama[:, -310:] = portrait
    result = model.embed([panorama, portrait])
    assert result.boxes[0] - [33_690, 0, 33_690, 0] == pytest.approx(result.boxes[1], abs=10)
    assert np.dot(*result.embeddings) > 0.8


def test_embed_and_verify_give_the_same_score(model, collins, hopper):
    text = "She is wearing hat, and eyeglasses."
    result = model.embed([collins, hopper], captions={hopper: text})
    assert result.captions == [None, text]
    assert np.dot(*result.embeddings) == pytest.approx(model.verify(collins, hopper, text_b=text).score, abs=1e-5)
    with pytest.raises(DataError, match="none of the photos"):
        model.embed(collins, captions={hopper: text})


def test_a_given_caption_goes_to_the_main_face_only(model, collins, hopper, tmp_path):
    Image.fromarray(np.hstack([load_image(collins), load_image(hopper)[:512]])).save(both := tmp_path / "both.png")
    assert model.embed(both, face="all", captions={both: "A hat."}).captions == ["A hat.", None]
    generated = model.embed(both, face="all", captions="generated").captions
    assert generated == [result.caption for result in model.captioner.caption(both, face="all", style="celeba")]


def test_a_bad_input_is_raised_unless_the_caller_takes_it(model, collins):
    blank, errors = np.zeros((112, 112, 3), np.uint8), []
    with pytest.raises(NoFaceError):
        model.embed([collins, blank])
    with pytest.raises(NoFaceError):
        model.verify(blank, blank, aligned=True)
    with pytest.raises(ImageError, match="112×112"):
        model.embed(collins, aligned=True)
    assert model.embed(["gone.jpg", collins, blank], on_error=errors.append).paths == [str(collins)]
    assert list(map(str, errors)) == ["gone.jpg: No such file or directory", "<array>: no face found"]
