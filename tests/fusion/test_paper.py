"""The paper's recipes at a small size, and the encoders that it compares."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from captionface import CaptionFace, WeightsError
from captionface.encoders.families import FAMILIES
from captionface.encoders.iresnet import IResNet
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.layers.sizes import FeatureSizes
from captionface.runtime.store import locate
from captionface.runtime.weights import MINILM
from captionface.text.encoder import TextEncoder
from captionface.training.config import load_config
from captionface.training.loop import train
from gptface import Decoding, GPTFace
from gptface.gpt2 import PretrainedGPT2
from gptface.network import GPTFaceNetwork
from gptface.train import GPTFaceConfig, GPTFaceTask
from tests.conftest import unavailable
from tests.published import write_checkpoint

CONFIGS = Path(__file__).parents[2] / "configs"
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = SMALL | {"vocab_size": 30522, "max_position_embeddings": 64, "bos_token_id": 101, "eos_token_id": 102}
BOTH = {"text_config": TEXT, "vision_config": SMALL | {"image_size": 16, "patch_size": 8}}
KINDS = {
    "bert": lambda: (model := transformers.BertForMaskedLM(transformers.BertConfig(**TEXT)), model.bert),
    "clip": lambda: (model := transformers.CLIPModel(transformers.CLIPConfig(**BOTH)), model.text_model),
    "blip": lambda: (
        model := transformers.BlipForImageTextRetrieval(transformers.BlipConfig(**BOTH)),
        model.text_encoder,
    ),
}


def saved(kind, folder):
    """A small model with random weights, as transformers publishes one. Returns its text side."""
    whole, text = KINDS[kind]()
    whole.save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(locate(MINILM, "tokenizer.json")), pad_token="[PAD]"
    )
    tokenizer.save_pretrained(folder)
    return text.eval()


@pytest.mark.parametrize("kind", KINDS)
def test_a_text_encoder_gives_its_text_sides_states_whatever_the_padding(kind, text_models, tmp_path):
    reference, encoder = saved(kind, tmp_path), TextEncoder.named(str(tmp_path))
    tokens, mask = encoder.encode(["She smiles.", "A man with a long grey beard."])
    expected = reference(input_ids=torch.tensor(encoder.tokenise(["She smiles."])[0]))[0][0].detach().numpy()
    assert tokens[0][mask[0]] == pytest.approx(expected, abs=1e-4)
    assert not mask[0].all()
    assert encoder.identity == TextEncoder.named(str(tmp_path)).identity


def test_a_text_encoder_with_missing_weights_is_refused(text_models, tmp_path):
    saved("bert", tmp_path)
    transformers.BertConfig(**TEXT | {"num_hidden_layers": 2}).save_pretrained(tmp_path)
    with pytest.raises(WeightsError, match="its weights lack"):
        TextEncoder.named(str(tmp_path))


@pytest.fixture(scope="module")
def small(data, model, celeba, tmp_path_factory):
    """Settings for a table of a few real faces, and an AdaFace with random weights."""
    folder = tmp_path_factory.mktemp("paper")
    rows = [
        f'{photo.path},{photo.identity},"{caption}",{split}\n'
        for split, count in (("train", 24), ("validation", 8), ("test", 8))
        for photo in sorted(celeba[split], key=lambda photo: photo.identity)[:count]
        for caption in photo.captions
    ]
    (folder / "table.csv").write_text("image,identity,caption,split\n" + "".join(rows))
    encoder = write_checkpoint(folder, "cvlface", 18)
    return {"data": folder / "table.csv", "layout": "table", "encoder": encoder, "damaged_views": 1, "warmup_steps": 1}


def configured(kind, recipe, **settings):
    return load_config(kind, CONFIGS / recipe, [f"{key}={value}" for key, value in settings.items()])


def test_the_papers_captionface_keeps_bert_frozen_at_first_and_then_tunes_it(small, tmp_path, run, collins):
    before = saved("bert", tmp_path / "bert").state_dict()["encoder.layer.0.output.dense.weight"]
    settings = small | {"run": tmp_path / "run", "text_encoder": tmp_path / "bert", "batch_size": 16, "steps": 8}
    settings |= {"validate_every": 4}

    def moved():
        return not torch.equal(
            torch.load(tmp_path / "run/state.pt")["task"]["model.language.model.encoder.layer.0.output.dense.weight"],
            before,
        )

    for _ in range(2):
        train(CaptionFaceTask, configured(CaptionFaceConfig, "captionface-paper.yaml", **settings, max_minutes=1e-9))
        assert not moved()
    early, late = train(CaptionFaceTask, configured(CaptionFaceConfig, "captionface-paper.yaml", **settings))
    assert moved()
    assert late["loss/attributes"] < early["loss/attributes"]

    (tmp_path / "run/best.safetensors").rename(tmp_path / "captionface.safetensors")
    own = CaptionFace(weights=tmp_path, encoder=small["encoder"])
    plain, told = (own.embed(collins, captions=text).embeddings for text in ("none", {collins: "She is smiling."}))
    assert plain.shape == (1, 640)
    assert not np.array_equal(plain, told)
    options = (
        "--weights",
        tmp_path,
        "--encoder",
        small["encoder"],
        "--damage",
        "clean",
        "--captions",
        "none",
        "--json",
    )
    records = run("captionface", "evaluate", "table", small["data"], *options).records
    assert [record["system"] for record in records] == ["encoder", "none", "given", "wrong"]
    with pytest.raises(WeightsError, match="was trained on the encoder adaface-ir18"):
        CaptionFace(weights=tmp_path).embed(collins)


def test_a_frozen_text_encoder_must_stay_the_same_and_features_need_no_cache(small, tmp_path, collins):
    saved("clip", tmp_path / "clip")
    settings = small | {"run": tmp_path / "run", "text_encoder": tmp_path / "clip", "batch_size": 8, "steps": 2}
    cached, live = (
        train(CaptionFaceTask, configured(CaptionFaceConfig, "captionface.yaml", **settings | changes, clean_share=1))
        for changes in ({}, {"run": tmp_path / "live", "cache_features": False})
    )
    assert live[0]["loss/anchor"] == pytest.approx(cached[0]["loss/anchor"], abs=0.05)
    assert live[0]["loss/identity"] == pytest.approx(cached[0]["loss/identity"], rel=0.05)
    (tmp_path / "run/best.safetensors").rename(tmp_path / "captionface.safetensors")
    assert CaptionFace("torch-cpu", tmp_path, small["encoder"]).embed(collins, captions={collins: "Hi."}).captions == [
        "Hi."
    ]
    saved("clip", tmp_path / "clip")
    with pytest.raises(WeightsError, match="other weights of the text encoder"):
        CaptionFace("torch-cpu", tmp_path, small["encoder"]).embed(collins, captions={collins: "Hi."})


def test_the_papers_gptface_tunes_gpt2_and_captions_with_its_own_encoder_only(small, tmp_path, collins):
    settings = small | {"run": tmp_path / "run", "shape.layers": 2, "batch_size": 8, "validation_faces": 2}
    early, late = train(
        GPTFaceTask, configured(GPTFaceConfig, "gptface-paper.yaml", **settings, steps=8, validate_every=4)
    )
    assert late["loss/next_token"] < 0.9 * early["loss/next_token"]
    weights = load_file((tmp_path / "run/best.safetensors").rename(tmp_path / "gptface.safetensors"))
    pretrained = PretrainedGPT2([0], layers=1).state_dict()["h.0.mlp.c_fc.weight"]
    assert not torch.equal(weights["gpt2.h.0.mlp.c_fc.weight"], pretrained.half())
    assert (
        GPTFace("torch-cpu", tmp_path, small["encoder"])
        .caption(collins, decoding=Decoding(temperature=1, end_penalty=50, max_tokens=8))[0]
        .caption
    )
    with pytest.raises(WeightsError, match="was trained on the encoder adaface-ir18"):
        GPTFace("torch-cpu", tmp_path).caption(collins)


def test_the_papers_gptface_has_177_million_parameters(text_models):
    shape = load_config(GPTFaceConfig, CONFIGS / "gptface-paper.yaml").shape
    with torch.device("meta"):
        encoder = IResNet(FAMILIES["adaface"], 18)
    network = GPTFaceNetwork(shape, list(range(50257)), FeatureSizes(dim=512, channels=512))
    assert (
        round(sum(p.numel() for part in (network.gpt2, network.cross, encoder) for p in part.parameters()) / 1e6) == 177
    )


def test_the_same_code_learns_birds_on_a_timm_backbone(data, model, tmp_path, run):
    try:
        config = configured(
            CaptionFaceConfig,
            "captionface-cub.yaml",
            data=data / "cub",
            run=tmp_path / "run",
            steps=6,
            batch_size=8,
            validate_every=3,
            warmup_steps=1,
        )
        early, late = train(CaptionFaceTask, config)
    except WeightsError as error:
        unavailable(str(error))
    assert late["loss/identity"] < early["loss/identity"]
    (tmp_path / "run/best.safetensors").rename(tmp_path / "captionface.safetensors")
    records = run("captionface", "evaluate", "cub", data / "cub", "--weights", tmp_path, "--json").records
    (alone,) = run("captionface", "evaluate", "cub", data / "cub", "--json").records
    assert [record["system"] for record in records] == ["encoder", "none", "given"]
    assert records[0] == alone
