"""A run folder: `config.yaml`, `history.jsonl`, `best.safetensors`, `state.pt`, `report.html` and `logs/`."""

import json
import pickle
import shutil
from pathlib import Path
from typing import Any

import torch
import yaml

from captionface.errors import UsageError, WeightsError
from captionface.io.files import staged
from captionface.runtime.trained import BEST
from captionface.training.config import TrainConfig

FORMAT = 1
MAY_CHANGE = {"run", "data", "max_minutes", "anneal_to_budget", "workers", "trackers"}  # between launches


class Run:
    """The files of the run that a config names. Each is replaced atomically.

    Attributes:
        best: The weights with the best validation score.
        report: The HTML report on those.
        logs: The trackers' folder.
    """

    def __init__(self, config: TrainConfig) -> None:
        self.folder = config.run
        self.best = self.folder / BEST
        self.report = self.folder / "report.html"
        self.logs = self.folder / "logs"
        self._state = self.folder / "state.pt"
        self._settings, self._history = self.folder / "config.yaml", self.folder / "history.jsonl"
        self._config = config.model_dump(mode="json")

    def saved_state(self) -> dict[str, Any] | None:
        """Load what the last launch saved.

        Returns:
            The state, or None for a new run.

        Raises:
            UsageError: The folder holds another run or other files, which are never overwritten.
            WeightsError: The state is damaged, or of a newer format.
        """
        if not self._state.exists():
            # A launch that was stopped in its first save leaves its own config, and perhaps weights.
            begun = self._settings.is_file() and self._settings.read_bytes() == self._as_yaml()
            own = {self.logs, *((self._settings, self.best) if begun else ())}
            if set(self.folder.glob("[!.]*")) - own:
                raise UsageError(f"{self.folder}: not empty, and holds no run to resume; pass run=ANOTHER_FOLDER")
            return None
        try:
            state: dict[str, Any] = torch.load(self._state, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise WeightsError(f"{self._state}: damaged, or not a training state") from error
        if state["format"] > FORMAT:
            raise WeightsError(f"{self._state}: has format {state['format']}; upgrade captionface to open it")
        for key, value in state["config"].items():
            if key not in MAY_CHANGE and self._config.get(key) != value:
                raise UsageError(
                    f"{self.folder}: holds a run with {key}={value}; pass run=ANOTHER_FOLDER for a new one"
                )
        return state

    def save_config(self) -> None:
        """Write every setting to `config.yaml`."""
        with staged(self._settings) as stage:
            stage.write_bytes(self._as_yaml())

    def keep(self, weights: Path) -> None:
        """Make a file the best weights so far. It is copied byte for byte, so its thresholds and galleries hold."""
        self.save_config()
        with staged(self.best) as stage:
            shutil.copyfile(weights, stage)

    def save(self, state: dict[str, Any]) -> None:
        """Write what resuming needs, and the history in it."""
        with staged(self._state) as stage, stage.open("wb") as file:  # a path would hide why a write failed
            torch.save({**state, "format": FORMAT, "config": self._config}, file)
        self.save_history(state["history"])

    def save_history(self, history: list[dict[str, float]]) -> None:
        """Write `history.jsonl`."""
        with staged(self._history) as stage:
            stage.write_text("".join(json.dumps(row) + "\n" for row in history), encoding="utf-8")

    def _as_yaml(self) -> bytes:
        return yaml.safe_dump(self._config, sort_keys=False).encode()
