"""Let trained models label every training face, so that each face teaches all tasks and not only its data set's."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState

from captionface.datasets.cache.arrays import cached_rows
from captionface.errors import WeightsError
from captionface.faces.align import TEMPLATE
from captionface.faces.portrait import crop_of_window
from captionface.io.files import digest
from captionface.runtime import checkpoint
from captionface.tasks.expression.network import ExpressionNetwork
from captionface.tasks.expression.predictor import GROUP_OF, grey_face
from captionface.tasks.portrait import rules
from captionface.tasks.portrait.network import PortraitNetwork
from captionface.tasks.portrait.streams import ENCODER, UNSEEN_BY_ENCODER
from captionface.tasks.portrait.views import Views
from captionface.text.vocabulary import EXPRESSION_NAMES, EXPRESSIONS, SIZE

# Half of FER2013's faces are negative, and few everyday ones are. Outside it, such a class's odds are scaled by this.
NEGATIVE_ODDS = 0.25

Teacher = Callable[[str, Views, np.ndarray], np.ndarray]  # a data set's name, its faces, and rows -> estimates


def teachers_estimates(files: Sequence[Path], sets: dict[str, Views]) -> dict[str, np.ndarray]:
    """Average what teachers estimate of each face. The estimates are cached.

    Args:
        files: Weights of `captionface train portrait` or `captionface train expression`.
        sets: The training faces, by data set.

    Returns:
        For each data set, [faces, vocabulary.SIZE], with NaN for what no teacher could see. Empty without teachers.

    Raises:
        WeightsError: A file is damaged or of another kind.
    """

    def of(path: Path, teacher: Teacher, name: str) -> np.ndarray:
        key, count = digest(sets[name].key, path), len(sets[name].faces.windows)
        return cached_rows("taught", key, count, lambda rows: [teacher(name, sets[name], np.array(rows))], 64)[0]

    teachers = {path: _load(path) for path in files}
    each = {name: [of(path, teacher, name) for path, teacher in teachers.items()] for name in sets if teachers}
    return {name: np.ma.masked_invalid(own).mean(axis=0).filled(np.nan).astype("f4") for name, own in each.items()}


def _load(path: Path) -> Teacher:
    kind, settings = checkpoint.read_header(path)
    if kind != "expression":
        return _of_everything(PortraitNetwork.from_file(path).to(PartialState().device))
    if settings["input"] != "pixels":
        raise WeightsError(f"{path}: an expression network can teach only if it reads pixels")
    return _of_expressions(ExpressionNetwork.from_file(path).to(PartialState().device))


def _of_everything(network: PortraitNetwork) -> Teacher:
    def estimate(name: str, views: Views, rows: np.ndarray) -> np.ndarray:
        if network.inputs == ["portrait"]:
            return views.estimates(network, rows)
        if name == "fer2013":  # 48 grey pixels are too little for the encoder
            return np.full((len(rows), SIZE), np.nan, np.float32)
        estimates = views.estimates(network, rows)
        estimates[views.obscured(rows)] = np.nan
        if network.names == [ENCODER]:
            estimates[:, rules.columns(UNSEEN_BY_ENCODER)] = np.nan
        return estimates

    return estimate


def _of_expressions(network: ExpressionNetwork) -> Teacher:
    odds = np.where([GROUP_OF[name] == 0 for name in EXPRESSION_NAMES], NEGATIVE_ODDS, 1)

    @torch.no_grad()
    def estimate(name: str, views: Views, rows: np.ndarray) -> np.ndarray:
        faces = np.stack([grey_face(crop_of_window(window), TEMPLATE) for window in views.faces.windows[rows]])
        probabilities = network.logits(torch.tensor(faces, device=PartialState().device)).softmax(1).cpu().numpy()
        probabilities *= 1 if name == "fer2013" else odds
        estimates = np.full((len(rows), SIZE), np.nan, np.float32)
        estimates[:, EXPRESSIONS] = probabilities / probabilities.sum(axis=1, keepdims=True)
        return estimates

    return estimate
