"""`captionface index` and `captionface search`."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages
from captionface.errors import UsageError

if TYPE_CHECKING:
    from captionface.gallery import Entry, Gallery, Identification, RemovalPlan, Result

app = typer.Typer(help="Keep a gallery of faces to search.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's folder.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would go, and remove nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Only someone at a terminal is asked.")]


def open_gallery(folder: Path, device: str = "cpu", weights: Path | None = None, encoder: str = "sface") -> Gallery:
    """Return the gallery in a folder, with a model of these options."""
    from captionface import CaptionFace, Gallery

    return Gallery(folder, CaptionFace(device, weights, encoder), on_note=partial(_note, set()))


def say(text: str) -> None:
    """Print a line for people, on standard error."""
    messages.print(shared.printable(text))


def _note(given: set[str], text: str) -> None:
    if text not in given:
        given.add(text)
        say(f"note: {text}")


def where(face: Entry | Identification) -> tuple[str, str]:
    """Return a table's cells for a face's photo, with its time in a video, and for its box."""
    time = "" if face.time is None else f" at {face.time // 60:.0f}:{face.time % 60:04.1f}"
    return face.image + time, " ".join(f"{value:.0f}" for value in face.box)


def print_faces(faces: Sequence[Entry], as_json: bool) -> None:
    """Print a gallery's faces, as a table or as JSON Lines."""
    for face in faces if as_json else ():
        shared.print_json(asdict(face))
    if faces and not as_json:
        rows = [(face.id, face.person or "", face.source or "", *where(face)) for face in faces]
        shared.print_table(("Face", "Person", "Source", "Image", "Box"), rows)


@app.command()
def add(
    folder: Folder,
    inputs: Annotated[
        list[str], typer.Argument(metavar="IMAGE|FOLDER|VIDEO|F.npz...", help="Photos, or what embed wrote.")
    ],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or JSON Lines: image, person, caption, box.")
    ] = None,
    folder_names: Annotated[bool, typer.Option("--folder-names", help="Name each photo after its folder.")] = False,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Give all the photos this name.")] = None,
    videos: Annotated[bool, typer.Option(help="Take the videos in folders.")] = True,
    restore: Annotated[bool, typer.Option("--restore", help="Let faces that were removed come back.")] = False,
    face: shared.FaceOption = shared.FaceChoice.all,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Add the faces of photos. What the gallery already holds is not embedded again."""
    with shared.reporting() as outcome, open_gallery(folder, device, weights, encoder) as gallery:
        counts = gallery.add(
            inputs,
            labels=labels,
            person=person,
            folder_names=folder_names,
            face=face.value,
            aligned=aligned,
            videos=videos,
            restore=restore,
            on_error=outcome.fail,
            on_change=(lambda change: shared.print_json(asdict(change))) if as_json else None,
        )
        say(f"Photos: {', '.join(f'{status} {count:,}' for status, count in counts.items()) or 'none'}")


@app.command()
def remove(
    folder: Folder,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="[IMAGE|FOLDER]...", help="They need not exist.")
    ] = None,
    person: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove this person. Repeatable.")] = None,
    face: Annotated[list[int] | None, typer.Option(metavar="ID", help="Remove this face. Repeatable.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: shared.Json = False,
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Remove photos, people or faces, leaving no trace of them in the gallery. The photos' own files stay."""
    with shared.reporting() as outcome, open_gallery(folder, weights=weights, encoder=encoder) as gallery:
        if not (images or person or face):
            raise UsageError("name the photos or folders to remove, a --person or a --face")
        plan = gallery.plan_removal(images or (), people=person or (), faces=face or (), on_error=outcome.fail)
        _carry_out(gallery, plan, dry_run, yes, as_json)


@app.command()
def prune(folder: Folder, dry_run: DryRun = False, yes: Yes = False, as_json: shared.Json = False) -> None:
    """Remove the photos whose files were deleted. If they only moved, run index add on their new folder first."""
    with shared.reporting(), open_gallery(folder) as gallery:
        _carry_out(gallery, gallery.plan_removal(deleted=True), dry_run, yes, as_json)


def _carry_out(gallery: Gallery, plan: RemovalPlan, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Say what goes, ask if someone is at the terminal, and then say what went."""
    removed, names = plan.outcome, Counter(face.person or "no name" for face in plan.faces)
    if dry_run and not as_json:
        print_faces(plan.faces, False)
    whose = [f"{name} {count:,}" for name, count in names.most_common(10)] + ["..."] * (len(names) > 10)
    say(f"To remove: photos {removed.photos:,}, faces {removed.faces:,}" + (f" ({', '.join(whose)})" if whose else ""))
    for place in removed.forgotten:
        say(f"note: {place}: stays for other people's faces, but without this path, which holds the name")
    for copy in removed.copies:
        say(f"note: {copy}: is a copy of a removed photo, and stays in the gallery")
    if not dry_run:
        if plan.faces and not yes and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            typer.confirm("Remove them?", abort=True, err=True)
        removed = gallery.carry_out(plan)
        say(f"Removed: photos {removed.photos:,}, faces {removed.faces:,}")
    if as_json:
        shared.print_json(asdict(removed) | ({"entries": list(map(asdict, plan.faces))} if dry_run else {}))


@app.command()
def export(
    folder: Folder, output: Annotated[Path, typer.Option("-o", "--output", metavar="F.csv", help="The table.")]
) -> None:
    """Write a table of every face, with its box, its group, its name and its caption."""
    with shared.reporting(), open_gallery(folder) as gallery:
        say(f"Wrote {output}: faces {gallery.export(output):,}")


@app.command()
def info(
    folder: Folder,
    as_json: shared.Json = False,
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Say what a gallery holds."""
    with shared.reporting(), open_gallery(folder, weights=weights, encoder=encoder) as gallery:
        held = gallery.info()
        if as_json:
            shared.print_json(asdict(held))
            return
        columns = ("Photos", "Faces", "People", "Unnamed groups", "Search", "Size", "Format", "Weights")
        row = (
            f"{held.photos:,}",
            f"{held.faces:,}",
            f"{len(held.people):,}",
            f"{held.unnamed_groups:,}",
            held.search,
            f"{held.bytes / 1e6:.1f} MB",
        )
        weights_used = (
            "others" if held.needs_rebuild else f"these; {held.migrated:,} migrated" if held.migrated else "these"
        )
        shared.print_table(columns, [(*row, held.format, weights_used)])
        if held.people:
            print()
            shared.print_table(("Person", "Faces"), list(held.people.items()))
        if held.needs_rebuild:
            say("note: to search by face, use the --encoder, --weights and release that made it, or index rebuild")
        elif held.migrated:
            say("note: if you have the photos of the migrated faces, index rebuild improves them")


@app.command()
def rebuild(
    folder: Folder,
    drop_missing: Annotated[bool, typer.Option("--drop-missing", help="Drop photos that are gone or changed.")] = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Find and embed every face again, for other weights or to improve migrated faces. Names and captions stay."""
    with shared.reporting(), open_gallery(folder, device, weights, encoder) as gallery:
        rebuilt = gallery.rebuild(drop_missing=drop_missing)
        if as_json:
            shared.print_json(asdict(rebuilt))
        for places, fate in ((rebuilt.kept, "kept as it was"), (rebuilt.dropped, "dropped")):
            for place in places:
                say(f"note: {place}: missing, changed or unreadable, and {fate}")
        say(f"Embedded again: faces {rebuilt.faces:,}")


def search(
    folder: Folder,
    image: Annotated[list[str] | None, typer.Option(help="A photo, a folder or an .npz. Repeatable.")] = None,
    text: Annotated[list[str] | None, typer.Option(help="A description: one for all, or one for each --image.")] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Search only this person's faces.")] = None,
    k: Annotated[int | None, typer.Option("-k", help="Hits for each query: 10, or all for --person alone.")] = None,
    fpir: Annotated[float, typer.Option(help="The share of searches in which a stranger may match.")] = 0.01,
    sheet: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the hits.")] = None,
    face: shared.FaceOption = shared.FaceChoice.main,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Find faces by a photo, a description or a name. A description narrows a list; it identifies nobody."""
    from captionface import Query
    from captionface.gallery.thumbnails import MAX_TILES, hits_sheet
    from captionface.io.pictures import check_target, save_picture

    with shared.reporting(only_prints=not sheet) as outcome, open_gallery(folder, device, weights, encoder) as gallery:
        images, texts = image or [], text or []
        if images and len(texts) not in (0, 1, len(images)):
            raise UsageError(f"{len(texts)} --text for {len(images)} --image: give one for all, or one for each")
        queries = [Query(one, texts[i % len(texts)] if texts else None, person) for i, one in enumerate(images)]
        queries = queries or [Query(None, one, person) for one in texts] or [Query(person=person)]
        if sheet:
            check_target(sheet, images)
        drawn: list[Result] = []
        tiles = 0
        for result in gallery.search_many(
            queries, k=k, fpir=fpir, face=face.value, aligned=aligned, on_error=outcome.fail
        ):
            if result.image and face == "main":
                shared.note_other_faces(result.image, result.faces_in_image)
            _show(result, as_json)
            tiles += 1 + len(result.hits)
            drawn += [result] if sheet and tiles <= MAX_TILES else []
        if sheet and tiles > MAX_TILES:
            raise UsageError(f"{sheet}: a sheet holds {MAX_TILES:,} faces; lower -k, or ask for fewer photos")
        if sheet and drawn:
            save_picture(hits_sheet(drawn), sheet)
            say(f"Wrote {sheet}")


def _show(result: Result, as_json: bool) -> None:
    verdict = shared.printable(_verdict(result))
    if as_json:
        messages.print(verdict)
        fields = ("image", "box", "text", "person", "reason", "reading", "ignored", "notes")
        for hit in result.hits:
            shared.print_json(asdict(hit) | {"query": {field: getattr(result, field) for field in fields}})
        return
    print(verdict)
    yes_no = {True: "yes", False: "no", None: None}
    rows = []
    for hit in result.hits:
        row = {
            "Score": f"{hit.score:.3f}",
            "Match": yes_no[hit.match],
            "Fits": yes_no[hit.fits] if result.image else None,
        }
        row |= {"Person": hit.shown_name, **dict(zip(("Image", "Box"), where(hit), strict=True)), "Face": str(hit.id)}
        rows.append({name: cell for name, cell in row.items() if cell is not None})
    if rows:
        shared.print_table(list(rows[0]), [list(row.values()) for row in rows])
        print()


def _verdict(result: Result) -> str:
    if result.image is None and result.text is None:
        return f"{result.person}: faces {len(result.hits):,}, the most typical first"
    if result.image is None:
        return f"{result.explanation} " + (
            "These faces fit; that identifies nobody." if result.hits else "No face fits."
        )
    matches = [hit for hit in result.hits if hit.match]
    sure = {hit.person for hit in matches if not hit.inferred}
    names = ", ".join(dict.fromkeys(h.person if h.person in sure else h.shown_name for h in matches if h.person))
    verdict = f"{result.image}: " + (f"match{f' ({names})' if names else ''}" if matches else "no match")
    if not matches and (reason := result.reason or next((hit.reason for hit in result.hits[:1]), None)):
        verdict += f", since {reason}" if result.reason else f"; of the nearest, {reason}"
    return verdict if result.text is None else f"{verdict}. {result.explanation}"
