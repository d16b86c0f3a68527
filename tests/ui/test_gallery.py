"""The Gallery tab, in Chromium. A page holds 60 tiles; there are 70 photos of Collins, and 72 people."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image
from playwright.sync_api import expect

from captionface import Gallery
from captionface.gallery.index import EXACT
from tests.synthetic import made_up
from tests.ui.serving import MARKUP, serving, variants

COLLINS, HOPPER = 1, 2  # their ids as people


@pytest.fixture(scope="module")
def collection(model, collins, hopper, pair, tmp_path_factory):
    """A folder with the photos and their gallery. One of Collins's is `pair`, and 70 people have made-up faces."""
    folder = tmp_path_factory.mktemp("collection")
    variants(collins, folder / "photos", 69)
    variants(hopper, folder / "photos", 3)
    shutil.copy(pair, folder / "photos")
    with Gallery(folder / "gallery", model) as gallery:
        gallery.add([made_up(model, range(70)), folder / "photos"])
        faces = gallery.faces()
        hers = [face for face in faces if "collins" in face.image or ("pair" in face.image and face.box[0] < 500)]
        gallery.split(face.id for face in hers)
        gallery.split(face.id for face in faces if face not in hers and "nowhere" not in face.image)
        for face in faces:
            if "nowhere" in face.image:
                gallery.split([face.id])
    return folder


@pytest.fixture(scope="module")
def shared_server(collection, tmp_path_factory):
    shutil.copytree(collection / "gallery", (home := tmp_path_factory.mktemp("home")) / "faces.gallery")
    with serving(home) as server:
        yield server


@pytest.fixture
def server(shared_server, collection):
    """With the gallery as it was made."""
    made, served = (
        sqlite3.connect(folder / "record.sqlite") for folder in (collection / "gallery", shared_server.gallery)
    )
    with closing(made), closing(served):
        made.backup(served)
    return shared_server


def tiles(page):
    return page.locator("#view > .list .tile")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def told(page, words):
    """Wait for the notice of a change, and for the view that follows it."""
    expect(page.locator("#notice")).to_contain_text(words)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def to_the_end(page, count):
    expect(tiles(page)).to_have_count(60)
    page.locator("#view .more").evaluate("foot => foot.scrollIntoView()")
    expect(tiles(page)).to_have_count(count)
    expect(page.locator("#view .more")).to_be_hidden()


def type_name(field, name):
    field.fill(name)
    field.press("Enter")


def test_people_are_named_renamed_and_merged_in_place_and_all_is_undone(visit, server):
    page = visit(server, "gallery")
    sizes, names = tiles(page).locator("small"), tiles(page).get_by_role("combobox")
    expect(sizes).to_have_text(["70 faces", "4 faces", *["1 face"] * 58])
    names.nth(5).fill("not saved yet")
    type_name(names.first, MARKUP)
    told(page, f"Named 70 faces {MARKUP}.")
    expect(names.first).to_be_focused()
    expect(names.nth(5)).to_have_value("not saved yet")
    type_name(names.first, "Eileen")
    told(page, f"Renamed {MARKUP} to Eileen.")

    type_name(names.nth(1), "x" * 201)
    expect(tiles(page).nth(1).get_by_role("alert")).to_have_text("A name needs 1 to 200 characters.")
    names.nth(1).fill("eileen")
    expect(page.locator("#names option")).to_have_attribute("value", "Eileen")
    press(tiles(page).nth(1), "Merge")
    told(page, "Merged 4 faces into Eileen, who now has 74 faces.")

    tiles(page).nth(1).get_by_role("checkbox").click()
    tiles(page).nth(3).get_by_role("link").click(modifiers=["Shift"])
    press(page.locator("#selection"), "Merge")
    type_name(page.locator("dialog").get_by_role("combobox"), "Trio")
    told(page, "Merged 3 people into Trio, with 3 faces.")
    expect(page.locator(".shelves a")).to_contain_text(["People 69", "Unnamed 67", "Named 2"])

    press(page, "Undo")
    told(page, "Undone: Merged 3 people")
    for words in ("Merged 4 faces", "Renamed", "Named 70"):
        press(page, "Undo the one before")
        told(page, f"Undone: {words}")
    expect(page.locator(".shelves a")).to_contain_text(["People 72", "Unnamed 72", "Named 0"])


def test_the_scroll_position_and_back_survive_an_action(visit, server):
    page = visit(server, "gallery")
    to_the_end(page, 72)
    (last := tiles(page).nth(70)).get_by_role("combobox").fill("Zed")
    scrolled = page.evaluate("scrollY")
    assert scrolled > 800
    page.keyboard.press("Enter")
    told(page, "Named 1 face Zed.")
    expect(tiles(page)).to_have_count(72)
    assert page.evaluate("scrollY") == scrolled

    last.get_by_role("link").press("Enter")
    type_name(page.locator(".profile input"), "Zoe")
    told(page, "Renamed Zed to Zoe.")
    page.go_back()
    expect(last.get_by_role("combobox")).to_have_value("Zoe")
    assert page.evaluate("scrollY") == scrolled
    expect(last.get_by_role("link")).to_be_focused()


def test_several_faces_are_split_off_or_moved_to_a_name(visit, server):
    page = visit(server, f"gallery?person={COLLINS}")
    expect(page.locator("#view .more")).to_contain_text("60 of 70")
    to_the_end(page, 70)
    tiles(page).nth(58).get_by_role("checkbox").click()
    tiles(page).nth(62).get_by_role("checkbox").click(modifiers=["Shift"])
    press(page, "Not this person")
    told(page, "Moved 5 faces to a new person")
    expect(tiles(page)).to_have_count(65)
    tiles(page).first.get_by_role("checkbox").click()
    press(page, "Move to a name")
    type_name(page.locator("dialog").get_by_role("combobox"), "Twin")
    told(page, "Named 1 face Twin.")
    expect(page.locator(".profile")).to_contain_text("64 faces in 64 photos")
    assert [person["faces"] for person in server.get("people?limit=3")["items"]] == [64, 5, 4]


def test_a_search_finds_every_match_of_the_chosen_face_and_naming_them_spares_other_names(visit, server, pair):
    twins = [face["id"] for face in server.get(f"faces?person={COLLINS}&limit=2")["items"]]
    server.post("faces/name", faces=twins, name="Twin")
    page = visit(server, "gallery")
    page.set_input_files("#search-photo", pair)
    expect(page.locator(".summary h2")).to_have_text("4 matches")
    press(page.locator(".query"), "Face 1")
    expect(page.locator(".summary h2")).to_have_text("70 matches")
    to_the_end(page, 70 + 24)
    expect(page.locator(".tiles > :nth-child(71)")).to_have_text("The nearest faces that do not match")
    press(page, "Name all 70 matches")
    type_name(page.locator("dialog").get_by_role("combobox"), "Eileen Collins")
    told(page, "Named 68 faces Eileen Collins. 2 faces kept another name.")
    named = server.get("people?named=true")["items"]
    assert [(person["name"], person["faces"]) for person in named] == [("Eileen Collins", 68), ("Twin", 2)]
    page.go_back()
    expect(page.locator(".summary h2")).to_have_text("4 matches")


def test_a_name_in_the_search_box_finds_that_person_and_unused_words_are_shown(visit, server):
    server.post(f"people/{HOPPER}/name", name="Grace Hopper")
    page = visit(server, "gallery")
    box, view = page.get_by_role("searchbox"), page.locator("#view")
    type_name(box, "grace on a horse")
    expect(view).to_contain_text("4 faces fit")
    expect(view).to_contain_text("Not used: horse.")
    type_name(box, "a tree")
    expect(view.get_by_role("alert")).to_contain_text("states nothing")
    type_name(box, "hopp")
    view.get_by_role("link", name="Open Grace Hopper").click()
    expect(page.locator(".profile")).to_contain_text("4 faces in 4 photos")


def test_a_face_opens_its_whole_photo_with_the_names(visit, server):
    server.post(f"people/{COLLINS}/name", name="Eileen")
    page = visit(server, f"gallery?person={HOPPER}")
    page.get_by_role("link", name="Open pair.png").click()
    viewer = page.locator("dialog")
    expect(viewer.locator(".marked img")).to_have_js_property("naturalWidth", 1024)
    expect(viewer.locator(".mark")).to_have_text(["1 Eileen", "2"])
    type_name(viewer.get_by_label("Name of face 2"), MARKUP)
    expect(viewer.locator(".mark")).to_have_text(["1 Eileen", f"2 {MARKUP}"])
    press(viewer, "Undo")
    expect(viewer.locator(".mark")).to_have_text(["1 Eileen", "2"])
    told(page, "Undone")
    press(viewer, "Next ›")  # noqa: RUF001
    expect(viewer.locator("h2")).to_have_text("hopper-002.jpg")
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{server.url}#gallery?person={HOPPER}")
    page.go_forward()
    page.reload()
    expect(viewer.locator("h2")).to_have_text("hopper-002.jpg")


def test_a_removal_shows_what_will_go_and_what_went_and_takes_the_thumbnails(visit, server):
    hers = {face["id"] for face in server.get(f"faces?person={HOPPER}")["items"]}
    server.post(f"people/{HOPPER}/name", name="Grace")
    with closing(sqlite3.connect(server.gallery / "record.sqlite")) as record, record:  # a face that grouping missed
        record.execute("DELETE FROM members WHERE face = ?", [min(hers)])

    def thumbnails():
        return {int(path.name.split("-")[0]) for path in (server.gallery / "thumbnails").iterdir()}

    page = visit(server, f"gallery?person={HOPPER}")
    press(page, "Remove")
    dialog, parts = page.locator("dialog"), ["1 face that matches, and has no name", "3 faces of Grace"]
    expect(dialog.locator("h3")).to_have_text(parts)
    files = ["hopper-000.jpg", "hopper-001.jpg", "hopper-002.jpg", "pair.png"]
    expect(dialog.locator("figcaption")).to_have_text(files)
    for picture in dialog.locator("img").all():
        expect(picture).to_have_js_property("naturalWidth", 160)
    assert hers <= thumbnails()
    press(dialog, "Remove")
    told(page, f"Removed {'; '.join(parts)}. 3 photos left the gallery.")
    assert not hers & thumbnails()
    assert server.get("gallery")["faces"] == 140
    press(page, "Details")
    expect(dialog.locator(".lines p")).to_contain_text(files)
    press(dialog, "Close")
    press(page, "Undo")
    expect(page.locator(".profile input")).to_have_value("Grace")
    assert server.get("gallery")["faces"] == 144


def test_a_missing_photo_offers_what_works(visit, server, collection, tmp_path):
    photo = collection / "photos" / "hopper-001.jpg"
    shutil.move(photo, moved := tmp_path / photo.name)
    try:
        page = visit(server, f"gallery?person={HOPPER}")
        missing, dialog = tiles(page).filter(has_text="Photo missing"), page.locator("dialog").last
        missing.get_by_role("link").click()
        expect(dialog).to_contain_text("hopper-001.jpg: is not on the disk")
        for way in ("Remove this photo", "Remove all deleted photos"):
            press(dialog, way)
            expect(dialog.locator("figcaption")).to_have_text([photo.name])
            press(dialog, "Remove")
            expect(tiles(page)).to_have_count(3)
            press(dialog, "Undo")
            expect(missing).to_have_count(1)
        press(dialog, "It has moved: choose its folder")
        type_name(dialog.get_by_label("The folder's path"), str(tmp_path))
        press(dialog, "Add this folder")
        expect(page.locator(".marked img")).to_be_visible()
        expect(missing).to_have_count(0)
        assert server.added()["counts"] == {"moved": 1}
    finally:
        shutil.move(moved, photo)


def test_a_first_folder_is_chosen_without_typing_and_every_file_is_accounted_for(
    visit, model, collins, hopper, tmp_path
):
    variants(collins, photos := tmp_path / "Pictures" / "Trip", 3)
    variants(hopper, photos, 2)
    for number in range(70):
        (photos / f"broken-{number}.jpg").write_text(str(number))
    Image.new("RGB", (200, 200), "grey").save(photos / "wall.png")
    (photos / "notes.pdf").touch()
    with serving(tmp_path) as server:
        page = visit(server, "gallery")
        dialog, report = page.locator("dialog"), page.locator("#adding")
        press(page, "Choose a folder")
        expect(dialog.locator(".trail")).to_be_visible()
        dialog.get_by_label("The folder's path").fill(str(tmp_path / "none"))
        press(dialog, "Add this folder")
        expect(dialog.get_by_role("alert")).to_contain_text("none: no such folder")
        type_name(dialog.get_by_label("The folder's path"), str(tmp_path))  # which stands for the home folder
        press(dialog, "Pictures")
        press(dialog, "Trip")
        expect(dialog).to_contain_text("It has no subfolders.")

        # Another writer holds the add back, so that the page is seen during it.
        with Gallery(server.gallery, model) as gallery:
            gallery.add([])
        with closing(sqlite3.connect(server.gallery / "record.sqlite")) as writer:
            writer.execute("BEGIN IMMEDIATE")
            press(dialog, "Add this folder")
            expect(report).to_contain_text("Adding: 0 of 76 files")
            expect(page.locator("#view")).to_have_text("The first faces will appear here in a moment.")
        expect(report.locator("summary")).to_have_text(["Failed: 70", "No face found: 1", "Added: 5"])
        expect(report).to_contain_text(".pdf files 1")
        expect(tiles(page).locator("small")).to_have_text(["3 faces", "2 faces"])
        report.get_by_text("Failed: 70").click()
        press(report, "Show more")
        expect(report.locator(".failed p")).to_have_count(70)
        report.get_by_text("No face found").click()
        expect(report).to_contain_text("wall.png")


def test_a_gallery_with_an_approximate_index_gives_true_totals(visit, model, collection, collins, tmp_path):
    shutil.copytree(collection / "gallery", tmp_path / "faces.gallery")
    with Gallery(tmp_path / "faces.gallery", model) as gallery:
        gallery.add(made_up(model, range(70, EXACT + 100)))
        assert gallery.info().search == "approximate"
    with serving(tmp_path, "--no-thumbnails") as server:
        page = visit(server, "gallery")
        page.set_input_files("#search-photo", collins)
        expect(page.locator(".summary h2")).to_have_text("70 matches")
        to_the_end(page, 70 + 24)
        page.get_by_role("link", name="All people").click()
        expect(page.locator(".shelves")).to_contain_text(f"All faces {EXACT + 174:,}")
        type_name(page.get_by_role("searchbox"), "no eyeglasses")
        expect(page.locator(".summary h2")).to_have_text(f"{(EXACT + 100) * 2 // 3 + 70:,} faces fit")
    assert not (server.gallery / "thumbnails").exists()
