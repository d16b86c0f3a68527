"""`captionface verify` and `captionface embed`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages, progress
from captionface.errors import UsageError


def verify(
    a: Annotated[str, typer.Argument(metavar="A", help="A photo.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another photo.")],
    text_a: Annotated[str | None, typer.Option(help="A description of the face in A.")] = None,
    text_b: Annotated[str | None, typer.Option(help="A description of the face in B.")] = None,
    far: Annotated[float, typer.Option(help="The share of strangers that may match, 1e-5 to 1e-2.")] = 1e-4,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Say whether two photos show the same person."""
    from captionface import CaptionFace

    with shared.reporting():
        verdict = CaptionFace(device, weights, encoder).verify(a, b, text_a, text_b, far=far, aligned=aligned)
        for image, count in zip((a, b), verdict.faces_in_images, strict=True):
            shared.note_other_faces(image, count, advice="")
        if as_json:
            shared.print_json(
                {name: getattr(verdict, name) for name in ("score", "threshold", "far", "match", "reason")}
            )
        else:
            row = ("match" if verdict.match else "no match", f"{verdict.score:.3f}", f"{verdict.threshold:.3f}")
            rate = f"1 in {1 / verdict.far:,.0f}"
            shared.print_table(("Verdict", "Score", "Threshold", "False accept rate"), [(*row, rate)])
            if verdict.reason:
                print(f"No match is possible: {shared.printable(verdict.reason)}.")


def embed(
    inputs: shared.ImagePaths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="F.npz", help="Gets paths, boxes, embeddings.")],
    captions: Annotated[str, typer.Option(metavar="FILE|generated|none", help="Captions to fuse in.")] = "none",
    encoder_only: Annotated[bool, typer.Option("--encoder-only", help="The published encoder's own vectors.")] = False,
    face: shared.FaceOption = shared.FaceChoice.main,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Write a unit vector for each face. The inner product of two is their match score."""
    from captionface import CaptionFace, Embeddings
    from captionface.io.images import expand

    with shared.reporting() as outcome:
        if output.suffix.lower() != ".npz":
            raise UsageError(f"{output}: the output's name must end in .npz")
        Embeddings.check_target(output)
        result = CaptionFace(device, weights, encoder).embed(
            progress(list(expand(inputs)), "Embedding"),
            captions=captions,
            encoder_only=encoder_only,
            face=face.value,
            aligned=aligned,
            on_error=outcome.fail,
        )
        if not result.paths:
            outcome.fail(f"{output}: not written, as no face was found")
            return
        result.save(output)
        if face == "main":
            for image, count in zip(result.paths, result.faces_in_image, strict=True):
                shared.note_other_faces(image, count)
        captioned = sum(caption is not None for caption in result.captions)
        if as_json:
            shared.print_json({"output": str(output), "faces": len(result.paths), "captioned": captioned})
        else:
            messages.print(f"Wrote {shared.printable(str(output))}: faces {len(result.paths)}, captioned {captioned}")
