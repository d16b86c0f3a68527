import shutil

import numpy as np
import pytest
from PIL import Image

from captionface import CaptionFace, Gallery
from captionface.io.images import load_image
from tests.gallery.made_up import without_cohort


@pytest.fixture
def photos(tmp_path, collins, hopper):
    for name, source in (("Eileen Collins", collins), ("Grace Hopper", hopper)):
        (tmp_path / "photos" / name).mkdir(parents=True)
        shutil.copy(source, tmp_path / "photos" / name / "1.jpg")
    return tmp_path / "photos"


@pytest.fixture
def pair(tmp_path, collins, hopper):
    """Two faces, of which Hopper's is the main one, on the right."""
    Image.fromarray(np.hstack([load_image(collins), load_image(hopper)[:512]])).save(tmp_path / "pair.png")
    return tmp_path / "pair.png"


@pytest.fixture
def notes():
    return []


@pytest.fixture
def gallery(tmp_path, model, notes):
    with Gallery(tmp_path / "gallery", model, on_note=notes.append) as gallery:
        yield gallery


@pytest.fixture
def plain(tmp_path, model, notes):
    """A gallery for made-up vectors, which the cohort would not know."""
    with Gallery(tmp_path / "gallery", without_cohort(model), on_note=notes.append) as gallery:
        yield gallery


@pytest.fixture
def other_model(tmp_path, model):
    """A model that computes the same, under another fingerprint."""
    other = CaptionFace(front_end=model.front_end)
    vars(other).update(vars(model), fingerprint="other weights")
    return other
