-- Tables that a history of version 0.1.0 lacks. A merge adds them, and that version ignores them.

-- See sheets.py.
CREATE TABLE IF NOT EXISTS sheets (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS cell_sheets (
    cell INTEGER PRIMARY KEY REFERENCES cells ON DELETE CASCADE,
    sheet INTEGER NOT NULL
);

-- The choices of the cases that ran twice and are large enough to be slower alone, as two JSON lists.
CREATE TABLE IF NOT EXISTS choice_names (id INTEGER PRIMARY KEY, names TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS choices (
    case_id INTEGER PRIMARY KEY,
    names INTEGER NOT NULL,
    content TEXT NOT NULL
);

-- How each excused case failed.
CREATE TABLE IF NOT EXISTS ways (
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    position INTEGER NOT NULL,
    way TEXT NOT NULL,
    PRIMARY KEY (cell, position)
) WITHOUT ROWID;

-- See coverage_bits.py.
CREATE TABLE IF NOT EXISTS coverage (
    part INTEGER PRIMARY KEY REFERENCES parts ON DELETE CASCADE,
    record TEXT NOT NULL
);

-- What the dashboard shows of each bench.json.
CREATE TABLE IF NOT EXISTS benches (
    uuid TEXT PRIMARY KEY,
    started TEXT NOT NULL,
    record TEXT NOT NULL
);
