"""Train a recipe for a study. Runs are kept in the cache folder, so a study goes on where it stopped."""

from collections.abc import Callable
from pathlib import Path

from captionface.io.files import cache_folder, digest, staged
from captionface.training.config import Config, load_config
from captionface.training.loop import train
from captionface.training.task import Task

CONFIGS = Path(__file__).parents[1] / "configs"


def trained(task: Callable[[Config], Task], kind: type[Config], recipe: str, *overrides: str, name: str = "") -> Path:
    """The best weights of `configs/RECIPE.yaml`. A run of that name with other settings is refused, not reused."""
    run = cache_folder() / "runs" / (name or recipe)
    train(task, load_config(kind, CONFIGS / f"{recipe}.yaml", [*overrides, f"run={run}"]))
    return run / "best.safetensors"


def part_of(celeba: Path, one_in: int) -> Path:
    """A copy of CelebA, made of links, with the photos of one identity in so many."""
    root = celeba.absolute()
    folder = cache_folder() / "parts" / f"celeba-{one_in}-{digest(str(root))}"
    if not folder.exists():
        with staged(folder) as stage:
            (stage / "img_align_celeba").mkdir(parents=True)
            for file in filter(Path.is_file, root.iterdir()):
                (stage / file.name).symlink_to(file)
            for name, identity in map(str.split, (root / "identity_CelebA.txt").read_text().splitlines()):
                if int(identity) % one_in == 0 and (photo := root / "img_align_celeba" / name).exists():
                    (stage / "img_align_celeba" / name).symlink_to(photo)
    return folder
