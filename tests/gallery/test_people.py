"""Grouping, correcting, identifying and removing people."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from captionface import DataError, Gallery, UsageError
from captionface.gallery import grouping, neighbours
from captionface.gallery.pools import Pools, PoolScorer, rows_of, summed
from captionface.gallery.record import HALF, StoredFace
from tests.gallery.made_up import everything_in, face_of, photo_of, portraits, without_cohort
from tests.synthetic import path_of, vector_of


def groups(gallery):
    return [face.group for face in reversed(gallery.faces())]


def names(gallery):
    return [face.shown_name for face in reversed(gallery.faces())]


def rows(model, vectors):
    faces = [StoredFace(True, None, b"", 0.0, b"", vector.astype(HALF).tobytes()) for vector in vectors]
    return rows_of(faces, without_cohort(model).thresholds)


def test_real_people_are_grouped_and_then_identified(gallery, celeba):
    people = {str(photo.path): photo.identity for photo in celeba["test"]}
    probes = {identity: path for path, identity in people.items()}
    gallery.add([path for path in people if path not in probes.values()], face="main")
    gallery.group()
    faces = gallery.faces()
    pairs = [(a.group and a.group == b.group, people[a.image] == people[b.image]) for a, b in combinations(faces, 2)]
    assert all(same for together, same in pairs if together)
    assert np.mean([bool(together) for together, same in pairs if same]) > 0.6
    for person in gallery.people():
        gallery.name_person(person.id, f"Person {people[gallery.face(person.face).image]}")
    found = [(one.person, f"Person {people[one.image]}") for one in gallery.identify(probes.values(), face="main")]
    assert all(name in (None, right) for name, right in found)
    assert sum(name == right for name, right in found) >= 0.6 * len(found)
    assert not any(one.person for one in gallery.identify([photo.path for photo in celeba["train"][:30]]))


@pytest.mark.parametrize("exact_pairs", [0, 10**9])
def test_grouping_agrees_with_scikit_learns_average_linkage(exact_pairs, plain, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", exact_pairs)
    monkeypatch.setattr(neighbours, "CELLS", 4)
    monkeypatch.setattr(neighbours, "PROBED", 2)
    faces = portraits(plain.model, np.random.default_rng(0).zipf(1.4, 400).clip(max=999).tolist())
    plain.add(faces)
    done = plain.group()
    reference = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=0.35)
    expected = reference.fit_predict(faces.embeddings)
    assert adjusted_rand_score(expected, [group or -row for row, group in enumerate(groups(plain), 1)]) == 1
    sizes = np.bincount(expected)
    assert (done.people, done.ungrouped, done.faces) == ((sizes > 1).sum(), (sizes == 1).sum(), sizes[sizes > 1].sum())
    assert [(one.id, one.faces) for one in plain.people()] == list(enumerate(sorted(sizes[sizes > 1])[::-1], 1))


def test_a_pool_scores_the_mean_of_its_pairs_and_copies_earn_it_nothing(model):
    scorer = PoolScorer(without_cohort(model).thresholds, 0.01, 50)
    varied, probe = rows(model, [face_of(1, n) for n in range(8)]), rows(model, [face_of(1, 99)])
    pool, copies = (summed(part, np.zeros(8, int)) for part in (varied, varied[[0] * 8]))
    single, lower, same = (scorer.thresholds(Pools.of(probe), Pools.of(s))[0] for s in (varied[:1], pool, copies))
    assert single == pytest.approx(model.thresholds.at(1e-4, "good-good/0"), abs=1e-3)
    assert same == pytest.approx(single, abs=1e-3)
    assert single - 0.1 < lower < single - 0.01
    assert scorer.margins(probe, pool)[0] + lower == pytest.approx((varied[:, :256] @ probe[0, :256]).mean(), abs=1e-5)


@pytest.mark.parametrize(("size", "joined"), [(1, True), (4, False)])
def test_two_established_sets_need_more_than_a_relatives_likeness(size, joined, model):
    rows = np.zeros((2, 7), np.float32)
    rows[:, :4] = [[1, 0, -0.1, 1], [0.72, (1 - 0.72**2) ** 0.5, -0.1, 1]]  # vector, offset and best quality
    assert (PoolScorer(model.thresholds, 0.01, 1000).margins(16 * rows[0], size * rows[1]) > 0) == joined


def test_two_faces_of_one_photo_are_two_people_until_the_user_merges_them(plain):
    plain.add([photo_of(plain.model, 100, 1, 1), portraits(plain.model, [1, 1, 1])])
    plain.group()
    first, second, *_ = groups(plain)
    assert first != second
    plain.name([1, 2], "Mirrored")
    assert names(plain)[:2] == ["Mirrored"] * 2


def test_new_photos_join_known_people_under_an_inferred_name_and_only_they_are_searched(plain, monkeypatch):
    plain.add(portraits(plain.model, [1, 1, 2, 2, 3]))
    plain.group()
    plain.name_person(groups(plain)[0], "Amy")
    before, asked, search = groups(plain), [], neighbours.nearest
    monkeypatch.setattr("captionface.gallery.clustering.nearest", lambda q, *r: asked.append(len(q)) or search(q, *r))
    plain.add(portraits(plain.model, [1, 3], first=10))
    assert names(plain) == ["Amy", "Amy", "", "", "", "Amy (inferred)", ""]
    assert groups(plain)[:4] == before[:4]
    assert groups(plain)[4] == groups(plain)[6] is not None
    assert max(asked) == 2
    content = everything_in(plain.folder)
    assert plain.group() == grouping.Grouped(0, 0, 3, 0)
    assert everything_in(plain.folder) == content


def test_a_few_new_faces_in_a_large_gallery_join_as_they_would_among_all(plain, monkeypatch):
    plain.add([portraits(plain.model, [*range(300)] * 3), portraits(plain.model, [300], first=900)])
    plain.group()
    before, loaded, rows_of = groups(plain), [], grouping.rows_of
    monkeypatch.setattr(grouping, "rows_of", lambda faces, *rest: loaded.append(len(faces)) or rows_of(faces, *rest))
    plain.add([portraits(plain.model, [7] * 25 + [300, 301], first=1000), photo_of(plain.model, 2000, 8, 8)])
    *old, alone = groups(plain)[:901]
    assert old == before[:900]
    assert groups(plain)[901:-2] == [before[7]] * 25 + [alone or -1, None]
    assert set(groups(plain)[-2:]) == {before[8], None}
    assert loaded[0] < 700


def test_a_named_photo_names_its_group_and_two_named_people_stay_two(plain):
    plain.add(portraits(plain.model, [1, 1]))
    plain.group()
    plain.add(portraits(plain.model, [1], first=10), person="Amy")
    plain.add(portraits(plain.model, [1], first=11), person="Her twin")
    assert names(plain) == ["Amy (inferred)", "Amy (inferred)", "Amy", "Her twin"]


def test_a_split_and_a_merge_outlast_later_photos(plain):
    plain.add(portraits(plain.model, [1, 1, 1, 2, 2]))
    plain.group()
    apart = plain.split([3]).id
    merged = plain.merge([groups(plain)[0], groups(plain)[3]]).id
    plain.add(portraits(plain.model, [2, 1, 1], first=10))
    assert groups(plain)[:6] == [merged, merged, apart, merged, merged, merged]
    assert set(groups(plain)[6:]) <= {merged, apart}


def test_names_differ_neither_by_case_nor_by_underscores_and_a_taken_one_merges(plain):
    for number, name in enumerate(["Tony Blair", "tony  blair", "TONY_BLAIR", "Anthony", "7"]):
        plain.add(portraits(plain.model, [number], first=number), person=name)
    assert plain.info().people == {"Tony Blair": 3, "Anthony": 1, "7": 1}
    assert plain.name_person("anthony", "tony blair").faces == 4
    assert plain.name_person("Tony Blair", "Tony BLAIR").name == "Tony BLAIR"
    assert [plain.person(who).name for who in ("7", 1, "1", "#1")] == ["7", *["Tony BLAIR"] * 3]
    for error, attempt in (
        (DataError, lambda: plain.person("#7")),
        (DataError, lambda: plain.person("9" * 30)),
        (DataError, lambda: plain.merge(["7", "Nobody"])),
        (UsageError, lambda: plain.merge(["7", "7"])),
        (UsageError, lambda: plain.split([])),
        (UsageError, lambda: plain.name_person("7", " ")),
    ):
        with pytest.raises(error):
            attempt()


def test_lists_page_to_their_end_and_give_their_totals(plain):
    plain.add(portraits(plain.model, [1] * 130 + [2] * 3 + [3]))
    plain.group()
    plain.name_person(2, "Bob Stone")
    assert len(plain.faces()) == plain.faces(limit=0).total == 134
    pages = [plain.faces(1, limit=50, offset=offset) for offset in (0, 50, 100)]
    assert [face.id for page in pages for face in page] == list(range(130, 0, -1))
    assert {page.total for page in pages} == {130}
    assert [face.id for face in plain.faces(ungrouped=True) + plain.faces(image=path_of(4))] == [134, 5]
    assert ([one.faces for one in plain.people(offset=1)], plain.people(limit=1).total) == ([3], 2)
    assert [one.id for one in plain.people(containing="STO") + plain.people(named=False)] == [2, 1]
    assert not plain.faces("Nobody")


def test_a_search_can_be_held_to_one_person(plain):
    plain.add(portraits(plain.model, [1] * 12 + [2] * 3))
    plain.group()
    plain.name_person(1, "Amy")
    assert {hit.id for hit in plain.search(person="amy").hits} == set(range(1, 13))
    assert {hit.id for hit in plain.search(text="glasses", person="Amy").hits} == {1, 4, 7, 10}
    other = plain.search(portraits(plain.model, [2], first=99), person="Amy")
    assert ({hit.person for hit in other.hits}, other.match) == ({"Amy"}, False)
    with pytest.raises(DataError, match="nobody"):
        plain.search(person="Bob")


def test_identify_gives_a_name_once_in_a_photo_and_none_to_a_stranger(gallery, pair, collins, hopper, portrait):
    gallery.add(collins, person="Eileen")
    twice = list(gallery.identify(np.hstack([portrait, portrait[:, ::-1]])))
    assert sorted(str(one.person) for one in twice) == ["Eileen", "None"]
    assert "seen together" in next(one.reason for one in twice if not one.person)
    errors = []
    found = list(gallery.identify([pair, "gone.jpg", hopper], on_error=errors.append))
    assert [(one.index, one.person) for one in found] == [(0, None), (0, "Eileen"), (2, None)]
    assert [one.score > one.threshold for one in found] == [False, True, False]
    assert len(errors) == 1
    gallery.add(hopper, person="Grace")
    assert [one.person for one in gallery.identify(pair)] == ["Grace", "Eileen"]
    assert gallery.info().faces == 2


def test_removal_takes_a_persons_unnamed_faces_and_nobody_elses_and_says_so_first(plain):
    model = plain.model
    plain.add(portraits(model, [1]), person="Amy Pond")
    plain.add(portraits(model, [1], first=1), person="Her twin")
    plain.remove(people="Her twin")
    shared = replace(photo_of(model, 11, 2, 1), paths=["/nowhere/AmyAndBob/1.jpg"] * 2)
    later = [portraits(model, [1, 3], first=5), photo_of(model, 10, 1, 4), shared]
    plain.add(later)
    content, plan = everything_in(plain.folder), plain.plan_removal(people="amy pond")
    assert everything_in(plain.folder) == content
    assert [face.id for face in plan.faces] == [1, 3, 5, 8]
    assert plain.carry_out(plan) == plan.outcome
    assert (plan.outcome.photos, plan.outcome.faces, plan.outcome.forgotten) == (2, 4, shared.paths[:1])
    left = [(face.id, face.image) for face in plain.faces()]
    assert [image.split(" ")[0] for _, image in left] == ["<forgotten", path_of(10), path_of(6)]

    assert plain.add([portraits(model, [1]), *later]) == {"withheld": 4, "unchanged": 1}
    assert plain.add(shared, person="Amy Pond") == {"withheld": 1}
    assert [(face.id, face.image) for face in plain.faces()] == left
    content = everything_in(plain.folder)
    assert b"amy" not in content.lower()
    assert shared.embeddings[1].astype(HALF).tobytes()[:16] not in content
    assert plain.add(later, restore=True) == {"added": 1, "unchanged": 1, "changed": 2}
    assert plain.info().faces == 6


def test_a_plan_takes_no_face_that_came_after_it(plain):
    plain.add(portraits(plain.model, [1, 1]), person="Amy")
    plan = plain.plan_removal(people="Amy")
    plain.add(portraits(plain.model, [2], first=5), person="Amy")
    plain.remove(faces=[1])
    assert (plain.carry_out(plan).faces, [face.id for face in plain.faces()]) == (1, [3])


@pytest.mark.parametrize("fault", ["nan", "long", "narrow"])
def test_bad_vectors_are_refused_also_by_an_empty_gallery(fault, model, tmp_path):
    narrow = vector_of(0)[None, :100] / np.linalg.norm(vector_of(0)[:100])
    vectors = {"nan": np.full((1, 256), np.nan), "long": 2 * vector_of(0)[None], "narrow": narrow}[fault]
    bad, gallery = replace(portraits(model, [1]), embeddings=vectors), Gallery(tmp_path, model)
    for held in ([], portraits(model, [2], first=5)):
        gallery.add(held)
        for attempt in (gallery.add, gallery.search):
            with pytest.raises(DataError, match=r"unit length|100 wide"):
                attempt(bad)
    assert gallery.info().faces == 1
