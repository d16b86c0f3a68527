"""What a user gets: the wheel, run from another folder, in processes of its own."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from captionface import WeightsError
from captionface.registry import weights_names
from captionface.runtime.backbones import timm_model
from tests.conftest import unavailable

ROOT = Path(__file__).parents[1]
WATCHED = """
import atexit, sys
from importlib.metadata import distribution

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("NETWORK", arguments, file=sys.stderr)
        raise RuntimeError("no network")

sys.addaudithook(refuse_network)
atexit.register(lambda: print("LOADED", *(n for n, m in sys.modules.items() if m and "." not in n), file=sys.stderr))
command = distribution("captionface").entry_points[sys.argv.pop(1)].load()
assert "site" in sys.modules["captionface"].__file__
command()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def python(site, *arguments):
    env = {key: value for key, value in os.environ.items() if key != "CI"}  # OpenVINO's telemetry is silent in CI
    result = subprocess.run([sys.executable, *arguments], cwd=site, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def installed(site, *arguments):
    result = python(site, "-c", WATCHED, *arguments)
    assert "NETWORK" not in result.stderr
    return result.stdout, set(result.stderr.split("LOADED")[1].split())


def test_the_wheel_holds_the_weights_with_their_cards_within_the_size_limits(site):
    assert {path.name for path in site.iterdir() if path.suffix not in (".whl", ".dist-info")} == {
        "captionface",
        "gptface",
    }
    files = list(site.rglob("*.safetensors"))
    assert {file.stem for file in files} == {
        *(set(weights_names()) - {"attributes"}),  # that committee is a stream of the appearance model
        "sface",
        "sface-ranges",
        "damage",
        "cohort",
        "migration-0.1.0",
    }
    assert all(file.with_suffix(".md").exists() and file.stat().st_size <= 25e6 for file in files)
    assert sum(file.stat().st_size for file in files) <= 90e6
    assert {path.name for path in site.glob("captionface/samples/*.jpg")} == {"collins.jpg", "hopper.jpg"}
    assert {path.name for path in site.glob("*.dist-info/licenses/licences/*")} == {"SFace.txt", "YuNet.txt"}


def test_faces_are_compared_embedded_and_searched_without_any_base_model(site, collins, hopper, tmp_path, monkeypatch):
    monkeypatch.delenv("CAPTIONFACE_MODELS")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-downloads"))
    gallery, saved = tmp_path / "gallery", tmp_path / "faces.npz"
    assert not json.loads(installed(site, "captionface", "verify", collins, hopper, "--json")[0])["match"]
    installed(site, "captionface", "embed", collins, hopper, "-o", saved)
    installed(site, "captionface", "index", "add", gallery, saved)
    hits = installed(site, "captionface", "search", gallery, "--image", hopper, "--json")[0].splitlines()
    assert [json.loads(hit)["match"] for hit in hits] == [True, False]


def test_after_the_first_run_commands_need_no_pytorch_and_no_network(site, model, collins, hopper):
    (expected,) = model.captioner.caption(collins)
    output, loaded = installed(site, "gptface", "caption", collins, "--json")
    assert json.loads(output)["caption"] == expected.caption
    assert "openvino" in loaded
    assert not loaded & {"torch", "transformers", "openvino_telemetry"}

    verdict = model.verify(collins, hopper, expected.caption)
    output, loaded = installed(site, "captionface", "verify", collins, hopper, "--text-a", expected.caption, "--json")
    assert json.loads(output)["score"] == pytest.approx(verdict.score, abs=1e-5)
    assert not loaded & {"torch", "transformers", "openvino_telemetry"}


@pytest.mark.parametrize("program", ["captionface", "gptface"])
def test_help_loads_no_heavy_library(program, site):
    output, loaded = installed(site, program, "--help")
    assert "Usage" in output
    assert not loaded & {"numpy", "cv2", "torch", "openvino"}


def pages_with_examples():
    """All that have Python, but for those whose code is a file to add to the project, and those of tests/nn."""
    pages = (
        page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text("utf-8")
    )
    others = ("adding-a-model", "evaluation", "onnx", "pytorch")
    return [page.relative_to(ROOT).as_posix() for page in pages if page.stem not in others]


@pytest.mark.parametrize("page", pages_with_examples())
def test_the_python_examples_in_the_docs_run(page, site, model, tmp_path):
    program = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))
    program = program.replace('"samples', f'"{ROOT.as_posix()}/samples').replace(
        '"faces', f'"{tmp_path.as_posix()}/faces'
    )
    assert python(site, "-c", program).stdout


def test_a_hub_model_that_is_in_the_cache_is_loaded_without_the_network(site, collins, tmp_path, model):
    arguments = ("embed", collins, "-o", tmp_path / "f.npz", "--encoder", "timm:resnet18.a1_in1k")
    try:
        timm_model("resnet18.a1_in1k")
    except WeightsError as error:
        unavailable(str(error))
    installed(site, "captionface", *arguments)
