import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from captionface import UsageError, WeightsError
from captionface.training.config import load_config
from captionface.training.loop import train
from gptface import Decoding, GPTFace, metrics
from gptface.composing import compositions
from gptface.decoder import SHIPPED
from gptface.descriptions import training_descriptions
from gptface.train import GPTFaceConfig, GPTFaceTask
from tests.gptface.test_findings import CALM, SMILING, estimates


def with_header(source, target, change):
    with safe_open(source, "numpy") as file:
        header = json.loads(file.metadata()["captionface"])
    change(header["settings"])
    save_file(load_file(source), target, {"captionface": json.dumps(header)})


def test_plain_captions_agree_with_analyze(model, data):
    photos = sorted((data / "fairface/train").iterdir())[:24]
    faces, results = (run(photos, on_error=lambda error: None) for run in (model.analyze, model.captioner.caption))
    assert len(results) > 20
    assert [metrics.contradictions(one.caption, face) for one, face in zip(results, faces, strict=True)] == [[]] * len(
        faces
    )
    assert any(metrics.contradictions(one.caption, face) for one, face in zip(results, faces[::-1], strict=True))


@pytest.mark.parametrize(
    ("face", "findings"),
    [
        (estimates(0, Male=0.9, **SMILING), {"age": "baby", "expression": "smile"}),
        (estimates(42, Male=0.6, Face_Mask=0.9), {"mask": "face mask"}),
        (estimates(85, Male=0.99, **CALM), {"gender": "male", "age": "elderly", "expression": "calm"}),
    ],
)
def test_the_decoder_follows_the_estimates_against_the_encoders_features(face, findings, model, crops):
    captions = model.captioner.describe(model.encoder.encode(crops[:4]), estimates=face.repeat(4, axis=0))
    assert set(captions) <= compositions(findings)


def test_even_wild_sampling_has_no_unkind_word_in_the_plain_style(model, crops):
    captions = model.captioner.describe(model.encoder.encode(crops[:8]), Decoding(temperature=50, seed=0))
    words = set(metrics.words(" ".join(captions)))
    assert len(words) > 50
    assert not words & {"nose", "chubby", "bags", "chin", "receding", "pale", "skin", "complexion"}


def test_the_command_writes_either_style(run, model, hopper):
    plain, celeba = (
        run("gptface", "caption", hopper, "--json", *more).records[0] for more in ([], ["--style", "celeba"])
    )
    assert plain["caption"].startswith("A")
    assert "glasses" in plain["caption"]
    assert celeba["caption"] == model.captioner.caption(hopper, style="celeba")[0].caption != plain["caption"]


def test_weights_that_read_other_estimates_are_refused(tmp_path, collins):
    with_header(
        SHIPPED / "gptface.safetensors", tmp_path / "gptface.safetensors", lambda s: s["prompt_names"].reverse()
    )
    with pytest.raises(WeightsError, match="other estimates"):
        GPTFace(weights=tmp_path).caption(collins)


def test_only_training_identities_descriptions_are_trained_on(data, celeba):
    images = {description.image for description in training_descriptions(data / "celeba")}
    described = {split: {p.path.name for p in photos if p.descriptions} for split, photos in celeba.items()}
    assert images & described["train"]
    assert not images & {photo.path.name for split in ("validation", "test") for photo in celeba[split]}
    partitions = dict(map(str.split, (data / "celeba/list_eval_partition.txt").read_text().splitlines()))
    assert {partitions[image] for image in images} == {"0"}


def test_weights_of_release_0_1_0_caption_in_their_one_style_and_train_on(data, model, tmp_path, collins):
    def trained(run, *settings):
        small = [f"data={data / 'celeba'}", "steps=1", "batch_size=4", "optimizer=adamw", "projection_steps=0"]
        small += ["damaged_views=0", "validation_faces=1", f"run={tmp_path / run}"]
        train(GPTFaceTask, load_config(GPTFaceConfig, None, [*small, *settings]))
        return tmp_path / run / "best.safetensors"

    old = tmp_path / "gptface.safetensors"
    with_header(trained("first", "estimates=own", "shape.layers=1"), old, lambda settings: settings.pop("estimates"))
    captioner = GPTFace("torch-cpu", tmp_path)
    assert captioner.caption(collins, decoding=Decoding(end_penalty=50, max_tokens=3))[0].caption
    with pytest.raises(UsageError, match="writes celeba, not 'plain'"):
        captioner.caption(collins, style="plain")
    before, after = load_file(old), load_file(trained("second", f"start_from={old}", "consensus.length=1"))
    assert before.keys() == after.keys()
    assert not np.array_equal(before["retuning"], after["retuning"])
