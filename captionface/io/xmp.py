"""Named face regions in XMP: the Metadata Working Group's, as Lightroom and digiKam write them, and Microsoft's.

Both give a region as fractions of the picture as it is stored, before its EXIF orientation is applied.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import ExifTags

from captionface.errors import DataError
from captionface.io.images import opened

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
}
MAX_BYTES = 20_000_000
INFERRED = "Name inferred by CaptionFace"  # the description of a region whose name nobody has confirmed
# For each EXIF orientation, the way from the stored picture to the upright one: transpose, mirror x, mirror y.
TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}


class Region(NamedTuple):
    """A named face. Its box is x1, y1, x2, y2 in the upright photo, or None if the file gives only the name."""

    name: str
    box: tuple[float, ...] | None
    inferred: bool = False


class Layout(NamedTuple):
    """How a picture is stored: its width and height before it is turned upright, and its EXIF orientation."""

    size: tuple[int, int]
    orientation: int = 1

    def upright(self, corners: np.ndarray) -> tuple[float, ...]:
        """Turn a region's two corners [2, 2], as fractions of the stored picture, into a box in the upright one."""
        transpose, *mirror = TURNS.get(self.orientation, (0, 0, 0))
        axes = slice(None, None, -1 if transpose else 1)
        turned = np.where(mirror, 1 - corners[:, axes], corners[:, axes]) * self.size[axes]
        return tuple(np.sort(turned, axis=0).ravel().tolist())

    def stored(self, box: Sequence[float]) -> np.ndarray:
        """Undo `upright`."""
        transpose, *mirror = TURNS.get(self.orientation, (0, 0, 0))
        axes = slice(None, None, -1 if transpose else 1)
        corners = np.reshape(box, (2, 2)) / self.size[axes]
        return np.sort(np.where(mirror, 1 - corners, corners)[:, axes], axis=0).clip(0, 1)


def sidecars(photo: str) -> list[str]:
    """Return the XMP files beside a photo: `a.jpg.xmp`, as digiKam names it, and `a.xmp`, as Lightroom does."""
    found = []
    for stem in dict.fromkeys((photo, os.path.splitext(photo)[0])):  # noqa: PTH122 (called for every photo)
        found += [*filter(os.path.isfile, (f"{stem}.xmp", f"{stem}.XMP"))][:1]
    return found


def read_header(photo: str) -> tuple[Layout, bytes]:
    """Return a photo's layout and its embedded XMP packet, which may be empty. Raises ImageError for a bad file."""
    with opened(Path(photo)) as picture:
        size, packet = picture.size, picture.info.get("xmp") or b""
        # Pillow would decode a whole PNG to look for EXIF data at its end, where no camera puts it.
        exif = picture.getexif() if picture.format != "PNG" or packet or "exif" in picture.info else {}
        turned = picture.info.get("original_orientation")  # of a HEIC, which is opened upright
        orientation = turned or exif.get(ExifTags.Base.Orientation)
        if (turned or picture.format == "TIFF") and orientation in (5, 6, 7, 8):  # a TIFF's size is upright too
            size = size[::-1]
    packet = packet[0] if isinstance(packet, tuple) else packet
    return Layout(size, orientation if orientation in TURNS else 1), packet.encode() if isinstance(
        packet, str
    ) else packet


def read_regions(packet: bytes, layout: Layout, name: object) -> list[Region]:
    """Read the named face regions of an XMP packet: the working group's, and then Microsoft's for other names.

    Args:
        packet: The XML.
        layout: The photo's.
        name: What an error calls the packet.

    Raises:
        DataError: The packet is too large or no XML, or a region's numbers cannot be read.
    """
    if len(packet) > MAX_BYTES:
        raise DataError(f"{name}: its XMP is larger than {MAX_BYTES // 10**6} MB")
    if b"Region" not in packet.replace(b"\0", b""):
        return []
    try:
        root = ElementTree.fromstring(packet.removesuffix(b"\0") if packet.startswith(b"<?") else packet)
        regions = list(_working_groups(root, layout))
        named = {region.name for region in regions}
        return regions + [region for region in _microsofts(root, layout) if region.name not in named]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DataError(f"{name}: its XMP face regions cannot be read ({error})") from error


def sidecar_for(regions: Sequence[Region], layout: Layout) -> bytes:
    """Return an XMP file with these regions in both schemas. It ends with its own hash, which `is_ours` checks."""
    resource, (width, height) = {"rdf:parseType": "Resource"}, map(str, layout.size)
    root = Element("x:xmpmeta", {f"xmlns:{prefix}": uri for prefix, uri in NAMESPACES.items()})
    about = SubElement(SubElement(root, "rdf:RDF"), "rdf:Description", {"rdf:about": ""})
    info = SubElement(about, "mwg-rs:Regions", resource)
    SubElement(info, "mwg-rs:AppliedToDimensions", {"stDim:w": width, "stDim:h": height, "stDim:unit": "pixel"})
    areas = SubElement(SubElement(info, "mwg-rs:RegionList"), "rdf:Bag")
    rectangles = SubElement(SubElement(SubElement(about, "MP:RegionInfo", resource), "MPRI:Regions"), "rdf:Bag")
    for region in regions:
        low, high = layout.stored(region.box or ())
        name = "".join(c for c in region.name if c >= " " and c not in "\ufffe\uffff")  # which XML cannot hold
        fields = {"mwg-rs:Name": name, "mwg-rs:Type": "Face"} | (
            {"mwg-rs:Description": INFERRED} if region.inferred else {}
        )
        area = {f"stArea:{key}": f"{n:.6f}" for key, n in zip("xywh", [*(low + high) / 2, *(high - low)], strict=True)}
        item = SubElement(SubElement(areas, "rdf:li"), "rdf:Description", fields)
        SubElement(item, "mwg-rs:Area", area | {"stArea:unit": "normalized"})
        rectangle = ", ".join(f"{n:.6f}" for n in (*low, *(high - low)))
        SubElement(rectangles, "rdf:li", {"MPReg:PersonDisplayName": name, "MPReg:Rectangle": rectangle})
    ElementTree.indent(root, " ")
    content = ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
    return content + _seal(content)


def is_ours(path: Path) -> bool:
    """Return whether a file is as `sidecar_for` made it. One that another program has edited since is not."""
    content, length = read_sidecar(path), len(_seal(b""))
    return content[-length:] == _seal(content[:-length])


def read_sidecar(path: Path) -> bytes:
    """Return an XMP file's content, or enough of it for `read_regions` to refuse it."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _seal(content: bytes) -> bytes:
    return f"<!-- CaptionFace {hashlib.sha256(content).hexdigest()[:16]} -->\n".encode()


def _working_groups(root: Element, layout: Layout) -> Iterator[Region]:
    for item in root.iterfind(".//mwg-rs:RegionList/*/rdf:li", NAMESPACES):
        if (name := _field(item, "mwg-rs:Name")) and _field(item, "mwg-rs:Type").lower() in ("face", ""):
            numbers, box = [_field(item, f"stArea:{key}") for key in "xywh"], None
            if all(numbers):
                centre, size = _pairs(numbers) / (layout.size if _field(item, "stArea:unit") == "pixel" else 1)
                box = layout.upright(np.array([centre - size / 2, centre + size / 2]))
            yield Region(name, box, _field(item, "mwg-rs:Description") == INFERRED)


def _microsofts(root: Element, layout: Layout) -> Iterator[Region]:
    for item in root.iterfind(".//MPRI:Regions/*/rdf:li", NAMESPACES):
        if name := _field(item, "MPReg:PersonDisplayName"):
            rectangle = _field(item, "MPReg:Rectangle")
            yield Region(name, layout.upright(_pairs(rectangle.split(",")).cumsum(axis=0)) if rectangle else None)


def _pairs(numbers: Sequence[str]) -> np.ndarray:
    if len(numbers) != 4 or not (np.abs(values := np.array(numbers, float)) < 1e6).all():
        raise ValueError(f"{', '.join(numbers)[:60]} is no rectangle")
    return values.reshape(2, 2)


def _field(item: Element, name: str) -> str:
    """RDF lets a value be an attribute or an element, of the item or of a description inside it."""
    prefix, local = name.split(":")
    tag = f"{{{NAMESPACES[prefix]}}}{local}"
    values = (element.text if element.tag == tag else element.get(tag) for element in item.iter())
    return next(filter(None, values), "").strip()
