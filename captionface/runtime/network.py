"""The base of the networks whose weights and settings are in one file."""

from pathlib import Path
from typing import Any, ClassVar, Self

from torch import nn

from captionface.runtime import checkpoint


class TrainedNetwork(nn.Module):
    """A network that can be built again from the header of its weights file."""

    weights_kind: ClassVar[str]  # as the header names it

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """Build an untrained network. By default the header's settings are the constructor's arguments."""
        return cls(**settings)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load a network for inference.

        Raises:
            WeightsError: If the file is missing, damaged or of another kind.
        """
        return checkpoint.loaded(cls.from_settings(checkpoint.read_settings(path, cls.weights_kind)), path)
