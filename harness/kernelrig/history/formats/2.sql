-- From format 1 to format 2. A history of format 1 may have some of these tables already.

-- See sheets.py.
CREATE TABLE IF NOT EXISTS sheets (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL
);
DROP TABLE IF EXISTS cell_sheets;

-- One operator in one part. With this pragma, the view and the other tables go on naming `cells`.
PRAGMA legacy_alter_table = ON;
ALTER TABLE cells RENAME TO cells_of_format_1;
PRAGMA legacy_alter_table = OFF;
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    part INTEGER NOT NULL REFERENCES parts ON DELETE CASCADE,
    op TEXT NOT NULL,
    unit TEXT,
    why_uncompared TEXT,
    sheet INTEGER,
    UNIQUE (part, op)
);
INSERT INTO cells SELECT id, part, op, unit, why_uncompared, NULL FROM cells_of_format_1;
DROP TABLE cells_of_format_1;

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
