"""`captionface evaluate wider`."""

from captionface.cli.benchmark import BenchmarkRun, Root, benchmark
from captionface.cli.rendering import percent
from captionface.reports.results import Result


@benchmark(without=("encoder",))
def wider(run: BenchmarkRun, root: Root) -> None:
    """The detector's recall and precision on WIDER FACE's val photos."""
    from captionface.datasets.wider import read_wider_val
    from captionface.faces.detect import Detector
    from captionface.faces.detector.evaluate import LEAST_HEIGHT, evaluate_detection

    scenes = read_wider_val(root)
    record = evaluate_detection(Detector(run.device, run.weights).detect, scenes)
    rows = [
        (f"Recall, at least {LEAST_HEIGHT} px high", record["faces"], record["recall"]),
        ("Precision", record["detections"], record["precision"]),
        *((f"Recall, {name} px", own["faces"], own["recall"]) for name, own in record["by_height"].items()),
    ]
    cells = [(name, f"{count:,}", percent(share)) for name, count, share in rows]
    run.show_one(Result(record), ("Figure", "Of", "Percent"), cells)
