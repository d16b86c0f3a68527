"""The `gptface` command."""

from enum import StrEnum
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import progress

app = shared.new_app("Describe faces in words.")


class StyleChoice(StrEnum):
    """The values of `--style`."""

    plain = "plain"
    celeba = "celeba"


@app.command()
def caption(
    inputs: shared.ImagePaths,
    style: Annotated[
        StyleChoice | None,
        typer.Option(help="plain, the default, is natural English; celeba is the benchmark's grammar."),
    ] = None,
    face: shared.FaceOption = shared.FaceChoice.main,
    aligned: shared.Aligned = False,
    beams: Annotated[int, typer.Option(help="Beam search of this width. 1 is greedy.")] = 1,
    temperature: Annotated[float, typer.Option(help="Above 0, sample the words.")] = 0.0,
    top_p: Annotated[float, typer.Option(help="Sample among the likeliest words that make up this share.")] = 1.0,
    seed: Annotated[int | None, typer.Option(help="Makes sampling repeatable.")] = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Caption faces. A caption is an estimate of appearance."""
    from captionface.io.images import expand
    from gptface import Decoding, GPTFace

    with shared.reporting(only_prints=True) as outcome:
        results = GPTFace(device, weights, encoder).stream(
            progress(list(expand(inputs)), "Captioning"),
            style=style.value if style else None,
            face=face.value,
            aligned=aligned,
            decoding=Decoding(beams, temperature, top_p, seed),
            on_error=outcome.fail,
        )
        rows = []
        for result in results:
            if face == "main":
                shared.note_other_faces(result.image, result.faces_in_image)
            if as_json:
                shared.print_json({"image": result.image, "box": result.box, "caption": result.caption})
            else:
                rows.append((result.image, " ".join(f"{value:.0f}" for value in result.box), result.caption))
        if rows:
            shared.print_table(("Image", "Box", "Caption"), rows)
