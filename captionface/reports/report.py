"""A report, to which a benchmark or a training task adds what it has to show."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageDraw

from captionface.io.outputs import check_outputs, writing
from captionface.metrics.verification import Identities, all_pairs, worst_pairs
from captionface.registry import system_names
from captionface.reports import charts, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 8  # of the worst errors of one kind


class Report:
    """An HTML report. Tables and charts come first, then the scores' curves, then the faces.

    Args:
        title: The page's heading.
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self._sections: list[tuple[str, Markup]] = []
        self._faces: list[tuple[str, Markup]] = []
        self._scores: dict[str, dict[str, charts.Scores]] = defaultdict(dict)

    def table(self, title: str, rows: Sequence[Sequence[object]], *, last: bool = False) -> None:
        """Add a table, whose first row is its header, at the top or, with `last`, after everything so far."""
        if last:
            self._faces.append((title, page.table(rows)))
        else:
            self._sections.insert(0, (title, page.table(rows)))

    def chart(self, title: str, figure: Figure) -> None:
        """Add a Matplotlib figure."""
        self._sections.append((title, page.chart(figure, title)))

    def confusion(self, title: str, classes: Sequence[str], truth: np.ndarray, predicted: np.ndarray) -> None:
        """Add a confusion matrix.

        Args:
            title: What was classified.
            classes: Their names.
            truth: Each sample's class.
            predicted: Its estimated class. -1, for a face that was not found, is in no column.
        """
        counts = np.zeros((len(classes), len(classes) + 1), int)
        np.add.at(counts, (truth, predicted), 1)
        self.chart(f"Confusion matrix: {title}", charts.confusion(classes, counts[:, :-1].tolist()))

    def examples(self, title: str, items: Iterable[page.Example]) -> None:
        """Add a section of captioned pictures."""
        self._faces.append((title, page.examples(items)))

    def worst(self, title: str, errors: np.ndarray, example: Callable[[int], page.Example]) -> None:
        """Add the samples with the largest errors above zero.

        Args:
            title: What was measured.
            errors: One for each sample.
            example: Makes the pictures and the caption of a sample from its row.
        """
        rows = np.argsort(-errors, kind="stable")[:SHOWN]
        self.examples(f"Worst errors: {title}", (example(int(row)) for row in rows if errors[row] > 0))

    def classes(
        self, title: str, names: Sequence[str], truth: np.ndarray, probabilities: np.ndarray, faces: np.ndarray | None
    ) -> None:
        """Add a classifier's confusion matrix, and its most confident errors.

        Args:
            title: What was classified.
            names: Of the classes.
            truth: Each sample's class.
            probabilities: [samples, classes].
            faces: Each sample's picture, or None to show no errors.
        """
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
        """Add confusion counts for each binary attribute, and the faces with most of them wrong.

        Args:
            names: Of the attributes.
            labels: Booleans [faces, attributes].
            probabilities: Of the same shape.
            face: Returns the picture of a row.
        """
        predicted = probabilities > 0.5
        cells = [labels & predicted, labels & ~predicted, ~labels & predicted, ~labels & ~predicted]
        header = ["Attribute", "Present, found", "Present, missed", "Absent, claimed", "Absent, right"]
        self.table("Confusion", [header, *zip(names, *(cell.sum(axis=0) for cell in cells), strict=True)], last=True)
        wrong = predicted != labels
        self.worst("attributes", wrong.sum(axis=1), lambda i: ([face(i)], f"{wrong[i].sum()} of {len(names)} wrong"))

    def points(
        self, frames: np.ndarray, truth: Sequence[np.ndarray], found: Sequence[np.ndarray], errors: np.ndarray
    ) -> None:
        """Add the best and the worst cases of keypoints.

        Args:
            frames: Each face's picture.
            truth, found: Its labelled and its estimated points [points, 2], in that picture.
            errors: Its normalised mean error.
        """

        def example(row: int) -> page.Example:
            picture = Image.fromarray(frames[row]).resize((2 * frames.shape[2], 2 * frames.shape[1]))
            for points, colour in ((truth[row], "lime"), (found[row], "red")):
                for x, y in 2 * points + 0.5:
                    ImageDraw.Draw(picture).circle((x, y), 1.5, colour)
            return [np.asarray(picture)], f"error {errors[row]:.1%}"

        self.examples("Best cases: labels green, found red", map(example, errors.argsort()[:SHOWN]))
        self.worst("labels green, found red", errors, example)

    def restorations(self, psnr: np.ndarray, *sides: np.ndarray) -> None:
        """Add a spread of deblurred faces, and the worst of them.

        Args:
            psnr: Of each restored face.
            sides: The blurred, the restored and the original faces.
        """
        title = "blurred, restored, original"

        def example(row: int) -> page.Example:
            return [side[row] for side in sides], f"{psnr[row]:.1f} dB"

        self.examples(f"Some faces: {title}", map(example, range(len(psnr))[:: -(-len(psnr) // SHOWN)]))
        self.worst(title, 1 / psnr.clip(1), example)

    def scores(self, system: str, condition: str, genuine: np.ndarray, impostor: np.ndarray, far: float) -> None:
        """Add one system's scores to the ROC, DET and histogram charts of a condition.

        Args:
            system: Its name in the results.
            condition: The degradation or the subset that was scored.
            genuine, impostor: The scores of each kind of pair.
            far: The operating point whose threshold and decisions are shown.
        """
        self._scores[condition][system_names().get(system, system)] = charts.Scores.of(genuine, impostor, far)

    def pair_errors(
        self,
        system: str,
        condition: str,
        scores: np.ndarray,
        same: np.ndarray,
        faces: Callable[[int], list[np.ndarray]],
    ) -> None:
        """Add the pairs with the lowest genuine and the highest impostor scores.

        Args:
            system, condition: As `scores` takes them.
            scores: Of each pair. NaN is never shown.
            same: Whether each pair is genuine.
            faces: Returns a pair's reference and probe from its row.
        """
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
        """Add the scores of every reference against every other probe.

        Args:
            system, condition, far: As `scores` takes them.
            sides: The references' vectors and the probes'.
            identities: One array if both sides show the same photos, or else one for each side.
            faces: Returns the pictures of a reference's and a probe's rows. With it, the worst pairs are shown too.
        """
        self.scores(system, condition, *all_pairs(*sides, identities), far)
        if faces:
            worst = worst_pairs(*sides, identities, 2 * SHOWN)
            if not isinstance(identities, tuple):  # one set of photos has each pair both ways round
                once = np.unique(np.sort(worst[:2], axis=0), axis=1, return_index=True)[1]
                worst, identities = [part[once] for part in worst], (identities, identities)
            first, second, scores = worst
            same = identities[0][first] == identities[1][second]
            self.pair_errors(system, condition, scores, same, lambda row: faces(first[row], second[row]))

    @staticmethod
    def check_target(path: Path) -> None:
        """Raise UsageError now if `write` would refuse this path later."""
        check_outputs([path], page.is_our_page)

    def write(self, path: Path) -> None:
        """Write the report as one private HTML file. Raises UsageError if the path holds another program's file."""
        curves = [
            section for condition, systems in self._scores.items() for section in _score_sections(condition, systems)
        ]
        with writing(path, page.is_our_page) as stage:
            stage.write_text(page.page(self.title, self._sections + curves + self._faces), "utf-8", "backslashreplace")


def _score_sections(condition: str, systems: dict[str, charts.Scores]) -> list[tuple[str, Markup]]:
    header = ["System", "FAR", "One person, accepted", "Rejected", "Strangers, accepted", "Rejected"]
    rows = [[name, f"{own.far:g}", *(f"{count:,}" for count in own.decisions)] for name, own in systems.items()]
    return [
        (f"ROC and DET: {condition}", page.chart(charts.roc_and_det(systems), "ROC and DET curves")),
        (f"Scores: {condition}", page.chart(charts.distributions(systems), "Histograms of the scores")),
        (f"Confusion at the threshold: {condition}", page.table([header, *rows])),
    ]
