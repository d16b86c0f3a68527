import pytest

from captionface import Query
from captionface.gallery import index
from tests.gallery.made_up import portraits


@pytest.mark.parametrize("exact", [index.EXACT, 100], ids=["exact", "approximate"])
def test_the_pages_of_a_search_hold_every_match_once_and_then_the_nearest(plain, monkeypatch, exact):
    monkeypatch.setattr(index, "EXACT", exact)
    plain.add(portraits(plain.model, [0] * 700 + list(range(1, 3000))))  # more than the first candidates
    query = Query(plain.embedded(1))
    pages = [plain.search_all(query, limit=300, offset=offset) for offset in (0, 300, 600, 900)]
    hits = [hit for page in pages for hit in page.result.hits]
    assert {page.total for page in pages} == {724}
    assert [hit.match for hit in hits] == [True] * 700 + [False] * 24
    assert [hit.id for hit in hits[:700]] == pages[-1].ids
    assert sorted(pages[0].ids) == list(range(1, 701))
    assert [hit.id for hit in hits[:10]] == [hit.id for hit in plain.search(query.image, k=1000).hits[:10]]


def test_a_description_and_a_person_are_counted_whole(plain):
    plain.add(portraits(plain.model, range(90)))
    plain.name(range(1, 31), "Ann")
    for query, total in ((Query(text="eyeglasses"), 30), (Query(person="Ann"), 30), (Query(text="Ann, glasses"), 10)):
        found = plain.search_all(query, limit=4, offset=8)
        assert (found.total, len(found.ids)) == (total, total)
        assert [hit.id for hit in found.result.hits] == found.ids[8:12]
