"""Walk a user's folder for files of some kinds, and count everything that is left out."""

import os
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mrw", ".nef", ".nrw", ".orf", ".pef"}
    | {".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"}
)
# Thumbnails, bins and snapshots of Synology, QNAP, Windows, macOS archives and Lightroom. They hold copies of photos.
SYSTEM_FOLDERS = frozenset(
    {"@eadir", "#recycle", "#snapshot", "@__thumb", "@recycle", "@recently-snapshot", "@transcode"}
    | {"$recycle.bin", "system volume information", "__macosx"}
)
PREVIEW_FOLDER_SUFFIX = ".lrdata"
METADATA_ENDINGS = (".xmp", ".aae", ".ds_store", "thumbs.db", "desktop.ini")  # of files that are not worth a count
LISTED_KINDS = 8


@dataclass
class Listing:
    """What a walk found.

    Attributes:
        files: The wanted files in name order. A folder that cannot be listed is among them, so that it is reported.
        skipped: How many entries of each other kind there were.
    """

    files: list[Path] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def summary(self) -> str:
        """Return what was skipped, such as "skipped RAW photos 12, videos 3", or "" if nothing was."""
        # Files that are known only by their suffix come last, and the rarest of them are counted together.
        kinds = sorted(self.skipped.items(), key=lambda item: (item[0].startswith("."), -item[1], item[0]))
        if rest := sum(count for _, count in kinds[LISTED_KINDS:]):
            kinds = [*kinds[:LISTED_KINDS], ("others", rest)]
        return "skipped " + ", ".join(f"{kind} {count:,}" for kind, count in kinds) if kinds else ""


def list_files(folder: Path, suffixes: Collection[str]) -> Listing:
    """Find files at every depth, through links too. No folder is read twice.

    Args:
        folder: Where to start. If it is no folder, the listing is empty.
        suffixes: The wanted ones, in lower case and with their dots.

    Returns:
        The files, by the paths on which they were reached, and the count of what was left out.
    """
    if not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        return Listing()
    root = Path(os.path.realpath(folder))
    found: list[str] = []
    skipped: Counter[str] = Counter()
    seen: set[str] = set()
    pending = deque([os.fspath(folder)])
    while pending:
        real = os.path.realpath(parent := pending.popleft())
        # A link to a folder above the start would bring in everything beside it.
        if real in seen or (seen and root.is_relative_to(real)):
            skipped["links to folders that repeat"] += 1
            continue
        seen.add(real)
        try:
            with os.scandir(parent) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError:
            found.append(parent)
            continue
        for entry in entries:
            if entry.name.startswith("._") or entry.name.lower().endswith(METADATA_ENDINGS):
                continue
            if kind := _skipped_kind(entry, suffixes):
                skipped[kind] += 1
            elif not _is_folder(entry):
                found.append(entry.path)
            else:  # links wait, so that a folder that is also reached directly keeps its own path
                (pending.append if entry.is_symlink() else pending.appendleft)(entry.path)
    return Listing([Path(path) for path in sorted(found, key=lambda path: path.split(os.sep))], skipped)  # noqa: PTH206


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a loop of links
        return False


def _skipped_kind(entry: os.DirEntry[str], suffixes: Collection[str]) -> str | None:
    """Return the name under which an entry is counted, or None for a wanted file or a folder to enter."""
    name = entry.name.lower()
    if name.startswith("."):
        return "hidden files or folders"
    if _is_folder(entry):
        return "thumbnail or bin folders" if name in SYSTEM_FOLDERS or name.endswith(PREVIEW_FOLDER_SUFFIX) else None
    suffix = name[name.rfind(".") :] if "." in name else ""
    if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 (never raises)
        return None if suffix in suffixes else "broken links"  # a wanted one is reported when it is read
    if not entry.is_file():
        return "pipes or devices"
    if suffix in suffixes:
        return None
    if suffix in RAW_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return "RAW photos" if suffix in RAW_SUFFIXES else "videos"
    return f"{suffix} files" if suffix else "files without a suffix"
