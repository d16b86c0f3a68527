"""What the teachers give the appearance model: two short runs of the portrait's stream, with and without them."""

from collections.abc import Iterator
from pathlib import Path

from captionface.runtime.trained import SHIPPED
from evaluation.catalogue import ENCODER, benchmark, table
from evaluation.cells import Record, Rows, one_of, percent
from evaluation.result_files import read
from evaluation.shipped.portrait import age_records, cell, load
from evaluation.studies._training import trained

STEPS = 200
SYSTEMS = {"alone": "Alone", "distilled": "Distilled"}


@benchmark("portrait-distillation", (*ENCODER, "expression"), minutes=50)
def measure(celeba: Path, utkface: Path, fairface: Path, fer2013: Path, masks: Path, fgnet: Path) -> Iterator[Record]:
    from captionface.datasets.fgnet import read_fgnet
    from captionface.training.history import History

    data = [f"data={celeba}", f"utkface={utkface}", f"fairface={fairface}", f"masks={masks}"]
    expression = SHIPPED / "expression.safetensors"
    teacher = trained("portrait", "portrait-encoder", *data, f"teachers=[{expression}]")
    for system, teachers in zip(SYSTEMS, ("", f"{teacher},{expression}"), strict=True):
        settings = f"fer2013={fer2013}", f"steps={STEPS}", "warmup_steps=20", f"teachers=[{teachers}]"
        file = trained("portrait", "portrait", *data, *settings, name=f"portrait-{system}")
        yield {"system": system, "metric": "validation"} | History.read(file.parent).best
        yield from ({"system": system} | record for record in age_records(load(file), "fgnet", read_fgnet(fgnet)))


@table
def portrait_distillation() -> Rows:
    rows = [["", "40 attributes", "UTKFace: age MAE", "FairFace: gender", "FER2013: seven classes", "FG-NET: age MAE"]]
    for system, name in SYSTEMS.items():
        r, fgnet = (one_of(read("portrait-distillation"), system=system, metric=m) for m in ("validation", "fgnet age"))
        shares = percent(r["gender"]), percent(r["expression"])
        rows.append([name, percent(r["attributes"], 2), f"{r['age_mae']:.2f}", *shares, cell(fgnet)])
    return rows
