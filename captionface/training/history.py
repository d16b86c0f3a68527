"""Read run folders, to compare them. Does not import PyTorch."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from captionface.console import printable
from captionface.errors import DataError
from captionface.io.pictures import save_picture
from captionface.io.text_files import read_objects
from captionface.reports import charts
from captionface.training.config import read_yaml

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BARS = "▁▂▃▄▅▆▇█"
UNREMARKABLE = {"run", "max_minutes", "anneal_to_budget", "workers", "trackers"}


@dataclass(frozen=True)
class History:
    """What a run's folder says of it.

    Attributes:
        folder: The run's.
        config: Its settings, with sections flattened as in `losses.fusion`.
        rows: The step, seconds, losses and metrics of each validation.
    """

    folder: Path
    config: dict[str, Any]
    rows: list[dict[str, float]]

    @classmethod
    def read(cls, folder: Path) -> History:
        """Read a run's folder. Raises DataError or UsageError if its history or config is missing or malformed."""
        rows = [row for _, row in read_objects(folder / "history.jsonl")]
        numeric = all(isinstance(value, int | float) for row in rows for value in row.values())
        if not numeric or any(not row.keys() >= {"step", "seconds", "score"} for row in rows):
            raise DataError(f"{folder / 'history.jsonl'}: not the history of a run")
        return cls(folder, _flattened(read_yaml(folder / "config.yaml")), rows)

    @property
    def best(self) -> dict[str, float]:
        """The validation whose weights were kept. Empty if there has been none."""
        return max(self.rows, key=lambda row: row["score"], default={})

    def best_rows(self) -> list[tuple[str, str]]:
        """Return the best validation's metrics as rows of a table."""
        return [(name, f"{value:.5g}") for name, value in self.best.items() if not name.startswith("loss/")]

    def curve(self, name: str) -> tuple[list[float], list[float]]:
        """Return a metric's steps and values. "loss" is the sum of all losses."""
        rows = [row | {"loss": sum(v for key, v in row.items() if key.startswith("loss/"))} for row in self.rows]
        rows = [row for row in rows if row["step"] or name != "loss"]  # the weights that a run starts from have none
        return [row["step"] for row in rows if name in row], [row[name] for row in rows if name in row]

    def sparkline(self, name: str, width: int = 16) -> str:
        """Draw a metric's curve in at most `width` characters."""
        values = self.curve(name)[1]
        values = values[:: -max(1, -(-len(values) // width))][::-1]
        low, span = min(values, default=0), max(values, default=0) - min(values, default=0)
        return "".join(BARS[round((len(BARS) - 1) * (value - low) / span) if span > 0 else 0] for value in values)


def run_folders(path: Path) -> list[Path]:
    """Return the folder if it is a run's, or else the runs directly inside it. Raises DataError if there is none."""
    found = [file.parent for file in sorted(path.glob("history.jsonl")) or sorted(path.glob("*/history.jsonl"))]
    if not found:
        raise DataError(f"{path}: not a run's folder, and holds none")
    return found


def differences(runs: Sequence[History]) -> list[dict[str, Any]]:
    """Return, for each run, its settings that are not the same in all the runs that have them."""
    keys = {key for run in runs for key in run.config} - UNREMARKABLE
    varied = {key for key in keys if len({repr(run.config[key]) for run in runs if key in run.config}) > 1}
    return [{key: value for key, value in run.config.items() if key in varied} for run in runs]


def metric_names(runs: Sequence[History]) -> list[str]:
    """List the validation metrics that any of the runs has."""
    names = dict.fromkeys(name for run in runs for name in run.best)
    return [name for name in names if name not in ("step", "seconds") and not name.startswith("loss/")]


def curves(runs: Sequence[History]) -> Figure:
    """Draw a panel for the total loss and for each validation metric, with a line for each run."""
    names = ["loss", *metric_names(runs)]
    figure, panels = charts.panels(len(names))
    figure.set_figheight(figure.get_figheight() + 0.25 * len(runs))
    for name, panel in zip(names, panels, strict=True):
        panel.set_title(name, parse_math=False)
        panel.set_xlabel("step")
        panel.grid(alpha=0.3)
        for run in runs:
            panel.plot(*run.curve(name), marker=".")
    legend = figure.legend(panels[0].lines, [printable(str(run.folder)) for run in runs], loc="outside lower center")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def plot(runs: Sequence[History], target: Path) -> None:
    """Save the runs' `curves` as a picture."""
    picture = io.BytesIO()
    curves(runs).savefig(picture, format="png", dpi=120)
    save_picture(Image.open(picture).convert("RGB"), target)


def _flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
