"""`captionface people` and `captionface identify`."""

import os
from dataclasses import asdict
from itertools import groupby, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionface.cli import common as shared
from captionface.cli.gallery import Folder, open_gallery, print_faces, say, where
from captionface.errors import ImageError, UsageError

if TYPE_CHECKING:
    from captionface.gallery import Identification, Person

app = typer.Typer(help="Sort a gallery's faces into people, and name them.", no_args_is_help=True)

WHO = "A name, or a group's number."
DRAWN = ".names.jpg"


@app.command()
def group(
    folder: Folder,
    as_json: shared.Json = False,
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Sort faces into people. From then on, index add does it for new faces. No correction is undone."""
    with shared.reporting(), open_gallery(folder, weights=weights, encoder=encoder) as gallery:
        grouped = gallery.group()
        if as_json:
            shared.print_json(asdict(grouped))
        say(f"Grouped: faces {grouped.faces:,}, of them with an inferred name {grouped.named:,}")
        say(f"The gallery has: people {grouped.people:,}, faces that belong to nobody {grouped.ungrouped:,}")


@app.command("list")
def list_people(
    folder: Folder,
    person: Annotated[str | None, typer.Argument(metavar="[PERSON]", help=f"{WHO} Lists their faces.")] = None,
    unnamed: Annotated[bool, typer.Option("--unnamed", help="Only the people without a name.")] = False,
    ungrouped: Annotated[bool, typer.Option("--ungrouped", help="The faces that belong to nobody.")] = False,
    sheet: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the faces, with their numbers.")] = None,
    as_json: shared.Json = False,
) -> None:
    """List the people, those with the most faces first, or one person's faces."""
    from captionface.gallery.thumbnails import MAX_TILES, faces_sheet
    from captionface.io.pictures import check_target, save_picture

    with shared.reporting(only_prints=not sheet), open_gallery(folder) as gallery:
        if (person is not None) + unnamed + ungrouped > 1:
            raise UsageError("give a person, --unnamed or --ungrouped, and not two of them")
        if sheet:
            check_target(sheet)
        if person is not None or ungrouped:
            chosen = None if person is None else gallery.person(person)
            faces = gallery.faces(chosen.id if chosen else None, ungrouped=ungrouped)
            print_faces(faces, as_json)
            rows, more = [(_title(chosen) if chosen else "Nobody's", faces[:MAX_TILES])], len(faces) > MAX_TILES
        else:
            people = gallery.people(named=False if unnamed else None)
            _print_people(people, [gallery.face(one.face).image for one in people], as_json)
            rows = [(_title(one), gallery.faces(one.id, limit=8)) for one in people[: MAX_TILES // 20] if sheet]
            more = len(people) > len(rows)
            if not people:
                say("Nobody is listed. captionface people group sorts faces into people.")
        if sheet and any(faces for _, faces in rows):
            save_picture(faces_sheet(rows), sheet)
            say(f"Wrote {sheet}" + (", which holds only the first of them" if more else ""))


@app.command()
def name(
    folder: Folder,
    words: Annotated[list[str], typer.Argument(metavar="[PERSON] NAME", help=f"{WHO} Then the new name.")],
    face: Annotated[list[int] | None, typer.Option(metavar="ID", help="Name only this face. Repeatable.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Name or rename a person, or name single faces. Two people with one name become one."""
    with shared.reporting(), open_gallery(folder) as gallery:
        if len(words) != (1 if face else 2):
            raise UsageError("give a person and a name, or --face and a name; put a name with spaces in quotes")
        if face:
            gallery.name(face, words[0])
        _report(gallery.person(words[0]) if face else gallery.name_person(*words), as_json)


@app.command()
def merge(
    folder: Folder,
    people: Annotated[list[str], typer.Argument(metavar="PERSON PERSON...", help=f"{WHO} The first name stays.")],
    as_json: shared.Json = False,
) -> None:
    """Make several people one."""
    with shared.reporting(), open_gallery(folder) as gallery:
        _report(gallery.merge(people), as_json)


@app.command()
def split(
    folder: Folder,
    faces: Annotated[list[int], typer.Argument(metavar="FACE...", help="Their ids, as people list PERSON shows them.")],
    as_json: shared.Json = False,
) -> None:
    """Take faces from their person, and make them a new one without a name."""
    with shared.reporting(), open_gallery(folder) as gallery:
        _report(gallery.split(faces), as_json)


@app.command()
def export(
    folder: Folder,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FOLDER", help="Write there, and not beside the photos.")
    ] = None,
    inferred: Annotated[bool, typer.Option("--inferred", help="Write inferred names too.")] = False,
    as_json: shared.Json = False,
) -> None:
    """Write the names as XMP face regions. No photo changes, nor any file of another program."""
    with shared.reporting() as outcome, open_gallery(folder) as gallery:
        exported = gallery.export_xmp(output, inferred=inferred, on_error=outcome.fail)
        if as_json:
            shared.print_json(asdict(exported))
        say(f"Exported: XMP files {len(exported.files):,}, names {exported.faces:,}")
        if exported.inferred:
            say(f"note: inferred names are left out ({exported.inferred:,}); --inferred writes them too")


def identify(
    folder: Folder,
    inputs: Annotated[list[str], typer.Argument(metavar="IMAGE|FOLDER|VIDEO...", help="They are not added.")],
    draw: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write the names on copies.")] = None,
    fpir: Annotated[float, typer.Option(help="The share of strangers' faces that may get a name.")] = 0.01,
    face: shared.FaceOption = shared.FaceChoice.all,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Give each face of photos or videos a name from the gallery, or none."""
    from captionface.io.folders import VIDEO_SUFFIXES
    from captionface.io.images import expand
    from captionface.io.pictures import check_targets

    with shared.reporting(only_prints=not draw) as outcome, open_gallery(folder, device, weights, encoder) as gallery:
        paths = [os.fspath(path) for path in expand(inputs, () if aligned else VIDEO_SUFFIXES)]  # type: ignore[arg-type]
        paths = [path for path in paths if not (draw and path.endswith(DRAWN) and path not in inputs)]
        stems = _stems(paths, draw) if draw else []
        check_targets((Path(f"{stem}{DRAWN}") for stem in stems), paths)
        rows = []
        found = gallery.identify(paths, fpir=fpir, face=face.value, aligned=aligned, on_error=outcome.fail)
        for index, run in groupby(found, lambda one: one.index):
            for one in (faces := list(run)):
                if as_json:
                    shared.print_json(asdict(one))
                score = "" if one.score is None else f"{one.score:.3f}"
                rows.append((one.person or "–", score, *where(one), one.reason or ""))
            try:
                _draw(faces, stems[index]) if draw else None
            except (ImageError, UsageError) as error:
                outcome.fail(error)
        if rows and not as_json:
            columns = ("Person", "Score", "Image", "Box", "Note")[: 4 + any(row[-1] for row in rows)]
            shared.print_table(columns, [row[: len(columns)] for row in rows])


def _stems(paths: list[str], folder: Path) -> list[Path]:
    """Return where each input's copy goes, without its ending. Inputs that share a name keep their subfolders."""
    if len({Path(path).stem for path in paths}) == len(paths):
        return [folder / Path(path).stem for path in paths]
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    shared_parts = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [folder.joinpath(*path.parts[max(1, shared_parts) :]) for path in whole]


def _draw(faces: list[Identification], stem: Path) -> None:
    """Of a video, each frame that is some track's best is drawn."""
    from captionface.gallery.thumbnails import with_names
    from captionface.io.pictures import save_picture

    for time in dict.fromkeys(face.time for face in faces):
        names = [(face.box, face.person) for face in faces if face.time == time]
        target = Path(f"{stem}{DRAWN}" if time is None else f"{stem}.{time:07.2f}s{DRAWN}")
        save_picture(with_names(faces[0].image, time, names), target)


def _title(person: Person) -> str:
    return f"Group {person.id}{f', {person.name}' if person.name else ''}: faces {person.faces:,}"


def _report(person: Person, as_json: bool) -> None:
    if as_json:
        shared.print_json(asdict(person))
    say(_title(person))


def _print_people(people: list[Person], images: list[str], as_json: bool) -> None:
    rows = []
    for person, image in zip(people, images, strict=True):
        if as_json:
            shared.print_json(asdict(person) | {"image": image})
        rows.append((person.id, person.name or "", person.faces, person.inferred if person.name else "", image))
    if rows and not as_json:
        shared.print_table(("Group", "Name", "Faces", "Inferred", "Such as"), rows)
