"""The records of the tasks, and the keys of their exported graphs."""

import inspect
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from captionface import Analysis
from captionface.frontend import FrontEnd
from captionface.registry import tasks
from captionface.runtime import graphs
from captionface.tasks.base import TaskAnalyzer
from captionface.training.config import TrainConfig
from captionface.training.task import Task

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("task", tasks().values(), ids=list(tasks()))
def test_a_record_names_code_that_is_there(task):
    assert issubclass(resolve_name(task.trainer), Task)
    assert resolve_name(task.trainer).kind == task.name
    assert issubclass(resolve_name(task.config), TrainConfig)
    assert all(callable(resolve_name(command)) for command in task.commands)
    if parts := {*task.parts_on_request, *(part for parts in task.parts.values() for part in parts)}:
        assert issubclass(resolve_name(task.analyzer), TaskAnalyzer)
        assert parts <= set(Analysis.__dataclass_fields__)


def test_the_records_are_read_without_pytorch_or_numpy():
    program = "import sys; from captionface.registry import tasks; tasks(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"torch", "numpy"} & set(loaded)


def test_verification_does_not_import_the_captioner(model, collins, hopper):
    program = (
        "import sys; from captionface import CaptionFace; CaptionFace().verify(*sys.argv[1:]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, collins, hopper], cwd=ROOT, text=True).split()
    assert not [name for name in loaded if name.startswith("gptface.")]
    assert model.captioner.front_end is model.front_end


@pytest.mark.parametrize(
    ("network", "weights"),
    [
        ("faces.detector.network:YuNet", "detector"),
        ("faces.refiner.network:RefinerNetwork", "refiner"),
        ("fusion.network:CaptionFaceNetwork", "captionface"),
        ("tasks.appearance.network:AppearanceNetwork", "periocular-age"),
        ("tasks.deblur.network:DeblurNetwork", "deblur"),
        ("tasks.portrait.network:PortraitNetwork", "portrait"),
    ],
)
def test_an_exports_key_covers_the_source_of_every_layer_and_no_training_code(network, weights):
    kind = resolve_name(f"captionface.{network}")
    layers = {type(layer) for layer in kind.from_file(FrontEnd().weights_file(weights)).modules()}
    files = {Path(inspect.getfile(layer)) for layer in layers if layer.__module__.startswith("captionface.")}
    covered = graphs.sources(kind.__module__)
    assert files <= set(covered)
    assert "train.py" not in {file.name for file in covered}


def test_a_key_covers_modules_that_are_imported_inside_functions():
    assert ROOT / "captionface/encoders/branch/network.py" in graphs.sources("captionface.encoders.source")
    assert ROOT / "captionface/text/minilm.py" in graphs.sources("captionface.text.encoder")
    assert ROOT / "captionface/layers/attention.py" in graphs.sources("gptface.steps")
