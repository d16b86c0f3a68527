"""Searching real faces, and the index against plain inner products."""

import numpy as np
import pytest

from captionface import DescriptionError, Gallery, Query, UsageError
from captionface.faces import degrade
from captionface.gallery import index
from captionface.io.images import load_image
from captionface.text.attributes import NAMES
from tests.synthetic import made_up, path_of, vector_of


@pytest.fixture(scope="module")
def photos(celeba):
    return {str(photo.path): photo for photo in celeba["test"]}


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, model, photos, collins, hopper):
    with Gallery(tmp_path_factory.mktemp("gallery"), model) as gallery:
        gallery.add([*photos, collins, hopper], face="main")
        yield gallery


def test_a_person_is_found_and_strangers_are_not(model, photos, celeba, tmp_path):
    enrolled = {photo.identity: path for path, photo in photos.items()}
    gallery = Gallery(tmp_path, model)
    gallery.add(enrolled.values(), face="main")
    results = list(gallery.search_many(Query(path) for path in photos if path not in enrolled.values()))
    right = [photos[result.hits[0].image].identity == photos[result.image].identity for result in results]
    assert np.mean(right) > 0.85
    assert np.mean([result.match for result in results]) > 0.7
    impostors = [load_image(photo.path) for photo in celeba["train"][:60]]
    impostors += [degrade.defocus(image, 7) for image in impostors]
    assert sum(r.match for r in gallery.search_many(map(Query, impostors), on_error=lambda error: None)) <= 2


def test_the_threshold_rises_with_the_gallery_and_is_never_looser_than_verifys(model):
    rising = [model.thresholds.in_gallery(0.01, 10**power, 0, False)[0, 0] for power in range(9)]
    assert rising[0] == rising[2] == model.thresholds.at(1e-4, "good-good/0")
    assert rising[3] == pytest.approx(model.thresholds.at(1e-5, "good-good/0"))
    assert np.all(np.diff(rising[2:]) > 0.01)
    assert rising[-1] < 0.85


@pytest.mark.parametrize(
    ("text", "name", "state"),
    [("a man", "Male", 1), ("A WOMAN", "Male", -1), ("smiling", "Smiling", 1), ("she isn't smiling", "Smiling", -1)],
)
def test_a_description_finds_faces_with_that_label(text, name, state, gallery, photos):
    hits = [hit for hit in gallery.search(text=text, k=8).hits if hit.image in photos]
    assert len(hits) >= 6
    assert np.mean([photos[h.image].attributes[NAMES.index(name)] == state for h in hits]) > 0.8
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert {(hit.match, hit.threshold) for hit in hits} == {(None, None)}


def test_no_glasses_returns_no_glasses_however_many_hits_are_asked_for(gallery, photos, hopper):
    wearers = {str(hopper), *(path for path, p in photos.items() if p.attributes[NAMES.index("Eyeglasses")] > 0)}
    assert {hit.image for hit in gallery.search(text="wearing spectacles", k=999).hits} == wearers
    for image in (None, hopper):
        for text in ("no glasses", "without glasses", "not wearing any eyeglasses"):
            result = gallery.search(image, text, k=999)
            assert len(result.hits) == len(photos) + 2 - len(wearers)
            assert not wearers & {h.image for h in result.hits}
            assert result.understood == {"Eyeglasses": False}
            assert not result.match


def test_a_description_sorts_a_persons_photos_and_does_not_outvote_the_face(gallery, photos):
    reordered = 0
    for path in list(photos)[::4]:
        plain, described = (gallery.search(path, text, k=6).hits for text in (None, "mouth closed"))
        assert {hit.image for hit in plain if hit.match} <= {hit.image for hit in described}
        keys = [(hit.match, hit.match and hit.fits) for hit in described]
        assert keys == sorted(keys, reverse=True)
        reordered += described[0].image != path
    assert reordered


@pytest.mark.parametrize("text", ["a red sports car", "asian", "Grace Hopper", "?!", "写真", "x " * 9999])
def test_text_that_describes_nothing_is_said_to(text, gallery):
    with pytest.raises(DescriptionError):
        gallery.search(text=text)


def test_many_queries_give_what_single_ones_do(gallery, model, photos, collins, hopper):
    queries = [Query(collins), Query(text="a man"), Query("gone.jpg"), Query(hopper, "a hat"), Query(text="a car")]
    queries += [Query(path) for path in list(photos)[:33]] + [Query(model.embed(collins))]
    errors = []
    results = list(gallery.search_many(queries, k=3, on_error=errors.append))
    assert len(errors) == 2
    assert len(results) == len(queries) - 2
    for result in results[:4] + results[-2:]:
        alone = gallery.search(result.image, result.text, k=3)
        assert [hit.image for hit in result.hits] == [hit.image for hit in alone.hits]
    for wrong in (
        {},
        {"text": " "},
        {"image": collins, "k": 0},
        {"image": collins, "fpir": 0},
        {"image": collins.parent},
    ):
        with pytest.raises(UsageError):
            gallery.search(**wrong)


@pytest.fixture
def large(tmp_path, model, monkeypatch):
    monkeypatch.setattr(index, "EXACT", 1000)
    with Gallery(tmp_path, model) as gallery:
        gallery.add(made_up(model, range(6000)))
        yield gallery


def recall(gallery, held, text=None):
    table, numbers = np.stack(list(map(vector_of, held))), range(10**6, 10**6 + 20)
    offsets, shares = gallery.model.thresholds.assess(table, np.zeros(len(table))).offsets, []
    for number, result in zip(
        numbers, gallery.search_many([Query(made_up(gallery.model, numbers), text)]), strict=True
    ):
        scores = dict(zip(map(path_of, held), table @ vector_of(number), strict=True))
        assert [hit.score for hit in result.hits] == pytest.approx([scores[h.image] for h in result.hits], abs=2e-4)
        best = {path_of(held[row]) for row in np.argsort(table @ vector_of(number) - offsets)[-10:]}
        shares.append(len({hit.image for hit in result.hits} & best) / 10)
    return np.mean(shares)


def test_the_approximate_index_is_chosen_by_size_and_finds_the_exact_neighbours(large, model):
    assert large.info().search == "approximate"
    assert recall(large, range(6000)) >= 0.98
    assert recall(large, [n for n in range(6000) if n % 3], "no glasses") >= 0.98
    large.remove(map(path_of, range(500, 6000)))
    assert large.info().search == "exact"
    assert not list(large.folder.glob("index-*"))
    assert recall(large, range(500)) >= 0.99


def test_adding_a_few_leaves_the_index_file_alone_and_another_reader_finds_them(large, model):
    reader, (file,) = Gallery(large.folder, model), large.folder.glob("index-*")
    assert recall(reader, range(6000)) >= 0.98
    large.add(made_up(model, range(6000, 6900)))
    assert list(large.folder.glob("index-*")) == [file]
    assert recall(reader, range(6900)) >= 0.98
    large.add(made_up(model, range(6900, 7100)))
    assert not file.exists()
    assert recall(reader, range(7100)) >= 0.98


@pytest.mark.parametrize("writable", [True, False])
@pytest.mark.parametrize("damage", ["gone", "empty", "cut", "one byte"])
def test_a_damaged_index_file_is_made_again_or_done_without(damage, writable, large, model):
    (file,) = large.folder.glob("index-*")
    content = bytearray(file.read_bytes())
    content[len(content) * 3 // 4] ^= 1
    file.unlink() if damage == "gone" else file.write_bytes(content[: {"empty": 0, "cut": 9999}.get(damage)])
    if not writable:
        large._open()[0].execute("BEGIN IMMEDIATE")  # as another process that is busy writing
    assert recall(Gallery(large.folder, model), range(6000)) >= 0.98
    assert len(set(large.folder.glob("index-*")) - {file}) == writable
