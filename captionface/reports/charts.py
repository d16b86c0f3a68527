"""The charts of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from captionface.metrics.verification import roc, tar_at_far

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

EDGES = np.linspace(-1, 1, 161)


@dataclass(frozen=True)
class Scores:
    """What the charts need of one system's scores, of which there may be a hundred million.

    Attributes:
        curve: The ROC's FARs and TARs.
        histograms: The shares of the genuine and of the impostor scores between `EDGES`.
        far: The operating point.
        threshold: The score that admits that share of impostors.
        decisions: Genuine pairs accepted and rejected at it, then impostor pairs likewise.
    """

    curve: tuple[np.ndarray, np.ndarray]
    histograms: tuple[np.ndarray, np.ndarray]
    far: float
    threshold: float
    decisions: tuple[int, int, int, int]

    @classmethod
    def of(cls, genuine: np.ndarray, impostor: np.ndarray, far: float) -> Scores:
        """Summarise genuine and impostor scores, with the decisions at this FAR."""
        same, different = (np.histogram(part, len(EDGES) - 1, (-1, 1))[0] / len(part) for part in (genuine, impostor))
        threshold = tar_at_far(genuine, impostor, far).threshold
        accepted, rejected = int((genuine > threshold).sum()), int((impostor <= threshold).sum())
        decisions = accepted, len(genuine) - accepted, len(impostor) - rejected, rejected
        return cls(roc(genuine, impostor), (same, different), far, threshold, decisions)


def panels(count: int, height: float = 3.0, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of empty axes.

    Args:
        count: The number of axes.
        height: Of a row, in inches.
        columns: The most axes in a row.

    Returns:
        The figure, and its axes row by row.
    """
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((min(11, 5.5 * columns), height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def roc_and_det(systems: Mapping[str, Scores]) -> Figure:
    """Plot each system's ROC and DET curves on log axes."""
    figure, (left, right) = panels(2, 4.2)
    for name, scores in systems.items():
        far, tar = scores.curve
        left.plot(far[far > 0], tar[far > 0], label=name)
        right.plot(far[(far > 0) & (tar < 1)], 1 - tar[(far > 0) & (tar < 1)])
    lowest = min(scores.curve[0][scores.curve[0] > 0].min() for scores in systems.values())
    left.set(title="ROC", ylabel="True accept rate")
    right.set(title="DET", ylabel="False reject rate", ylim=(1e-3, 1), yscale="log")
    for panel in (left, right):
        panel.set(xlabel="False accept rate", xlim=(min(lowest, 1e-2), 1), xscale="log")
        panel.grid(alpha=0.3)
    left.legend(fontsize="small", loc="lower right")
    return figure


def distributions(systems: Mapping[str, Scores]) -> Figure:
    """Plot each system's genuine and impostor histograms, with its threshold."""
    figure, axes = panels(len(systems), 2.6)
    for panel, (name, scores) in zip(axes, systems.items(), strict=True):
        for shares, label in zip(scores.histograms, ("one person", "strangers"), strict=True):
            panel.stairs(shares, EDGES, fill=True, alpha=0.55, label=label)
        if np.isfinite(scores.threshold):
            panel.axvline(scores.threshold, color="black", linewidth=1, label=f"threshold at FAR {scores.far:g}")
        panel.set(title=name, xlabel="Score", xlim=(-0.4, 1), yticks=[])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def against_degradation(metric: str, values: Mapping[str, Mapping[str, float]]) -> Figure:
    """Plot a metric against the probe's degradation. `values` holds it by system, then by degradation."""
    figure, (panel,) = panels(1, 3.8)
    figure.set_figwidth(8)
    for system, points in values.items():
        panel.plot(list(points), list(points.values()), marker="o", label=system)
    panel.set(xlabel="The probe", ylabel=metric)
    panel.grid(alpha=0.3)
    figure.legend(fontsize="small", loc="outside right upper")
    return figure


def confusion(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> Figure:
    """Plot a confusion matrix whose rows are labels, shaded by each cell's share of its row."""
    figure, (panel,) = panels(1, 2.2 + 0.35 * len(classes))
    shares = np.array(counts) / np.sum(counts, axis=1, keepdims=True).clip(1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        panel.text(column, row, str(counts[row][column]), ha="center", va="center", size="small", color=colour)
    panel.set_xticks(range(len(classes)), classes, rotation=45, ha="right", parse_math=False)
    panel.set_yticks(range(len(classes)), classes, parse_math=False)
    panel.set(xlabel="Estimate", ylabel="Label")
    return figure
