"""A gallery under kills, a full disk and other writers, and under random use against a plain reference."""

import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from captionface import Gallery, Query
from captionface.gallery import index
from tests.synthetic import made_up, path_of

# Adds twenty photos at a time, names every other batch and removes it again, and says what it was told is done.
WRITER = """
import itertools, sys
from tests.synthetic import made_up
from captionface import Gallery, GalleryError
from captionface.gallery import index

index.EXACT, index.TRAINING_FACES = 30, 64
gallery, first, batches = Gallery(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
try:
    for start in range(first, first + 40 * batches, 40):
        gallery.add(made_up(gallery.model, range(start, start + 20)), on_change=lambda c: print(c.image, flush=True))
        gallery.add(made_up(gallery.model, range(start + 20, start + 40)), person=f"Guest-{start}-")
        gallery.remove(people=f"Guest-{start}-")
        print(f"Guest-{start}-", flush=True)
except GalleryError as error:
    sys.exit(str(error))
"""


def writer(folder, first, batches=9999, **options):
    command = [sys.executable, "-c", WRITER, folder, str(first), str(batches)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **pipes, **options)


def check(folder, model, said):
    """Every photo that was reported is found by its vector, and no guest whose removal was reported is left."""
    numbers = [int(line[-11:-4]) for line in said if line.endswith(".jpg")]
    with Gallery(folder, model) as gallery:
        results = gallery.search_many([Query(made_up(model, numbers))], k=1)
        assert [result.hits[0].image for result in results] == list(map(path_of, numbers))
    with sqlite3.connect(folder / "record.sqlite") as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert not any(line.encode() in content for line in said if line.endswith("-"))


def test_a_kill_at_any_moment_loses_nothing_that_was_reported(tmp_path, model):
    said = []
    for round, delay in enumerate(np.random.default_rng(0).uniform(0, 0.3, 12)):
        process = writer(tmp_path, 10**5 * round)
        said.append(process.stdout.readline().strip())
        time.sleep(delay)
        process.kill()
        said += process.stdout.read().split("\n")[:-1]
        assert process.wait() == -9, process.stderr.read()
        check(tmp_path, model, said)
    Gallery(tmp_path, model).add(made_up(model, [9_999_999]))
    assert len(list(tmp_path.iterdir())) <= 2


def test_a_full_disk_is_one_line_and_loses_nothing(tmp_path, model):
    process = writer(tmp_path, 0, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    said, error = process.communicate(timeout=120)
    assert process.returncode == 1
    assert error.startswith(f"{tmp_path}: ")
    assert len(error.splitlines()) == 1
    assert len(said.split()) > 40
    check(tmp_path, model, said.split())
    assert Gallery(tmp_path, model).add(made_up(model, [9_999_999])) == {"added": 1}


def test_two_writers_lose_nothing_while_a_reader_goes_on(tmp_path, model):
    writers = [writer(tmp_path / "new", first, batches=6) for first in (0, 10**5)]
    said, reader, searches = [writers[0].stdout.readline().strip()], Gallery(tmp_path / "new", model), 0
    while any(process.poll() is None for process in writers):
        assert reader.search(made_up(model, [0])).hits[0].image == path_of(0)
        searches += 1
        time.sleep(0.005)
    assert [(process.returncode, process.stderr.read()) for process in writers] == [(0, "")] * 2
    check(tmp_path / "new", model, said + [line for process in writers for line in process.stdout.read().split()])
    assert reader.info().faces == 2 * 6 * 20
    assert searches


@pytest.mark.parametrize("exact", [2, 1000])
def test_random_use_agrees_with_a_plain_reference(exact, model, celeba, monkeypatch):
    monkeypatch.setattr(index, "EXACT", exact)
    monkeypatch.setattr(index, "TRAINING_FACES", 32)
    sources = list({photo.identity: photo.path for photo in celeba["test"]}.values())[:5]
    probe, files, people = model.embed(sources), st.sampled_from("abcde"), st.sampled_from(["Ada", "Bo"])
    offsets = model.thresholds.assess(probe.embeddings, probe.details["damage"]).offsets

    class Use(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.root = Path(tempfile.mkdtemp()).resolve()
            self.gallery = Gallery(self.root / "gallery", model)
            self.gallery.add([])
            self.disk, self.held, self.names = {}, {}, {}  # file -> photo, twice; photo -> name

        def teardown(self):
            self.gallery.close()
            shutil.rmtree(self.root)

        def path(self, file):
            return self.root / f"{file}.jpg"

        def forget_orphans(self):
            self.names = {photo: name for photo, name in self.names.items() if photo in self.held.values()}

        @rule(contents=st.dictionaries(files, st.none() | st.integers(0, len(sources) - 1), min_size=1))
        def change_files(self, contents):
            for file, photo in contents.items():
                self.path(file).unlink(missing_ok=True)
                self.disk.pop(file, None)
                if photo is not None:
                    shutil.copyfile(sources[photo], self.path(file))
                    self.disk[file] = photo

        @rule(left_out=st.sets(files, max_size=2), person=st.none() | people)
        def add(self, left_out, person):
            chosen = {file: photo for file, photo in self.disk.items() if file not in left_out}
            self.gallery.add(map(self.path, chosen), person=person, face="main")
            arrived = {photo for file, photo in chosen.items() if self.held.get(file) != photo}
            self.held = {f: p for f, p in self.held.items() if f in self.disk or p not in arrived} | chosen
            self.names |= dict.fromkeys(chosen.values(), person) if person else {}
            self.forget_orphans()

        @rule(file=files)
        def remove_photo(self, file):
            if self.held.pop(file, None) is not None:
                self.gallery.remove(self.path(file))
                self.forget_orphans()

        @rule(person=people)
        def remove_person(self, person):
            errors = []
            self.gallery.remove(people=person, on_error=errors.append)
            assert bool(errors) == (person not in self.names.values())
            self.held = {file: photo for file, photo in self.held.items() if self.names.get(photo) != person}
            self.forget_orphans()

        @rule()
        def rebuild(self):
            present = {photo for file, photo in self.held.items() if self.disk.get(file) == photo}
            assert self.gallery.rebuild().faces == len(present)

        @rule(damage=st.booleans())
        def reopen(self, damage):
            self.gallery.close()
            for file in self.gallery.folder.glob("index-*") if damage else ():
                file.write_bytes(file.read_bytes()[:-99])

        @invariant()
        def searches_agree(self):
            photos = sorted(set(self.held.values()))
            for vector, result in zip(probe.embeddings, self.gallery.search_many([Query(probe)]), strict=True):
                expected = sorted(photos, key=lambda photo: offsets[photo] - vector @ probe.embeddings[photo])
                assert [self.held[Path(hit.image).stem] for hit in result.hits] == expected
                assert [hit.person for hit in result.hits] == list(map(self.names.get, expected))

    run_state_machine_as_test(Use, settings=settings(max_examples=15, stateful_step_count=25))
