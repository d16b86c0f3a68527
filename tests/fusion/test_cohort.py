"""Thresholds that hold for everyone: the cohort, the screen, and the promise on real strangers."""

from dataclasses import replace

import numpy as np
import pytest

from captionface import WeightsError
from captionface.benchmarks import cohort_fitting
from captionface.benchmarks.calibration import normalised_scores
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.fairface import read_fairface
from captionface.faces.non_faces import cartoon
from captionface.fusion.cohort import Cohort
from captionface.fusion.thresholds import COHORT_FILE, NEVER, Thresholds
from captionface.runtime.perceptron import Perceptron


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def impostors(data):
    photos = read_fairface(data / "fairface")["test"]
    crops, found = aligned_crops([photo.path for photo in photos])
    return crops[found]


@pytest.mark.parametrize("condition", ["clean", *cohort_fitting.CONDITIONS])
def test_real_strangers_under_one_condition_keep_the_promise(condition, model, impostors):
    rng, damage = np.random.default_rng(0), cohort_fitting.CONDITIONS.get(condition, lambda crop, rng: crop)
    features = model.encoder.encode(np.stack([damage(crop, rng) for crop in impostors]))
    assessed = model.thresholds.assess(vectors := model.fuser.fuse(features), features.severity)
    matches = (vectors @ vectors.T > model.thresholds.between(assessed, assessed, 1e-2))[
        np.triu_indices(len(vectors), 1)
    ]
    assert len(matches) > 500
    assert matches.mean() < 3e-2


def test_a_baby_matches_nobody_and_the_command_says_why(run, model, data):
    babies = [photo.path for split in read_fairface(data / "fairface").values() for photo in split if photo.age <= 2]
    verdicts = {baby: model.verify(baby, baby) for baby in babies}
    refused = [baby for baby, verdict in verdicts.items() if verdict.reason]
    assert len(refused) > len(babies) / 2  # the others must rely on their offsets
    verdict = verdicts[baby := refused[0]]
    assert not verdict.match
    assert verdict.threshold == NEVER
    assert "infant" in verdict.reason
    assert baby.name in verdict.reason
    assert "infant" in run("captionface", "verify", baby, baby).stdout
    assert run("captionface", "verify", baby, baby, "--json").records[0]["reason"] == verdict.reason


@pytest.mark.parametrize(
    "draw",
    [
        cartoon,
        lambda rng: rng.integers(0, 256, (112, 112, 3), np.uint8),
        lambda rng: rng.integers(0, 3, (112, 112, 3), np.uint8),
    ],
    ids=["cartoon", "noise", "black"],
)
def test_what_is_no_photograph_matches_nothing(draw, model):
    rng = np.random.default_rng(2027)
    for _ in range(5):
        verdict = model.verify(image := draw(rng), image, aligned=True)
        assert not verdict.match
        assert "not look like a photograph" in verdict.reason


def test_adults_are_not_refused(model, crops):
    result = model.embed(list(crops), aligned=True)
    assert not any(model.thresholds.assess(result.embeddings, result.details["damage"]).reasons)


def test_offsets_even_out_the_false_accepts_of_a_tight_and_a_loose_group():
    rng = np.random.default_rng(0)
    centres = unit(rng.normal(size=(2, 128))) * [[0.9], [0.3]]

    def people(count):
        return [unit(centre + unit(rng.normal(size=(count, 128)))) for centre in centres]

    groups = cohort_fitting.gaussian_groups(np.concatenate(people(2000)))
    cohort, rates = Cohort(*groups, np.array([cohort_fitting.SLOPE, 0]), np.zeros(0), np.zeros(0)), []
    for one in (None, cohort):
        scores = [normalised_scores(own, own, one)[np.triu_indices(400, 1)] for own in people(400)]
        rates.append([np.mean(own > np.quantile(scores[1], 0.999)) for own in scores])
    assert rates[0][0] > 0.5
    assert rates[1][0] < 5e-3


def test_a_group_never_stands_for_a_few_people():
    rng = np.random.default_rng(0)
    loners = unit(np.ones((3, 128)) + rng.normal(0, 0.01, (3, 128)))
    crowd = unit(rng.normal(size=(1600, 128)) - 0.5)
    assert (cohort_fitting.gaussian_groups(np.concatenate([loners, crowd]))[0] @ loners.T).max() < 0.5


def test_a_perceptron_learns_numbers_and_classes():
    x = np.random.default_rng(0).normal(5, 3, (2000, 4)).astype(np.float32)
    outside = abs(x[:, 0] - 5) / 3
    assert abs(Perceptron.fit(x[500:], outside[500:], 16, 600)(x[:500])[:, 0] - outside[:500]).mean() < 0.15
    classes = (outside > 1).astype(int)
    assert np.mean(Perceptron.fit(x[500:], classes[500:], 16, 600)(x[:500]).argmax(axis=1) == classes[:500]) > 0.93


def test_thresholds_are_saved_with_their_cohort_and_refuse_another(model, tmp_path):
    model.thresholds.save(file := tmp_path / "thresholds.json")
    assert np.array_equal(Thresholds.load(file).cohort.means, model.thresholds.cohort.means)
    replace(model.thresholds.cohort, line=np.zeros(2)).save(tmp_path / COHORT_FILE)
    with pytest.raises(WeightsError, match="is not the cohort"):
        Thresholds.load(file)
    (tmp_path / COHORT_FILE).unlink()
    with pytest.raises(WeightsError, match=f"{COHORT_FILE}: missing"):
        Thresholds.load(file)
