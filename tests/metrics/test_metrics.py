import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, roc_auc_score, roc_curve

from captionface import UsageError
from captionface.metrics import verification as v
from captionface.metrics.identification import identification_metrics
from captionface.metrics.resampling import interval, mean_interval

# Few distinct values, so that most examples have ties.
scores = st.lists(st.integers(0, 12), min_size=1, max_size=60).map(lambda values: np.array(values) / 12)


def labelled(genuine, impostor):
    return np.r_[np.ones(len(genuine)), np.zeros(len(impostor))], np.r_[genuine, impostor]


@given(scores, scores, st.sampled_from([0, 0.01, 0.1, 0.25, 0.29, 0.5, 0.9]))
def test_tar_at_far_is_scikit_learns_best_point_within_the_far(genuine, impostor, far):
    fpr, tpr, _ = roc_curve(*labelled(genuine, impostor), drop_intermediate=False)
    point = v.tar_at_far(genuine, impostor, far)
    assert point.tar == pytest.approx(tpr[fpr <= far].max())
    assert np.mean(impostor > point.threshold) <= far


@given(scores, scores)
def test_auc_and_eer_match_scikit_learns_curve(genuine, impostor):
    assert v.auc(genuine, impostor) == pytest.approx(roc_auc_score(*labelled(genuine, impostor)))
    fpr, tpr, _ = roc_curve(*labelled(genuine, impostor))
    gap = fpr - (1 - tpr)
    after = np.argmax(gap >= 0)
    share = -gap[after - 1] / (gap[after] - gap[after - 1])
    assert v.eer(genuine, impostor) == pytest.approx(fpr[after - 1] + share * (fpr[after] - fpr[after - 1]))


@given(st.integers(0, 1000))
def test_ten_fold_accuracy_matches_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    same, folds = rng.random(120) < 0.5, np.arange(120) // 12
    values = np.round(rng.normal(same * 1.5) * 2) / 2
    expected = []
    for fold in range(10):
        rest = folds != fold
        levels = sorted(set(values[rest]))
        cuts = [-np.inf, *np.convolve(levels, [0.5, 0.5], "valid"), np.inf]
        best = max(cuts, key=lambda cut: np.sum((values[rest] > cut) == same[rest]))
        expected.append(accuracy_score(same[~rest], values[~rest] > best))
    assert v.fold_accuracies(values, same, folds) == pytest.approx(expected)


def test_the_far_is_counted_exactly_and_few_impostors_are_marked():
    impostor = np.arange(100.0)
    assert v.threshold_at_far(impostor, 0.29) == 70
    assert v.tar_at_far(impostor, impostor, 0.1).supported
    assert not v.tar_at_far(impostor, impostor, 0.09).supported
    with pytest.raises(UsageError):
        v.tar_at_far(impostor[:0], impostor, 0.1)


def test_a_pair_without_a_score_is_an_error_of_either_kind():
    values, same = np.array([1, 0, np.nan, 0, 1, 0, 1, np.nan]), np.tile([True, False], 4)
    assert v.fold_accuracies(values, same, np.arange(8) // 4).tolist() == [0.75, 0.75]
    assert v.tar_at_far(values[same], values[~same], 0.25).tar == 0.75
    assert v.tar_at_far(values[same], values[~same], 0.2).tar == 0


def test_all_pairs_leaves_out_a_photo_against_itself():
    genuine, impostor = v.all_pairs(np.array([[1], [2], [3]]), np.array([[10], [100], [1000]]), np.array([7, 7, 8]))
    assert (sorted(genuine), sorted(impostor)) == ([20, 100], [30, 300, 1000, 2000])


def test_the_interval_matches_a_plain_bootstrap_of_identities():
    rng = np.random.default_rng(1)
    people = np.repeat(np.arange(40), 3)
    references, probes = rng.normal(size=(40, 8))[people] + 0.6 * rng.normal(size=(2, 120, 8))
    table, tars = references @ probes.T, []
    for _ in range(400):
        rows = (3 * rng.integers(0, 40, (40, 1)) + np.arange(3)).ravel()
        copy, drawn = np.arange(120) // 3, table[np.ix_(rows, rows)]
        genuine = drawn[(copy[:, None] == copy) & ~np.eye(120, dtype=bool)]
        tars.append(v.tar_at_far(genuine, drawn[people[rows, None] != people[rows]], 0.02).tar)
    assert interval(v.resampled_tars(references, probes, people, 0.02)) == pytest.approx(
        np.quantile(tars, [0.025, 0.975]), abs=0.03
    )


def test_the_interval_of_a_mean_counts_people_and_not_photos():
    values = np.random.default_rng(0).normal(size=400)
    low, high = mean_interval(np.repeat(values, 5), np.repeat(np.arange(400), 5))
    assert (low, high) == pytest.approx(values.mean() + np.array([-1.96, 1.96]) * values.std() / 20, abs=0.02)


@given(st.integers(0, 999))
def test_identification_matches_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    scores, mates = rng.integers(0, 30, (20, 8)).astype(float), rng.integers(0, 8, 20)
    scores[np.arange(20), mates] += rng.integers(0, 20, 20)
    rivals = [np.delete(row, mate) for row, mate in zip(scores, mates, strict=True)]
    own, threshold = scores[np.arange(20), mates], sorted(map(max, rivals))[-3]  # two of twenty may pass
    ranks = np.array([1 + sum(others >= score) for others, score in zip(rivals, own, strict=True)])
    figures = identification_metrics(scores, scores, mates, fpir=0.1)
    expected = [np.mean(ranks == 1), np.mean(ranks <= 5), np.mean((ranks == 1) & (own > threshold))]
    assert [figures[name] for name in ("rank_1", "rank_5", "tpir")] == expected
