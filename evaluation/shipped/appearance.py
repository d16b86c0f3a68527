"""Age, gender and race, from the face and from the eye region. The tables add the networks that a study trains."""

from collections.abc import Iterator
from pathlib import Path

from captionface.runtime.trained import SHIPPED
from captionface.tasks.appearance.data import read_people
from captionface.tasks.appearance.evaluate import evaluate_appearance
from captionface.tasks.appearance.predictor import AppearanceEstimator
from evaluation.catalogue import DETECTOR, benchmark, summary, table
from evaluation.cells import Record, Rows, one_of, percent, span
from evaluation.result_files import read

TRAIN_SAMPLE = 8  # one in this many of the training photos is scored
FACE = {"teacher": "Teacher", "alone": "Student alone", "distilled": "Student, distilled"}
EYES = {"resnet18": "ResNet18", "resnet34": "ResNet34", "hybrid": "PeriAgeResNet34"}
EYES |= {"age-v2": "PeriAge V2 (shipped)", "gender-v2": "PeriGender V2 (shipped)"}
SHIPPED_FACE = {"distilled": SHIPPED / "appearance.safetensors"}
SHIPPED_EYES = {f"{trait}-v2": SHIPPED / f"periocular-{trait}.safetensors" for trait in ("age", "gender")}


def face_records(files: dict[str, Path], utkface: Path, celeba: Path) -> Iterator[Record]:
    """Score each network on UTKFace's test photos, on some of its training photos, and on CelebA's test photos."""
    splits = read_people(utkface, "utkface")
    sets = {"test": splits["test"], "train": splits["train"][::TRAIN_SAMPLE]}
    ordinary = read_people(celeba, "celeba")["test"]
    for system, file in files.items():
        # The teacher takes ten times as long, and is not for use on other photos.
        for name, people in (sets | ({} if system == "teacher" else {"celeba": ordinary})).items():
            yield {"system": system, "split": name} | evaluate_appearance(AppearanceEstimator(file), people).record


def eye_records(files: dict[str, Path], utkface: Path, celeba: Path) -> Iterator[Record]:
    """Score each network on the test photos of the trait that its name starts with."""
    people = {"age": read_people(utkface, "utkface")["test"], "gender": read_people(celeba, "celeba")["test"]}
    for system, file in files.items():
        yield {"system": system} | evaluate_appearance(AppearanceEstimator(file), people[system.split("-")[0]]).record


@benchmark("appearance", (*DETECTOR, "appearance"), minutes=5.5)
def measure_face(utkface: Path, celeba: Path) -> Iterator[Record]:
    return face_records(SHIPPED_FACE, utkface, celeba)


@benchmark("periocular", (*DETECTOR, "periocular-age", "periocular-gender"), minutes=1.5)
def measure_eyes(utkface: Path, celeba: Path) -> Iterator[Record]:
    return eye_records(SHIPPED_EYES, utkface, celeba)


@summary("analysis", rank=20)
def eyes_summary() -> Rows:
    age, gender = (one_of(read("periocular"), system=f"{trait}-v2")[trait] for trait in ("age", "gender"))
    return [
        ["[Age from the eye region](#the-eye-region): mean error in years", f"{age['mae']:.1f}", "–"],
        ["Gender from the eye region: accuracy on CelebA", percent(gender["accuracy"]), "–"],
    ]


def _split(name: str) -> list[Record]:
    return [record for record in (*read("distillation"), *read("appearance")) if record["split"] == name]


def _cost(system: str) -> list[str]:
    (r,) = (record for record in read("appearance-speed") if record["system"] == system)
    return [f"{r['megabytes']:.1f}", f"{r['one_ms']:.1f} / {r['batch_ms']:.1f}"]


def _mae(age: Record) -> str:
    return "{:.2f} ({:.2f}–{:.2f})".format(age["mae"], *age["mae_interval"])


def _accuracy(metrics: Record) -> str:
    return span(metrics["accuracy"], *metrics["interval"])


def _means(metrics: Record) -> str:
    return " / ".join(percent(metrics[name]) for name in ("precision", "recall", "f1"))


@table
def distillation() -> Rows:
    ordinary = {r["system"]: _accuracy(r["gender"]) for r in _split("celeba")}
    columns = [["", "Age: MAE, years", "Age: interval's coverage / width in years", "Age: bucket / within one"]]
    columns[0] += ["Age: weighted F1 of the buckets"]
    for trait in ("Gender", "Race"):
        columns[0] += [f"{trait}: {name}" for name in ("accuracy", "precision / recall / F1", "calibration error")]
    columns[0] += ["Gender on CelebA's test photos", "On training photos: age MAE / gender / race"]
    columns[0] += ["Size, MB", "ms a face: alone / in batches"]
    for r, train in zip(_split("test"), _split("train"), strict=True):
        age = r["age"]
        cells = [FACE[r["system"]], _mae(age), f"{percent(age['coverage'])} / {age['interval_width']:.1f}"]
        cells += [f"{percent(age['accuracy'])} / {percent(age['within_one_bucket'])}", percent(age["weighted_f1"])]
        for own in (r["gender"], r["race"]):
            cells += [_accuracy(own), _means(own), percent(own["calibration_error"])]
        fitted = [f"{train['age']['mae']:.2f}", *(percent(train[trait]["accuracy"]) for trait in ("gender", "race"))]
        columns.append([*cells, ordinary.get(r["system"], "–"), " / ".join(fitted), *_cost(r["system"])])
    return [list(row) for row in zip(*columns, strict=True)]


@table
def appearance_groups() -> Rows:
    systems = [r["errors_by_group"] for r in _split("test")]
    rows = [["Label", "Photos", "Age MAE", "Wrong gender", "Wrong race"]]
    for group, own in systems[0].items():
        ages = " / ".join(f"{system[group]['age']:.1f}" for system in systems)
        wrong = (" / ".join(percent(system[group][trait]) for system in systems) for trait in ("gender", "race"))
        rows.append([group, f"{own['photos']:,}", ages, *wrong])
    return rows


def _confusion(trait: str, systems: slice) -> Rows:
    metrics = [r[trait] for r in _split("test")][systems]
    names = metrics[0]["classes"]
    return [
        ["Label ↓", *names],
        *(
            [name, *(" / ".join(str(f["confusion"][i][j]) for f in metrics) for j in range(len(names)))]
            for i, name in enumerate(names)
        ),
    ]


@table
def gender_confusion() -> Rows:
    return _confusion("gender", slice(None))


@table
def race_confusion() -> Rows:
    return _confusion("race", slice(None))


@table
def age_confusion() -> Rows:
    return _confusion("age", slice(-1, None))


def _eyes(trait: str) -> list[tuple[str, Record, list[str]]]:
    records = (r for r in (*read("periocular-baselines"), *read("periocular")) if trait in r)
    return [(EYES.get(r["system"]) or EYES[r["system"].split("-")[1]], r[trait], _cost(r["system"])) for r in records]


@table
def periocular_gender() -> Rows:
    rows = [[name, _accuracy(own), percent(own["by_vote"]), *cost] for name, own, cost in _eyes("gender")]
    return [["", "By photo", "By each person's vote", "MB", "ms: alone / in batches"], *rows]


@table
def periocular_age() -> Rows:
    rows = [
        ["", "Bucket", "Within one", "Weighted F1", "MAE, years", "Interval's coverage", "MB", "ms: alone / in batches"]
    ]
    for name, own, cost in _eyes("age"):
        shares = (percent(own[key]) for key in ("within_one_bucket", "weighted_f1"))
        rows.append([name, _accuracy(own), *shares, _mae(own), percent(own["coverage"]), *cost])
    return rows
