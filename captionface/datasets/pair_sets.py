"""Find and read a verification benchmark, in whichever form it was downloaded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from captionface.datasets.lfw import read_lfw
from captionface.datasets.packed import read_packed
from captionface.datasets.pair_lists import read_cfp, read_plain_pairs, read_two_line_pairs
from captionface.datasets.pairs import Pairs
from captionface.errors import DataError


@dataclass(frozen=True)
class Benchmark:
    """How a benchmark is published.

    Attributes:
        listing: The publisher's list, from the data set's folder.
        read: Takes that list and perhaps the photos' folder.
        source: Completes the advice "Download ...".
    """

    listing: str
    read: Callable[[Path, Path | None], Pairs]
    source: str


BENCHMARKS = {
    "lfw": Benchmark("pairs.txt", read_lfw, "lfw.tgz and pairs.txt from https://vis-www.cs.umass.edu/lfw/"),
    "calfw": Benchmark("pairs_CALFW.txt", read_two_line_pairs, "it from http://whdeng.cn/CALFW/"),
    "cplfw": Benchmark("pairs_CPLFW.txt", read_two_line_pairs, "it from http://whdeng.cn/CPLFW/"),
    "cfp-fp": Benchmark("Protocol/Pair_list_F.txt", read_cfp, "it from http://www.cfpw.io/"),
    "agedb-30": Benchmark("pairs.txt", read_plain_pairs, "it from https://github.com/deepinsight/insightface"),
    "pairs": Benchmark("pairs.csv", read_plain_pairs, "or write a list of pairs"),
}


def read_pairs(name: str, path: Path, photos: Path | None = None) -> Pairs:
    """Read a verification benchmark.

    Args:
        name: One of `BENCHMARKS`.
        path: A .bin file, a list, or a folder that holds either. NAME_ann.txt is a plain list of aligned crops.
        photos: The photos' folder, if it is not where the publisher puts it.

    Raises:
        DataError: The list is missing or malformed, or a photo is missing.
    """
    benchmark, stem = BENCHMARKS[name], name.replace("-", "_")
    if path.is_dir():
        names = [benchmark.listing, f"{stem}.bin", f"{stem}_ann.txt", *(["../pairs.txt"] if name == "lfw" else [])]
        if not (found := next((file for file in names if (path / file).is_file()), None)):
            raise DataError(f"{path}: no {benchmark.listing} or {stem}.bin. Download {benchmark.source}")
        path, photos = path / found, photos or (path if found.startswith("..") else None)
    if path.suffix.lower() == ".bin":
        return read_packed(path)
    return (read_plain_pairs if path.name.endswith("_ann.txt") else benchmark.read)(path, photos)
