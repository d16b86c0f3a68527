"""Describe and Compare, in Chromium."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from captionface.faces.finder import InputOptions
from tests.ui.serving import MARKUP, serving

DROP = """(target, [files, link]) => {
    const dataTransfer = new DataTransfer();
    for (const [name, hex] of files) dataTransfer.items.add(new File([Uint8Array.fromHex(hex)], name));
    if (link) dataTransfer.setData("text/uri-list", link);
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def server(model, collins, tmp_path_factory):
    model.captioner.caption(collins)  # so that every base model has been downloaded
    model.verify(collins, collins, "smiling")
    with serving(home := tmp_path_factory.mktemp("home")) as server:
        yield server
    assert [path.name for path in home.glob("[!.]*")] == []


def drop(page, target, *files, link=None):
    page.locator(target).evaluate(DROP, [[[file.name, file.read_bytes().hex()] for file in files], link])


def test_a_photo_is_described_and_a_bad_one_gets_advice(visit, server, model, collins, tmp_path):
    page = visit(server, "describe")
    field, chooser = page.locator("#describe-photo"), page.locator("#describe-photo input")
    Image.new("RGB", (200, 200), "grey").save(tmp_path / "wall.png")
    chooser.set_input_files(tmp_path / "wall.png")
    expect(field).to_contain_text("wall.png: no face found. Try a photo")
    chooser.set_input_files({"name": "<b>.png", "mimeType": "image/png", "buffer": b"text"})
    expect(field).to_contain_text("<b>.png: not an image in a supported format. Choose")

    Image.open(collins).save(heic := tmp_path / "collins.heic")
    chooser.focus()
    chooser.set_input_files(heic)
    expect(page.locator(".card")).to_contain_text(model.captioner.caption(heic)[0].caption)
    expect(page.locator(".card")).to_contain_text(f"about {model.analyze(heic)[0].age} ")
    expect(page.get_by_alt_text("collins.heic")).to_have_js_property("naturalWidth", 512)  # and is shown once
    expect(chooser).to_be_focused()


def test_a_crowd_is_numbered_from_the_left_at_the_screens_scale_and_described_to_its_end(
    visit, server, portrait, tmp_path
):
    crowd, face = Image.new("RGB", (4000, 3000), "grey"), Image.fromarray(portrait).resize((560, 540))
    for place in range(26):
        crowd.paste(face, (place % 7 * 560 + place // 7 * 20, place // 7 * 700))
    crowd.save(tmp_path / "crowd.jpg")
    page = visit(server, "describe")
    page.set_input_files("#describe-photo input", tmp_path / "crowd.jpg")
    expect(page.locator(".card .number")).to_have_text([str(number) for number in range(1, 25)])
    expect(page.locator("#describe-result .more")).to_contain_text("24 of 26")
    labels = [label.bounding_box() for label in page.locator(".mark span").all()]
    centres = [label["x"] + label["width"] / 2 for label in labels]
    assert centres == pytest.approx(sorted(centres), abs=1)
    assert min(label["height"] for label in labels) > 15
    page.get_by_role("button", name="Face 26").press("Enter")
    expect(page.locator("#face-26")).to_be_focused()
    expect(page.locator("#describe-result .more")).to_be_hidden()


def test_estimates_that_are_unknown_or_new_are_shown(visit, server, collins):
    def changed(route):
        answer = server.form("analyze", photo=collins)
        answer["items"][0] |= {"age": None, "age_interval": None, "eye_colour": "grey", "eye_colour_probability": 0.5}
        route.fulfill(json=answer)

    page = visit(server, "describe")
    page.route("**/analyze?*", changed)
    page.set_input_files("#describe-photo input", collins)
    expect(page.locator(".card dl")).to_contain_text("ageunknown")
    expect(page.locator(".card dl")).to_contain_text("eye colourgrey (50%)")


def test_a_face_in_a_group_is_chosen_and_each_description_belongs_to_one_face(visit, server, model, collins, pair):
    page = visit(server, "compare")
    verdict, text = page.locator("#verdict"), f"smiling, {MARKUP}"
    page.fill("[name=text_b]", text)
    page.set_input_files("#photo-b input", collins)
    expect(verdict).to_have_text("Now choose the other photo.")
    page.set_input_files("#photo-a input", pair)
    expect(verdict.locator("strong")).to_have_text("No match")
    expect(verdict).to_contain_text("Of the first photo's 2 faces, number 2 was compared.")

    page.locator("#photo-a").get_by_role("button", name="Face 1").click()
    expected = model.verify(model.finder.find(pair, InputOptions("all"))[1], collins, None, text)
    expect(verdict.locator("strong")).to_have_text("Match")
    expect(verdict.locator(".gauge span")).to_have_text(
        [f"Score {expected.score:.3f}", f"Threshold {expected.threshold:.3f}"]
    )
    expect(verdict).to_contain_text(f"The second face was described as “{text}”")
    page.click("text=Where the models look")
    expect(page.locator("#maps .legend")).to_contain_text("Counts most")
    second = page.locator("#maps section").last.locator("figcaption")
    expect(second).to_contain_text(["As it was compared", "by the photo alone", "final score", "smiling", "<img"])

    page.click("text=Where the models look")
    page.set_input_files("#photo-b input", pair)
    expect(verdict).to_contain_text("Of the second photo's 2 faces")
    expect(verdict).not_to_contain_text("described")
    page.get_by_role("button", name="Use it").click()
    expect(verdict).to_contain_text("The second face was described")

    page.fill("[name=text_a]", "x" * 5001)
    page.press("[name=text_a]", "Enter")
    expect(verdict).to_have_text("The first description is too long. Keep it within 5,000 characters.")


def test_the_verdict_says_when_it_is_close_or_a_face_is_poor_or_unfit(visit, server, collins):
    answer = server.form("verify", a=collins, b=collins)
    page = visit(server, "compare")
    page.route("**/verify?*", lambda route: route.fulfill(json=answer))
    drop(page, "#verdict", collins, collins)
    expect(page.locator("#verdict strong")).to_have_text("Match")
    for changes, words in (
        ({"score": 0.511, "threshold": 0.5, "close": True}, "Match, but only justThe score is only 0.011 above"),
        ({"score": 0.49, "match": False}, "No match, but close"),
        ({"qualities": ["good", "bad"]}, "The second face is very poor"),
        ({"reason": f"the face in {MARKUP} looks like an infant"}, f"No verdictThe face in {MARKUP} looks like"),
    ):
        answer |= changes
        page.get_by_role("button", name="Compare").click()
        expect(page.locator("#verdict")).to_contain_text(words)


def test_no_drop_is_lost_without_a_word(visit, server, collins, hopper):
    page = visit(server, "describe")
    drop(page, "#describe-result", hopper, collins)
    expect(page.locator("#describe-photo")).to_contain_text("2 files came, and only hopper.jpg is used.")
    drop(page, "#describe-result", link=server.url)
    expect(page.locator("#describe-photo")).to_contain_text("That was a link")
    expect(page.locator(".card")).to_have_count(1)

    page.click(".top >> text=Compare")
    expect(page.locator("#verdict")).to_be_visible()
    drop(page, "#photo-b", hopper, collins, hopper)
    expect(page.locator("#compare-form .name")).to_have_text(["collins.jpg", "hopper.jpg"])
    expect(page.locator("#photo-b")).to_contain_text("3 files came, and only hopper.jpg and collins.jpg are used.")
    drop(page, "#verdict", collins)
    expect(page.locator("#verdict strong")).to_have_text("Match")

    page.click(".top >> text=Gallery")
    expect(page.locator("#view")).to_contain_text("The gallery is empty")
    drop(page, "#view", link=server.url)
    expect(page.locator("#search-problem")).to_contain_text("That was a link")
