"""Us and a peer, in turn, on the same inputs with default settings."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from captionface import CaptionFace, Gallery
from captionface.runtime.store import locate
from captionface.runtime.weights import YUNET
from evaluation.catalogue import (
    ENCODER,
    FACES,
    benchmark,
    summary,
    table,
)
from evaluation.cells import (
    Record,
    Rows,
    one_of,
)
from evaluation.result_files import read
from evaluation.speed._inputs import copies, group_photos, plain_sface
from evaluation.speed._peer_opencv import OpenCV

HERE = Path(__file__).parent
OPENCV, TRANSFORMERS = ((sys.executable, HERE / f"_peer_{name}.py") for name in ("opencv", "transformers"))
SCALES = (1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 1)
SAME_FACES = 0.98  # the share of ours that the peer must find at its scale


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def in_turn(
    work: str, through: str, ours: Callable[[], object], peer: Callable[[], object] | None, turns: int
) -> Record:
    """The median seconds of each."""
    seconds: dict[str, list[float]] = {"ours": [], "peer": []}
    for _ in range(turns):
        for name, function in (("ours", ours), ("peer", peer)):
            if function:
                began = time.perf_counter()
                function()
                seconds[name].append(time.perf_counter() - began)
    return {"work": work, "through": through} | {name: np.median(own) for name, own in seconds.items() if own}


class Bench:
    def __init__(self, lfw: Path, cub: Path, folder: Path) -> None:
        self.photos, self.scenes = sorted(lfw.glob("lfw/*/*.jpg")), sorted(cub.glob("images/*/*.jpg"))
        self.folder, self.models = folder, (str(locate(YUNET)), str(plain_sface(folder / "sface.onnx")))
        self.model, self.opencv = CaptionFace(), OpenCV(*self.models)
        self.model.embed(self.photos[:300])  # the graphs are exported once, and that is not timed
        self.opencv.embed(self.photos[:10], 1, False)

    def embed(self) -> Iterator[Record]:
        photos, work = copies(self.photos, 3000, self.folder / "lfw"), "Embed 3,000 LFW photos"
        yield in_turn(
            work,
            "CLI",
            lambda: run("captionface", "embed", photos, "-o", self.folder / "ours.npz"),
            lambda: run(*OPENCV, *self.models, photos, 1, "main", self.folder / "peer.npy"),
            3,
        )
        paths = sorted(photos.iterdir())
        yield in_turn(work, "API", lambda: self.model.embed(photos), lambda: self.opencv.embed(paths, 1, False), 1)

    def index(self) -> Iterator[Record]:
        yield from self._index((200, 600), 100)
        yield from self._index((50, 600), 30)

    def _index(self, heights: tuple[int, int], count: int) -> Iterator[Record]:
        photos = group_photos(self.photos, self.scenes, heights, count, self.folder / f"groups-{heights[0]}")
        paths, gallery = sorted(photos.iterdir()), self.folder / "gallery"
        ours = self.model.embed(photos, face="all")
        centres = [ours.boxes[np.equal(ours.paths, str(path))].reshape(-1, 2, 2).mean(axis=1) for path in paths]

        def found_too(scale: float) -> int:
            boxes = (self.opencv.detect(np.asarray(cv2.imread(str(path))), scale)[:, None, :4] for path in paths)
            inside = (
                abs(own - b[..., :2] - b[..., 2:] / 2) < b[..., 2:] / 2 for own, b in zip(centres, boxes, strict=True)
            )
            return sum(int(pairs.all(axis=2).any(axis=0).sum()) for pairs in inside)

        # The smallest scale at which it finds the same faces or, if there is none, the one at which it finds most.
        found = {scale: found_too(scale) for scale in SCALES[:-1]}
        enough = min(SAME_FACES * len(ours.paths), max(found.values()))
        scale = min(scale for scale in found if found[scale] >= enough)

        def add(through_cli: bool) -> None:
            if through_cli:
                run("captionface", "index", "add", gallery, photos)
            else:
                with Gallery(gallery, self.model) as opened:
                    opened.add(photos)
            shutil.rmtree(gallery)

        work = f"Index {count} photos of 12 megapixels, faces of {heights[0]} to {heights[1]} px"
        facts = {"faces": len(ours.paths), "peer_faces": found[scale], "peer_scale": scale}
        peer = (*OPENCV, *self.models, photos, scale, "all", self.folder / "peer.npy")
        yield in_turn(work, "CLI", lambda: add(True), lambda: run(*peer), 3) | facts
        yield in_turn(work, "API", lambda: add(False), lambda: self.opencv.embed(paths, scale, True), 1) | facts

    def captions(self) -> Iterator[Record]:
        from evaluation.speed._peer_transformers import Transformers  # which is slow to import

        ours, peer, paths = self.model.captioner, Transformers(), self.photos[::50][:256]
        ours.caption(paths[0])
        peer.caption(paths[:2])
        for_us, for_peer = cycle(paths), cycle(paths)
        yield in_turn(
            "One caption, warm", "API", lambda: ours.caption(next(for_us)), lambda: peer.caption([next(for_peer)]), 21
        )
        texts: dict[str, Any] = {}
        record = in_turn(
            "256 captions",
            "API",
            lambda: texts.update(ours=[result.caption for result in ours.caption(paths)]),
            lambda: texts.update(peer=peer.caption(paths)),
            1,
        )
        yield record | {"same_captions": np.mean(np.equal(texts["ours"], texts["peer"]))}
        yield in_turn(
            "256 captions",
            "CLI",
            lambda: run("gptface", "caption", *paths),
            lambda: run(*TRANSFORMERS, "caption", *paths),
            1,
        )

    def processes(self) -> Iterator[Record]:
        a, b = self.photos[:2]
        self.model.captioner.caption(a)  # which exports its graphs
        yield in_turn(
            "`gptface caption`, one photo",
            "CLI",
            lambda: run("gptface", "caption", a),
            lambda: run(*TRANSFORMERS, "caption", a),
            3,
        )
        yield in_turn(
            "`captionface verify`",
            "CLI",
            lambda: run("captionface", "verify", a, b),
            lambda: run(*TRANSFORMERS, "verify", a, b),
            3,
        )
        yield in_turn("`captionface --help`", "CLI", lambda: run("captionface", "--help"), None, 5)


@benchmark("embed-speed", (*ENCODER, "captionface", "portrait"), minutes=8)
def measure_embedding(lfw: Path, cub: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from Bench(lfw, cub, Path(scratch)).embed()


@benchmark("speed", (*FACES, "gptface", "portrait"), minutes=14)
def measure_others(lfw: Path, cub: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(lfw, cub, Path(scratch))
        for part in (bench.index, bench.captions, bench.processes):
            yield from part()


@summary("speed", rank=10)
def embedding_summary() -> Rows:
    r = one_of(read("embed-speed"), through="CLI")
    return [[f"[{r['work']}](#against-peers)", f"{r['ours']:.1f} s", f"{r['peer']:.1f} s (OpenCV)"]]


@summary("speed", rank=20)
def others_summary() -> Rows:
    records = (r for r in read("speed") if r["through"] == "CLI" and "peer" in r and not r["work"].startswith("Embed"))
    return [
        [r["work"], f"{r['ours']:.1f} s", f"{r['peer']:.1f} s ({'OpenCV' if 'peer_scale' in r else 'transformers'})"]
        for r in records
    ]


def against_peer(records: Iterable[Record]) -> Rows:
    rows = [["Work", "Through", "We, s", "Peer, s", "Times faster"]]
    for r in records:
        against = [f"{r['peer']:.2f}", f"{r['peer'] / r['ours']:.1f}"] if "peer" in r else ["–", "–"]
        rows.append([r["work"], r["through"], f"{r['ours']:.2f}", *against])
    return rows


@table
def embed_speed() -> Rows:
    return against_peer(read("embed-speed"))


@table
def peers() -> Rows:
    return against_peer(r for r in read("speed") if not r["work"].startswith("Embed"))


@table
def peer_faces() -> Rows:
    records = (r for r in read("speed") if "peer_scale" in r and r["through"] == "CLI")
    rows = [[r["work"], str(r["faces"]), str(r["peer_faces"]), f"1/{1 / r['peer_scale']:.0f}"] for r in records]
    return [["Work", "Faces that we find", "Of those, the peer", "Its scale"], *rows]
