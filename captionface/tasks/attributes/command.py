"""`captionface evaluate attributes`."""

from captionface.cli.benchmark import CONDITIONS, BenchmarkRun, Damages, Root, benchmark
from captionface.cli.rendering import percent
from captionface.reports.results import Record


@benchmark()
def attributes(run: BenchmarkRun, root: Root, damage: Damages = None) -> None:
    """The 40 attributes of CelebA's captioned test photos, and finding each photo by its caption."""
    from captionface.datasets.captioned import CaptionedSplit
    from captionface.tasks.attributes.evaluate import evaluate_attributes
    from captionface.tasks.portrait.analyzer import PortraitAnalyzer

    run.show(evaluate_attributes(PortraitAnalyzer(run.front_end()), CaptionedSplit(root), damage or CONDITIONS), _cells)


def _cells(record: Record) -> dict[str, str]:
    recalls = {f"Recall@{rank}": percent(record["captions"][f"recall_at_{rank}"]) for rank in (1, 5, 10)}
    return {"Accuracy": f"{100 * record['accuracy']:.2f}", **recalls}
