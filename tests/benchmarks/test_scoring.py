"""Normalised scores, verdicts and the metrics of the real test sets, against plain loops. No model is needed."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import roc_curve

from captionface.benchmarks import verification
from captionface.benchmarks.altered import turned
from captionface.benchmarks.fairface import groups_of
from captionface.benchmarks.fgnet import genuine_matches
from captionface.benchmarks.promise import promise_records
from captionface.benchmarks.templates import NO_MATCH, Templates, score_factors
from captionface.benchmarks.verification import compared_metrics
from captionface.cli.rendering import verification_cells
from captionface.datasets.fairface import FairFacePhoto
from captionface.datasets.wider import Scene
from captionface.faces.detect import Detection
from captionface.faces.detector.evaluate import evaluate_detection
from captionface.fusion.thresholds import FARS, Assessment, Thresholds, kind_of_pair
from captionface.metrics.detection import matched_boxes
from captionface.metrics.false_accepts import false_accept_rate
from captionface.metrics.resampling import draws, interval
from captionface.metrics.verification import all_pairs, resampled_tars, tar_at_far

SEEDS = st.integers(0, 2**32 - 1)
KINDS = list(product(range(4), range(4), range(3)))
THRESHOLDS = Thresholds("", {kind_of_pair(*kind): [0.2 + 0.05 * (kind[0] + kind[1])] * len(FARS) for kind in KINDS})


def templates(rng, count):
    vectors = rng.normal(size=(count, 4)).astype(np.float32)
    assessment = Assessment(rng.integers(0, 4, count), rng.normal(0, 0.1, count), (rng.random(count) < 0.15) * 1)
    return Templates(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), rng.random(count) < 0.85, assessment)


def score(first, i, second, j):
    if not (first.found[i] and second.found[j]) or first.assessment.classes[i] or second.assessment.classes[j]:
        return NO_MATCH
    return first.vectors[i] @ second.vectors[j] - first.assessment.offsets[i] - second.assessment.offsets[j]


@given(SEEDS)
def test_the_factors_carry_the_offsets_and_the_screen(seed):
    first, second = (templates(np.random.default_rng([seed, count]), count) for count in (7, 5))
    left, right = score_factors(first, second)
    expected = np.array([[score(first, i, second, j) for j in range(5)] for i in range(7)])
    assert left @ right.T == pytest.approx(expected, abs=1e-5)
    assert ((left @ right.T == NO_MATCH) == (expected == NO_MATCH)).all()


def test_two_sets_have_scikit_learns_tar_and_a_plain_bootstrap():
    rng, people = np.random.default_rng(0), (np.arange(24) % 6, np.arange(14) % 7)  # the last is not enrolled
    references, probes = (rng.normal(size=(len(own), 7)) + 2 * np.eye(7)[own] for own in people)
    scores, same = references @ probes.T, people[0][:, None] == people[1]
    genuine, impostor = all_pairs(references, probes, people)
    assert genuine == pytest.approx(scores[same])
    assert impostor == pytest.approx(scores[~same])
    expected = []
    for drawn in (np.ones(7), *draws(7)):
        left, right = drawn[people[0], None], drawn[people[1]]
        weights = np.where(same, left, left * right)
        if weights[same].any() and weights[~same].any():
            far, tar, _ = roc_curve(
                same.ravel(), scores.ravel(), sample_weight=weights.ravel(), drop_intermediate=False
            )
            expected.append(tar[far <= 0.0625].max())
    assert tar_at_far(genuine, impostor, 0.0625).tar == pytest.approx(expected[0])
    assert resampled_tars(references, probes, people, 0.0625) == pytest.approx(expected[1:])


def test_a_photo_without_a_face_costs_only_its_own_genuine_pairs():
    people = np.arange(12) // 3
    whole, lacking = (Templates(np.eye(4)[people], np.arange(12) >= missing) for missing in (0, 1))
    systems = {"encoder": whole, "none": lacking}
    figures = dict(compared_metrics(systems, systems, people))
    assert [own["tar_at_far"][1]["tar"] for own in figures.values()] == [1, 20 / 24]
    assert figures["encoder"]["gain"] == (0, 0)
    assert figures["none"]["gain"][0] < 0


@given(SEEDS)
def test_the_promise_counts_each_pair_of_strangers_once(seed):
    rng = np.random.default_rng(seed)
    faces, people, members = templates(rng, 14), rng.integers(0, 6, 14), rng.random(14) < 0.7
    (record,) = promise_records(THRESHOLDS, faces, people, {"some": members})
    rows = [row for row in range(14) if members[row] and faces.found[row]]
    pairs, qualities = [(i, j) for i, j in combinations(rows, 2) if people[i] != people[j]], faces.assessment.qualities
    accepted = sum(score(faces, i, faces, j) > 0.2 + 0.05 * (qualities[i] + qualities[j]) for i, j in pairs)
    assert (record["impostor_pairs"], record["false_accepts"]) == (len(pairs), accepted)
    assert record["undetected"] == members.sum() - len(rows)
    assert record["times"] == (pytest.approx(1e4 * accepted / len(pairs)) if pairs else None)
    assert record["refused"] == (np.mean(faces.assessment.classes[rows] > 0) if rows else None)


def test_the_interval_of_false_accepts_is_a_plain_bootstrap_of_people():
    people, matches = np.arange(10) % 5, np.triu(np.random.default_rng(0).random((10, 10)) < 0.3)
    rates = []
    for drawn in draws(5):
        photos = np.repeat(np.arange(10), drawn[people])
        if verdicts := [matches[i, j] for i, j in combinations(photos, 2) if people[i] != people[j]]:
            rates.append(np.mean(verdicts))
    assert false_accept_rate(matches, people).interval == pytest.approx(interval(np.array(rates)))


def test_genuine_matches_are_of_one_person_within_three_years():
    people, ages, matches = np.array([1, 1, 1, 2]), np.array([2, 5, 6, 5]), np.ones((4, 4), bool)
    matches[0, 1] = False
    figures = genuine_matches(matches, people, ages)
    assert (figures["genuine_pairs"], figures["matched"]) == (2, 0.5)
    assert genuine_matches(matches[:0, :0], people[:0], ages[:0])["matched"] is None


def test_race_groups_are_of_ages_20_to_59():
    groups = groups_of([FairFacePhoto(Path(), "", age, "Latino_Hispanic") for age in (0, 3, 10, 20, 50, 60, 70)])
    assert groups["Latino Hispanic"].tolist() == [0, 0, 0, 1, 1, 0, 0]
    assert groups["age 60+"].tolist() == [0, 0, 0, 0, 0, 1, 1]
    assert (sum(members for name, members in groups.items() if name.startswith("age")) == 1).all()


def test_a_box_is_claimed_once_by_the_surest_detection_that_overlaps_it_by_half():
    labelled = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]])
    detected = np.array([[0, 0, 10, 10], [1, 0, 10, 10], [20, 0, 25, 10], [40, 0, 44.9, 10]])
    true, found = matched_boxes(detected, np.array([0.8, 0.9, 0.7, 0.99]), labelled)
    assert true.tolist() == [False, True, True, False]
    assert found.tolist() == [True, True, False]
    assert matched_boxes(detected, np.ones(4), labelled[:0])[0].tolist() == [False] * 4


def test_recall_counts_faces_of_20_px_and_precision_all_boxes(tmp_path):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "photo.png")
    boxes = np.array([[100 * i, 0, 100 * i + 50, height] for i, height in enumerate((19, 20, 32, 64))], float)
    detections = [Detection(box, np.zeros((5, 2)), 0.9) for box in (*boxes[:2], boxes[3] + 500)]
    record = evaluate_detection(lambda image: detections, [Scene.of(path, boxes), Scene.of(path)])
    assert (record["faces"], record["recall"], record["detections"], record["precision"]) == (3, 1 / 3, 6, 2 / 6)
    assert [own["recall"] for own in record["by_height"].values()] == [None, 1, 1, 0, 0]
    assert evaluate_detection(lambda image: [], [Scene.of(path, boxes)])["precision"] is None


def test_a_right_angle_changes_no_pixel():
    photo = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    assert all((turned(photo, 90 * turns) == np.rot90(photo, turns)).all() for turns in range(4))


@pytest.mark.parametrize(("pairs", "tars"), [(10**7, [1, 0.75, 0.5, 0.25]), (10**7 - 1, [1, 0.75, 0.5])])
def test_the_tar_at_1e_6_is_given_once_ten_impostors_can_lie_above_its_threshold(pairs, tars):
    impostor = -np.arange(pairs, dtype=np.float32)  # so the threshold for n false accepts is -n
    metrics = verification.verification_metrics(-np.array([5, 50, 500, 5000.0]), impostor, (1e-3, 1e-4, 1e-5))
    assert [point["tar"] for point in metrics["tar_at_far"]] == tars
    assert all(point["supported"] for point in metrics["tar_at_far"])
    assert ("TAR@1e-6" in verification_cells(metrics)) == (len(tars) == 4)
