"""Whether a phrase's map peaks where it should, and whether the maps depend on the weights."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from captionface import CaptionFace
from captionface.datasets.celeba import read_celeba
from captionface.metrics.resampling import mean_interval
from captionface.text.attributes import NAMES as ATTRIBUTES
from captionface.text.attributes import PRESENT
from evaluation.catalogue import FACES, benchmark, summary, table
from evaluation.cells import Record, Rows, one_of, percent, span
from evaluation.result_files import read

EACH, COMPARED = 50, 5  # faces for each phrase, and one in how many of them gets all maps from random weights too
# The attribute, its phrase, and the right region of an aligned face. Two places on, the region is another.
CASES = (
    ("Eyeglasses", "eyeglasses", (20, 38, 92, 64)),
    ("Bushy_Eyebrows", "bushy eyebrows", (22, 30, 90, 48)),
    ("Smiling", "smiling", (32, 80, 80, 104)),
    ("Mustache", "a mustache", (36, 74, 76, 90)),
)


def randomised() -> CaptionFace:
    """Each tensor of the networks that make the maps is shuffled, which keeps its scale."""
    import torch

    model, generator = CaptionFace(), torch.Generator().manual_seed(0)
    model.vectors(model.encoder.encode(np.zeros((1, 112, 112, 3), np.uint8)))  # exports the true weights first
    for value in (*model.explainer.frozen.parameters(), *model.require_fuser().network.parameters()):
        value.data = value.data.flatten()[torch.randperm(value.numel(), generator=generator)].view(value.shape)
    return model


def peak(values: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(values.argmax(), values.shape)))[::-1]


@benchmark("explanations", FACES, minutes=3, sharing="none")
def measure(celeba: Path) -> Iterator[Record]:
    model, shuffled, photos = CaptionFace(), randomised(), read_celeba(celeba)["test"]
    people: list[object] = []
    hits: dict[str, list[bool]] = {"centre": [], "shuffled": [], "other phrase": [], "phrase": []}
    alike: dict[str, list[float]] = {"encoder": [], "captionface": [], "phrase": []}
    for case, (attribute, phrase, (x1, y1, x2, y2)) in enumerate(CASES):
        having = {p.identity: p for p in photos if p.attributes[ATTRIBUTES.index(attribute)] == PRESENT}
        for photo in list(having.values())[:EACH]:
            crop, other = model.finder.find(photo.path)[0].crop, CASES[case - 2][1]
            own = model.explainer.phrase_maps(model.explainer.frozen, crop, [phrase, other])
            blind = shuffled.explainer.phrase_maps(shuffled.explainer.frozen, crop, [phrase])[phrase]
            places = (56, 56), peak(blind), peak(own[other]), peak(own[phrase])
            for found, (x, y) in zip(hits.values(), places, strict=True):
                found.append(x1 <= x <= x2 and y1 <= y <= y2)
            if len(people) % COMPARED == 0:
                a, b = (one.explain(crop, phrase, aligned=True).face for one in (model, shuffled))
                pairs = (a.encoder, b.encoder), (a.captionface, b.captionface), (own[phrase], blind)
                for values, pair in zip(alike.values(), pairs, strict=True):
                    values.append(float(np.nan_to_num(spearmanr(*pair, axis=None)[0])))
            people.append(photo.identity)
    for system, found in hits.items():
        shares = dict(zip((case[1] for case in CASES), np.reshape(found, (len(CASES), -1)).mean(axis=1), strict=True))
        metrics = {"hits": np.mean(found), "interval": mean_interval(np.array(found), np.array(people))}
        yield {"system": system, "faces": len(found), "by_phrase": shares} | metrics
    yield {"rank_correlation": {name: np.mean(values) for name, values in alike.items()}}


@summary("viewing", rank=10)
def explanations_summary() -> Rows:
    own, centre = (percent(one_of(read("explanations"), system=system)["hits"]) for system in ("phrase", "centre"))
    return [["[A phrase's map](#explanations) peaks in the right region", own, f"{centre} (always the centre)"]]


@table
def explanations() -> Rows:
    names = {"centre": "Always the centre", "shuffled": "Shuffled weights", "other phrase": "Another phrase's map"}
    records = read("explanations")[:-1]
    rows = [
        [
            names.get(r["system"], "The phrase's map"),
            *(percent(share, 0) for share in r["by_phrase"].values()),
            span(r["hits"], *r["interval"]),
        ]
        for r in records
    ]
    return [["", *(f'"{phrase}"' for phrase in records[0]["by_phrase"]), "All"], *rows]


@table
def shuffled_maps() -> Rows:
    values = read("explanations")[-1]["rank_correlation"].values()
    return [["Plain encoder", "CaptionFace", "Phrase"], [f"{value:.2f}".replace("-", "−") for value in values]]
