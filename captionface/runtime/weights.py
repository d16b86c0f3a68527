"""One record for each base model: its source, pinned hashes, licence and input convention."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Pixels:
    """What a network expects: `(value - mean) / std` of 0..255 values in this channel order."""

    order: Literal["RGB", "BGR"]
    mean: float = 0.0
    std: float = 1.0


@dataclass(frozen=True)
class Weights:
    """A published base model.

    Attributes:
        repo: Its repository on the Hugging Face hub.
        files: Each file's SHA-256, by name. The first holds the parameters.
        licence: As an SPDX identifier.
        revision: The branch or commit to download.
        folder: Its folder under `CAPTIONFACE_MODELS`, for files whose names say nothing.
        pixels: Its input convention. Text models ignore it.
    """

    repo: str
    files: dict[str, str]
    licence: str
    revision: str = "main"
    folder: str = ""
    pixels: Pixels = Pixels("RGB")

    @property
    def main_file(self) -> str:
        """The name of the file with the parameters."""
        return next(iter(self.files))


YUNET = Weights(
    repo="opencv/face_detection_yunet",
    files={
        "face_detection_yunet_2023mar_int8bq.onnx": "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10"
    },
    licence="MIT",
    pixels=Pixels("BGR"),
)
SFACE = Weights(
    repo="opencv/face_recognition_sface",
    files={
        "face_recognition_sface_2021dec_int8bq.onnx": "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
    },
    licence="Apache-2.0",
    pixels=Pixels("RGB", mean=127.5, std=128.0),
)
GPT2 = Weights(
    repo="openai-community/gpt2",
    files={
        "model.safetensors": "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
        "tokenizer.json": "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
    },
    licence="MIT",
    revision="607a30d783dfa663caf39e06633721c8d4cfcd7e",
    folder="gpt2",
)
MINILM = Weights(
    repo="sentence-transformers/all-MiniLM-L6-v2",
    files={
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    licence="Apache-2.0",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    folder="all-MiniLM-L6-v2",
)
