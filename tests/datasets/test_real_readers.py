"""The readers of CACD-VS, FG-NET and ROF."""

import numpy as np
import pytest
from PIL import Image

from captionface import DataError
from captionface.datasets.cacd import read_cacd_vs
from captionface.datasets.fgnet import read_fgnet
from captionface.datasets.rof import read_rof

ROF = {"neutral/ada/1.jpg": 80, "neutral/ada/2.jpg": 40, "neutral/ada/3.jpg": 41, "neutral/ada/4.jpg": 79}
ROF |= {"neutral/bo/1.jpg": 200, "masked/bo_wearing_mask/1.jpg": 20, "sunglasses/ada_wearing_sunglasses/1.jpg": 90}


def touched(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def drawn(root, widths):
    for name, width in widths.items():
        Image.new("RGB", (width, 60)).save(touched(root, [name]) / name)
    return root


def test_cacd_vs_has_ten_folds_that_begin_with_the_genuine_pairs(tmp_path, capsys):
    pairs = read_cacd_vs(touched(tmp_path, (f"CACD_VS/{n:04}_{side}.jpg" for n in range(4000) for side in "01")))
    assert pairs.same.tolist() == ([True] * 200 + [False] * 200) * 10
    assert pairs.folds.tolist() == np.repeat(range(10), 400).tolist()
    assert [pairs.images[side[1234]].name for side in (pairs.first, pairs.second)] == ["1234_0.jpg", "1234_1.jpg"]
    assert not capsys.readouterr().err


def test_a_part_of_cacd_vs_is_read_with_a_note(tmp_path, capsys):
    pairs = read_cacd_vs(touched(tmp_path, (f"{n:04}_{side}.jpg" for n in (0, 1, 200, 399) for side in "01")))
    assert pairs.same.tolist() == [True, True, False, False]
    assert pairs.folds.tolist() == [0, 1, 0, 1]
    assert "only 4 of CACD-VS's 4,000 pairs" in capsys.readouterr().err


def test_fgnets_names_give_person_and_age(tmp_path):
    touched(tmp_path, ["images/001A02.JPG", "images/001A43b.JPG", "images/082a31.jpg", "points/001a02.pts"])
    for root in (tmp_path, tmp_path / "images"):
        assert [(photo.identity, photo.age) for photo in read_fgnet(root)] == [(1, 2), (1, 43), (82, 31)]


@pytest.mark.parametrize(
    ("read", "names", "cause"),
    [
        (read_cacd_vs, [], "no photos such as 0000_0.jpg. Download"),
        (read_cacd_vs, ["0007_1.jpg"], r"0007_1.jpg: .* 0007_0.jpg, is missing"),
        (read_cacd_vs, ["4000_0.jpg"], "4000_0.jpg: expected a name"),
        (read_cacd_vs, ["me.png"], "me.png: expected a name"),
        (read_cacd_vs, ["0000_0.jpg", "copy/0000_0.jpg"], "copy.0000_0.jpg: has the same name"),
        (read_cacd_vs, ["0000_0.jpg", "0000_1.jpg"], "two of different people"),
        (read_fgnet, [], "no photos such as .* Download"),
        (read_fgnet, ["images/001A02 (1).JPG"], r"\(1\).JPG: expected a name"),
        (read_fgnet, ["images/001A02.JPG", "images/001A02.png"], "001A02.png: has the same name"),
        (read_fgnet, ["images/001A02.JPG", "images/002A02.JPG"], "a second photo"),
        (read_rof, ["neutral/ada/1.jpg", "masked/ada/1.jpg"], "no sunglasses/ folder. Download"),
        (read_rof, ["neutral/1.jpg"], "1.jpg: expected neutral/NAME/PHOTO"),
        (read_rof, ROF, "1.jpg: not an image"),
    ],
)
def test_a_faulty_folder_is_refused_with_the_file_and_the_cause(read, names, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        read(touched(tmp_path, names))


def test_rof_is_cut_by_width_and_names_those_who_are_not_enrolled(tmp_path, capsys):
    sets = read_rof(drawn(tmp_path, ROF | {"masked/cy_wearing_mask/1.jpg": 50}))
    assert {kind: [f"{photo.identity} {photo.path.stem}" for photo in photos] for kind, photos in sets.items()} == {
        "enrolled": ["ada 1", "bo 1"],
        "small": ["ada 2"],
        "sunglasses": ["ada 1"],
        "masked": ["bo 1", "cy 1"],
    }
    assert capsys.readouterr().err.endswith("masked photos are only impostors: cy\n")


@pytest.mark.parametrize(
    ("change", "cause"), [({"neutral/bo/1.jpg": 79}, "fewer than two"), ({"neutral/ada/2.jpg": 41}, "at most 40 px")]
)
def test_rof_needs_genuine_and_impostor_pairs(change, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        read_rof(drawn(tmp_path, ROF | change))
