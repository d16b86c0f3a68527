"""Train a recipe for a study. Runs are kept in the cache folder, so a study goes on where it stopped."""

from collections.abc import Callable
from pathlib import Path

from captionface.runtime.files import cache_folder
from captionface.training.config import Config, load_config
from captionface.training.loop import train
from captionface.training.task import Task

CONFIGS = Path(__file__).parents[1] / "configs"


def trained(task: Callable[[Config], Task], kind: type[Config], recipe: str, *overrides: str, name: str = "") -> Path:
    """The best weights of `configs/RECIPE.yaml`. A run of that name with other settings is refused, not reused."""
    run = cache_folder() / "runs" / (name or recipe)
    train(task, load_config(kind, CONFIGS / f"{recipe}.yaml", [*overrides, f"run={run}"]))
    return run / "best.safetensors"
