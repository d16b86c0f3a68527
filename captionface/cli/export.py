"""`captionface export`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages


def export(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="F.onnx", help="The file to write.")],
    as_json: shared.Json = False,
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Write one ONNX file from aligned faces, uint8 RGB of n×112×112×3, to their embeddings."""
    from captionface import CaptionFace

    with shared.reporting():
        CaptionFace(weights=weights, encoder=encoder).export(output)
        if as_json:
            shared.print_json({"output": str(output), "bytes": output.stat().st_size})
        else:
            messages.print(f"Wrote {shared.printable(str(output))}: {output.stat().st_size / 1e6:.0f} MB")
