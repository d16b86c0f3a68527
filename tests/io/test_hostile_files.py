"""Every reader, on edited files and on files past its limit: it reads them, or refuses them by name."""

import io
import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from captionface import CaptionFaceError, DataError, Embeddings
from captionface.datasets.celeba import read_celeba
from captionface.datasets.cub import read_cub
from captionface.datasets.packed import read_packed
from captionface.fusion.embeddings import DETAILS
from captionface.fusion.thresholds import Thresholds
from captionface.io.images import load_image
from captionface.io.labels import read_labels
from captionface.runtime import checkpoint
from captionface.runtime.trained import SHIPPED
from captionface.tasks.appearance.data import read_blitz_ages
from captionface.tasks.appearance.ubipr import read_ubipr
from captionface.tasks.expression.data import read_expressions
from captionface.tasks.keypoints.data import read_keypoints
from captionface.tasks.masks.data import read_masks
from captionface.training.config import load_config
from captionface.training.history import History
from tests.faces.test_finder import png_header


def picture(kind):
    Image.linear_gradient("L").resize((24, 24)).convert("RGB").save(content := io.BytesIO(), kind)
    return content.getvalue()


def saved_embeddings(folder):
    faces = Embeddings(["a"], np.ones((1, 4), "f"), np.eye(1, 4, dtype="f"), ["a"], [1], np.zeros(1, DETAILS), "print")
    faces.save(folder / "f.npz")
    return (folder / "f.npz").read_bytes()


def config(folder):
    from captionface.fusion.train import CaptionFaceConfig

    return load_config(CaptionFaceConfig, folder / "c.yaml")


PHOTO = picture("JPEG")
CELEBA = {
    "list_eval_partition.txt": "1.jpg 0\n2.jpg 2\n",
    "identity_CelebA.txt": "1.jpg 7\n2.jpg 8\n",
    "list_attr_celeba.txt": "2\nnames\n" + "".join(f"{n}.jpg{' -1 1' * 20}\n" for n in (1, 2)),
    "mmceleba_captions.jsonl": '{"image": "1.jpg", "captions": ["A.", "B."]}\n',
    "face2text_raw_2.0.jsonl": '{"filename": "1.jpg", "description": "A."}\n',
    "captions.json": '{"1.jpg": {"overall_caption": "A."}}',
    "img_align_celeba/1.jpg": PHOTO,
    "img_align_celeba/2.jpg": PHOTO,
}
CUB = {"images.txt": "1 a/1.jpg\n", "image_class_labels.txt": "1 1\n", "train_test_split.txt": "1 1\n"}
POINTS = "".join(f"{n} {n * n}\n" for n in range(68))
PARTS = "".join(f"<part name='{n}' x='{n}' y='{n}'/>" for n in range(68))
BOX = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
RUN = {"history.jsonl": '{"step": 1, "seconds": 2, "score": 0.5, "loss/a": 1}\n', "config.yaml": "a:\n  b: 1\n"}

# For each reader, sound files; the fuzzer edits those that are not PHOTO.
READERS = {
    "celeba": (read_celeba, CELEBA),
    "dialog": (lambda folder: read_celeba(folder, "dialog"), CELEBA),
    "cub": (read_cub, CUB | {"images/a/1.jpg": PHOTO}),
    "ibug": (lambda f: read_keypoints(f, "ibug"), {"a.pts": "version: 1\n{\n" + POINTS + "}\n", "a.jpg": PHOTO}),
    "dlib": (
        lambda f: read_keypoints(f, "dlib"),
        {"a.xml": f"<image file='a.jpg'><box>{PARTS}</box></image>", "a.jpg": PHOTO},
    ),
    "imm": (
        lambda f: read_keypoints(f, "imm"),
        {"01-1m.asf": "".join(f"0 0 .{n} .{n} 0 0 0\n" for n in range(58)), "01-1m.jpg": PHOTO},
    ),
    "voc": (
        lambda f: read_masks(f, "voc"),
        {"a.xml": f"<a><object><name>n95</name>{BOX}</object></a>", "a.jpg": PHOTO},
    ),
    "blitz masks": (
        lambda f: read_masks(f / "t.csv", "blitz"),
        {"t.csv": 'ImageID,bbox,masktype\na,"[1, 1, 9, 9]",n95\n', "t/a.jpg": PHOTO},
    ),
    "blitz ages": (lambda f: read_blitz_ages(f / "t.csv"), {"t.csv": "ImageID,age\na,20-30\n", "t/a.jpg": PHOTO}),
    "blitz expressions": (lambda f: read_expressions(f / "t.csv"), {"t.csv": 'embeddings,label\n"[0.5, 1]",neutral\n'}),
    "ubipr": (read_ubipr, {"C1_S1_I1.txt": "4;\nMale;\n", "C1_S1_I1.jpg": PHOTO}),
    "bin": (lambda f: read_packed(f / "p.bin"), {"p.bin": pickle.dumps(([b"a", b"b"] * 10, [True, False] * 5), 2)}),
    "config": (config, {"c.yaml": "steps: 5\nrun: a/b\nlosses:\n  fusion: 0.5\nauxiliary: [appearance]\n"}),
    "run": (lambda folder: History.read(folder).sparkline("score"), RUN),
    "thresholds": (
        lambda f: Thresholds.load(f / "t.json").in_gallery(0.01, 10**6, 0, False),
        {
            "t.json": json.dumps(json.loads((SHIPPED / "thresholds.json").read_bytes()), separators=(",", ":")),
            "cohort.safetensors": (SHIPPED / "cohort.safetensors").read_bytes(),
        },
    ),
    "weights": (lambda f: checkpoint.read_settings(f / "w", "toy"), {"w": None}),
    "npz": (lambda folder: Embeddings.load(folder / "f.npz"), {"f.npz": saved_embeddings}),
    **{
        kind: (lambda f: load_image(f / "p"), {"p": picture(kind) + b"\0"})
        for kind in ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP")
    },
}
HEADER = json.dumps(
    {"__metadata__": {"captionface": json.dumps({"format": 1, "kind": "toy", "settings": {}})}}
).encode()
READERS["weights"][1]["w"] = len(HEADER).to_bytes(8, "little") + HEADER
PATCHES = st.binary(max_size=4) | st.sampled_from(
    [b"\n", b'"', b"[]", b"{}", b"null", b"-1", b"1e999", b"NaN", b"9" * 30, b"\0", b"x"]
)


@pytest.mark.parametrize("name", READERS)
def test_an_edited_file_is_read_or_refused_by_name(name, tmp_path):
    read, files = READERS[name]
    files = {file: content(tmp_path) if callable(content) else content for file, content in files.items()}
    files = {file: content.encode() if isinstance(content, str) else content for file, content in files.items()}
    for file, content in files.items():
        (tmp_path / file).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / file).write_bytes(content)
    read(tmp_path)

    @settings(max_examples=int(os.environ.get("CAPTIONFACE_FUZZ", 60)), suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from([file for file in files if files[file] is not PHOTO]), st.randoms(), st.integers(0, 8), PATCHES
    )
    def edited(file, chance, cut, patch):
        at = chance.randrange(len(files[file]))
        (tmp_path / file).write_bytes(files[file][:at] + patch + files[file][at + cut :])
        try:
            read(tmp_path)
        except CaptionFaceError as error:
            assert str(tmp_path) in str(error)
        finally:
            (tmp_path / file).write_bytes(files[file])

    edited()


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_celebas_tables_read_the_same_from_a_spreadsheet(mark, tmp_path):
    for folder in ("plain", "saved"):
        for file, content in CELEBA.items():
            if folder == "saved" and file.endswith(".txt"):
                content = "\ufeff" + f"image_id value\n \n{content} \n".replace(" ", mark).replace("\n", "\r\n")
            (path := tmp_path / folder / file).parent.mkdir(exist_ok=True, parents=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    plain, saved = (read_celeba(tmp_path / folder)["test"][0] for folder in ("plain", "saved"))
    assert (
        (saved.identity, saved.attributes.tolist()) == (plain.identity, plain.attributes.tolist()) == (8, [-1, 1] * 20)
    )


def test_an_npz_that_is_marked_as_encrypted_is_refused(tmp_path):
    content = bytearray(saved_embeddings(tmp_path))
    content[content.index(b"PK\1\2") + 8] |= 1
    (tmp_path / "f.npz").write_bytes(content)
    with pytest.raises(DataError, match=r"f\.npz: damaged"):
        Embeddings.load(tmp_path / "f.npz")


def test_a_pipe_is_refused_and_not_read_in_part(tmp_path):
    os.mkfifo(tmp_path / "labels")
    with pytest.raises(DataError, match="labels: a pipe"):
        read_labels(tmp_path / "labels")


CAPPED = """
import resource, sys
from pathlib import Path
from captionface import CaptionFaceError, Embeddings
from captionface.io.text_files import read_json, read_xml
from captionface.io.labels import read_labels
from captionface.datasets.packed import read_packed
from captionface.datasets.pair_sets import read_pairs
from captionface.io.images import load_image
from captionface.text.description import Description
from captionface.training.config import TrainConfig, load_config

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
for line in sys.argv[1:]:
    try:
        eval(line)
        print("read")
    except CaptionFaceError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_input_past_a_limit_is_refused_within_200_mb(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(3 * 10**9)
    (tmp_path / "huge.png").write_bytes(png_header(14200, 14200))
    Image.new("1", (13000, 13000)).save(tmp_path / "large.png")
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    (tmp_path / "bomb.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e10;</a>')
    (tmp_path / "bomb.yaml").write_text(
        "a0: &a0 {b: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
    )
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("embeddings.npy", b"")
        archive.filelist[0].file_size = 9 * 10**9
    causes = {
        "read_labels(Path('huge'))": "huge: larger than 500 MB",
        "read_pairs('lfw', Path('huge'))": "huge: larger than 500 MB",
        "read_pairs('pairs', Path('huge'))": "huge: larger than 500 MB",
        "read_json(Path('huge'))": "huge: larger than 500 MB",
        "read_labels(Path('/dev/zero'))": "a pipe or a device",
        "read_packed(Path('huge'))": "larger than 2 GB",
        "load_config(TrainConfig, Path('huge'))": "huge: larger than 1 MB",
        "load_config(TrainConfig, Path('bomb.yaml'))": "unknown key",
        "read_xml(Path('bomb.xml'))": "bomb.xml: not XML",
        "Embeddings.load('bomb.npz')": "bomb.npz: holds more than 8 GB",
        "load_image('huge')": "huge: not an image",
        "load_image('huge.png')": "huge.png: larger than 200 megapixels",
        "load_image('large.png')": "large.png: too large for the memory that is free",
        "Description.read('bald ' * 10**6)": "5,000",
    }
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *causes], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    for cause, line in zip(causes.values(), result.stdout.splitlines(), strict=True):
        assert cause in line
