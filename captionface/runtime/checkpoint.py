"""The format of trained weights: fp16 safetensors whose header holds a version, a kind and the model's settings."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from captionface.errors import WeightsError
from captionface.io.files import staged

if TYPE_CHECKING:
    from torch import Tensor, nn


FORMAT = 1


def trained_state(model: nn.Module) -> dict[str, Tensor]:
    """Return the model's state without its frozen parameters, which come from the base models."""
    frozen = {name for name, value in model.named_parameters(remove_duplicate=False) if not value.requires_grad}
    return {name: value for name, value in model.state_dict().items() if name not in frozen}


def restore(model: nn.Module, state: dict[str, Tensor], source: Path) -> None:
    """Load a state that `trained_state` returned.

    Args:
        model: Changed in place.
        state: Its tensors by name.
        source: Where they came from, for the error message.

    Raises:
        WeightsError: If a tensor is missing, extra or of another shape.
    """
    expected, found = ({name: value.shape for name, value in s.items()} for s in (trained_state(model), state))
    if odd := sorted(name for name, _ in expected.items() ^ found.items()):
        raise WeightsError(f"{source}: does not fit the model ({odd[0]} is missing, extra or of another shape)")
    model.load_state_dict(state, strict=False)


def save(path: Path, kind: str, settings: dict[str, Any], model: nn.Module) -> None:
    """Write a model's trained tensors in half precision, atomically.

    Args:
        path: The safetensors file.
        kind: Names the model, so that the file is refused for any other.
        settings: What it takes to build the model again, as JSON values.
        model: Its frozen parameters are left out.
    """
    from safetensors.torch import save as serialise

    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in trained_state(model).items()
    }
    header = json.dumps({"format": FORMAT, "kind": kind, "settings": settings})
    with staged(path) as stage:
        stage.write_bytes(serialise(tensors, {"captionface": header}))


def read_settings(path: Path, kind: str) -> dict[str, Any]:
    """Read the settings that a model was built from, without importing PyTorch.

    Args:
        path: A file that `save` wrote.
        kind: The model that it must hold.

    Returns:
        The settings as they were saved.

    Raises:
        WeightsError: If the file is missing, damaged, of another kind or of a newer format.
    """
    found, settings = read_header(path)
    if found != kind:
        raise WeightsError(f"{path}: holds {found} weights, not {kind} weights")
    return settings


def read_header(path: Path) -> tuple[str, dict[str, Any]]:
    """Return a file's kind and settings. Raises WeightsError if it is missing, damaged or of a newer format."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["captionface"])
        if header["format"] > FORMAT:
            raise WeightsError(f"{path}: has format {header['format']}; upgrade captionface to open it")
        return str(header["kind"]), dict(header["settings"])
    except FileNotFoundError:
        raise WeightsError(f"{path}: no such file") from None
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"{path}: damaged, or not weights trained with this package") from error


def loaded[Model: nn.Module](model: Model, path: Path) -> Model:
    """Load a file's weights into a model.

    Returns:
        The same model, in evaluation mode.

    Raises:
        WeightsError: If the weights do not fit it.
    """
    from safetensors.torch import load_file

    retired = getattr(model, "retired", ())  # prefixes of tensors that files of an earlier release also hold
    restore(model, {name: value for name, value in load_file(path).items() if not name.startswith(retired)}, path)
    return model.eval()
