"""List a gallery's people, and correct them. What is done here outranks every label, and grouping never undoes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from captionface.errors import DataError, UsageError
from captionface.gallery.browsing import Page, stored, window
from captionface.gallery.names import checked_name, name_key
from captionface.gallery.record import AMONG, Record, StoredFace, listed

Who = int | str  # a person's id, their name, or their id as text: "7", or "#7" if someone is called "7"

SIZES = """
SELECT id FROM people WHERE (?1 IS NULL OR ?1 = (name NOTNULL)) AND (?2 = '' OR instr(key, ?2))
ORDER BY (SELECT count(*) FROM members WHERE person = people.id) DESC, id
"""
SUMMARY = """
SELECT count(*), count(DISTINCT photo), sum(source = 'inferred'), face, min(damage + (source = 'inferred'))
FROM members JOIN faces ON faces.id = face WHERE members.person = ?
"""


@dataclass(frozen=True)
class Person:
    """A set of faces that are one person's.

    Attributes:
        id: Their number, which is a face's `group`. It is never used for anyone else.
        name: None until they are given one.
        faces: How many faces they have.
        photos: In how many photos and videos.
        inferred: How many of the faces only grouping has put there.
        face: The id of a good face to show for them.
    """

    id: int
    name: str | None
    faces: int
    photos: int
    inferred: int
    face: int


def find(record: Record, who: Who) -> int:
    """Return a person's id. Raises DataError if there is no such person."""
    if isinstance(who, str) and (named := record.person_named(who)):
        return named
    number = str(who).removeprefix("#")
    if not number.isdecimal() or len(number) > 18:
        raise DataError(f"{who}: nobody in {record.folder} has this name; captionface people list shows them")
    if not record.value("SELECT 1 FROM people WHERE id = ?", int(number)):
        raise DataError(f"{who}: no such group in {record.folder}; captionface people list shows them")
    return int(number)


def summary(record: Record, person: int) -> Person:
    """Return what is known of the person with this id."""
    name = record.value("SELECT name FROM people WHERE id = ?", person)
    return Person(person, name, *record.execute(SUMMARY, [person]).fetchone()[:-1])


def largest_first(record: Record, named: bool | None, containing: str, limit: int | None, offset: int) -> Page[Person]:
    """Do `Gallery.people`."""
    ids = record.column(SIZES, named, name_key(containing))
    return Page((summary(record, person) for person in ids[window(limit, offset)]), len(ids))


def rename(record: Record, person: int, name: str) -> int:
    """Do `Gallery.name_person`, and return the person's id afterwards."""
    name = checked_name(name)
    if (bearer := record.person_named(name)) not in (None, person):
        return merge(record, [bearer or person, person])
    _confirm(record, person)
    record.execute("UPDATE people SET name = ?, key = ? WHERE id = ?", [name, name_key(name), person])
    record.execute("DELETE FROM former_names WHERE key = ?", [name_key(name)])
    return person


def merge(record: Record, people: Sequence[int]) -> int:
    """Do `Gallery.merge`, and return the id of the person who remains."""
    if len(people := list(dict.fromkeys(people))) < 2:
        raise UsageError("a merge needs two different people")
    named = (person for person in people if record.value("SELECT name FROM people WHERE id = ?", person))
    keeper = next(named, people[0])
    for other in (person for person in people if person != keeper):
        _confirm(record, other)
        for table in ("former_names", "members"):
            record.execute(f"UPDATE {table} SET person = ? WHERE person = ?", [keeper, other])
    record.execute("UPDATE people SET settled = 1 WHERE id = ?", [keeper])
    return keeper


def move(record: Record, ids: Sequence[int], name: str | None) -> int | None:
    """Give faces to the person of that name, or to a new one. Returns that person's id, or None for no faces."""
    name = None if name is None else checked_name(name)
    if not (faces := stored(record, ids)):
        return None
    person = (name and record.person_named(name)) or record.new_person(name)
    left = listed({face.person for face in faces if face.person})
    record.execute(f"UPDATE people SET settled = 1 WHERE id IN {AMONG}", [left])
    record.assign(ids, person, "typed")
    for face in faces:
        release_others(record, face, person)
    return person


def release_others(record: Record, face: StoredFace, person: int) -> None:
    """Now that a face is known to be a person's, take back a guess that a face beside it is."""
    for other in record.faces_of(face.photo):
        guessed = other.person == person and other.source in ("inferred", "folder")
        if guessed and other.id != face.id and other.appears_with(face):
            record.execute("DELETE FROM members WHERE face = ?", [other.id])


def _confirm(record: Record, person: int) -> None:
    """Prepare a person for another name, so that the labels which gave the present one do not bring it back.

    To name or merge a group is to vouch for its faces. Those that grouping added to a name stay marked as inferred.
    """
    key = record.value("SELECT key FROM people WHERE id = ?", person)
    query = "UPDATE members SET source = 'typed' WHERE person = ? AND (source != 'inferred' OR ? IS NULL)"
    record.execute(query, [person, key])
    record.execute("UPDATE people SET settled = 1 WHERE id = ?", [person])
    if key:
        record.execute("REPLACE INTO former_names VALUES (?, ?)", [key, person])
