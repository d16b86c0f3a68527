"""Read other people's checkpoint files without running code from them, and name a module by its weights."""

import hashlib
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from captionface.errors import WeightsError

# What Lightning stores beside the weights. Each is read as a plain dictionary, and then dropped.
BOOKKEEPING = (
    "argparse.Namespace",
    "pytorch_lightning.callbacks.early_stopping.EarlyStopping",
    "pytorch_lightning.callbacks.model_checkpoint.ModelCheckpoint",
    "pytorch_lightning.utilities.parsing.AttributeDict",
)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Read a safetensors or PyTorch checkpoint without running code from it.

    Returns:
        Its tensors by name. Of a Lightning checkpoint, those of its `state_dict`.

    Raises:
        WeightsError: If the file is damaged, or would run code.
    """
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([(OrderedDict, name) for name in BOOKKEEPING]):
            content: Any = torch.load(path, map_location="cpu", weights_only=True)
        return {str(key): v for key, v in content.get("state_dict", content).items() if isinstance(v, Tensor)}
    except Exception as error:  # an unpickler raises whatever the damage leads it to
        raise WeightsError(f"{path}: damaged, or holds more than tensors and would run code; refused") from error


def weights_digest(module: nn.Module) -> str:
    """Return a short hash of the module's parameters and buffers."""
    total = hashlib.sha256()
    for name, value in module.state_dict().items():
        total.update(name.encode())
        total.update(value.cpu().flatten().view(torch.uint8).numpy().data)
    return total.hexdigest()[:16]
