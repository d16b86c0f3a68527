"""Verification on all of CelebA's test photos, whose pairs are enough for a FAR of 1e-6."""

from evaluation.catalogue import FACES, evaluate, table
from evaluation.cells import NAMES, Rows, tar, tar_with_interval
from evaluation.result_files import read

evaluate(__name__, "celeba-all", "celeba CELEBA --all-photos --faces-only --damage clean", FACES, minutes=10)


@table
def celeba_all() -> Rows:
    rows = ([NAMES[r["system"]], tar_with_interval(r), tar(r, 1e-5), tar(r, 1e-6)] for r in read("celeba-all"))
    return [["", "TAR at FAR 1e-4", "1e-5", "1e-6"], *rows]
