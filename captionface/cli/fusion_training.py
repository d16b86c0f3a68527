"""What `captionface train captionface` tells its user, before and after the training."""

import shlex
from typing import TYPE_CHECKING, Any

from captionface.cli import common as shared
from captionface.cli.calibrate import claim
from captionface.cli.rendering import percent
from captionface.console import messages, printable

if TYPE_CHECKING:
    from captionface.fusion.train import CaptionFaceConfig

SYSTEMS = {"shipped": "Shipped", "run": "This run"}


def train_fusion(config: CaptionFaceConfig) -> None:
    """Train, and print the held-out result beside the shipped weights', and the next command."""
    from captionface.benchmarks.verification import rate_name
    from captionface.encoders.source import DEFAULT
    from captionface.tuning.held_out import SHIPPED_FUSION
    from captionface.tuning.session import TrainingSession

    session = TrainingSession(config)
    config = session.config
    start = "the shipped weights" if config.start_from == SHIPPED_FUSION else printable(str(config.start_from))
    sizes = (f"{split} {photos:,} photos of {people:,} people" for split, (photos, people) in session.sizes().items())
    messages.print(f"Read {'the demo' if session.is_demo else printable(str(config.data))}: {'; '.join(sizes)}")
    messages.print(f"Training for {config.steps} steps" + (f", from {start}" if config.start_from else ""))
    if not (conclusion := session.train()):
        return
    first = conclusion.records[0]
    role = "test people" if conclusion.split == "test" else "validation people, who also chose the weights"
    print(f"\nAll pairs of {first['photos']:,} photos of {first['people']:,} {role}:")
    columns = (f"TAR@{rate_name(first['far'])}", "Gain (95%)", "EER", "verify: true accepts", "false accepts")
    shared.print_table(("Weights", *columns), [_row(record) for record in conclusion.records])
    print()
    if conclusion.kept_start:
        print(f"Training did not clearly beat {start} on the validation people, so the run keeps those.")
    if conclusion.kept_thresholds:
        print("It keeps their thresholds too, since the validation people showed no excess of false accepts.")
    elif conclusion.thresholds:
        print(f"The thresholds {claim(conclusion.thresholds)}.")
    print(f"Report: {printable(str(config.run / 'report.html'))}")
    run, encoder = _quoted(config.run), "" if config.encoder == DEFAULT else f" --encoder {_quoted(config.encoder)}"
    if session.is_demo:
        print("The set-up works. These weights are of no use: the demo's people are warped copies of two photos.")
        print("Next: captionface train captionface data=YOUR_FOLDER run=runs/mine")
    elif conclusion.thresholds:
        print(f"Next: captionface verify A.jpg B.jpg --weights {run}{encoder}")
    else:
        print(f"Next, for verdicts: captionface evaluate calibrate MORE_PEOPLE {run} --everyone{encoder}")


def _row(record: dict[str, Any]) -> list[str]:
    gain = "" if record["system"] == "shipped" else " to ".join(f"{100 * end:+.1f}" for end in record["gain"])
    accepts = (f"{100 * record[key]:.2f}%" if key in record else "–" for key in ("true_accepts", "false_accepts"))
    return [SYSTEMS[record["system"]], percent(record["tar"]), gain, percent(record["eer"]), *accepts]


def _quoted(word: object) -> str:
    return printable(shlex.quote(str(word)))
