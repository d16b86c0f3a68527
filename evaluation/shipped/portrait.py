"""The appearance model on every labelled test set."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from captionface.datasets.celeba import read_celeba
from captionface.datasets.fairface import read_fairface
from captionface.datasets.fgnet import read_fgnet
from captionface.datasets.rof import ENROLLED, read_rof
from captionface.frontend import FrontEnd
from captionface.metrics.resampling import mean_interval
from captionface.runtime.trained import SHIPPED
from captionface.tasks.portrait.evaluate import photo_estimates
from captionface.tasks.portrait.labels import described
from captionface.tasks.portrait.predictor import PortraitEstimator
from captionface.text import vocabulary
from captionface.text.vocabulary import EXTRA_NAMES, INDEX
from evaluation.catalogue import ENCODER, benchmark, evaluate, summary, table
from evaluation.cells import Record, Rows, one_of, percent, span
from evaluation.result_files import read

WEIGHTS = (*ENCODER, "portrait")
ADULT = 20
ROF_SAMPLE = 4  # one in this many of ROF's photos is scored
LABELS = {
    "fgnet age": "FG-NET: age MAE, years",
    "fgnet children": "FG-NET, ages 0 to 12: age MAE, years",
    "fairface gender": "FairFace: gender",
    "fairface gender, found": "FairFace: gender, of the detected faces",
    "fairface age": "FairFace: age group",
    "masked": "ROF: masks found",
    "masked, false": "ROF: masks on bare faces",
    "sunglasses": "ROF: sunglasses found",
    "sunglasses, false": "ROF: sunglasses on bare faces",
}
IN_YEARS = ("fgnet age", "fgnet children")

evaluate(__name__, "portrait-utkface", "appearance UTKFACE", WEIGHTS, minutes=2)


def _mean(metric: str, values: np.ndarray, photos: Sequence[Any], rows: np.ndarray | slice = slice(None)) -> Record:
    values, identities = values[rows].astype(float), np.array([photo.identity for photo in photos])[rows]
    interval = mean_interval(values, identities) if len(values) else None
    return {"metric": metric, "photos": len(values), "value": values.mean() if interval else None, "interval": interval}


def _celeba(estimator: PortraitEstimator, root: Path) -> Iterator[Record]:
    from sklearn.metrics import roc_auc_score

    photos = [photo for photo in read_celeba(root)["test"] if photo.descriptions]
    estimates, stated = (
        photo_estimates(estimator, [p.path for p in photos])[0],
        [described(p.descriptions) for p in photos],
    )
    for name in EXTRA_NAMES:
        truth, own = np.array([one.get(name, np.nan) for one in stated]), estimates[:, INDEX[name]]
        rows = np.isin(truth, (0, 1)) & ~np.isnan(own)
        if len(set(truth[rows])) == 2:
            truth, own = truth[rows] == 1, own[rows]
            counts = {"photos": len(own), "stated": int(truth.sum()), "estimated": int((own > 0.5).sum())}
            yield {"attribute": name, "both": int((own[truth] > 0.5).sum()), "auc": roc_auc_score(truth, own), **counts}


def age_records(estimator: PortraitEstimator, name: str, photos: Sequence[Any]) -> Iterator[Record]:
    """Yield the mean error in years, of all the photos and of the children's."""
    estimates, found = photo_estimates(estimator, [photo.path for photo in photos])
    ages = np.array([photo.age for photo in photos])
    errors = abs(vocabulary.age(estimates) - ages)
    yield _mean(f"{name} age", errors, photos, found) | {"undetected": int((~found).sum())}
    yield _mean(f"{name} children", errors, photos, found & (ages <= 12))


def _fairface(estimator: PortraitEstimator, root: Path) -> Iterator[Record]:
    photos = read_fairface(root)["test"]
    estimates, found = photo_estimates(estimator, [photo.path for photo in photos])
    low, high, races = (np.array([getattr(photo, name) for photo in photos]) for name in ("age", "oldest", "race"))
    gender = vocabulary.gender(estimates, sure=0.5) == [photo.gender for photo in photos]
    age = (low <= vocabulary.age(estimates)) & (vocabulary.age(estimates) <= high)
    yield _mean("fairface gender", gender, photos)
    yield _mean("fairface gender, found", gender, photos, found)
    yield _mean("fairface age", age, photos)
    groups = {f"{race}, adults": (races == race) & (low >= ADULT) for race in sorted(set(races))}
    spans = {"0 to 9": (0, 9), "10 to 19": (10, 19), "20 to 59": (20, 59), "60 and over": (60, 99)}
    groups |= {f"Ages {name}": (least <= low) & (high <= most) for name, (least, most) in spans.items()}
    for group, rows in groups.items():
        if rows.any():
            shares = {"found": found[rows].mean(), "age": age[rows].mean()}
            yield _mean("group", gender, photos, rows) | {"group": group, **shares}


def _rof(estimator: PortraitEstimator, root: Path) -> Iterator[Record]:
    sets = {kind: photos[::ROF_SAMPLE] for kind, photos in read_rof(root).items()}
    for kind, name in (("masked", "Face_Mask"), ("sunglasses", "Sunglasses")):
        for metric, photos in ((kind, sets[kind]), (f"{kind}, false", sets[ENROLLED])):
            estimates, found = photo_estimates(estimator, [photo.path for photo in photos])
            yield _mean(metric, estimates[:, INDEX[name]] > 0.5, photos, found)


def load(file: Path) -> PortraitEstimator:
    """Load an appearance model on the shipped encoder."""
    return PortraitEstimator(file, FrontEnd().encoder)


@benchmark("portrait", WEIGHTS, minutes=5)
def measure(celeba: Path, fairface: Path, fgnet: Path, rof: Path) -> Iterator[Record]:
    estimator = load(SHIPPED / "portrait.safetensors")
    yield from _celeba(estimator, celeba)
    yield from age_records(estimator, "fgnet", read_fgnet(fgnet))
    yield from _fairface(estimator, fairface)
    yield from _rof(estimator, rof)


def cell(record: Record) -> str:
    """Format a mean with its interval."""
    scale, digits = 1 if record["metric"] in IN_YEARS else 100, 2 if record["metric"] in IN_YEARS else 1
    value, low, high = (f"{scale * number:.{digits}f}" for number in (record["value"], *record["interval"]))
    return f"{value} ({low}–{high})"


@summary("analysis", rank=10)
def utkface_summary() -> Rows:
    (r,) = read("portrait-utkface")
    return [
        ["[Age](#the-appearance-model): mean error in years, on UTKFace", f"{r['age']['mae']:.1f}", "–"],
        ["Race: accuracy on UTKFace", percent(r["race"]["accuracy"]), "–"],
    ]


@summary("analysis", rank=11)
def fairface_summary() -> Rows:
    gender = one_of(read("portrait"), metric="fairface gender")["value"]
    return [["Gender: accuracy on FairFace, all ages", percent(gender), "–"]]


@table
def portrait() -> Rows:
    records = {label: one_of(read("portrait"), metric=metric) for metric, label in LABELS.items()}
    return [["", "Photos", "Result"], *([label, f"{r['photos']:,}", cell(r)] for label, r in records.items())]


@table
def portrait_groups() -> Rows:
    rows = [["FairFace", "Photos", "A face is found", "Gender", "Age group"]]
    for r in read("portrait"):
        if "group" in r:
            shares = percent(r["found"]), span(r["value"], *r["interval"]), percent(r["age"])
            rows.append([r["group"], f"{r['photos']:,}", *shares])
    return rows


@table
def portrait_extra() -> Rows:
    rows = [["", "Photos", "Stated", "Estimated", "Both", "AUC"]]
    for r in read("portrait"):
        if "attribute" in r:
            counts = (str(r[key]) for key in ("photos", "stated", "estimated", "both"))
            rows.append([r["attribute"].replace("_", " ").capitalize(), *counts, percent(r["auc"])])
    return rows


@table
def portrait_utkface() -> Rows:
    (r,) = read("portrait-utkface")
    age = r["age"]
    cells = [f"{age['mae']:.2f}", f"{percent(age['coverage'])} / {age['interval_width']:.1f}"]
    cells += [f"{percent(age['accuracy'])} / {percent(age['within_one_bucket'])}"]
    cells += [span(r[trait]["accuracy"], *r[trait]["interval"]) for trait in ("gender", "race")]
    ages = "Age: MAE, years", "Age: interval's coverage / width in years", "Age: bucket / within one"
    return [[*ages, "Gender", "Race"], cells]
