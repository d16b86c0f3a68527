import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import pair_confusion_matrix

from captionface.metrics.grouping import grouping_metrics


def test_bcubed_by_hand():
    metrics = grouping_metrics(np.array([0, 0, 0, -1, -1]), np.array(list("aabbc")))
    assert metrics["bcubed_precision"] == pytest.approx((2 / 3 + 2 / 3 + 1 / 3 + 1 + 1) / 5)
    assert metrics["bcubed_recall"] == pytest.approx((1 + 1 + 1 / 2 + 1 / 2 + 1) / 5)
    assert metrics["with_stranger"] == metrics["in_threes"] == 3 / 5


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=5))
def test_pairs_are_counted_as_scikit_learn_counts_them(faces):
    groups, identities = np.array(faces).T
    (_, false), (missed, true) = pair_confusion_matrix(identities, groups)
    metrics = grouping_metrics(groups, identities)
    assert (metrics["precision"], metrics["recall"]) == pytest.approx((true / (true + false), true / (true + missed)))
