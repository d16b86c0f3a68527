"""The local page: its main flows in Chromium, and whom its server answers."""

import http.client
import mimetypes
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from captionface.ui.server import application
from tests.conftest import unavailable

MARKUP = '<img src=x onerror="document.title=1">'
WATCHED = """
import sys
from captionface.cli.main import app

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.bind"):
        print(event, arguments[event != "socket.getaddrinfo"], file=sys.stderr)

sys.addaudithook(watch)
app()
"""

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def server(model, collins, tmp_path_factory):
    model.explain(collins)  # so that every base model has been downloaded
    home, scratch = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("scratch")
    command = [sys.executable, "-c", WATCHED, "ui", "--no-browser", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=home, env=os.environ | {"TMPDIR": str(scratch)}, **pipes) as process:
        try:
            yield SimpleNamespace(url=process.stdout.readline().strip(), home=home)
        finally:
            process.send_signal(signal.SIGINT)
            log = process.communicate(timeout=60)[1]
    assert log.splitlines() == ["socket.bind ('127.0.0.1', 0)"]  # no other address, no request, and no traceback
    kept = [path for folder in (home, scratch) for path in folder.rglob("*") if path.is_file()]
    assert [path for path in kept if path.name != "record.sqlite"] == []


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    page, requests, faults = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(server.url)
    yield page
    assert page.title() == "CaptionFace"
    assert not faults
    assert [url for url in requests if not url.startswith((server.url, "data:"))] == []
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def test_a_photo_is_described_and_a_bad_one_gets_advice(page, model, collins, tmp_path):
    result = page.locator("#describe-result")
    Image.new("RGB", (200, 200), "grey").save(tmp_path / "wall.png")
    page.set_input_files("#describe-photo input", tmp_path / "wall.png")
    expect(result).to_contain_text("wall.png: no face found. Try a photo")
    page.set_input_files("#describe-photo input", {"name": MARKUP, "mimeType": "image/png", "buffer": b"text"})
    expect(result).to_contain_text(f"{MARKUP}: not an image in a supported format. Choose")
    page.set_input_files("#describe-photo input", collins)
    expect(result).to_contain_text(model.captioner.caption(collins)[0].caption)
    expect(result).to_contain_text(f"about {model.analyze(collins)[0].age} ")


def test_two_photos_get_a_verdict_its_error_rate_and_maps(page, model, collins, hopper):
    page.click("nav >> text=Compare")
    page.fill("[name=text_a]", f"smiling, {MARKUP}")
    page.set_input_files("#photo-a input", collins)
    expect(page.locator("#verdict")).to_have_text("Now choose the other photo.")
    page.set_input_files("#photo-b input", hopper)
    score = model.verify(collins, hopper, f"smiling, {MARKUP}").score
    expect(page.locator("#verdict")).to_contain_text(f"No matchThe score is {score:.3f}. About 1 in 10,000")
    expect(page.locator("#explanation figcaption")).to_contain_text(["Plain encoder", "CaptionFace", "smiling", "<img"])
    page.set_input_files("#photo-b input", collins)
    expect(page.locator("#verdict strong")).to_have_text("Match")


def test_a_face_that_cannot_support_a_verdict_is_said_to(page, collins):
    reason = f"the face in {MARKUP} does not look like a photograph of a face"
    answer = {"match": False, "score": 0.9, "threshold": 1, "far": 1e-4, "reason": reason, "faces_in_images": [1, 1]}
    page.route("**/api/verify", lambda route: route.fulfill(json=answer))
    page.route("**/api/explain", lambda route: route.fulfill(json={"groups": []}))
    page.route("**/api/search", lambda route: route.fulfill(json=answer | {"hits": [], "explanation": ""}))
    page.click("nav >> text=Compare")
    for side in "ab":
        page.set_input_files(f"#photo-{side} input", collins)
    expect(page.locator("#verdict")).to_have_text(f"No matchT{reason[1:]}.")
    page.click("nav >> text=Gallery")
    page.set_input_files("#search-photo input", collins)
    expect(page.locator("#hits")).to_have_text(f"No match. T{reason[1:]}.")


def test_add_search_name_and_remove(page, collins, hopper, tmp_path):
    for name, photo, side in (("a", collins, 500), ("b", collins, 300), ("c", hopper, 400)):
        (picture := Image.open(photo)).thumbnail((side, side))
        picture.save(tmp_path / f"{name}.jpg")
    (tmp_path / "broken.jpg").write_text("text")
    page.click("nav >> text=Gallery")
    hits, cards = page.locator("#hits"), page.locator("#hits figure")
    expect(hits).to_contain_text("The gallery is empty. Add a folder")
    for folder, words in ((tmp_path / "none", "no such folder"), (tmp_path, "broken.jpg: not an image")):
        page.fill("[name=path]", str(folder))
        page.click("text=Add folder")
        expect(page.locator("#adding")).to_contain_text(words)
    expect(page.locator("#adding")).to_contain_text("added 3")
    expect(cards).to_have_count(3)

    for text, words in (("a tree", "states nothing"), ("a woman or man with eyeglasses", "identifies nobody")):
        page.fill("#search-form [name=text]", text)
        page.click("#search-form .main")
        expect(hits).to_contain_text(words)
    expect(cards).to_contain_text(["c.jpg"])
    expect(cards.locator("img")).to_have_js_property("naturalWidth", 160)
    page.fill("#search-form [name=text]", "smiling")
    page.set_input_files("#search-photo input", hopper)
    expect(hits).to_contain_text("Read as: smiling. Found 1 match.")
    cards.filter(has_text="a.jpg").get_by_label("Find more of this person").click()
    expect(hits).to_contain_text("Found 1 more face.")

    page.on("dialog", lambda dialog: dialog.accept(MARKUP))
    page.click("text=Name all matches")
    expect(cards.locator("strong")).to_have_text([MARKUP, MARKUP])
    page.click("#people >> text=(2)")
    expect(cards).to_have_count(2)
    page.click("#people >> text=Remove")
    expect(page.locator("#people")).to_contain_text("1 face in 1 photo")
    expect(cards).to_contain_text(["c.jpg"])
    assert len(list(tmp_path.iterdir())) == 4


def status(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection((url := urlsplit(server.url)).netloc)
    connection.request(
        method, path.replace("~/", url.path), headers={k.replace("_", "-"): v for k, v in headers.items()}
    )
    return connection.getresponse().status


def test_the_server_answers_its_own_page_alone(server):
    own = urlsplit(server.url)
    assert own.hostname == "127.0.0.1"
    assert status(server, "~/api/gallery", Origin=f"http://{own.netloc}") == 200
    assert status(server, "~/", Host=f"localhost:{own.port}") == 200
    for headers in ({"Host": f"example.test:{own.port}"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert status(server, "~/api/gallery", **headers) == status(server, "~/api/stop", "POST", **headers) == 403
    assert {status(server, path) for path in ("/", "/api/gallery", f"/{'a' * 22}/api/gallery")} == {403}
    assert status(server, "~/api/describe", "POST", Content_Length=str(10**9)) == 413


def test_no_other_file_is_served(server):
    paths = ("../server.py", "%2e%2e/server.py", f"{server.home}/faces.gallery/record.sqlite", "docs", "openapi.json")
    assert {status(server, f"~/{path}") for path in paths} == {404}
    assert {status(server, f"~/api/faces/{face}.jpg") for face in ("999", "-1", "9" * 30, "a")} == {400}


def test_scripts_keep_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")  # as Windows's registry may
    application(None, "secret", 1)
    assert mimetypes.guess_type("main.js")[0] == "text/javascript"
