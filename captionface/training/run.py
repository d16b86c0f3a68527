"""A run folder: `config.yaml`, `history.jsonl`, `best.safetensors`, `state.pt`, `report.html` and `logs/`."""

from __future__ import annotations

import json
import pickle
from typing import Any

import torch
import yaml

from captionface.errors import UsageError, WeightsError
from captionface.runtime.files import staged
from captionface.training.config import TrainConfig

FORMAT = 1
MAY_CHANGE = {"run", "data", "max_minutes", "workers", "trackers"}  # between the launches of one run


class Run:
    def __init__(self, config: TrainConfig) -> None:
        self.folder = config.run
        self.best = self.folder / "best.safetensors"
        self.report = self.folder / "report.html"
        self.logs = self.folder / "logs"
        self._state = self.folder / "state.pt"
        self._config = config.model_dump(mode="json")

    def saved_state(self) -> dict[str, Any] | None:
        """What the last launch saved, if any did. Another run's folder is refused, so that it is never overwritten."""
        if not self._state.exists():
            if any(path != self.logs for path in self.folder.glob("[!.]*")):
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

    def save(self, state: dict[str, Any]) -> None:
        with staged(self._state) as stage:
            torch.save({**state, "format": FORMAT, "config": self._config}, stage)
        with staged(self.folder / "config.yaml") as stage:
            stage.write_text(yaml.safe_dump(self._config, sort_keys=False), encoding="utf-8")
        with staged(self.folder / "history.jsonl") as stage:
            stage.write_text("".join(json.dumps(row) + "\n" for row in state["history"]), encoding="utf-8")
