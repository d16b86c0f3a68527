from pathlib import Path

import pytest
import yaml

from captionface import UsageError
from captionface.encoders.branch.train import BranchConfig
from captionface.faces.detector.train import DetectorConfig
from captionface.faces.refiner.train import RefinerConfig
from captionface.fusion.train import CaptionFaceConfig
from captionface.tasks.appearance.train import AppearanceConfig
from captionface.tasks.attributes.train import AttributeConfig
from captionface.tasks.deblur.train import DeblurConfig
from captionface.tasks.expression.train import ExpressionConfig
from captionface.tasks.keypoints.train import KeypointConfig
from captionface.tasks.masks.train import MaskConfig
from captionface.tasks.portrait.train import PortraitConfig
from captionface.training.config import TrainConfig, load_config
from gptface.train import GPTFaceConfig
from tests.training.test_loop import ROOT


def test_overrides_beat_the_file_and_the_file_beats_the_defaults(tmp_path):
    (tmp_path / "c.yaml").write_text("learning_rate: 1e-4\nsteps: 5\nprecision: no\nlosses:\n  identity: 2\n")
    config = load_config(CaptionFaceConfig, tmp_path / "c.yaml", ["steps=7", "losses.fusion=0", "run=2027"])
    assert (config.learning_rate, config.steps, config.run, config.precision) == (1e-4, 7, Path("2027"), "no")
    assert (config.losses.identity, config.losses.fusion, config.losses.attributes) == (2, 0, 12)
    assert load_config(GPTFaceConfig, None, ["without_words=[a, b]"]).without_words == ("a", "b")


@pytest.mark.parametrize(
    "text",
    [
        "seed: 10\nrun: '2027-01-04'\nprecision: 'no'\nmax_minutes: null\n",
        "\ufeff# mine\r\n\r\nseed: 010  \r\nrun: 2027-01-04\r\nprecision: no\r\nmax_minutes:\r\n",
        "seed:\xa010\nrun: 2027-01-04\nprecision: No\noptimizer: Muon\n",
        '{"seed": 10.0, "run": "2027-01-04", "precision": "no"}',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.portable
def test_a_config_reads_the_same_however_it_was_typed(text, encoding, tmp_path):
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    assert load_config(TrainConfig, tmp_path / "c.yaml") == TrainConfig(seed=10, run="2027-01-04", precision="no")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps: 5\nseed: 1\nsteps: 6", "line 3: steps is given a second time"),
        ("max_minutes: 1:30", "max_minutes"),
        ("learning_rate: 0,001", "learning_rate"),
        ("steps=5", "expected `key: value` lines"),
        ("steps: " + "[" * 5000, "recursion"),
        ("steps: !!python/object/apply:os.getcwd []", "constructor"),
    ],
    ids=lambda value: value[:20],
)
def test_an_ambiguous_or_faulty_config_is_refused(text, cause, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=rf"c\.yaml: .*{cause}"):
        load_config(TrainConfig, tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("stepz=3", "stepz: unknown key"),
        ("losses.focal=1", r"losses\.focal: unknown key"),
        ("steps=many", "steps: .*integer"),
        ("learning_rate=nan", "learning_rate"),
        ("batch_size=7", "batch_size"),
        ("shape.heads=7", "heads"),
        ("precision=fp16", "config: precision=fp16 needs optimizer=adamw"),
        ("steps", "key=value"),
    ],
)
def test_a_wrong_setting_is_named(override, cause):
    with pytest.raises(UsageError, match=cause):
        load_config(CaptionFaceConfig, None, [override])


@pytest.mark.parametrize("file", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda file: file.name)
def test_every_recipe_loads_and_a_shipped_one_is_the_default(file):
    kinds = {
        "appearance": AppearanceConfig,
        "periocular": AppearanceConfig,
        "portrait": PortraitConfig,
        "keypoints": KeypointConfig,
        "masks": MaskConfig,
        "deblur": DeblurConfig,
        "expression": ExpressionConfig,
        "attributes": AttributeConfig,
        "branch": BranchConfig,
        "detector": DetectorConfig,
        "refiner": RefinerConfig,
        "captionface": CaptionFaceConfig,
        "gptface": GPTFaceConfig,
    }
    config = load_config(kinds[file.stem.split("-")[0]], file)
    assert yaml.safe_load(file.read_text())
    assert (config == type(config)()) == (file.stem in kinds)
