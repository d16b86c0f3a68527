"""The HTTP API: its answers against the library's, whom it answers, and its documents."""

import json
import mimetypes
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
from PIL import Image

from captionface.faces.finder import InputOptions
from captionface.ui.server import application
from tests.conftest import ROOT, unavailable
from tests.ui.serving import Refused, serving, variants

MANUAL = (ROOT / "docs" / "http-api.md").read_text("utf-8")


@pytest.fixture(scope="module")
def server(model, collins, hopper, tmp_path_factory):
    """Its gallery has Eileen and Grace."""
    model.captioner.caption(collins)  # so that every base model has been downloaded
    model.verify(collins, collins, "smiling")
    home = tmp_path_factory.mktemp("home")
    variants(collins, home / "photos" / "Eileen", 2)
    variants(hopper, home / "photos" / "Grace", 2)
    with serving(home) as server:
        server.post("adding", path=str(home / "photos"), folder_names=True)
        assert server.added()["counts"] == {"added": 4}
        yield server


def test_the_photo_routes_give_what_the_library_does(server, model, collins, pair):
    right, left = model.finder.find(pair, InputOptions("all"))
    found = server.form("detect", photo=pair)
    assert found["size"] == [1024, 512]
    assert [(face["number"], tuple(face["box"]), face["main"]) for face in found["faces"]] == [
        (1, left.box, False),
        (2, right.box, True),
    ]
    second = server.form("caption?offset=1", photo=pair)
    assert (second["total"], second["items"][0]["caption"]) == (2, model.captioner.caption(pair)[0].caption)
    ages = [face["age"] for face in server.form("analyze", photo=pair, only="age")["items"]]
    assert ages == [face.age for face in reversed(model.analyze(pair, only=["age"], face="all"))]
    vector = server.form("embed", photo=pair, face=1, text="smiling")["embedding"]
    np.testing.assert_allclose(vector, model.embed_faces([left], ["smiling"]).embeddings[0], atol=1e-3)
    verdict, expected = server.form("verify", a=pair, face_a=1, b=collins), model.verify(left, collins)
    assert (verdict["match"], verdict["close"], verdict["qualities"]) == (True, False, ["good", "good"])
    assert [verdict["score"], verdict["threshold"]] == pytest.approx([expected.score, expected.threshold], abs=1e-3)
    assert [face["person"] for face in server.form("identify", photo=pair)] == ["Eileen", "Grace"]
    assert [hit["person"] for hit in server.form("search", photo=pair, face=1)["items"] if hit["match"]] == [
        "Eileen"
    ] * 2


def test_a_blurred_face_is_called_poor_and_a_large_upload_stays_in_memory(server, collins, tmp_path):
    Image.open(collins).resize((64, 64), Image.BOX).resize((1024, 1024), Image.BICUBIC).save(poor := tmp_path / "a.bmp")
    assert poor.stat().st_size > 2**20  # above which uploads are spooled by default, and `serving` would fail
    assert server.form("verify", a=collins, b=poor)["qualities"] in (["good", "poor"], ["good", "bad"])


def test_bad_input_gets_a_status_and_one_plain_sentence(server, collins, tmp_path):
    with (large := tmp_path / "large.jpg").open("wb") as file:
        file.truncate(50_000_001)
    for call, words in (
        (lambda: server.form("detect", other=1), "400 photo is missing."),
        (lambda: server.form("detect", photo="a.jpg"), "400 photo is not of the kind"),
        (lambda: server.form("detect", photo=large), "413 large.jpg: larger than 50 MB."),
        (lambda: server.form("embed", photo=collins, face=2), "400 collins.jpg: has no face 2"),
        (lambda: server.form("analyze", photo=collins, only="race"), "400 only: 'race' is not one of"),
        (lambda: server.form("verify", a=collins, b=collins, far="nan"), "400 far must be between"),
        (lambda: server.form("search", text="x" * 5001), "400 The description is too long."),
        (lambda: server.form("search", text=" "), "400 a search needs"),
        (lambda: server.form("search", photo=collins, like=1), "400 give either"),
        (lambda: server.get("people?limit=1001"), "400 limit must be at most 1,000."),
        (lambda: server.get("people/999"), "404 999: no such group"),
        (lambda: server.get(f"faces/{10**30}/photo"), "400 face must be at most"),
        (lambda: server.get("faces/999/thumbnail"), "404 face 999: no longer"),
        (lambda: server.get("folders?path=%00"), "404 \\x00: no such folder"),
        (lambda: server.post("faces/name", faces=[1], name=" "), "400 a name needs"),
        (lambda: server.post("faces/name", faces=[1], name="A", force=True), "400 force is not a field"),
        (lambda: server.post("people/merge", people=[1, 2], name=""), "400 a name needs"),
        (lambda: server.post("changes/none/undo"), "404 That change is used up"),
        (lambda: server.post("adding", path=str(server.gallery.parent / ".scratch")), "400 "),
    ):
        with pytest.raises(Refused, match=f"^{re.escape(words)}"):
            call()
    assert server.get("gallery")["named"] == 2


def test_only_a_loopback_request_with_the_secret_is_answered(server):
    own, bearer = server.address, f"Bearer {server.token}"

    def status(path, method="GET", **headers):
        return server.request(method, path, **headers)[0]

    assert own.hostname == "127.0.0.1"
    assert status(f"{own.path}api/v1/gallery", Origin=f"http://{own.netloc}") == 200
    assert status(own.path, Host=f"localhost:{own.port}") == 200
    for headers in ({"Host": f"example.test:{own.port}"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert status(f"{own.path}api/v1/gallery", **headers) == 403
        assert status("/api/v1/adding/stop", "POST", Authorization=bearer, **headers) == 403
    for route, methods in server.get("openapi.json")["paths"].items():
        for headers in ({}, {"Authorization": bearer[:-1]}, {"Authorization": f"Basic {server.token}"}):
            assert {status(re.sub(r"\{\w+\}", "1", route), method.upper(), **headers) for method in methods} == {401}
    assert {status(path) for path in ("/", "/api/v1/openapi.json", f"/{'a' * 22}/api/v1/gallery")} == {401}
    assert status("/api/v1/detect", "POST", Authorization=bearer, Content_Length=str(10**9)) == 413
    assert status("/api/v1/detect", "POST", Authorization=bearer, Transfer_Encoding="chunked") == 411
    headers = server.request("GET", f"{own.path}api/v1/faces/1/thumbnail")[1]
    assert (headers["Content-Type"], headers["Cache-Control"]) == ("image/jpeg", "no-store")
    assert "default-src 'self'" in server.request("GET", own.path)[1]["Content-Security-Policy"]


def test_only_the_page_and_the_gallerys_photos_are_served(server, hopper):
    paths = ("../server.py", "%2e%2e/server.py", f"{server.gallery}/record.sqlite", "docs")
    assert {server.request("GET", server.address.path + path)[0] for path in paths} == {404}
    photo = Path(server.get("faces/1/photo")["faces"][0]["image"])
    content = photo.read_bytes()
    shutil.copy(hopper, photo)
    other = server.get("faces/1/photo")
    photo.write_bytes(content)
    assert (other["picture"], other["problem"]) == (None, f"{photo}: has changed since it was added")
    assert server.get("faces/1/photo")["picture"].startswith("data:image/jpeg")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_a_folder_whose_name_is_not_utf8_is_chosen_added_and_removed(server, hopper, tmp_path):
    variants(hopper, tmp_path / os.fsdecode(b"caf\xe9"), 3)
    (folder,) = server.get(f"folders?path={tmp_path}")["items"]
    server.post("adding", path=folder["uri"])
    assert server.added()["counts"] == {"copy": 2, "added": 1}
    (face,) = server.get("faces?limit=1")["items"]
    assert (face["missing"], face["person"], face["inferred"]) == (False, "Grace", True)
    assert server.get(f"faces/{face['id']}/photo")["picture"]
    plan = server.post("removals", photos_of=[face["id"]])["plan"]
    assert server.post(f"removals/{plan}/carry-out")["faces"] == [face]
    with pytest.raises(Refused, match="404 That plan is used up"):
        server.post(f"removals/{plan}/carry-out")


def test_eight_clients_get_right_answers_during_an_add(server, collins, hopper, tmp_path):
    variants(collins, tmp_path, 100)
    before, score = server.get("gallery")["faces"], server.form("verify", a=collins, b=hopper)["score"]
    grace = server.get("people?containing=grace")["items"][0]

    def rename():
        changed = server.post(f"people/{grace['id']}/name", name="Amazing Grace")
        server.post(f"changes/{changed['change']}/undo")
        return changed["person"]["name"] == "Amazing Grace"

    checks = (
        lambda: server.form("verify", a=collins, b=hopper)["score"] == pytest.approx(score, abs=1e-3),
        lambda: len(server.form("search", photo=hopper)["ids"]) == grace["faces"],
        lambda: server.form("identify", photo=collins)[0]["person"] == "Eileen",
        lambda: server.form("detect", photo=hopper)["size"] == [512, 600],
        lambda: server.form("search", text="Eileen")["total"] >= 2,
        lambda: server.get("faces")["total"] >= before,
        lambda: server.get("faces/1/thumbnail").startswith(b"\xff\xd8"),
        rename,
    )
    ready = Barrier(len(checks) + 1)

    def client(check):
        ready.wait()
        answers = [check()]
        while server.get("adding")["stage"] != "done" and len(answers) < 20:
            answers.append(check())
        return all(answers)

    with ThreadPoolExecutor(len(checks)) as pool:
        clients = pool.map(client, checks)
        with closing(sqlite3.connect(server.gallery / "record.sqlite")) as writer:
            writer.execute("BEGIN IMMEDIATE")  # so that the add cannot end before the clients start
            try:
                server.post("adding", path=str(tmp_path))
                with pytest.raises(Refused, match="409 A folder is being added"):
                    server.post("adding", path=str(tmp_path))
            finally:
                ready.wait()
        assert list(clients) == [True] * 8
    assert server.added()["counts"] == {"copy": 2, "added": 98}
    assert server.get("gallery")["faces"] == before + 98
    assert server.get(f"people/{grace['id']}") == grace


def test_an_add_is_stopped_and_goes_on_later(server, hopper, tmp_path):
    variants(hopper, tmp_path, 4)
    with closing(sqlite3.connect(server.gallery / "record.sqlite")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        server.post("adding", path=str(tmp_path))
        server.post("adding/stop")
    assert server.added()["stage"] == "stopped"
    server.post("adding", path=str(tmp_path), restore=True)
    assert (job := server.added())["stage"] == "done"
    assert sum(job["counts"].values()) == 4


def test_the_manuals_curl_examples_run(model, tmp_path):
    if not (shutil.which("curl") and shutil.which("bash")):
        unavailable("needs curl and bash on the PATH")
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    script = "\n".join(re.findall(r"```bash\n(.*?)```", MANUAL, re.DOTALL))
    with serving(tmp_path) as server:
        script = script.replace("SECRET", server.token).replace("127.0.0.1:7860", server.address.netloc)
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-500:] + done.stderr
        assert '"person":"Grace Hopper"' in done.stdout


def test_the_openapi_file_and_the_manual_have_every_route_and_field(server):
    def outline(document):
        """What does not change with FastAPI's own release."""
        routes = {
            (method.upper(), path): (route["description"], [field["name"] for field in route.get("parameters", [])])
            for path, methods in document["paths"].items()
            for method, route in methods.items()
        }
        return routes, sorted(list(schema["properties"]) for schema in document["components"]["schemas"].values())

    served, written = server.get("openapi.json"), json.loads((ROOT / "docs" / "openapi.json").read_text("utf-8"))
    assert outline(served) == outline(written), "run python scripts/make_openapi.py"
    assert server.token.encode() not in server.request("GET", f"{server.address.path}api/v1/openapi.json")[2]
    routes = {f"{method} {path.removeprefix('/api/v1')}" for method, path in outline(served)[0]}
    assert set(re.findall(r"`((?:GET|POST) /[^`]*)`", MANUAL)) == routes


def test_scripts_keep_their_type_whatever_the_system_says(server):
    mimetypes.add_type("text/plain", ".js")  # as Windows's registry may
    application(None)
    assert mimetypes.guess_type("main.js")[0] == "text/javascript"
    assert server.request("GET", f"{server.address.path}main.js")[1]["Content-Type"].startswith("text/javascript")
