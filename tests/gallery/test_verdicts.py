"""A search decides as `verify` does: with the cohort's offsets and its screen."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from captionface import Gallery
from captionface.fusion.cohort import REASONS
from captionface.fusion.thresholds import NEVER, Thresholds
from tests.synthetic import made_up, path_of

CROWDED, INFANT = 254, 255  # the coordinates that the plain cohort reads


class PlainCohort:
    def offsets(self, vectors):
        return vectors[:, CROWDED]

    def classes(self, vectors):
        return (vectors[:, INFANT] > 0.1).astype(int)


@pytest.fixture
def gallery(model, tmp_path):
    """Every threshold is 0.4 before the offsets."""
    plain = copy.copy(model)
    table = {kind: [0.4] * len(values) for kind, values in model.thresholds.table.items()}
    plain.thresholds = Thresholds("", table, model.thresholds.fars, PlainCohort())
    with Gallery(tmp_path / "gallery", plain) as gallery:
        yield gallery


def faces(gallery, *rows, first=0):
    """A face for each cosine to the first axis, offset, and mark of an infant."""
    vectors = np.zeros((len(rows), 256), np.float32)
    vectors[:, [0, CROWDED, INFANT]] = rows
    vectors[:, 1] = np.sqrt(1 - (vectors**2).sum(axis=1))
    return replace(made_up(gallery.model, range(first, first + len(rows))), embeddings=vectors)


def test_a_hit_has_the_threshold_of_verify(model, collins, hopper, tmp_path):
    with Gallery(tmp_path, model) as gallery:
        gallery.add([collins, hopper])
        for hit in (result := gallery.search(hopper)).hits:
            verdict = model.verify(hopper, hit.image)
            assert hit.threshold == pytest.approx(verdict.threshold, abs=1e-3)
            assert hit.match == verdict.match
            assert hit.reason is result.reason is verdict.reason is None


def test_matches_come_first_and_then_the_cosine_less_the_offset(gallery):
    gallery.add(faces(gallery, (0.6, 0.3, 0), (0.35, 0, 0), (0.45, 0, 0), (0.7, 0.2, 0), (0.9, 0, 0.2)))
    hits = gallery.search(faces(gallery, (1, 0, 0))).hits
    assert [hit.image for hit in hits] == list(map(path_of, (3, 2, 4, 1, 0)))
    assert [hit.match for hit in hits] == [True, True, False, False, False]
    assert [hit.score for hit in hits] == pytest.approx([0.7, 0.45, 0.9, 0.35, 0.6], abs=1e-3)
    assert [hit.threshold for hit in hits] == pytest.approx([0.6, 0.4, NEVER, 0.4, 0.7], abs=1e-3)
    assert [hit.reason for hit in hits] == [None, None, f"the face in {path_of(4)} {REASONS[1]}", None, None]


@pytest.mark.parametrize("exact", [10, 10_000])
def test_a_crowd_of_nearer_strangers_does_not_hide_the_match(exact, gallery, monkeypatch):
    monkeypatch.setattr("captionface.gallery.index.EXACT", exact)
    monkeypatch.setattr("captionface.gallery.index.TRAINING_FACES", 64)
    gallery.add([faces(gallery, *[(0.6, 0.3, 0)] * 500, (0.5, 0, 0)), made_up(gallery.model, range(1000, 1300))])
    (hit,) = gallery.search(faces(gallery, (1, 0, 0)), k=1).hits
    assert (hit.image, hit.match) == (path_of(500), True)


@pytest.mark.parametrize(("query", "why"), [((0.9, 0, 0.2), REASONS[1]), ((0.7, 0.7, 0), "shows too little")])
def test_a_query_that_cannot_support_a_verdict_says_why(query, why, gallery, run, tmp_path, monkeypatch):
    gallery.add(faces(gallery, (1, 0, 0)))
    result = gallery.search(asked := faces(gallery, query, first=7))
    assert result.match is False
    assert result.reason.startswith(f"the face in {path_of(7)} {why}")
    assert [(hit.match, hit.threshold, hit.reason) for hit in result.hits] == [(False, NEVER, result.reason)]

    asked.save(tmp_path / "query.npz")
    monkeypatch.setattr("captionface.cli.gallery.open_gallery", lambda *_: gallery)
    command = ("captionface", "search", gallery.folder, "--image", tmp_path / "query.npz")
    assert f"no match, since {result.reason}" in run(*command).stdout
    (record,) = (printed := run(*command, "--json")).records
    assert record["reason"] == record["query"]["reason"] == result.reason
    assert printed.exit_code == 0
