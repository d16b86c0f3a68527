import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from captionface.io.images import load_image
from tests.conftest import unavailable

PATIENCE = 120_000  # milliseconds; nothing waits this long unless it is broken

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def pair(tmp_path_factory, collins, hopper):
    """Collins on the left, and on the right Hopper, whose face is the main one."""
    path = tmp_path_factory.mktemp("pair") / "pair.png"
    Image.fromarray(np.hstack([load_image(collins), load_image(hopper)[:512]])).save(path)
    return path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a server's page. It must ask no other address, show no prompt, and end up fitting a small phone."""
    page, requests, faults, servers = browser.new_page(), [], [], []
    page.set_default_timeout(PATIENCE)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def opened(server, tab):
        servers.append(server.url)
        page.goto(f"{server.url}#{tab}")
        return page

    yield opened
    assert page.title() == "CaptionFace"  # which `MARKUP` would change
    assert not faults
    assert [url for url in requests if not url.startswith((*servers, "data:"))] == []
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    tabs = page.eval_on_selector_all(".top a", "tabs => tabs.map(tab => [tab.offsetTop, tab.offsetHeight < 56])")
    assert tabs == [[tabs[0][0], True]] * 3  # in one row, of one line each
    page.close()
