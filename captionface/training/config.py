"""Typed settings from YAML files and `key=value` overrides."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml
from pydantic import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from captionface.errors import UsageError
from captionface.runtime.settings import Settings

Optimizer = Literal["adamw", "muon"]


class TrainConfig(Settings):
    """What the loop needs. Each task's config adds its own fields and defaults."""

    data: Path = Path("data/celeba")
    run: Path = Path("runs/run")  # a folder that holds an unfinished run is resumed
    start_from: Path | None = None  # weights of the same kind and shape, to train further
    seed: NonNegativeInt = 0
    steps: PositiveInt = 1000
    batch_size: PositiveInt = 64  # over all processes and all parts of an accumulation
    accumulate: PositiveInt = 1  # parts that a batch goes through the model in, to save memory
    optimizer: Optimizer = "muon"  # Muon takes the matrices and leaves the rest to AdamW
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    warmup_steps: NonNegativeInt = 50
    max_grad_norm: PositiveFloat = 1.0
    validate_every: PositiveInt = 500
    max_minutes: PositiveFloat | None = None  # of this launch; the run is saved and can be resumed
    precision: Literal["auto", "no", "bf16", "fp16"] = "auto"  # auto: bf16 where the hardware has it
    workers: NonNegativeInt = 0  # processes that prepare batches
    trackers: tuple[str, ...] = ()  # Accelerate's, such as tensorboard; they log under the run's logs/

    @field_validator("precision", mode="before")
    @classmethod
    def _yaml_reads_no_as_false(cls, value: object) -> object:
        return "no" if value is False else value

    def model_post_init(self, context: object) -> None:
        # Accelerate updates its loss scale after each optimizer's step, so a second optimizer would unscale twice.
        if self.precision == "fp16" and self.optimizer != "adamw":
            raise ValueError("precision=fp16 needs optimizer=adamw")


Config = TypeVar("Config", bound=TrainConfig)


def read_yaml(file: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(file.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"{file}: {getattr(error, 'strerror', None) or ' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise UsageError(f"{file}: expected `key: value` lines")
    return values


def load_config(kind: type[Config], file: Path | None = None, overrides: Sequence[str] = ()) -> Config:
    """The class's defaults, then the file, then the overrides. Dots reach into sections: `losses.fusion=0`."""
    values: Any = {} if file is None else read_yaml(file)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise UsageError(f"{override}: an override is written key=value")
        *sections, name = key.split(".")
        section = values
        for part in sections:
            if not isinstance(section := section.setdefault(part, {}), dict):
                raise UsageError(f"{override}: {part} is not a section")
        # The field's type decides what the text means, so that `run=2027` is a folder.
        listed = text.startswith("[") and text.endswith("]")
        section[name] = text[1:-1].replace(",", " ").split() if listed else None if text == "null" else text
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
        parts = (str(file or "config"), ".".join(map(str, first["loc"])), cause.removeprefix("Value error, "))
        raise UsageError(": ".join(filter(None, parts))) from None
