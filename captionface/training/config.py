"""Typed settings from YAML files and `key=value` overrides."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from captionface.errors import DataError, UsageError
from captionface.io.text_files import open_text
from captionface.runtime.settings import Settings

MAX_BYTES = 1_000_000

Optimizer = Literal["adamw", "muon"]


class TrainConfig(Settings):
    """The loop's settings, which docs/training.md explains. Each task's config adds its own fields and defaults."""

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
    anneal_to_budget: bool = False  # let the learning rate reach zero with max_minutes, if that ends before the steps
    precision: Literal["auto", "no", "bf16", "fp16"] = "auto"  # auto: bf16 where the hardware has it
    workers: NonNegativeInt = 0  # processes that prepare batches; threads where processes cannot be forked
    trackers: tuple[str, ...] = ()  # Accelerate's, such as tensorboard; they log under the run's logs/

    def model_post_init(self, context: object) -> None:
        """Refuse settings that do not go together."""
        # Accelerate updates its loss scale after each optimizer's step, so a second optimizer would unscale twice.
        if self.precision == "fp16" and self.optimizer != "adamw":
            raise ValueError("precision=fp16 needs optimizer=adamw")


class _Plain(yaml.SafeLoader):
    """Values stay text, for their field's type to read: YAML would take `no` for false, 010 for 8 and 1:30 for 90."""

    yaml_implicit_resolvers = {  # noqa: RUF012 (PyYAML's own attribute)
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"line {key.start_mark.line + 1}: {key.value} is given a second time")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(file: Path, loader: type[yaml.SafeLoader] = yaml.SafeLoader) -> dict[str, Any]:
    """Read a YAML file of `key: value` lines, or raise a UsageError that names the file."""
    try:
        with open_text(file, MAX_BYTES) as text:
            values = yaml.load(text.read().replace("\xa0", " "), loader) or {}  # as pasted from a web page
    except DataError as error:
        raise UsageError(str(error)) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{file}: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise UsageError(f"{file}: expected `key: value` lines")
    return values


def load_config[Config: TrainConfig](
    kind: type[Config], file: Path | None = None, overrides: Sequence[str] = ()
) -> Config:
    """Build a config from the class's defaults, then the file, then the overrides.

    Args:
        kind: The task's config class.
        file: A YAML recipe.
        overrides: Each is `key=value`. Dots reach into sections, as in `losses.fusion=0`.

    Raises:
        UsageError: The file cannot be read, a key is unknown or repeated, or a value does not fit its field.
    """
    values: Any = {} if file is None else read_yaml(file, _Plain)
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
    return validated_config(kind, values, file)


def validated_config[Config: TrainConfig](kind: type[Config], values: Any, file: Path | None = None) -> Config:
    """Build a config from its values, or raise a UsageError that names the first wrong one and their file."""
    try:
        return _validated(kind, values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
        parts = (str(file or "config"), ".".join(map(str, first["loc"])), cause.removeprefix("Value error, "))
        raise UsageError(": ".join(filter(None, parts))) from None


def _validated[Config: TrainConfig](kind: type[Config], values: Any) -> Config:
    """A choice among fixed words may be typed in any letter case, as in `optimizer: AdamW`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        for fault in error.errors():
            if fault["type"] == "literal_error" and isinstance(fault["input"], str):
                path: Sequence[Any] = fault["loc"]
                with suppress(LookupError, TypeError):  # the place of a union's member is not one in the file
                    reduce(getitem, path[:-1], values)[path[-1]] = fault["input"].lower()
    return kind.model_validate(values)
