"""Train a recipe for a study. Runs are kept in the cache folder, so a study goes on where it stopped."""

from pathlib import Path
from pkgutil import resolve_name

from captionface.io.files import cache_folder, digest, staged
from captionface.registry import tasks
from evaluation.cells import ROOT


def trained(task: str, recipe: str, *overrides: str, name: str = "") -> Path:
    """Return the best weights of `configs/RECIPE.yaml`. A run of that name with other settings is refused."""
    from captionface.training.config import load_config
    from captionface.training.loop import train

    record, run = tasks()[task], cache_folder() / "runs" / (name or recipe)
    config = load_config(resolve_name(record.config), ROOT / "configs" / f"{recipe}.yaml", [*overrides, f"run={run}"])
    train(resolve_name(record.trainer), config)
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
