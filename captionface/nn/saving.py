"""Write a module's weights so that `--weights` and `from_pretrained` read them."""

import os
from pathlib import Path
from typing import Any

from torch import nn

from captionface.errors import UsageError, WeightsError
from captionface.io.outputs import writing
from captionface.runtime import checkpoint
from captionface.runtime.network import TrainedNetwork


class SavedModel(nn.Module):
    """A trained network, with the settings that its file holds. What is trainable at first is what is saved."""

    def __init__(self, network: TrainedNetwork, settings: dict[str, Any]) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self._saved = {name for name, parameter in network.named_parameters() if parameter.requires_grad}

    def save_pretrained(self, folder: str | os.PathLike[str]) -> Path:
        """Write the weights in half precision, for `--weights FOLDER` and `from_pretrained`.

        Args:
            folder: It is made if need be. Earlier weights of the same kind in it are replaced.

        Returns:
            The file.

        Raises:
            UsageError: A base model was made trainable, for which the file has no place; or the file is not ours.
        """
        kind, parameters = self.network.weights_kind, dict(self.network.named_parameters())
        trainable, target = {n for n, p in parameters.items() if p.requires_grad}, Path(folder, f"{kind}.safetensors")
        if unsaved := self._unfrozen_base():
            raise UsageError(f"{target}: has no place for {unsaved[0]}, a part of the base model; use state_dict()")
        try:
            for name in self._saved:  # a checkpoint leaves out what is frozen
                parameters[name].requires_grad_()
            with writing(target, _is_weights, private=False) as stage:
                checkpoint.save(stage, kind, self.settings, self.network)
        finally:
            for name, parameter in parameters.items():
                parameter.requires_grad_(name in trainable)
        return target

    def _unfrozen_base(self) -> list[str]:
        own = self.named_parameters()
        return [name for name, p in own if p.requires_grad and name.removeprefix("network.") not in self._saved]


def _is_weights(path: Path) -> bool:
    try:
        checkpoint.read_header(path)
    except WeightsError:
        return False
    return True
