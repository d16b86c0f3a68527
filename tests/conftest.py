import json
import multiprocessing
import os
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from typer.testing import CliRunner

from captionface import CaptionFace, WeightsError
from captionface.datasets.celeba import read_celeba
from captionface.faces.finder import FaceFinder
from captionface.io.images import load_image
from captionface.runtime import weights
from captionface.runtime.store import locate

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
DATA = Path(os.environ.get("CAPTIONFACE_TEST_DATA", SHARED / "data" / "sample")).resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--spawn", action="store_true", help="start processes as macOS and Windows do")


def pytest_configure(config):
    if config.getoption("--spawn"):
        multiprocessing.set_start_method("spawn", force=True)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # two tests run at a time
    os.environ["CAPTIONFACE_MODELS"] = str(Path(os.environ.get("CAPTIONFACE_MODELS", SHARED / "models")).absolute())
    if "CAPTIONFACE_CACHE" not in os.environ:  # a fresh cache, so that the exports are tested too
        cache = tempfile.TemporaryDirectory(prefix="captionface-tests-")
        os.environ["CAPTIONFACE_CACHE"] = cache.name
        config.add_cleanup(cache.cleanup)


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(*records):
    try:
        for record in records:
            for name in record.files:
                locate(record, name)
    except WeightsError as error:
        unavailable(str(error))


def run_examples(page):
    """Run the Python of a page of the docs in this process, and return its variables."""
    variables = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)), variables)
    return variables


@pytest.fixture(scope="session")
def face_models():
    require(weights.YUNET, weights.SFACE)


@pytest.fixture(scope="session")
def text_models():
    require(weights.GPT2, weights.MINILM)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        unavailable(f"needs samples of CelebA and LFW in {DATA}; set CAPTIONFACE_TEST_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def celeba(data):
    return read_celeba(data / "celeba")


@pytest.fixture
def people(celeba, tmp_path):
    """The folder that the tutorial starts from: eight people of CelebA's train split, with two photos each."""
    names = ("ada", "ben", "cleo", "dan", "eve", "finn", "gil", "hana")
    identities = dict.fromkeys(photo.identity for photo in celeba["train"])
    for name, identity in zip(names, identities, strict=False):
        (tmp_path / "people" / name).mkdir(parents=True)
        for number, photo in enumerate([photo for photo in celeba["train"] if photo.identity == identity][:2], 1):
            shutil.copy(photo.path, tmp_path / "people" / name / f"{number:03}.jpg")
    return tmp_path / "people"


@pytest.fixture(scope="session")
def collins():
    return ROOT / "samples" / "collins.jpg"


@pytest.fixture(scope="session")
def hopper():
    return ROOT / "samples" / "hopper.jpg"


@pytest.fixture(scope="session")
def portrait(collins):
    return load_image(collins)[:300, 70:380]


@pytest.fixture(scope="session")
def finder(face_models):
    return FaceFinder()


@pytest.fixture(scope="session")
def model(face_models, text_models):
    return CaptionFace()


@pytest.fixture(scope="session")
def exact(face_models, text_models):
    """Exported like `model`, but nowhere in 8 bits."""
    return CaptionFace("cpu-fp32")


@pytest.fixture(scope="session")
def crops(finder, celeba):
    """The aligned faces of the sample's test split, in the order of `celeba["test"]`."""
    return np.stack([finder.find(photo.path)[0].crop for photo in celeba["test"]])


@pytest.fixture
def any_precision():
    """Accelerate keeps one precision for a process."""
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state()
    yield
    AcceleratorState._reset_state()


@pytest.fixture
def run():
    """Run a command line in this process. The result's `records` are its JSON lines."""
    from captionface.cli.main import app as captionface
    from gptface.cli import app as gptface

    def invoke(program, *arguments):
        app = {"captionface": captionface, "gptface": gptface}[program]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        if "--json" in arguments:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return invoke
