"""The docs' figures are those of the result files, which are the shipped weights' or say whose they are."""

import json
import sys

import pytest
import reproduce
import result_files
import tables
from result_files import RESULTS, header, is_current, shipped_weights, watched

EARLIER_RELEASES = ("0.1.0",)
SENTENCE = "Measured with release 0.1.0's code and weights"
HEADLINE = ("rof", "fgnet", "cacd-vs", "lfw", "celeba", "promise")
WITHOUT_FACES = ("extraction", "cub", "appearance-speed")
NAMES = sorted(file.stem for file in RESULTS.glob("*.jsonl"))


def shown():
    """For each table of the docs: the results that it is made of, and its text."""
    for page in tables.PAGES:
        for marker in tables.MARKED.finditer(page.read_text("utf-8")):
            with watched() as seen:
                try:
                    tables.TABLES[marker[2]]()
                except result_files.NotMeasuredError:
                    continue
            yield seen, marker[3]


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
    assert "<!-- table: " in text and tables.filled(text) == text


@pytest.mark.parametrize("name", NAMES)
def test_a_result_is_of_the_shipped_weights_or_says_that_it_is_not(name):
    command, files = reproduce.COMMANDS[name]
    if is_current(name):
        assert header(name) == {"command": command, "weights": {file: shipped_weights()[file] for file in files}}
    else:
        assert header(name)["release"] in EARLIER_RELEASES
        assert all(SENTENCE in text for seen, text in shown() if name in seen)


def test_every_result_is_measured_and_the_headline_is_current():
    assert [name for name in reproduce.COMMANDS if name not in NAMES] == []
    assert [name for name in HEADLINE if not is_current(name)] == []


def test_a_result_of_detected_faces_is_tied_to_the_detector():
    for name, (_, files) in reproduce.COMMANDS.items():
        assert name in WITHOUT_FACES or {"detector", "refiner"} <= set(files), name


def test_a_table_says_when_it_is_old_or_missing_and_the_headline_leaves_old_figures_out(results):
    page = "<!-- table: extraction -->\n\nText.\n"
    assert "Not measured yet" in (page := tables.filled(page))
    record = {"source": "Some", "texts": 1, "precision": 0.5, "attributes_per_text": 2}
    results("extraction", record, release="0.1.0")
    assert (page := tables.filled(page)).endswith(f"| Some | 1 | 50.0 | 2.0 |\n\n*{SENTENCE}.*\n\nText.\n")
    results("extraction", record)
    assert tables.filled(page).endswith("| 2.0 |\n\nText.\n") and "Not measured" not in page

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


def test_remaking_a_result_drops_its_mark_unless_it_fails(results, tmp_path, monkeypatch):
    monkeypatch.setattr(reproduce, "SETS", ("PYTHON",))
    (tmp_path / "python").symlink_to(sys.executable)
    results("some", {"old": 1}, release="0.1.0")
    for code, files, cause in (("exit(3)", (), "status 3"), ("print({})", ("unknown",), "weights unknown")):
        monkeypatch.setitem(reproduce.COMMANDS, "some", (f"PYTHON -c {code}", files))
        assert cause in reproduce.remake("some", tmp_path) and not is_current("some")
    monkeypatch.setitem(reproduce.COMMANDS, "some", ("PYTHON -c print({})", ("branch",)))
    assert reproduce.remake("some", tmp_path) is None and is_current("some") and result_files.read("some") == [{}]
    assert header("some")["weights"] == {"branch": shipped_weights()["branch"]}
