"""CelebA or CelebA-HQ, with the captions of Multi-Modal CelebA-HQ, Face2Text or CelebA-Dialog."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.datasets.photos import Photo
from captionface.datasets.splits import Split, Splits, gather, train_or_validation
from captionface.errors import DataError
from captionface.io.text_files import read_json, read_lines, read_records, read_words, report_missing
from captionface.text.attributes import NAMES

Texts = Literal["mmceleba", "face2text", "dialog"]

LABELS = ("identity_CelebA.txt", "list_eval_partition.txt", "list_attr_celeba.txt")
CAPTION_FOLDERS = ("celeba-caption", "celeba_caption", "text")  # the download's, its script's, and copies'
MAPPING = "CelebA-HQ-to-CelebA-mapping.txt"
HOW_TO_GET = (
    "Download CelebA (https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html) and put img_align_celeba/, "
    f"{', '.join(LABELS)} there. For captions, download Multi-Modal CelebA-HQ "
    f"(https://github.com/IIGROUP/MM-CelebA-HQ-Dataset) and add its celeba-caption/ folder and {MAPPING}"
)


def read_celeba(root: Path, texts: Texts = "mmceleba") -> Splits[Photo]:
    """Read CelebA in its own partitions, which share no identity.

    Args:
        root: The folder that docs/data.md describes.
        texts: Which captions the photos get.

    Returns:
        The photos that are on disk, in name order. A tenth of the train identities joins the validation split.

    Raises:
        DataError: A file is missing or malformed, or no listed photo is there.
    """
    folder, listed = _photos(root)
    paths = {name: path for name, path in listed.items() if path}
    report_missing(root, [name for name, path in listed.items() if not path], len(paths), folder)
    identities, partitions, attributes = (
        _table(_needed(root, file), paths, columns) for file, columns in zip(LABELS, (1, 1, len(NAMES)), strict=True)
    )
    captions = {"mmceleba": _mmceleba, "face2text": _face2text, "dialog": _dialog}[texts](root)
    descriptions = _face2text(root) if texts == "mmceleba" else {}
    photos: list[tuple[Split, Photo]] = []
    for name in sorted(paths):
        identity, partition = int(identities[name][0]), partitions[name][0]
        split: Split = "test" if partition == 2 else "validation" if partition == 1 else train_or_validation(identity)
        own, more = tuple(captions.get(name, ())), tuple(descriptions.get(name, ()))
        labels = attributes[name].astype(np.int8)
        photos.append((split, Photo(paths[name], identity, labels, own, more, from_grammar=texts == "mmceleba")))
    return gather(photos, root)


def _needed(root: Path, name: str) -> Path:
    """CelebA's download keeps its files in Img/, Anno/ and Eval/."""
    if found := next((path for part in ("", "Img", "Anno", "Eval") if (path := root / part / name).exists()), None):
        return found
    raise DataError(f"{root}: no {name}. {HOW_TO_GET}")


def _photos(root: Path) -> tuple[Path, dict[str, Path | None]]:
    """The photos' folder, and by CelebA's name each photo that should be there. CelebA's own go before CelebA-HQ's."""
    high = next((root / name for name in ("CelebA-HQ-img", "image", "images") if (root / name).is_dir()), None)
    if high and not any(root.glob("img_align_celeba")) and not any(root.glob("Img/img_align_celeba")):
        numbered = {path.stem.lstrip("0"): path for path in high.iterdir() if path.suffix.lower() in (".jpg", ".png")}
        return high, {name: numbered.get(number.lstrip("0")) for number, name in _numbers(root).items()}
    folder = _needed(root, "img_align_celeba")
    names = (words[0] for _, words in read_words(_needed(root, LABELS[1])))
    listed: dict[str, Path | None] = dict.fromkeys(name for name in names if name.endswith(".jpg"))
    return folder, listed | {path.name: path for path in folder.glob("[!.]*.jpg")}


def _table(path: Path, names: Collection[str], columns: int) -> dict[str, np.ndarray]:
    rows = {}
    for number, (name, *values) in read_words(path):
        if name in names:
            try:
                rows[name] = np.array(values, np.int32).reshape(columns)
            except ValueError, OverflowError:
                raise DataError(f"{path}, line {number}: expected {columns} whole numbers after the name") from None
    if missing := set(names) - rows.keys():
        raise DataError(f"{path}: no row for {min(missing)}")
    return rows


def _numbers(root: Path) -> dict[str, str]:
    """CelebA's name for each of CelebA-HQ's numbers."""
    rows = (words for _, words in read_words(_needed(root, MAPPING)))
    return {row[0]: row[-1] for row in rows if row[0].isdecimal()}


def _mmceleba(root: Path) -> dict[str, list[str]]:
    if (linked := root / "mmceleba_captions.jsonl").exists():
        return {image: texts for _, (image, texts) in read_records(linked, {"image": str, "captions": list})}
    if not (folder := next((root / name for name in CAPTION_FOLDERS if any((root / name).glob("*.txt"))), None)):
        return {}
    files = {image: folder / f"{number}.txt" for number, image in _numbers(root).items()}
    return {image: [line for _, line in read_lines(file)] for image, file in files.items() if file.exists()}


def _face2text(root: Path) -> dict[str, list[str]]:
    """The cleaned lists, whose own splits share identities and are not used; or else the raw lines."""
    found = defaultdict(list)
    for path in sorted(root.glob("clean_*_2.?.json")):
        try:
            for record in read_json(path):
                found[record["filename"]].append(record["description"].strip())
        except (KeyError, TypeError, AttributeError) as error:
            raise DataError(f'{path}: expected a list of objects with "filename" and "description"') from error
    for path in [] if found else sorted(root.glob("*raw_2.?.jsonl"))[-1:]:
        for _, (image, text) in read_records(path, {"filename": str, "description": str}):
            found[image].append(text)
    return found


def _dialog(root: Path) -> dict[str, list[str]]:
    """captions.json names CelebA's photos, and captions_hq.json CelebA-HQ's."""
    high = not (root / "captions.json").exists()
    if not (path := root / ("captions_hq.json" if high else "captions.json")).exists():
        raise DataError(f"{root}: no captions.json or captions_hq.json (https://github.com/ziqihuangg/CelebA-Dialog)")
    try:
        texts = {name: [record["overall_caption"].strip()] for name, record in read_json(path).items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(f'{path}: expected an object with "overall_caption" for each image') from error
    return {name: texts.get(f"{number}.jpg", []) for number, name in _numbers(root).items()} if high else texts
