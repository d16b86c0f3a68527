"""Ctrl-C, kills, runs at once and unusable caches: no traceback, no half-written file, and the next run works."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from PIL import Image

from captionface import Gallery
from captionface.datasets.cache.arrays import cached_rows
from captionface.runtime import graphs

PROGRAM = """
import signal, sys
from importlib.metadata import distribution
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
name, cue = sys.argv.pop(1), sys.argv.pop(1)
sys.addaudithook(lambda event, given: event in ("open", "import") and cue in str(given[0]) and print("CUE", flush=True))
distribution("captionface").entry_points[name].load()()
"""


def start(line, cue="?!", env=None, **options):
    """The process prints CUE whenever it opens or imports something with the cue in its name."""
    name, *arguments = line.split()
    command = [sys.executable, "-c", PROGRAM, name, cue, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)


def interrupt(process, after=0.0):
    assert "CUE\n" in iter(process.stdout.readline, ""), process.stderr.read()
    time.sleep(after)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130, errors
    assert "Traceback" not in errors, errors


@pytest.fixture
def photos(tmp_path, collins, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    with Image.open(collins) as picture:
        picture.crop((120, 0, 330, 240)).save("one.jpg")
    for number in range(120):
        (tmp_path / f"photos/{number:03}.jpg").write_bytes((tmp_path / "one.jpg").read_bytes() + bytes(number))
    rows = (f"photos/{n:03}.jpg,photos/{n + 1:03}.jpg,{n // 2 % 2}\n" for n in range(0, 120, 2))
    (tmp_path / "pairs.csv").write_text("".join(rows))
    return tmp_path


@pytest.mark.parametrize(
    ("line", "cue"),
    [
        ("captionface embed photos -o out.npz", "060.jpg"),
        ("gptface caption photos --json", "060.jpg"),
        ("captionface analyze photos --only attributes --draw out", "060.jpg"),
        ("captionface deblur photos -o out", "001.jpg"),
        ("captionface evaluate pairs pairs.csv --captions none", "060.jpg"),
    ],
)
def test_ctrl_c_ends_a_command_quietly(line, cue, photos, model):
    model.embed("one.jpg", captions="generated"), model.deblur("one.jpg")  # so that the graphs are exported
    interrupt(start(line, cue))
    assert not list(photos.rglob(".partial-*"))
    assert not (photos / "out.npz").exists()
    for picture in photos.glob("out/*"):
        Image.open(picture).load()


def test_ctrl_c_in_a_gallery_loses_nothing_and_the_next_run_ends_the_work(photos, model):
    model.embed("one.jpg")
    process = start("captionface index add faces photos --json")
    reported = [process.stdout.readline()]
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert "added" in reported[0]
    with Gallery("faces", model) as gallery:
        assert 0 < gallery.info().photos < 120
        gallery.add("photos")
        interrupt(start("captionface index rebuild faces", "060.jpg"))
        assert gallery.rebuild().faces == gallery.info().faces == 120


def test_a_closed_pipe_does_not_cut_a_commands_work_short(photos, model):
    model.embed("one.jpg")
    with start("captionface index add faces photos --json") as process:
        assert "added" in process.stdout.readline()
        process.stdout.close()
        process.stderr.close()
    assert process.returncode == 0
    with Gallery("faces", model) as gallery:
        assert gallery.info().photos == 120


PRINTER = """
import sys
from pathlib import Path
from captionface.cli import common
from captionface.console import messages

sys.stdin.read()
with common.reporting(only_prints=sys.argv[2] == "True") as outcome:
    eval(sys.argv[1])
    Path("done").touch()
"""


@pytest.mark.parametrize(
    ("printing", "only_prints", "status", "done"),
    [
        ("common.print_json({})", False, 0, True),
        ("common.print_table('a', [[1]])", False, 0, True),
        ("print('buffered')", False, 0, True),
        ("messages.print('a note')", True, 0, True),
        ("print('buffered'), outcome.fail('a bad input')", False, 1, True),
        ("common.print_json({})", True, 141, False),
        ("common.print_table('a', [[1]])", True, 141, False),
    ],
)
def test_after_a_closed_pipe_the_status_says_whether_the_work_was_done(printing, only_prints, status, done, tmp_path):
    command = [sys.executable, "-c", PRINTER, printing, str(only_prints)]
    with subprocess.Popen(
        command, cwd=tmp_path, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    ) as run:
        for pipe in (run.stdout, run.stderr, run.stdin):
            pipe.close()
    assert (run.returncode, (tmp_path / "done").exists()) == (status, done)


def test_ctrl_c_in_training_leaves_a_run_that_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f'"[{number}, {number % 3}]",{("negative", "neutral", "positive")[number % 3]}\n' for number in range(200))
    (tmp_path / "t.csv").write_text("embeddings,label\n" + "".join(rows))
    line = "captionface train expression data=t.csv input=given run=run validate_every=5 steps=1000000"
    interrupt(start(line, "history.jsonl"), after=0.2)
    assert not list(tmp_path.rglob(".partial-*"))
    before = torch.load("run/state.pt")["step"]
    with start(f"{line} max_minutes=0.001") as process:
        assert "Out of time" in process.communicate()[1]
        assert torch.load("run/state.pt")["step"] > before


def test_an_export_survives_ctrl_c_a_kill_and_a_rival(photos, face_models):
    Image.open("one.jpg").resize((112, 112)).save("crop.png")
    line, env = "captionface embed crop.png --aligned --encoder-only -o {}.npz", {"CAPTIONFACE_CACHE": "cache"}
    interrupt(start(line, "int8bq", env), after=0.5)
    with start(line, ".partial-", env) as process:
        assert "CUE\n" in iter(process.stdout.readline, "")
        process.kill()
    for process in [start(line.format(name), env=env) for name in "ab"]:
        errors = process.communicate(timeout=200)[1]
        assert process.returncode == 0, errors
    assert np.array_equal(*(np.load(f"{name}.npz")["embeddings"] for name in "ab"))
    assert sorted(path.suffix for path in (photos / "cache/graphs").iterdir()) == [".blob", ".lock"]


class Doubling(torch.nn.Module):
    def signature(self):
        return [(torch.ones(2, 3), {0})]

    def forward(self, x):
        return (2 * x,)


def doubled(build=Doubling):
    return graphs.load(graphs.Network("doubling", build, ()))(np.ones((5, 3), np.float32))[0].sum()


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_graph_is_exported_once_and_again_if_it_was_cut_short(kept, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONFACE_CACHE", str(tmp_path))
    assert doubled() == doubled(build=None) == 30
    (file,) = tmp_path.glob("graphs/*.blob")
    content = file.read_bytes()
    file.unlink()
    file.write_bytes(content[: int(kept * len(content))])
    assert doubled() == doubled(build=None) == 30


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()  # permissions would not stop root
    monkeypatch.setenv("CAPTIONFACE_CACHE", str(tmp_path / "file/cache"))
    assert doubled() == doubled() == 30
    assert capsys.readouterr().err.count("set CAPTIONFACE_CACHE") == 1


def test_a_full_disk_leaves_no_half_file_and_is_named(tmp_path, monkeypatch, capsys):
    def rows():
        return cached_rows("ones", "key", 64, lambda rows: [np.ones((len(rows), 1000))])

    monkeypatch.setenv("CAPTIONFACE_CACHE", str(tmp_path))
    doubled()
    shutil.rmtree(tmp_path / "graphs")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        assert doubled() == 30
        with pytest.raises(OSError, match=r"too large.*features/ones-"):
            rows()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in capsys.readouterr().err
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".lock"}
    assert rows()[0].sum() == 64_000
