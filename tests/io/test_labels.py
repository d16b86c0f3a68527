import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from captionface import DataError
from captionface.io.labels import Label, read_labels, tidy

CLEAN = 'image,person,caption\nAda/1.jpg,"Lovelace, Ada","Young; ""smiling"""\nBo/1.jpg,007,\n'
pytestmark = pytest.mark.portable
reuse = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path):
    """Reads a labels file beside two photos. The labels come back by the photo's folder."""
    places = [tmp_path / name / "1.jpg" for name in ("Ada", "Bo")]
    for place in places:
        place.parent.mkdir()
        place.touch()

    def read(content):
        (tmp_path / "l.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        labels = read_labels(tmp_path / "l.csv", list(map(str, places)))
        return {place.split("/")[-2]: label for place, label in labels.items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        "Our photos, 2027\n,,\n\n" + CLEAN.replace("\nBo", "\n,,\n\nimage,person,caption\nBo") + ",,\n",
        'sep=;\nName;Notes; File Name ;DESCRIPTION;\nLovelace, Ada;x;Ada\\1.jpg;"Young; ""smiling""";\n007;;./bo/1.JPG',
        'Photo\tPerson\tText\nAda/1.jpg\tLovelace,\xa0Ada \tYoung; "smiling"\nBo/1.jpg\t007\n',
        'image, person, caption\nAda/1.jpg, "Lovelace, Ada", "Young;\n""smiling"""\nBo/1.jpg, 007\nBo/1.jpg,,',
        '{"Image": "Ada/1.jpg", "person": "Lovelace, Ada", "caption": "Young; \\"smiling\\"", "box": []}\r\n\r\n'
        '{"path": "Bo/1.jpg", "name": "007", "caption": null}',
        json.dumps(list(csv.DictReader(io.StringIO(CLEAN))), indent=2),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, read):
    assert read(text) == {"Ada": Label("Lovelace, Ada", 'Young; "smiling"'), "Bo": Label("007", None)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "has no rows"),
        ("image,person\n", "has no rows"),
        ("Ada/1.jpg,Ada\n", 'no header row with "image" and "person" or "caption"'),
        ("image,person,Person\nAda/1.jpg,A,B", 'line 1: has "person" twice'),
        ("image,caption\n\nAda/1.jpg,young, smiling", "line 3: too many cells"),
        ("image,caption,,\n\nAda/1.jpg,young, smiling", "line 3: too many cells"),
        ('image,caption\nAda/1.jpg,"young\nBo/1.jpg,old', "check its quotes"),
        ("image,person\n1.jpg,Ada", "line 2: 1.jpg could be"),
        ("image,person\n,Ada", "line 2: names no image"),
        ("image,person\nAda/2.jpg,Ada", "line 2: found no photo Ada/2.jpg"),
        ("image,person\nAda/1.jpg,A\n./Ada/1.jpg,B", "line 3: a second, different person"),
        ('{"image": "Ada/1.jpg"}', 'line 1: needs "image" and'),
        ('{"image": "Ada/1.jpg", "caption": ["a"]}', 'line 1: needs "caption" as text'),
        ('[\n{"image": "Ada/1.jpg",\n"caption": "a"},\n\n"Bo/1.jpg"]', "line 5: not JSON Lines"),
        ("image,person\nAda/1.jpg,Zoë".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused(text, cause, read):
    with pytest.raises(DataError, match=rf"l\.csv.*{cause}"):
        read(text)


@reuse
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"])), st.text('a ,;"\t\n|'), st.sampled_from(",;\t"))
def test_what_the_csv_and_json_modules_write_is_read_back(read, person, caption, separator):
    row = {"image": "Ada/1.jpg", "person": person, "caption": caption}
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([row, row.values()])
    assert read(text.getvalue()) == read(json.dumps(row)) == {"Ada": Label(tidy(person), tidy(caption))}


@reuse
@given(st.integers(0, 80), st.integers(0, 6), st.binary(max_size=6) | st.text(max_size=4).map(str.encode))
def test_an_edited_table_is_read_or_refused_with_its_name(read, at, cut, patch):
    for text in (CLEAN, json.dumps({"image": "Bo/1.jpg", "caption": "He is bald."})):
        try:
            read(text.encode()[:at] + patch + text.encode()[at + cut :])
        except DataError as error:
            assert "l.csv" in str(error)


def test_a_path_that_fits_two_starting_folders_is_refused(tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path / "inner"):
        folder.mkdir(exist_ok=True)
        (folder / "a.jpg").touch()
    (tmp_path / "inner/l.csv").write_text("image,caption\na.jpg,bald")
    assert list(read_labels(tmp_path / "inner/l.csv")) == [str(tmp_path / "inner/a.jpg")]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match="could be"):
        read_labels(tmp_path / "inner/l.csv")


def test_a_path_from_an_added_folder_goes_before_one_that_only_ends_so(tmp_path):
    places = [str(tmp_path / path) for path in ("photos/1.jpg", "photos/Ada/1.jpg")]
    (tmp_path / "l.csv").write_text("image,person\n./1.jpg,Bo\nAda\\1.jpg,Ada")
    labels = read_labels(tmp_path / "l.csv", places, [tmp_path / "photos"])
    assert [labels[place].person for place in places] == ["Bo", "Ada"]
