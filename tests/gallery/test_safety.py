"""A gallery under kills, a full disk and other writers, and under random use against a plain reference."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from captionface import Gallery, Query
from captionface.gallery import index
from tests.gallery.made_up import photo_of, without_cohort
from tests.synthetic import made_up, path_of

OLD_GALLERY = Path(__file__).parents[1] / "stored/0.1.0/gallery"

# Adds twenty photos at a time, names every other batch and removes it again, and groups, splits and names a person. It
# says what it was told is done.
WRITER = """
import itertools, sys
from tests.synthetic import made_up, path_of
from tests.gallery.made_up import portraits, without_cohort
from captionface import CaptionFace, Gallery, GalleryError
from captionface.gallery import index

index.EXACT, index.TRAINING_FACES = 30, 64
gallery, first, batches = Gallery(sys.argv[1], without_cohort(CaptionFace())), int(sys.argv[2]), int(sys.argv[3])
try:
    for start in range(first, first + 40 * batches, 40):
        gallery.add(made_up(gallery.model, range(start, start + 20)), on_change=lambda c: print(c.image, flush=True))
        gallery.add(made_up(gallery.model, range(start + 20, start + 40)), person=f"Guest-{start}-")
        gallery.remove(people=f"Guest-{start}-")
        print(f"Guest-{start}-", flush=True)
        gallery.add(portraits(gallery.model, [start] * 4, first=5_000_000 + start))
        gallery.group()
        (face,) = gallery.faces(image=path_of(5_000_000 + start))
        gallery.split([face.id])
        gallery.name_person(face.group, f"Host-{start}")
        print(f"Host-{start}", flush=True)
except GalleryError as error:
    sys.exit(str(error))
"""

# Migrates one copy after another, each in a process that is killed a few statements later than the one before.
MIGRATOR = """
import itertools, os, shutil, sys
from captionface import CaptionFace, Gallery
from captionface.migration import shipped_map

model = CaptionFace()
model.fingerprint, model.scores_from, shipped_map()
for last in itertools.count(1, 3):
    folder, statements = shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{last}"), itertools.count()
    if not os.fork():
        record = (gallery := Gallery(folder, model))._open()[0]
        record.execute("PRAGMA cache_size=1")  # so that pages reach the file before the commit
        record._connection.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), 9))
        gallery.embedded(2)
        os._exit(0)
    if os.wait()[1] != 9:
        break
"""


def writer(folder, first, batches=9999, **options):
    command = [sys.executable, "-c", WRITER, folder, str(first), str(batches)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **pipes, **options)


def check(folder, model, said):
    """Every photo that was reported is found by its vector, every host has their faces, and no guest is left."""
    numbers = [int(line[-11:-4]) for line in said if line.endswith(".jpg")]
    with Gallery(folder, model) as gallery:
        results = gallery.search_many([Query(made_up(model, numbers))], k=1)
        assert [result.hits[0].image for result in results] == list(map(path_of, numbers))
        assert all(gallery.person(line).faces == 3 for line in said if line.startswith("Host-"))
    with sqlite3.connect(folder / "record.sqlite") as connection:
        assert not connection.execute("SELECT * FROM people WHERE id NOT IN (SELECT person FROM members)").fetchall()
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert not any(line.encode() in content for line in said if line.endswith("-"))


def test_a_kill_at_any_moment_loses_nothing_that_was_reported(tmp_path, model):
    said = []
    for round, delay in enumerate(np.random.default_rng(0).uniform(0, 0.4, 8)):
        process = writer(tmp_path, 10**5 * round)
        for line in process.stdout:  # half of the kills come after a whole turn, in which a person is named
            said.append(line.strip())
            if round % 2 or line.startswith("Host-"):
                break
        time.sleep(delay)
        process.kill()
        said += process.stdout.read().split("\n")[:-1]
        assert process.wait() == -9, process.stderr.read()
        check(tmp_path, model, said)
    Gallery(tmp_path, model).add(made_up(model, [9_999_999]))
    assert len(list(tmp_path.iterdir())) <= 2


def test_a_kill_at_any_statement_of_a_migration_leaves_the_old_gallery_or_the_new_one(tmp_path, model):
    subprocess.run([sys.executable, "-c", MIGRATOR, OLD_GALLERY, tmp_path], check=True, timeout=300)
    formats = []
    for folder in sorted(tmp_path.iterdir(), key=lambda folder: int(folder.name)):
        with Gallery(folder, model) as gallery:
            formats.append(gallery.info().format)
            assert [face.person for face in gallery.faces()] == ["Grace Hopper", None]
            assert gallery.search(gallery.embedded(2)).hits[0].person == "Grace Hopper"
    assert formats == sorted(formats)
    assert (formats.count(1) > 10, formats[-1]) == (True, 2)


def test_a_removal_opens_no_file_outside_the_gallery(tmp_path, model):
    if not (descriptors := Path("/proc/self/fd")).is_dir():
        pytest.skip("needs /proc")

    def open_files():
        return {os.path.realpath(path) for path in descriptors.iterdir() if path.is_file()}

    with Gallery(tmp_path, model) as gallery:
        gallery.add(made_up(model, range(1500)))
        record, before, during = gallery._open()[0], open_files(), set()
        record.execute("PRAGMA cache_size=10")  # so that this gallery is a large one
        record._connection.set_progress_handler(lambda: during.update(open_files()), 500)
        gallery.remove(path_of(0))
    assert f"{os.path.realpath(tmp_path)}/record.sqlite" in during
    assert [path for path in during - before if not path.startswith(os.path.realpath(tmp_path))] == []


def test_a_full_disk_is_one_line_and_loses_nothing(tmp_path, model):
    process = writer(tmp_path, 0, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000)))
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
    assert reader.info().faces == 2 * 6 * 24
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
            self.withheld = set()  # the photos and the files of removed people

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

        @rule(left_out=st.sets(files, max_size=2), person=st.none() | people, restore=st.booleans())
        def add(self, left_out, person, restore):
            chosen = {file: photo for file, photo in self.disk.items() if file not in left_out}
            barred = {p for f, p in chosen.items() if {f, p} & self.withheld and p not in self.held.values()}
            restore = restore or any(file in self.held for file, photo in chosen.items() if photo in barred)
            copies = {p for f, p in chosen.items() if self.held.get(f) != p and self.names.get(p) not in (None, person)}
            person = None if copies else person  # a copy that brings another name is refused
            counts = self.gallery.add(map(self.path, chosen), person=person, face="main", restore=restore)
            if restore:
                self.withheld -= {*chosen, *chosen.values()}
            else:
                self.withheld |= {key for item in chosen.items() if item[1] in barred for key in item}
                assert counts["withheld"] == sum(photo in barred for photo in chosen.values())
                chosen = {file: photo for file, photo in chosen.items() if photo not in barred}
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
            self.withheld |= {key for item in self.held.items() if self.names.get(item[1]) == person for key in item}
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

    run_state_machine_as_test(Use, settings=settings(max_examples=10, stateful_step_count=25))


@pytest.mark.parametrize("from_release", [False, True])
def test_no_later_step_undoes_a_correction(from_release, model):
    plain, names = without_cohort(model), st.sampled_from(["Ada", "Bo", "Cy"])

    class Sorting(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.gallery = Gallery(tempfile.mkdtemp(), plain, on_note=id)
            self.photos, self.removed = [], set()  # the latter by image and box
            self.pinned = {}  # face -> the group that the user left it in
            self.names = {}  # group -> the name that the user gave it
            self.by_hand = set()  # the groups whose faces the user has put together
            if from_release:  # whichever step comes first upgrades it, and the first that compares faces migrates it
                shutil.copyfile(OLD_GALLERY / "record.sqlite", self.gallery.folder / "record.sqlite")
                (grace,) = self.gallery.people()
                self.names[grace.id] = "Grace Hopper"
                self.pin(grace.id)
            else:
                self.gallery.add([])

        def teardown(self):
            self.gallery.close()
            shutil.rmtree(self.gallery.folder)

        def pin(self, *groups):
            for group in groups:
                self.pinned |= {face.id: group for face in self.gallery.faces(group)}

        def some(self, data, items, most):
            return data.draw(st.lists(st.sampled_from(items), min_size=1, max_size=most, unique=True)) if items else []

        @rule(photos=st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=3), min_size=1, max_size=3))
        def add(self, photos):
            self.photos += [photo_of(plain, number, *people) for number, people in enumerate(photos, len(self.photos))]
            self.gallery.add(self.photos)

        @rule()
        def group(self):
            self.gallery.group()

        @rule(data=st.data(), name=names)
        def name_person(self, data, name):
            for person in self.some(data, self.gallery.people(), 1):
                after = self.gallery.name_person(person.id, name)
                self.names[after.id] = name
                self.by_hand |= {after.id} if after.id != person.id else set()
                self.pin(after.id)

        @rule(data=st.data(), name=st.none() | names)
        def move_faces(self, data, name):
            if faces := self.some(data, self.gallery.faces(), 3):
                ids = [face.id for face in faces]
                self.gallery.name(ids, name) if name else self.gallery.split(ids)
                group = self.gallery.face(ids[0]).group
                self.names[group] = name
                self.by_hand.add(group)
                guessed = {face.id for face in self.gallery.faces(ungrouped=True)}  # beside a face that got the name
                self.pinned = {face: held for face, held in self.pinned.items() if face not in guessed}
                self.pin(group, *filter(None, (face.group for face in faces)))

        @rule(data=st.data())
        def merge(self, data):
            if len(people := self.some(data, self.gallery.people(), 3)) > 1:
                after = self.gallery.merge([person.id for person in people])
                assert after.faces == sum(person.faces for person in people)
                assert after.name == next((person.name for person in people if person.name), None)
                self.by_hand.add(after.id)
                self.pin(after.id)

        @rule(data=st.data())
        def remove(self, data):
            for person in self.some(data, self.gallery.people(), 1):
                before, plan = set(self.gallery.faces()), self.gallery.plan_removal(people=person.id)
                assert set(plan.faces) >= set(self.gallery.faces(person.id))
                assert all(self.pinned.pop(face.id, person.id) == person.id for face in plan.faces)
                assert self.gallery.carry_out(plan) == plan.outcome
                assert set(self.gallery.faces()) == before - set(plan.faces)
                self.removed |= {(face.image, face.box) for face in plan.faces}

        @invariant()
        def corrections_hold(self):
            faces = self.gallery.faces()
            assert {face.id: face.group for face in faces if face.id in self.pinned} == self.pinned
            assert all(face.person == self.names.get(face.group) for face in faces)
            assert all(face.inferred for face in faces if face.person and face.id not in self.pinned)
            assert self.removed.isdisjoint((face.image, face.box) for face in faces)
            assert len(faces) + len(self.removed) == 2 * from_release + sum(len(one.paths) for one in self.photos)
            seen = Counter((face.group, face.image) for face in faces if face.group and face.group not in self.by_hand)
            assert set(seen.values()) <= {1}
            assert {one.id: one.faces for one in self.gallery.people()} == Counter(f.group for f in faces if f.group)

    run_state_machine_as_test(Sorting, settings=settings(max_examples=12, stateful_step_count=25))
