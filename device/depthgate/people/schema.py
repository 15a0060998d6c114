"""The tables of format 1. A change here needs a new format version, a migration and a new test fixture."""

from depthgate.people.database import PAGE_BYTES

# SQLite zeroes a deleted row, but leaves behind the copies that it made of the row's first part when it
# moved rows between pages. Only that first part ever moves, and it is smaller than a page. So a page of
# padding stands before each piece of face data.
PADDING = f"padding BLOB NOT NULL DEFAULT (zeroblob({PAGE_BYTES}))"

STORE = f"""
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE people (
    id TEXT PRIMARY KEY COLLATE NOCASE,
    name TEXT NOT NULL,
    valid_from TEXT,
    valid_until TEXT,
    suspended INTEGER NOT NULL,
    stamps TEXT NOT NULL,
    search TEXT NOT NULL
);
CREATE TABLE badges (
    number TEXT PRIMARY KEY,
    written TEXT NOT NULL,
    person TEXT NOT NULL COLLATE NOCASE REFERENCES people ON DELETE CASCADE
);
CREATE INDEX badges_by_person ON badges (person);
CREATE TABLE groups (name TEXT PRIMARY KEY COLLATE NOCASE, schedule TEXT NOT NULL);
CREATE TABLE members (
    person TEXT NOT NULL COLLATE NOCASE REFERENCES people ON DELETE CASCADE,
    name TEXT NOT NULL COLLATE NOCASE REFERENCES groups,
    PRIMARY KEY (person, name)
);
CREATE INDEX members_by_group ON members (name);
CREATE TABLE pins (
    person TEXT PRIMARY KEY COLLATE NOCASE REFERENCES people ON DELETE CASCADE,
    sealed BLOB NOT NULL
);
CREATE TABLE faces (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL UNIQUE COLLATE NOCASE REFERENCES people ON DELETE CASCADE,
    consent TEXT NOT NULL,
    consented_at REAL NOT NULL,
    stamp REAL NOT NULL
);
CREATE TABLE surfaces (
    serial INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    {PADDING},
    sealed BLOB NOT NULL
);
CREATE TABLE templates (
    serial INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    model TEXT NOT NULL,
    {PADDING},
    sealed BLOB NOT NULL
);
CREATE TABLE removals (
    subject TEXT NOT NULL,
    what TEXT NOT NULL,
    stamp REAL NOT NULL,
    PRIMARY KEY (subject, what)
);
CREATE TABLE calibrations (model TEXT PRIMARY KEY, tighten REAL NOT NULL CHECK (tighten >= 0))
"""

AUDIT = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    person TEXT COLLATE NOCASE,
    reason TEXT,
    actor TEXT NOT NULL,
    detail TEXT NOT NULL,
    mac BLOB NOT NULL
);
CREATE INDEX events_by_kind ON events (kind);
CREATE INDEX events_by_person ON events (person) WHERE person IS NOT NULL;
CREATE INDEX events_by_reason ON events (reason) WHERE reason IS NOT NULL;
CREATE INDEX grants_by_request ON events (json_extract(detail, '$.request_id')) WHERE kind = 'granted'
"""

ACTIVITY = """
CREATE TABLE lockouts (
    person TEXT PRIMARY KEY COLLATE NOCASE,
    failures INTEGER NOT NULL,
    locked INTEGER NOT NULL
);
CREATE TABLE uses (person TEXT PRIMARY KEY COLLATE NOCASE, granted_at REAL, age_s REAL NOT NULL);
CREATE TABLE clock (id INTEGER PRIMARY KEY CHECK (id = 1), latest_time REAL NOT NULL);
CREATE TABLE sweeps (age_s REAL PRIMARY KEY, latest_time REAL NOT NULL, last_event INTEGER NOT NULL)
"""
