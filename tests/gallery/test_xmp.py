"""Names in XMP face regions, read and written."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from captionface import DataError, Gallery
from captionface.io import xmp
from captionface.io.images import load_image

# In the pair of 1024×512 pixels, Collins's head is around (225, 120).
LIGHTROOM = """<mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag>
<rdf:li><rdf:Description mwg-rs:Rotation="0.00000" mwg-rs:Name="Éileen &amp; Co" mwg-rs:Type="Face">
<mwg-rs:Area stArea:h="0.25" stArea:w="0.12" stArea:x="0.22" stArea:y="0.23"/></rdf:Description></rdf:li>
<rdf:li><rdf:Description mwg-rs:Name="Rex" mwg-rs:Type="Pet">
<mwg-rs:Area stArea:h="0.45" stArea:w="0.2" stArea:x="0.75" stArea:y="0.43"/></rdf:Description></rdf:li>
</rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>"""
EXIFTOOL = """<mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource">
<mwg-rs:Area rdf:parseType="Resource"><stArea:h>0.25</stArea:h><stArea:unit>normalized</stArea:unit>
<stArea:w>0.12</stArea:w><stArea:x>0.22</stArea:x><stArea:y>0.23</stArea:y></mwg-rs:Area>
<mwg-rs:Name>Éileen &amp; Co</mwg-rs:Name></rdf:li></rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>"""
WINDOWS = """<MP:RegionInfo><rdf:Description><MPRI:Regions><rdf:Bag><rdf:li><rdf:Description>
<MPReg:Rectangle>0.16, 0.105, 0.12, 0.25</MPReg:Rectangle><MPReg:PersonDisplayName>Éileen &amp; Co
</MPReg:PersonDisplayName></rdf:Description></rdf:li></rdf:Bag></MPRI:Regions></rdf:Description></MP:RegionInfo>"""
NAME = "Éileen & Co"


def packet(body):
    spaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in xmp.NAMESPACES.items())
    meta = f"<x:xmpmeta {spaces}><rdf:RDF><rdf:Description>{body}</rdf:Description></rdf:RDF></x:xmpmeta>"
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{meta}  \n<?xpacket end="w"?>'.encode()


def named(gallery):
    return [face.person for face in sorted(gallery.faces(), key=lambda face: face.box)]


@pytest.mark.portable
@pytest.mark.parametrize("body", [LIGHTROOM, EXIFTOOL, WINDOWS, LIGHTROOM + WINDOWS], ids=range(4))
def test_each_programs_spelling_gives_the_same_region(body):
    (region,) = xmp.read_regions(packet(body) + b"\0", xmp.Layout((1000, 400)), "a")
    assert (region.name, region.box) == (NAME, pytest.approx((160, 42, 280, 142)))


@pytest.mark.portable
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_region_turns_as_pillow_turns_its_picture(orientation, suffix, tmp_path):
    pixels, exif = np.zeros((64, 128, 3), np.uint8), Image.Exif()
    pixels[16:32, 16:48], exif[ExifTags.Base.Orientation] = 255, orientation
    Image.fromarray(pixels).save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes())
    layout, corners = xmp.read_header(str(path))[0], np.array([[16, 16], [48, 32]]) / [128, 64]
    box = ImageOps.grayscale(Image.fromarray(load_image(path))).point(lambda value: value > 128).getbbox()
    assert layout.upright(corners) == pytest.approx(box, abs=1)
    assert layout.stored(box) == pytest.approx(corners, abs=0.02)


@given(st.integers(0, len(LIGHTROOM + WINDOWS)), st.integers(0, 12), st.text('<>"&,.-9e nanif', max_size=6))
def test_an_edited_packet_is_read_or_refused_in_one_line(start, length, text):
    body = LIGHTROOM + WINDOWS
    try:
        regions = xmp.read_regions(packet(body[:start] + text + body[start + length :]), xmp.Layout((9, 9), 6), "a.xmp")
    except DataError as error:
        assert str(error).startswith("a.xmp: ")
    else:
        assert all(region.name and np.isfinite(region.box or 0).all() for region in regions)


@pytest.mark.parametrize("where", ["embedded", "a.jpg.xmp", "a.XMP"])
def test_add_reads_names_and_a_typed_one_outranks_them(where, gallery, pair, tmp_path):
    Image.open(pair).save(photo := tmp_path / "a.jpg", **({"xmp": packet(LIGHTROOM)} if where == "embedded" else {}))
    if where != "embedded":
        gallery.add(photo)
        (tmp_path / where).write_bytes(packet(WINDOWS))
    assert gallery.add(photo) == {"added" if where == "embedded" else "labelled": 1}
    assert named(gallery) == [NAME, None]
    gallery.name_person(NAME, "Eileen")
    (tmp_path / "a.jpg.xmp").write_bytes(packet(EXIFTOOL.replace("&amp;", "and")))
    gallery.add(photo)
    assert named(gallery) == ["Eileen", None]


def test_a_damaged_sidecar_is_reported_and_its_photo_is_added(gallery, pair):
    pair.with_suffix(".xmp").write_bytes(packet(LIGHTROOM)[:-99])
    errors = []
    assert gallery.add(pair, on_error=errors.append) == {"added": 1}
    assert [str(error).split(":")[0] for error in errors] == [str(pair.with_suffix(".xmp"))]


def test_exported_names_are_read_back_and_no_other_file_changes(gallery, photos, pair, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(pair).rotate(90, expand=True).save(photo := photos / "turned.jpg", exif=exif)
    gallery.add(photos, folder_names=True)
    gallery.group()
    gallery.name([face.id for face in gallery.faces(image=photo) if face.box[0] < 512], '<Eileen> & "Co"')
    (theirs := photos / "Grace Hopper/1.jpg.xmp").write_text("<darktable/>")
    before, errors = {path: path.read_bytes() for path in photos.rglob("*.*")}, []
    exported = gallery.export_xmp(on_error=errors.append)
    assert (len(exported.files), exported.faces, exported.inferred) == (2, 2, 1)
    assert [str(error).split(":")[0] for error in errors] == [str(theirs)]
    assert all(path.read_bytes() == content for path, content in before.items())

    assert gallery.export_xmp(tmp_path / "out", inferred=True).faces == 4
    written = ElementTree.parse(tmp_path / "out/turned.jpg.xmp")
    assert len(written.findall(".//mwg-rs:Area", xmp.NAMESPACES)) == 2
    shutil.copy(photo, tmp_path / "out")
    with Gallery(tmp_path / "new", gallery.model) as new:
        new.add(tmp_path / "out/turned.jpg")
        assert named(new) == ['<Eileen> & "Co"', None]

    edited = photos / "turned.jpg.xmp"
    edited.write_bytes(content := edited.read_bytes().replace(b"Co", b"Company"))
    gallery.name([face.id for face in gallery.faces()], None)
    assert not gallery.export_xmp().files
    assert (sorted(photos.rglob("*.xmp")), edited.read_bytes()) == ([theirs, edited], content)
