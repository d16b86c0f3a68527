"""The tables of a gallery's record, and their upgrades from each format to the next."""

FORMAT = 2

# Format 1. A new gallery is made by it and then by every upgrade, as an old one is.
SCHEMA = """
CREATE TABLE state (
    fingerprint TEXT,                       -- of the model that made every vector in `faces`
    index_file TEXT,                        -- holds the faces up to some id, less those in `retired`
    scrubbed INTEGER NOT NULL DEFAULT 1     -- 0 between a removal and the VACUUM that ends it
);
INSERT INTO state DEFAULT VALUES;
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,            -- SHA-256 of the file
    aligned INTEGER NOT NULL,
    complete INTEGER NOT NULL               -- whether all its faces were taken, and not only the main one
);
CREATE TABLE paths (
    path BLOB PRIMARY KEY,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    stamp TEXT                              -- size and times of the file when it was last read
) WITHOUT ROWID;
CREATE INDEX paths_by_photo ON paths (photo);
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- never used again, so an index cannot mistake one face for another
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    main INTEGER NOT NULL,
    person TEXT,
    caption TEXT,
    points BLOB NOT NULL,                   -- float32: the box, then five landmarks
    damage REAL NOT NULL,
    attributes BLOB NOT NULL,               -- float16
    vector BLOB NOT NULL                    -- float16
);
CREATE INDEX faces_by_photo ON faces (photo);
CREATE INDEX faces_by_person ON faces (person) WHERE person IS NOT NULL;
CREATE TABLE retired (id INTEGER PRIMARY KEY);
CREATE TRIGGER retire AFTER DELETE ON faces BEGIN INSERT INTO retired VALUES (old.id); END;
CREATE TABLE renewed (                      -- what a rebuild has made so far
    id INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    damage REAL NOT NULL,
    attributes BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE TABLE faceless (key BLOB PRIMARY KEY) WITHOUT ROWID;
"""

# Format 2's `people` and `members`, from the names in format 1. Of two spellings of a name, the earlier one stays.
PEOPLE_OF_1 = """
SELECT min(first) AS id, person AS name, name_key(person) AS key, 1 AS settled
FROM (SELECT person, min(id) AS first FROM faces WHERE person NOTNULL GROUP BY person) GROUP BY name_key(person)
"""
MEMBERS_OF_1 = """
SELECT faces.id AS face, people.id AS person, 'label' AS source, NULL AS cluster
FROM faces CROSS JOIN people ON key = name_key(faces.person) WHERE faces.person NOTNULL
"""
# These let a reader see format 1 as format 2 without changing the file.
READING_1 = (
    f"CREATE TEMP TABLE people AS {PEOPLE_OF_1}",
    "CREATE INDEX temp.people_by_key ON people (key)",
    "CREATE INDEX temp.people_by_id ON people (id)",
    f"CREATE TEMP TABLE members AS {MEMBERS_OF_1}",
    "CREATE INDEX temp.members_by_face ON members (face)",
    "CREATE TEMP TABLE former_names (key, person)",
    "CREATE TEMP VIEW state AS SELECT *, NULL AS grouped FROM main.state",
    """CREATE TEMP VIEW faces AS
    SELECT *, NULL AS origin, NULL AS original, NULL AS time, NULL AS since, NULL AS until FROM main.faces""",
)

_DROP_IF_EMPTY = """BEGIN
    DELETE FROM people WHERE id = old.person AND NOT EXISTS (SELECT 1 FROM members WHERE person = old.person);
END"""
UPGRADES = {  # to each format, from the one before it
    2: (
        "ALTER TABLE faces ADD COLUMN origin TEXT",  # of a migrated face: the fingerprint of the model that embedded it
        "ALTER TABLE faces ADD COLUMN original BLOB",  # and that model's vector, float16
        "CREATE INDEX faces_by_origin ON faces (origin) WHERE origin IS NOT NULL",
        "ALTER TABLE faces ADD COLUMN time REAL",  # of a track in a video: the second of its best frame
        "ALTER TABLE faces ADD COLUMN since REAL",  # and of its first and its last
        "ALTER TABLE faces ADD COLUMN until REAL",
        "ALTER TABLE state ADD COLUMN grouped INTEGER",  # the last face that grouping has seen; NULL if it never ran
        """CREATE TABLE people (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT,
            key TEXT UNIQUE,                    -- `name_key` of the name
            settled INTEGER NOT NULL            -- named or corrected by the user; grouping never joins two such
        )""",
        """CREATE TABLE members (
            face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
            person INTEGER NOT NULL REFERENCES people,
            source TEXT NOT NULL,               -- a `NameSource`
            cluster INTEGER                     -- shared by those of the person's faces that grouping found alike
        )""",
        "CREATE INDEX members_by_person ON members (person)",
        f"CREATE TRIGGER member_removed AFTER DELETE ON members {_DROP_IF_EMPTY}",
        f"CREATE TRIGGER member_moved AFTER UPDATE OF person ON members {_DROP_IF_EMPTY}",
        """CREATE TABLE former_names (          -- which folders and XMP files may still use
            key TEXT PRIMARY KEY,
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE
        )""",
        "CREATE INDEX former_names_by_person ON former_names (person)",
        "CREATE TABLE withheld (key BLOB PRIMARY KEY) WITHOUT ROWID",  # hashes of photos from which a face was removed
        f"INSERT INTO people {PEOPLE_OF_1}",
        f"INSERT INTO members {MEMBERS_OF_1}",
        "DROP INDEX faces_by_person",
        "UPDATE faces SET person = NULL WHERE person NOTNULL",  # SQLite before 3.35 cannot drop the column
    ),
}
