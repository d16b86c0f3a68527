"""The tables of docs/analysis-results.md and docs/viewing-results.md."""

from cells import NAMES, Record, Rows, percent, span, tar_with_interval
from result_files import read

FACE = {"teacher": "Teacher", "alone": "Student alone", "distilled": "Student, distilled"}
EYES = {"resnet18": "ResNet18", "resnet34": "ResNet34", "hybrid": "PeriAgeResNet34"}
EYES |= {"age-v2": "PeriAge V2 (shipped)", "gender-v2": "PeriGender V2 (shipped)"}


def _split(name: str) -> list[Record]:
    return [record for record in read("distillation") if record["split"] == name]


def _cost(system: str) -> list[str]:
    (r,) = (record for record in read("appearance-speed") if record["system"] == system)
    return [f"{r['megabytes']:.1f}", f"{r['one_ms']:.1f} / {r['batch_ms']:.1f}"]


def _mae(age: Record) -> str:
    return "{:.2f} ({:.2f}–{:.2f})".format(age["mae"], *age["mae_interval"])


def _accuracy(figures: Record) -> str:
    return span(figures["accuracy"], *figures["interval"])


def _means(figures: Record) -> str:
    return " / ".join(percent(figures[name]) for name in ("precision", "recall", "f1"))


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


def appearance_groups() -> Rows:
    systems = [r["errors_by_group"] for r in _split("test")]
    rows = [["Label", "Photos", "Age MAE", "Wrong gender", "Wrong race"]]
    for group, own in systems[0].items():
        ages = " / ".join(f"{system[group]['age']:.1f}" for system in systems)
        wrong = (" / ".join(percent(system[group][trait]) for system in systems) for trait in ("gender", "race"))
        rows.append([group, f"{own['photos']:,}", ages, *wrong])
    return rows


def _confusion(trait: str, systems: slice) -> Rows:
    figures = [r[trait] for r in _split("test")][systems]
    names = figures[0]["classes"]
    return [
        ["Label ↓", *names],
        *(
            [name, *(" / ".join(str(f["confusion"][i][j]) for f in figures) for j in range(len(names)))]
            for i, name in enumerate(names)
        ),
    ]


def gender_confusion() -> Rows:
    return _confusion("gender", slice(None))


def race_confusion() -> Rows:
    return _confusion("race", slice(None))


def age_confusion() -> Rows:
    return _confusion("age", slice(-1, None))


def _eyes(trait: str) -> list[tuple[str, Record, list[str]]]:
    records = (r for r in read("periocular") if trait in r)
    return [(EYES.get(r["system"]) or EYES[r["system"].split("-")[1]], r[trait], _cost(r["system"])) for r in records]


def periocular_gender() -> Rows:
    rows = [[name, _accuracy(own), percent(own["by_vote"]), *cost] for name, own, cost in _eyes("gender")]
    return [["", "By photo", "By each person's vote", "MB", "ms: alone / in batches"], *rows]


def periocular_age() -> Rows:
    rows = [
        ["", "Bucket", "Within one", "Weighted F1", "MAE, years", "Interval's coverage", "MB", "ms: alone / in batches"]
    ]
    for name, own, cost in _eyes("age"):
        shares = (percent(own[key]) for key in ("within_one_bucket", "weighted_f1"))
        rows.append([name, _accuracy(own), *shares, _mae(own), percent(own["coverage"]), *cost])
    return rows


def keypoints() -> Rows:
    names = {
        "ibug": "68 points, LFPW, ResNet18 (shipped)",
        "imm": "58 points, IMM, deeper CNN",
        "nose": "Nose tip, IMM, small CNN",
    }
    rows, records = [["", "Faces", "Undetected", "Mean shape's error", "Error", "Failures"]], read("keypoints")
    for mean, r in zip(records[::2], records[1::2], strict=True):
        errors = (span(own["error"], *own["interval"], digits=2) for own in (mean, r))
        rows.append([names[r["scheme"]], str(r["faces"]), str(r["undetected"]), *errors, percent(r["failures"])])
    return rows


def masks() -> Rows:
    names = {"head": "Linear head on SFace, and the mean box", "masks": "Mask network (shipped)"}
    rows = [["", "Worn or not", "Type", "Both, of the detected faces", "AP", "False alarms on CelebA: all / bearded"]]
    for r in read("masks"):
        detected = f"{percent(r['worn_if_detected'])} / {percent(r['type_if_detected'])}"
        alarms = f"{percent(r['false_alarms'], 2)} / {percent(r['with_beards'], 2)}" if "false_alarms" in r else "–"
        overall = (span(r[key], *r[f"{key}_interval"]) for key in ("worn", "type"))
        rows.append([names[r["system"]], *overall, detected, percent(r["average_precision"]), alarms])
    return rows


def expression() -> Rows:
    names = {"svc": "SVC on SFace's features", "head": "Small network on SFace's features"}
    rows = [
        [names[r["system"]], "Cross-validation", f"{r['weighted_f1']:.3f} ± {r['spread']:.3f}", "–"]
        for r in read("expression-folds")
    ]
    names = {"majority": "Always negative", "expression": "CNN on the grey face (shipped)"}
    for r in read("expression"):
        rows.append([names[r["system"]], f"{r['samples']:,} test photos", f"{r['weighted_f1']:.3f}", _accuracy(r)])
    return [["", "Scored on", "Weighted F1", "Accuracy"], *rows]


def deblur() -> Rows:
    names = {"input": "The input", "srcnn": "SRCNN", "deblur": "U-Net (shipped)"}
    records = {(r["system"], r["damage"]): r for r in read("deblur") if "psnr" in r}
    rows = [["", "Blurred faces: PSNR, dB", "SSIM", "Sharp faces: mean / lowest PSNR"]]
    for system, name in names.items():
        r, sharp = records[system, "blur"], records.get((system, "clean"))
        kept = f"{sharp['psnr']:.1f} / {sharp['lowest_psnr']:.1f}" if sharp else "–"
        rows.append([name, "{:.2f} ({:.2f}–{:.2f})".format(r["psnr"], *r["interval"]), f"{r['ssim']:.3f}", kept])
    return rows


def deblur_verification() -> Rows:
    cells = {(r["system"], r["probe"]): tar_with_interval(r) for r in read("deblur") if "probe" in r}
    rows = ([NAMES[system], cells[system, "input"], cells[system, "deblur"]] for system in ("encoder", "none"))
    return [["", "Blurred probe", "Deblurred probe"], *rows]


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


def shuffled_maps() -> Rows:
    values = read("explanations")[-1]["rank_correlation"].values()
    return [["Plain encoder", "CaptionFace", "Phrase"], [f"{value:.2f}".replace("-", "−") for value in values]]


def page_speed() -> Rows:
    rows = ([r["query"], f"{r['median']:.2f}", f"{r['most']:.2f}"] for r in read("page-speed"))
    return [["Search by", "Median, s", "Slowest, s"], *rows]


VIEWING = (explanations, shuffled_maps, page_speed)
APPEARANCE = (distillation, appearance_groups, gender_confusion, race_confusion, age_confusion)
SMALLER = (keypoints, expression, masks, deblur, deblur_verification)
TABLES = (*APPEARANCE, periocular_gender, periocular_age, *SMALLER, *VIEWING)
