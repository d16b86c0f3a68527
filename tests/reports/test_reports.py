"""HTML reports and contact sheets."""

import base64
import io
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from captionface import Gallery
from captionface.gallery.thumbnails import thumbnail
from captionface.metrics.verification import worst_pairs
from captionface.reports.report import Report
from captionface.reports.sheet import GAP, LINE, sheet

MARKUP = '<img src=x onerror="alert(1)"> $\\frac{$ & <script>'


class Page(HTMLParser):
    """Reads a report, and checks that it needs no other file and that its pictures open."""

    def __init__(self, path):
        super().__init__()
        self.texts, self.pictures = {}, 0
        self.feed(path.read_text("utf-8"))
        self.headings = " | ".join(self.texts["h2"])

    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "link", "a", "iframe")
        if tag == "img":
            kind, content = dict(attributes)["src"].split(",")
            assert kind.startswith("data:image/")
            assert Image.open(io.BytesIO(base64.b64decode(content))).load()
            self.pictures += 1

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.lasttag, []).append(text)


@pytest.mark.filterwarnings("ignore:constrained_layout")
def test_markup_stays_text(tmp_path):
    report, faces = Report(MARKUP), np.zeros((2, 8, 8, 3), np.uint8)
    report.table(MARKUP, [[MARKUP], [MARKUP]])
    report.classes(MARKUP, ["bare", MARKUP], np.array([0, 1]), np.array([[0.1, 0.9], [0.2, 0.8]]), faces)
    report.write(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert all(page.texts[tag][0] == MARKUP for tag in ("title", "h1", "h2", "th", "td"))
    assert page.texts["figcaption"] == [f"labelled bare; estimated {MARKUP} (90%)"]
    assert page.pictures == 2


def test_the_confusion_table_counts_a_pair_without_a_score_as_wrong(tmp_path):
    report = Report("")
    report.scores("none", "clean", np.array([0.9, 0.8, 0.1, np.nan]), np.array([np.nan, 0.5, 0.4, 0.3, 0.2]), 0.4)
    report.write(tmp_path / "report.html")
    assert Page(tmp_path / "report.html").texts["td"][2:] == ["2", "2", "2", "3"]


@given(st.integers(0, 2**32 - 1), st.integers(2, 12))
def test_the_worst_pairs_are_those_that_a_loop_finds(seed, count):
    rng = np.random.default_rng(seed)
    references, probes, people = *rng.normal(size=(2, count, 4)), rng.integers(0, 3, count)
    expected = []
    for same, sign in ((True, 1), (False, -1)):
        pairs = [(i, j) for i in range(count) for j in range(count) if i != j and (people[i] == people[j]) == same]
        firsts = {}
        for i, j in sorted(pairs, key=lambda pair: sign * references[pair[0]] @ probes[pair[1]]):
            firsts.setdefault(i, j)
        expected += list(firsts.items())[:3]
    assert list(zip(*worst_pairs(references, probes, people, 3)[:2], strict=True)) == expected


VERIFICATION = ["Against degradation", "ROC and DET: 16px", "Scores: clean", "one person, lowest", "strangers, highest"]


@pytest.mark.parametrize(
    ("benchmark", "folder", "options", "sections"),
    [
        ("lfw", "lfw", "--captions none", VERIFICATION),
        ("celeba", "celeba", "--captions none", VERIFICATION),
        ("identification", "celeba", "", VERIFICATION),
        ("attributes", "celeba", "--damage clean", ["Confusion", "Worst errors: attributes"]),
        ("captions", "celeba", "--damage clean", ["Worst errors: captions"]),
        ("appearance", "utkface", "", ["Confusion matrix: age", "Confusion matrix: race", "Worst errors: age"]),
        ("expression", "fer2013", "", ["Confusion matrix: expression", "Worst errors: expression"]),
        ("keypoints", "lfpw", "", ["Best cases", "Worst errors"]),
        ("masks", "masks", "", ["Confusion matrix: masks"]),
        ("deblur", "celeba", "", ["Some faces", "Worst errors"]),
    ],
)
def test_a_benchmarks_report_has_its_figures_charts_and_faces(
    benchmark, folder, options, sections, run, model, data, tmp_path
):
    result = run("captionface", "evaluate", benchmark, data / folder, *options.split(), "--report", tmp_path)
    page = Page(tmp_path / f"{benchmark}.html")
    assert [section for section in sections if section not in page.headings] == []
    assert page.pictures
    assert result.stdout.splitlines()[1].split()[-1] in page.texts["td"]


def test_a_thumbnail_of_a_large_turned_photo_shows_the_face(finder, portrait, tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(portrait)).resize((2400, 2480)).save(tmp_path / "large.jpg", exif=exif)
    Image.fromarray(portrait).save(tmp_path / "small.png")
    box = np.array(finder.find(portrait)[0].box)
    large, small = (
        thumbnail(str(tmp_path / "large.jpg"), tuple(8 * box)),
        thumbnail(str(tmp_path / "small.png"), tuple(box)),
    )
    assert np.corrcoef(large.ravel(), small.ravel())[0, 1] > 0.98


def test_a_sheet_draws_each_hit_even_if_its_photo_is_gone(run, model, collins, hopper, tmp_path):
    gone = shutil.copyfile(hopper, tmp_path / "gone.jpg")
    with Gallery(tmp_path / "g", model) as gallery:
        gallery.add([collins, gone], person=MARKUP)
        hit = gallery.search(collins).hits[0]
    gone.unlink()
    assert (
        run("captionface", "search", tmp_path / "g", "--image", collins, "--sheet", tmp_path / "s.png").exit_code == 0
    )
    query, first, second = (load[42:202] for load in np.split(np.asarray(Image.open(tmp_path / "s.png"))[:, 12:], 3, 1))
    assert (first[:, :160] == thumbnail(hit.image, hit.box)).all()
    assert (query == first).all()
    assert np.ptp(second[:, :160]) == 0


def test_a_sheets_remark_is_wrapped_and_moves_the_tiles_down(portrait):
    def drawn(heading):
        return np.asarray(sheet([(heading, [(portrait, ["a face"])])], side=112, columns=3))

    plain, remarked = drawn("A title"), drawn("A title\nNot used: " + "freckles, " * 30)
    assert remarked.shape[1] == plain.shape[1]
    assert remarked.shape[0] >= plain.shape[0] + 4 * LINE
    assert np.array_equal(remarked[-140:], plain[-140:])
    assert (remarked[:, -GAP + 1 :] == 255).all()
