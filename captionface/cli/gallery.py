"""`captionface index` and `captionface search`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages
from captionface.errors import UsageError

if TYPE_CHECKING:
    from captionface.gallery import Gallery, Result

app = typer.Typer(help="Keep a gallery of faces to search.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's folder.")]


def _open(folder: Path, device: str = "cpu", weights: Path | None = None, encoder: str = "sface") -> "Gallery":
    from captionface import CaptionFace, Gallery

    return Gallery(folder, CaptionFace(device, weights, encoder))


def _say(text: str) -> None:
    messages.print(shared.printable(text))


@app.command()
def add(
    folder: Folder,
    inputs: Annotated[list[str], typer.Argument(metavar="IMAGE|FOLDER|F.npz...", help="Photos, or what embed wrote.")],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or JSON Lines: image, person, caption.")
    ] = None,
    folder_names: Annotated[bool, typer.Option("--folder-names", help="Name each photo after its folder.")] = False,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Give all the photos this name.")] = None,
    face: shared.FaceOption = shared.FaceChoice.all,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Add the faces of photos. What the gallery already holds is not embedded again."""
    with shared.reporting() as outcome, _open(folder, device, weights, encoder) as gallery:
        counts = gallery.add(
            inputs,
            labels=labels,
            person=person,
            folder_names=folder_names,
            face=face.value,
            aligned=aligned,
            on_error=outcome.fail,
            on_change=(lambda change: shared.print_json(asdict(change))) if as_json else None,
        )
        _say(f"Photos: {', '.join(f'{status} {count:,}' for status, count in counts.items()) or 'none'}")


@app.command()
def remove(
    folder: Folder,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="[IMAGE|FOLDER]...", help="They need not exist.")
    ] = None,
    person: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove this person. Repeatable.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Remove photos or people, leaving no trace of them in the gallery. The photos' own files stay."""
    with shared.reporting() as outcome, _open(folder) as gallery:
        if not images and not person:
            raise UsageError("name the photos or folders to remove, or a --person")
        removed = gallery.remove(images or (), people=person or (), on_error=outcome.fail)
        if as_json:
            shared.print_json(asdict(removed))
        _say(f"Removed: photos {removed.photos:,}, faces {removed.faces:,}")
        for copy in removed.copies:
            _say(f"note: {copy}: is a copy of a removed photo, and stays in the gallery")


@app.command()
def info(
    folder: Folder,
    as_json: shared.Json = False,
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Say what a gallery holds."""
    with shared.reporting(), _open(folder, weights=weights, encoder=encoder) as gallery:
        held = gallery.info()
        if as_json:
            shared.print_json(asdict(held))
            return
        columns = ("Photos", "Faces", "People", "Search", "Size", "Format", "Weights")
        row = (
            f"{held.photos:,}",
            f"{held.faces:,}",
            f"{len(held.people):,}",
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
            _say("note: to search by face, use the --encoder, --weights and release that made it, or index rebuild")
        elif held.migrated:
            _say("note: if you have the photos of the migrated faces, index rebuild improves them")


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
    with shared.reporting(), _open(folder, device, weights, encoder) as gallery:
        rebuilt = gallery.rebuild(drop_missing=drop_missing)
        if as_json:
            shared.print_json(asdict(rebuilt))
        for places, fate in ((rebuilt.kept, "kept as it was"), (rebuilt.dropped, "dropped")):
            for place in places:
                _say(f"note: {place}: missing or changed, and {fate}")
        _say(f"Embedded again: faces {rebuilt.faces:,}")


def search(
    folder: Folder,
    image: Annotated[list[str] | None, typer.Option(help="A photo, a folder or an .npz. Repeatable.")] = None,
    text: Annotated[list[str] | None, typer.Option(help="A description: one for all, or one for each --image.")] = None,
    k: Annotated[int, typer.Option("-k", help="Hits for each query.")] = 10,
    fpir: Annotated[float, typer.Option(help="The share of searches in which a stranger may match.")] = 0.01,
    sheet: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the hits.")] = None,
    face: shared.FaceOption = shared.FaceChoice.main,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Find faces by a photo, a description, or both. A description narrows a list; it identifies nobody."""
    from captionface import Query
    from captionface.gallery.thumbnails import MAX_TILES, hits_sheet
    from captionface.io.pictures import check_target, save_picture

    with shared.reporting() as outcome, _open(folder, device, weights, encoder) as gallery:
        images, texts = image or [], text or []
        if images and len(texts) not in (0, 1, len(images)):
            raise UsageError(f"{len(texts)} --text for {len(images)} --image: give one for all, or one for each")
        queries = [Query(one, texts[i % len(texts)] if texts else None) for i, one in enumerate(images)]
        queries = queries or [Query(text=one) for one in texts] or [Query()]
        if sheet:
            check_target(sheet, {Path(one).resolve() for one in images})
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
            _say(f"Wrote {sheet}")


def _show(result: "Result", as_json: bool) -> None:
    verdict = shared.printable(_verdict(result))
    if as_json:
        messages.print(verdict)
        query = {"image": result.image, "box": result.box, "text": result.text, "reason": result.reason}
        for hit in result.hits:
            shared.print_json(asdict(hit) | {"query": query})
        return
    print(verdict)
    yes_no = {True: "yes", False: "no", None: None}
    rows = []
    for hit in result.hits:
        box, fits = " ".join(f"{value:.0f}" for value in hit.box), yes_no[hit.fits] if result.image else None
        row = {"Score": f"{hit.score:.3f}", "Match": yes_no[hit.match], "Fits": fits, "Person": hit.person or ""}
        rows.append({name: cell for name, cell in row.items() if cell is not None} | {"Image": hit.image, "Box": box})
    if rows:
        shared.print_table(list(rows[0]), [list(row.values()) for row in rows])
        print()


def _verdict(result: "Result") -> str:
    from captionface.text.attributes import in_words

    read_as = ", ".join(in_words(name, present) for name, present in result.understood.items())
    if result.image is None:
        return f"Read as: {read_as}. " + (
            "These faces fit; that identifies nobody." if result.hits else "No face fits."
        )
    matches = [hit for hit in result.hits if hit.match]
    names = ", ".join(dict.fromkeys(hit.person for hit in matches if hit.person))
    verdict = f"{result.image}: " + (f"match{f' ({names})' if names else ''}" if matches else "no match")
    if not matches and (reason := result.reason or next((hit.reason for hit in result.hits[:1]), None)):
        verdict += f", since {reason}" if result.reason else f"; of the nearest, {reason}"
    if result.text is None:
        return verdict
    return f"{verdict}. " + (f"Read as: {read_as}." if read_as else "The text states nothing that the model knows.")
