"""One launch of `captionface train captionface`: read the data, settle the recipe, train, calibrate and compare."""

import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from accelerate import PartialState

from captionface.benchmarks import calibration
from captionface.console import note
from captionface.datasets.cache.features import training_device
from captionface.datasets.photo_sets import layout_of, read_photos
from captionface.datasets.photos import Photo
from captionface.datasets.splits import Split, Splits
from captionface.errors import DataError, WeightsError
from captionface.fusion.thresholds import Thresholds
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
from captionface.pipeline import CaptionFace
from captionface.runtime import graphs
from captionface.runtime.trained import SHIPPED, THRESHOLDS, trained_file
from captionface.training import loop
from captionface.training.config import validated_config
from captionface.tuning.captions import with_captions
from captionface.tuning.comparison import compare
from captionface.tuning.demo import demo_table
from captionface.tuning.held_out import SHIPPED_FUSION
from captionface.tuning.task import SMALL_SET, TuningTask, small_set_recipe

DEMO = Path("demo")
TIED_TO_WEIGHTS = ("encoder", "branch", "text_encoder", "tune_text_from", "auxiliary", "shape")
NO_DATA = (
    "no such file or folder. Pass data=PATH with your own photos (a folder for each person, or a table of image and "
    "identity), or with CelebA (https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html; docs/data.md lists its files). "
    "Or pass data=demo, to check the set-up in a minute"
)


@dataclass(frozen=True)
class Conclusion:
    """What a run came to.

    Attributes:
        kept_start: Whether training failed to beat the weights that it started from.
        thresholds: Those of its weights, or None if there were too few people for any.
        kept_thresholds: Whether they are still those of the weights that it started from.
        split: Whose people `records` are of.
        records: What `compare` gave for the shipped weights, and for the run's.
    """

    kept_start: bool
    thresholds: Thresholds | None
    kept_thresholds: bool
    split: Split
    records: list[dict[str, Any]]


class TrainingSession:
    """Fits a config to its data. A setting that the user gave is never changed.

    Attributes:
        config: With the layout that the data has and, for a small set, the recipe that tunes the shipped weights.
        is_demo: Whether the data is the demo's.

    Raises:
        DataError: The data is missing, malformed or too small.
    """

    def __init__(self, config: CaptionFaceConfig) -> None:
        given = config.model_dump(exclude_unset=True)
        self.is_demo = config.data == DEMO and not DEMO.exists()
        if not self.is_demo and not config.data.exists():
            raise DataError(f"{config.data}: {NO_DATA}")
        data = demo_table() if self.is_demo else config.data
        layout = layout_of(data) if config.layout == "auto" or self.is_demo else config.layout
        self._splits = read_photos(data, layout, config.texts)
        self._is_own = layout in ("table", "folders")
        self._is_small = self._is_own and len(self._splits["train"]) < SMALL_SET
        if self._is_own and not all(_has_pairs(self._splits[split]) for split in ("train", "validation")):
            raise DataError(
                f"{data}: too small: the train and the validation split each need two people with two photos or more"
            )
        defaults: dict[str, Any] = {"run": Path("runs/demo")} if self.is_demo else {}
        fits_shipped = all(getattr(config, key) == getattr(CaptionFaceConfig(), key) for key in TIED_TO_WEIGHTS)
        if self._is_small and (start := given.get("start_from", SHIPPED_FUSION if fits_shipped else None)):
            given = small_set_recipe(len(self._splits["train"]), given | {"start_from": start})
        self.config = validated_config(CaptionFaceConfig, defaults | given | {"data": data, "layout": layout})

    def sizes(self) -> dict[Split, tuple[int, int]]:
        """Return each split's numbers of photos and of people."""
        return {split: (len(own), len({photo.identity for photo in own})) for split, own in self._splits.items()}

    def train(self) -> Conclusion | None:
        """Train or resume, and then calibrate and compare.

        Returns:
            The conclusion. None if steps remain for another launch, in any process but the first, and for CUB,
            which has no verdicts.

        Raises:
            CaptionFaceError: As `loop.train` does.
        """
        config, history = self.config, loop.train(self._task, self.config)
        last = history[-1]["step"] if history else 0
        ended = last == config.steps or (last and config.max_minutes and config.anneal_to_budget)
        if not ended or not PartialState().is_main_process or config.layout == "cub":
            return None
        self._bring_companions()
        thresholds = self._calibrate()
        split: Split = "test" if _has_pairs(self._splits["test"]) else "validation"
        photos = sorted(self._splits[split], key=lambda photo: str(photo.identity))[: calibration.MAX_PHOTOS]
        records = list(compare({"shipped": CaptionFace(self._device), "run": self._model()}, photos))
        kept = config.start_from is not None and max(history, key=lambda row: row["score"])["step"] == 0
        start = self._start_thresholds
        unchanged = bool(kept and start and thresholds and thresholds.table == start.table)
        return Conclusion(kept, thresholds, unchanged, split, records)

    @property
    def _device(self) -> str:
        return "cpu" if training_device() == graphs.EXACT else training_device()

    def _model(self) -> CaptionFace:
        return CaptionFace(self._device, self.config.run, self.config.encoder)

    @cached_property
    def _captioned(self) -> Splits[Photo]:
        if not self._is_own:
            return self._splits
        return {s: own if s == "test" else with_captions(own, self._device) for s, own in self._splits.items()}

    @cached_property
    def _start_thresholds(self) -> Thresholds | None:
        """Those of the weights that a small set tunes, if they have any."""
        if self._is_small and self.config.start_from and not self.config.branch:
            with suppress(WeightsError):
                return CaptionFace(self._device, self.config.start_from, self.config.encoder).thresholds
        return None

    def _task(self, config: CaptionFaceConfig) -> CaptionFaceTask:
        if self._is_small and config.start_from:
            return TuningTask(config, self._captioned, self._start_thresholds)
        return CaptionFaceTask(config, self._captioned)

    def _bring_companions(self) -> None:
        """Copy the user's weights that the fusion was trained on, so that the run's folder works by itself."""
        config = self.config
        files = {"branch": config.branch} | {
            name: trained_file(f"{name}.safetensors", config.auxiliary_weights) for name in config.auxiliary
        }
        for name, file in files.items():
            if file and file.parent != SHIPPED and not (target := config.run / f"{name}.safetensors").exists():
                shutil.copyfile(file, target)

    def _calibrate(self) -> Thresholds | None:
        config, model, photos = self.config, self._model(), self._captioned["validation"]
        if (target := config.run / THRESHOLDS).exists():
            with suppress(WeightsError):  # thresholds that hold for these weights may be the user's own, and stay
                return model.thresholds
        if start := self._start_thresholds:
            thresholds = calibration.carried_over(start, model.encoder, model.fuser, photos, model.scores_from)
        else:
            try:
                thresholds = calibration.calibrate(model.encoder, model.fuser, photos, config.data, model.scores_from)
            except DataError as error:
                note(str(error))
                return None
            note(f"the thresholds hold only for people and photos like those of {config.data}; see calibrate --cohort")
        thresholds.save(target)
        return thresholds


def _has_pairs(photos: list[Photo]) -> bool:
    return sum(count > 1 for count in Counter(photo.identity for photo in photos).values()) >= 2
