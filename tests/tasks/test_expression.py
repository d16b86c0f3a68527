"""Expressions: both readers, training, cross-validation, and the shipped network."""

import csv
import shutil

import numpy as np
import pytest

from captionface import CaptionFace, DataError, WeightsError
from captionface.tasks.expression.data import ExpressionSet, read_expressions
from captionface.tasks.expression.train import ExpressionConfig, ExpressionTask
from captionface.text.attributes import NAMES, PRESENT
from captionface.training.loop import train

LABELS = ("negative", "Neutral", "POSITIVE")


def write_table(file, count=300, width=16, encoding="utf-8", **dialect):
    """Vectors whose label is the largest of their first three numbers, by a wide margin."""
    vectors = np.random.default_rng(0).normal(size=(count, width)) + 5 * np.eye(3, width)[np.arange(count) % 3]
    with file.open("w", newline="", encoding=encoding) as output:
        rows = ([str(vector.round(3).tolist()), LABELS[row % 3]] for row, vector in enumerate(vectors))
        csv.writer(output, **dialect).writerows([["embeddings", "label"], *rows])
    return file


def test_seven_classes_become_three_and_a_copy_of_a_test_photo_is_not_trained_on(data, face_models, tmp_path):
    root = shutil.copytree(data / "fer2013", tmp_path / "fer", copy_function=shutil.copyfile)
    (root / "train/sad").chmod(0o700)
    shutil.copyfile(next((root / "test/happy").iterdir()), root / "train/sad/copy.jpg")
    splits = read_expressions(root)
    assert [len(samples) for samples in splits.values()] == [21, 21, 21]
    faces = ExpressionSet(splits["test"], "pixels", root)
    mapped = {s.source.parent.name: int(e) for s, e in zip(splits["test"], faces.expressions, strict=True)}
    assert mapped == {"angry": 0, "disgust": 0, "fear": 0, "sad": 0, "neutral": 1, "happy": 2, "surprise": 2}
    assert faces.inputs.shape == (21, 48, 48)


def test_the_blitz_table_reads_the_same_from_a_spreadsheet(tmp_path):
    files = write_table(tmp_path / "a.csv"), write_table(tmp_path / "b.csv", encoding="utf-8-sig", delimiter=";")
    clean, saved = ([(s.identity, s.label) for part in read_expressions(f).values() for s in part] for f in files)
    assert clean == saved
    assert len(clean) == 300


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('"[1, 2]",neutral', "has 2 numbers"),
        ("__import__('os'),neutral", "list of numbers"),
        ('"[1, NaN, 3]",neutral', "list of numbers"),
        ('"[[1], 2, 3]",neutral', "list of numbers"),
        ('"[1, 2, 3]",happy', "the label must be"),
    ],
)
def test_a_bad_row_is_named(row, cause, tmp_path):
    (file := tmp_path / "train.csv").write_text(f'embeddings,label\n"[1, 2, 3]",negative\n{row}\n')
    with pytest.raises(DataError, match=rf"train\.csv, line 3: .*{cause}"):
        read_expressions(file)


def test_a_table_trains_a_network_that_is_scored_on_it_but_never_given_a_photo(run, face_models, collins, tmp_path):
    file = write_table(tmp_path / "train.csv")
    train(ExpressionTask, ExpressionConfig(data=file, run=tmp_path / "run", input="given", steps=40, warmup_steps=5))
    shutil.copyfile(tmp_path / "run/best.safetensors", tmp_path / "expression.safetensors")
    majority, network = run("captionface", "evaluate", "expression", file, "--weights", tmp_path, "--json").records
    assert majority["weighted_f1"] < 0.4
    assert network["weighted_f1"] > 0.9
    with pytest.raises(WeightsError, match="cannot read a photo"):
        CaptionFace(weights=tmp_path).analyze(collins, only=["expression"])
    narrow = run("captionface", "evaluate", "expression", write_table(file, width=8), "--weights", tmp_path)
    assert narrow.exit_code == 1
    assert "has vectors of 8 numbers" in narrow.stderr


def test_cross_validation_scores_both_on_each_fold(run, tmp_path):
    file = write_table(tmp_path / "train.csv")
    records = run("captionface", "evaluate", "expression", file, "--cross-validate", "--json").records
    assert [(r["system"], len(r["folds"]), min(r["folds"]) > 0.9) for r in records] == [
        ("svc", 3, True),
        ("head", 3, True),
    ]


@pytest.mark.parametrize("input", ["pixels", "features"])
def test_photos_train_a_network_that_analyze_uses(input, data, face_models, collins, tmp_path):
    settings = {"steps": 16, "validate_every": 8, "batch_size": 21, "warmup_steps": 1, "learning_rate": 3e-3}
    config = ExpressionConfig(data=data / "fer2013", run=tmp_path / "run", input=input, **settings)
    early, late = train(ExpressionTask, config)
    assert late["loss/class"] < early["loss/class"]
    shutil.copyfile(tmp_path / "run/best.safetensors", tmp_path / "expression.safetensors")
    (face,) = CaptionFace(weights=tmp_path).analyze(collins, only=["expression"])
    assert face.expression_probability >= 1 / 3


def test_the_shipped_network_sees_smiles_in_photos_unlike_its_own(model, celeba):
    results = model.analyze([photo.path for photo in celeba["test"]], only=["expression"])
    smiling = [photo.attributes[NAMES.index("Smiling")] == PRESENT for photo in celeba["test"]]
    assert (
        np.mean([(result.expression == "positive") == smile for result, smile in zip(results, smiling, strict=True)])
        > 0.8
    )
