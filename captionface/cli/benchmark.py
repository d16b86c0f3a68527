"""What all subcommands of `captionface evaluate` share: their options, their errors and their report."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from captionface.cli import common as shared
from captionface.cli.rendering import Renderer
from captionface.console import messages

if TYPE_CHECKING:
    from captionface.frontend import FrontEnd
    from captionface.pipeline import CaptionFace

DAMAGE_HELP = (
    "Done to the probe: clean, a size like 16px, turbulence1 to 3, blur, occlusion, night, webp, ghost, smear."
)
CONDITIONS = ("clean", "16px")  # if --damage is not given
Root = Annotated[Path, typer.Argument(metavar="PATH", help="The data set's folder.")]
Damages = Annotated[list[str] | None, typer.Option(help=f"{DAMAGE_HELP} Repeatable; by default clean and 16px.")]
ReportFolder = Annotated[
    Path | None, typer.Option("--report", metavar="FOLDER", help="Write an HTML page with charts and the worst errors.")
]
Command = Callable[..., None]


@dataclass(frozen=True)
class BenchmarkRun(Renderer):
    """One run of a subcommand: its name, the shared options, and the renderer of its results."""

    name: str
    device: str
    weights: Path | None = None
    encoder: str = "sface"

    def front_end(self) -> FrontEnd:
        """Return the detector and the encoder that the options ask for."""
        from captionface.frontend import FrontEnd

        return FrontEnd(self.device, self.weights, self.encoder)

    def model(self) -> CaptionFace:
        """Return CaptionFace on that front end."""
        from captionface.pipeline import CaptionFace

        return CaptionFace(front_end=self.front_end())


def benchmark(*, without: Collection[str] = (), encoder: str = "sface") -> Callable[[Command], Command]:
    """Make a subcommand of a function that takes a `BenchmarkRun`, the data's path, and options of its own.

    Args:
        without: Which of "weights" and "encoder" are no options of this subcommand.
        encoder: The default of `--encoder`.

    Returns:
        A decorator. The subcommand reports errors as every command does, and writes the report if it ends well.
    """
    options = {
        "report": (ReportFolder, None),
        "as_json": (shared.Json, False),
        "device": (shared.Device, "cpu"),
        "weights": (shared.WeightsOption, None),
        "encoder": (shared.EncoderOption, encoder),
    }

    def decorate(function: Command) -> Command:
        first, data, *others = inspect.signature(function).parameters.values()

        def command(context: typer.Context, report: Path | None, as_json: bool, **values: Any) -> None:
            from captionface.reports.report import Report

            name, model = str(context.info_name), {key: values.pop(key) for key in options if key in values}
            with shared.reporting():
                if report is None:
                    function(BenchmarkRun(as_json, None, name, **model), **values)
                    return
                Report.check_target(target := report / f"{name}.html")
                page = Report(f"Benchmark {name} on {values[data.name].absolute().name}")
                function(BenchmarkRun(as_json, page, name, **model), **values)
                page.write(target)
                messages.print(f"Wrote {shared.printable(str(target))}")

        added = [
            first.replace(name=key, annotation=annotation, default=default)
            for key, (annotation, default) in options.items()
            if key not in without
        ]
        # Typer reads a command's options from its signature and its annotations.
        signature = inspect.Signature([first.replace(name="context", annotation=typer.Context), data, *others, *added])
        command.__signature__ = signature  # type: ignore[attr-defined]
        command.__annotations__ = {key: one.annotation for key, one in signature.parameters.items()}
        command.__name__, command.__doc__ = function.__name__, function.__doc__
        return command

    return decorate
