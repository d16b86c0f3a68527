"""The docs' figures are those of the result files, which are the shipped weights' or say whose they are."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from captionface import CaptionFace
from captionface.datasets.fgnet import read_fgnet
from captionface.encoders.routing import RoutedEncoder
from captionface.faces import degrade
from captionface.faces.detect import Detector
from captionface.io.images import load_image
from evaluation import result_files, sharing, tables
from evaluation.__main__ import app
from evaluation.catalogue import DETECTOR, HEADLINE, catalogue
from evaluation.result_files import RESULTS, header, is_current, origin, shipped_weights, watched
from evaluation.running import chosen, why_stale

SENTENCE = "Measured with release 0.1.0's code and weights"
BENCHMARKS = catalogue().benchmarks
NAMES = sorted(file.stem for file in RESULTS.glob("*.jsonl"))


@pytest.fixture(scope="module")
def shown():
    """For each table of the docs: its name, the results that it is made of, and its text."""
    found = []
    for page in tables.PAGES:
        for marker in tables.MARKED.finditer(page.read_text("utf-8")):
            with watched() as seen:
                tables.rendered(marker[2])
            found.append((marker[2], seen, marker[3]))
    return found


@pytest.fixture
def results(tmp_path, monkeypatch):
    """Writes a result into a folder that stands in for the project's."""
    monkeypatch.setattr(result_files, "RESULTS", tmp_path)

    def write(name, *records, **first):
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in (first, *records)))

    return write


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_up_to_date(page):
    text = page.read_text("utf-8")
    assert tables.filled(text) == text, "run `python -m evaluation tables`"


@pytest.mark.parametrize("name", NAMES)
def test_a_result_is_of_the_shipped_weights_or_its_tables_say_that_it_is_not(name, shown):
    texts = [text for table, seen, text in shown if name in seen and table not in catalogue().summaries]
    assert texts, "no table shows this result"
    if why_stale(BENCHMARKS[name]):
        assert all(f"Measured with {origin(name)}" in text for text in texts)


def test_every_result_is_measured_and_the_headline_is_current():
    assert [name for name in BENCHMARKS if name not in NAMES] == []
    assert [name for name in HEADLINE if why_stale(BENCHMARKS[name])] == []


def test_every_table_is_shown_and_a_results_page_opens_with_its_summary(shown):
    assert {name for name, _, _ in shown} == {*catalogue().tables, *catalogue().summaries}
    for page in tables.PAGES:
        if re.search("results|speed", page.name):
            assert "<!-- table: summary_" in page.read_text("utf-8").split("\n## ")[0], page.name


def test_a_result_of_detected_faces_is_tied_to_the_detector():
    for name, benchmark in BENCHMARKS.items():
        of_faces = {"sface", "branch", "captionface", "keypoints", "masks"} & set(benchmark.weights)
        assert not of_faces or set(DETECTOR) <= set(benchmark.weights), name


def test_a_table_says_when_it_is_old_or_missing_and_the_headline_leaves_old_figures_out(results):
    page = "<!-- table: extraction -->\n\nText.\n"
    assert "Not measured yet" in (page := tables.filled(page))
    record = {"source": "Some", "texts": 1, "precision": 0.5, "attributes_per_text": 2}
    results("extraction", record, release="0.1.0")
    assert (page := tables.filled(page)).endswith(f"| Some | 1 | 50.0 | 2.0 |\n\n*{SENTENCE}.*\n\nText.\n")
    results("extraction", record)
    assert tables.filled(page).endswith("| 2.0 |\n\nText.\n")
    assert "Not measured" not in page

    record = {"system": "none", "damage": "clean", "accuracy": 0.9876}
    results("lfw", record, release="0.1.0")
    assert "98.76" not in tables.rendered("headline")
    results("lfw", record)
    assert "98.76" in tables.rendered("headline")


def test_figures_of_two_releases_are_not_compared(results):
    def records(accuracy):
        return [{"system": system, "accuracy": accuracy} for system in ("encoder", "none")]

    results("lfw-packed", *records(0.5) * 2, release="0.1.0")
    results("lfw", *records(0.75))
    assert "| – | 50.00 | 50.00 |" in tables.rendered("lfw_packed")
    results("lfw-generated", *records(0.25), release="0.1.0")
    assert "| 25.00 | 50.00 | 50.00 |" in tables.rendered("lfw_packed")


def test_a_result_is_stale_and_labelled_once_its_weights_change(results):
    benchmark, record = BENCHMARKS["wider"], {"recall": 0.5, "precision": 0.25}
    weights = {file: shipped_weights()[file] for file in benchmark.weights}
    assert why_stale(benchmark) == "not measured"
    results("wider", record, command=benchmark.command, weights=weights)
    assert why_stale(benchmark) is None
    assert "| 50.0 / 25.0 | – | shipped |" in tables.rendered("summary_results")
    assert "command" in why_stale(replace(benchmark, command="another"))
    results("wider", record, command=benchmark.command, weights=weights | {"refiner": "0"})
    assert why_stale(benchmark) == "changed: refiner"
    assert "| 50.0 / 25.0 | – | earlier |" in tables.rendered("summary_results")


def test_a_run_goes_on_after_a_failure_and_skips_what_is_current(results, tmp_path, monkeypatch):
    calls = []

    def declare(name, measure, **fields):
        benchmark = replace(BENCHMARKS["wider"], name=name, measure=measure, **{"sets": ()} | fields)
        monkeypatch.setitem(BENCHMARKS, name, benchmark)
        results(name, {"old": 1}, release="0.1.0")

    def run(*arguments):
        return CliRunner().invoke(app, ["run", str(tmp_path), *arguments, "--results", str(tmp_path)])

    declare("broken", lambda: ({"new": 1 // number} for number in (1, 0)), minutes=0)
    declare("no-data", list, sets=("nowhere",))
    declare("no-weights", list, weights=("unknown",))
    declare("good", lambda: calls.append(1) or [{"new": 1}])
    outcome = run("broken", "no-data", "no-weights", "good")
    assert outcome.exit_code == 1
    assert re.findall("by zero$|nowhere|weights unknown", outcome.stderr, re.M)[-2:] == ["nowhere", "weights unknown"]
    assert [result_files.read(name) for name in ("broken", "good")] == [[{"old": 1}], [{"new": 1}]]
    assert is_current("good")
    assert header("good")["weights"] == {file: shipped_weights()[file] for file in DETECTOR}
    assert (run("good").exit_code, len(calls)) == (0, 1)
    assert (run("good", "--again").exit_code, len(calls)) == (0, 2)
    assert run("unheard-of").exit_code == 2


def test_the_headline_is_made_first_and_nothing_that_takes_times_shares_work():
    assert tuple(one.name for one in chosen(["shipped"])[: len(HEADLINE)]) == HEADLINE
    assert {one.sharing for one in chosen(["speed", "studies", "crowd"])} == {"none"}


def test_shared_work_is_done_once_and_changes_no_output(model, data, tmp_path, monkeypatch):
    photos = [load_image(photo.path) for photo in read_fgnet(data / "fgnet")[:4]]
    clean = np.stack([model.finder.find(photo)[0].crop for photo in photos])
    crops = np.concatenate([clean, degrade.degrade_rows(clean, range(4), degrade.named("12px"), 0)])
    expected = model.encoder.encode(crops)
    baseline, calls = model.encoder.frozen_vectors(expected), []

    def count(kind, name, size):
        plain = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda self, given: calls.append((name, size(given))) or plain(self, given))

    count(Detector, "search", lambda image: 1)
    count(RoutedEncoder, "encode", len)
    monkeypatch.setattr(sharing, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(sharing, "_detections", {})
    for mode, rows in (("write", slice(1, None, 2)), ("read", slice(None)), ("read", slice(None))):
        with sharing.shared_work(mode):
            own = CaptionFace()
            assert np.array_equal(own.finder.find(photos[0])[0].crop, clean[0])
            features = own.encoder.encode(crops[rows])
            assert own.encoder.frozen_vectors(features) == pytest.approx(baseline[rows], abs=1e-6)
        for name in ("vectors", "local", "severity"):
            np.testing.assert_allclose(getattr(features, name), getattr(expected, name)[rows], atol=1e-5)
    assert calls == [("search", 1), *[("encode", 4)] * 3]
    with sharing.shared_work("none"):
        model.encoder.encode(crops)
    assert calls[-1] == ("encode", 8)
