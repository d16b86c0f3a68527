"""What it takes to run PyTorch on an accelerator."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import RLock

from captionface.errors import CaptionFaceError

_MPS = RLock()


@contextmanager
def memory_errors(advice: str) -> Iterator[None]:
    """Turn a GPU's running out of memory into a one-line error.

    Args:
        advice: What the user can change, for the end of the message.

    Raises:
        CaptionFaceError: If the block ran out of device memory.
    """
    try:
        yield
    except RuntimeError as error:  # CUDA's allocator, CUDA's driver and MPS each raise another subclass
        if "out of memory" not in str(error):
            raise
        raise CaptionFaceError(f"the GPU is out of memory; {advice}") from error


@contextmanager
def running_on(device: object) -> Iterator[None]:
    """Guard inference on a PyTorch device. Threads take turns on MPS, whose one command buffer is not thread-safe.

    Raises:
        CaptionFaceError: If the block ran out of device memory.
    """
    with _MPS if str(device).startswith("mps") else nullcontext(), memory_errors("free some, or use the device cpu"):
        yield
