"""A report, to which a benchmark or a training task adds what it has to show."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageDraw

from captionface.io.files import staged
from captionface.metrics.verification import Identities, all_pairs, worst_pairs
from captionface.registry import system_names
from captionface.reports import charts, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 8  # of the worst errors of one kind


class Report:
    """Tables and charts come first, then the scores' curves, then the faces."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._sections: list[tuple[str, Markup]] = []
        self._faces: list[tuple[str, Markup]] = []
        self._scores: dict[str, dict[str, charts.Scores]] = defaultdict(dict)

    def table(self, title: str, rows: Sequence[Sequence[object]], *, last: bool = False) -> None:
        """It goes to the top, or else after everything that there is so far."""
        if last:
            self._faces.append((title, page.table(rows)))
        else:
            self._sections.insert(0, (title, page.table(rows)))

    def chart(self, title: str, figure: Figure) -> None:
        self._sections.append((title, page.chart(figure, title)))

    def confusion(self, title: str, classes: Sequence[str], truth: np.ndarray, predicted: np.ndarray) -> None:
        """A prediction of -1, for a face that was not found, is in no column."""
        counts = np.zeros((len(classes), len(classes) + 1), int)
        np.add.at(counts, (truth, predicted), 1)
        self.chart(f"Confusion matrix: {title}", charts.confusion(classes, counts[:, :-1].tolist()))

    def examples(self, title: str, items: Iterable[page.Example]) -> None:
        self._faces.append((title, page.examples(items)))

    def worst(self, title: str, errors: np.ndarray, example: Callable[[int], page.Example]) -> None:
        """The rows with the largest errors above zero."""
        rows = np.argsort(-errors, kind="stable")[:SHOWN]
        self.examples(f"Worst errors: {title}", (example(int(row)) for row in rows if errors[row] > 0))

    def classes(
        self, title: str, names: Sequence[str], truth: np.ndarray, probabilities: np.ndarray, faces: np.ndarray | None
    ) -> None:
        """A classifier's confusion matrix, and the faces on which it was wrong and surest."""
        predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        self.confusion(title, names, truth, predicted)
        if faces is not None:
            words = "labelled {}; estimated {} ({:.0%})".format
            self.worst(
                title,
                confidence * (predicted != truth),
                lambda i: ([faces[i]], words(names[truth[i]], names[predicted[i]], confidence[i])),
            )

    def attributes(
        self, names: Sequence[str], labels: np.ndarray, probabilities: np.ndarray, face: Callable[[int], np.ndarray]
    ) -> None:
        """A row of confusion counts for each yes-or-no attribute, and the faces with most of them wrong."""
        predicted = probabilities > 0.5
        cells = [labels & predicted, labels & ~predicted, ~labels & predicted, ~labels & ~predicted]
        header = ["Attribute", "Present, found", "Present, missed", "Absent, claimed", "Absent, right"]
        self.table("Confusion", [header, *zip(names, *(cell.sum(axis=0) for cell in cells), strict=True)], last=True)
        wrong = predicted != labels
        self.worst("attributes", wrong.sum(axis=1), lambda i: ([face(i)], f"{wrong[i].sum()} of {len(names)} wrong"))

    def points(
        self, frames: np.ndarray, truth: Sequence[np.ndarray], found: Sequence[np.ndarray], errors: np.ndarray
    ) -> None:
        """The best and the worst cases of keypoints."""

        def example(row: int) -> page.Example:
            picture = Image.fromarray(frames[row]).resize((2 * frames.shape[2], 2 * frames.shape[1]))
            for points, colour in ((truth[row], "lime"), (found[row], "red")):
                for x, y in 2 * points + 0.5:
                    ImageDraw.Draw(picture).circle((x, y), 1.5, colour)
            return [np.asarray(picture)], f"error {errors[row]:.1%}"

        self.examples("Best cases: labels green, found red", map(example, errors.argsort()[:SHOWN]))
        self.worst("labels green, found red", errors, example)

    def restorations(self, psnr: np.ndarray, *sides: np.ndarray) -> None:
        """Blurred, restored and original faces."""
        title = "blurred, restored, original"

        def example(row: int) -> page.Example:
            return [side[row] for side in sides], f"{psnr[row]:.1f} dB"

        self.examples(f"Some faces: {title}", map(example, range(len(psnr))[:: -(-len(psnr) // SHOWN)]))
        self.worst(title, 1 / psnr.clip(1), example)

    def scores(self, system: str, condition: str, genuine: np.ndarray, impostor: np.ndarray, far: float) -> None:
        self._scores[condition][system_names().get(system, system)] = charts.Scores.of(genuine, impostor, far)

    def pair_errors(
        self,
        system: str,
        condition: str,
        scores: np.ndarray,
        same: np.ndarray,
        faces: Callable[[int], list[np.ndarray]],
    ) -> None:
        """The lowest genuine and the highest impostor scores. `faces` gives a pair's reference and probe."""
        for kind, title, sign in ((same, "one person, lowest", -1), (~same, "strangers, highest", 1)):
            self.worst(
                f"{title} scores ({system_names().get(system, system)}; {condition})",
                np.where(kind, 2 + sign * np.nan_to_num(scores, nan=-2 * sign), 0),
                lambda row: (faces(row), f"score {scores[row]:.3f}"),
            )

    def all_pairs(
        self,
        system: str,
        condition: str,
        sides: tuple[np.ndarray, np.ndarray],
        identities: Identities,
        faces: Callable[[int, int], list[np.ndarray]] | None = None,
        far: float = 1e-4,
    ) -> None:
        """The scores of every reference against every other probe and, given their `faces`, the worst of them."""
        self.scores(system, condition, *all_pairs(*sides, identities), far)
        if faces:
            worst = worst_pairs(*sides, identities, 2 * SHOWN)
            if not isinstance(identities, tuple):  # one set of photos has each pair both ways round
                once = np.unique(np.sort(worst[:2], axis=0), axis=1, return_index=True)[1]
                worst, identities = [part[once] for part in worst], (identities, identities)
            first, second, scores = worst
            same = identities[0][first] == identities[1][second]
            self.pair_errors(system, condition, scores, same, lambda row: faces(first[row], second[row]))

    def write(self, path: Path) -> None:
        curves = [
            section for condition, systems in self._scores.items() for section in _score_sections(condition, systems)
        ]
        with staged(path) as stage:
            stage.write_text(page.page(self.title, self._sections + curves + self._faces), "utf-8", "backslashreplace")


def _score_sections(condition: str, systems: dict[str, charts.Scores]) -> list[tuple[str, Markup]]:
    header = ["System", "FAR", "One person, accepted", "Rejected", "Strangers, accepted", "Rejected"]
    rows = [[name, f"{own.far:g}", *(f"{count:,}" for count in own.decisions)] for name, own in systems.items()]
    return [
        (f"ROC and DET: {condition}", page.chart(charts.roc_and_det(systems), "ROC and DET curves")),
        (f"Scores: {condition}", page.chart(charts.distributions(systems), "Histograms of the scores")),
        (f"Confusion at the threshold: {condition}", page.table([header, *rows])),
    ]
