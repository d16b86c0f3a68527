"""What the default path's 8 bits cost: the same protocols in PyTorch and fp32."""

from collections.abc import Callable, Iterator
from pathlib import Path

from captionface import CaptionFace
from captionface.benchmarks.captioned import evaluate_captioned
from captionface.benchmarks.pairs import evaluate_pairs
from captionface.benchmarks.systems import Systems
from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.degraded import CLEAN
from captionface.datasets.pair_sets import read_pairs
from evaluation.catalogue import CALIBRATION, EXACT, FUSION, benchmark, evaluate, table
from evaluation.cells import Record, Rows, percent, tar
from evaluation.result_files import read, read_beside

evaluate(
    __name__,
    "captions-pytorch",
    "captions CELEBA --damage clean --device torch-cpu",
    (*EXACT, "portrait", "gptface"),
    minutes=4,
)


@benchmark("lfw-pytorch", (*FUSION, *CALIBRATION), minutes=4)
def measure_lfw(lfw: Path) -> Iterator[Record]:
    systems = Systems.of(CaptionFace("torch-cpu"), controls=False)
    return (result.record for result in evaluate_pairs(systems, read_pairs("lfw", lfw), {}, {"clean": CLEAN}))


@benchmark("celeba-pytorch", (*FUSION, *CALIBRATION), minutes=5)
def measure_celeba(celeba: Path) -> Iterator[Record]:
    systems = Systems.of(CaptionFace("torch-cpu"), controls=False)
    return (result.record for result in evaluate_captioned(systems, CaptionedSplit(celeba), ["16px"], {}))


@table
def eight_bits() -> Rows:
    """A figure of the default path is shown only if it is from the same release as PyTorch's."""
    columns: dict[str, tuple[str, str, str, Callable[[Record], str]]] = {
        "LFW accuracy": ("lfw", "none", "clean", lambda r: percent(r["accuracy"], 2)),
        "TAR at 1e-4, 16 px probe": ("celeba", "none", "16px", lambda r: tar(r, 1e-4)),
        "BLEU-4": ("captions", "gptface", "clean", lambda r: percent(r["bleu4"])),
    }
    rows = [["The default"], ["PyTorch, fp32"]]
    for result, system, damage, cell in columns.values():
        exact = f"{result}-pytorch"
        for row, records in zip(rows, (read_beside(exact, result, f"{result}-generated"), read(exact)), strict=True):
            row.append(next((cell(r) for r in records if (r["system"], r["damage"]) == (system, damage)), "–"))
    return [["", *columns], *rows]
