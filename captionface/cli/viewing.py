"""`captionface explain` and `captionface ui`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages
from captionface.errors import UsageError


def explain(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A photo.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.png", help="Gets the picture.")],
    text: Annotated[str | None, typer.Option(help="A description of the face. By default GPTFace writes one.")] = None,
    against: Annotated[Path | None, typer.Option(metavar="IMAGE", help="Explain the similarity to this photo.")] = None,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Draw where the plain encoder, CaptionFace and each phrase of a caption look on a face."""
    from captionface import CaptionFace
    from captionface.io.pictures import check_target, save_picture

    with shared.reporting():
        check_target(output, filter(None, (image, against)))
        result = CaptionFace(device, weights, encoder).explain(image, text, against, aligned=aligned)
        save_picture(result.picture(), output)
        for face in filter(None, (result.face, result.against)):
            shared.note_other_faces(face.image, face.faces_in_image, advice="")
        if as_json:
            record = {"caption": result.caption, "phrases": list(result.phrases), "score": result.score}
            shared.print_json({"image": str(image), "output": str(output)} | record)
        else:
            messages.print(f"Wrote {shared.printable(str(output))}")


def ui(
    folder: Annotated[Path, typer.Argument(metavar="[GALLERY]", help="Made when photos are first added.")] = Path(
        "faces.gallery"
    ),
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 7860, or any that is free.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    thumbnails: Annotated[bool, typer.Option(help="Keep the faces' thumbnails in the gallery, for speed.")] = True,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Serve a page and an HTTP API, to this computer alone, to describe and compare faces and sort a gallery."""
    with shared.reporting():
        if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
            raise UsageError('the page needs the ui extra; in the clone, run pip install ".[ui]"')
        from captionface import CaptionFace
        from captionface.ui.server import serve

        serve(folder, lambda: CaptionFace(device, weights, encoder), port, browser, thumbnails)
