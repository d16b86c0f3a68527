"""What `--weights` takes: a folder of named files, a run, or one file."""

import shutil

import pytest

from captionface import WeightsError
from captionface.registry import weights_names
from captionface.runtime.trained import SHIPPED, own_files, trained_file
from tests.conftest import ROOT


@pytest.mark.parametrize("name", [name for name in weights_names() if name != "attributes"])  # within portrait's
def test_a_file_of_any_name_replaces_the_weights_of_its_kind(name, tmp_path):
    (shipped,) = ROOT.glob(f"*face/weights/{name}.safetensors")
    file = shutil.copyfile(shipped, tmp_path / "best.safetensors")
    assert own_files(tmp_path) == {shipped.name: file}
    assert own_files(file.rename(tmp_path / "mine.st")) == {shipped.name: tmp_path / "mine.st"}


def test_a_fusion_brings_its_thresholds_and_a_runs_best_weights_bring_its_branch_too(tmp_path):
    copies = {"best": "captionface", "mine": "captionface", "branch": "branch", "other": "masks"}
    best, mine, branch, other = (
        shutil.copyfile(SHIPPED / f"{kind}.safetensors", tmp_path / f"{name}.safetensors")
        for name, kind in copies.items()
    )
    thresholds = shutil.copyfile(SHIPPED / "thresholds.json", tmp_path / "thresholds.json")
    assert set(own_files(tmp_path).values()) == {best, branch, thresholds}
    assert own_files(best) == own_files(tmp_path)
    assert set(own_files(mine).values()) == {mine, thresholds}
    assert set(own_files(other).values()) == {other}
    assert trained_file("deblur.safetensors", tmp_path) == SHIPPED / "deblur.safetensors"


def test_what_replaces_nothing_is_refused(tmp_path, collins):
    causes = {
        tmp_path / "absent": "no such file or folder",
        tmp_path: "holds none of best.safetensors",
        collins: "not weights trained with this package",
        SHIPPED / "sface.safetensors": "holds sface weights, which replace none",
    }
    for path, cause in causes.items():
        with pytest.raises(WeightsError, match=cause):
            trained_file("captionface.safetensors", path)
