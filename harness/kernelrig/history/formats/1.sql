-- Format 1 of a history. Each later file here migrates from the one before, and a new history goes
-- through them all. `record` columns hold the JSON objects of results.json.
-- A run's record also has its `folder`, and a finding the ids of its `members`, by operator.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    started TEXT NOT NULL,
    revision TEXT,
    size INTEGER NOT NULL,
    record TEXT NOT NULL
);

-- One target in one run.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    target TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX parts_of_run ON parts (run);

-- Format 2 replaces this table.
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    part INTEGER NOT NULL REFERENCES parts ON DELETE CASCADE,
    op TEXT NOT NULL,
    passed INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    known INTEGER NOT NULL DEFAULT 0,
    uncompared INTEGER NOT NULL DEFAULT 0,
    count REAL NOT NULL DEFAULT 0,
    counted INTEGER NOT NULL DEFAULT 0,
    fingerprint INTEGER NOT NULL DEFAULT 0,
    unit TEXT,
    arena INTEGER,
    stack INTEGER,
    verdicts TEXT,
    why_uncompared TEXT,
    UNIQUE (part, op)
);

CREATE TABLE cases (
    id INTEGER PRIMARY KEY,
    -- Empty for a case that was skipped before it was made.
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (digest, name)
);

CREATE TABLE results (
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    case_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    state TEXT NOT NULL,
    count INTEGER,
    arena INTEGER,
    stack INTEGER,
    explanation TEXT,
    PRIMARY KEY (cell, case_id, position)
) WITHOUT ROWID;

-- The featured cases, each of which has a page of its own: findings, the first failures of each kind, and layers.
CREATE TABLE exhibits (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    result TEXT NOT NULL,
    finding TEXT,
    evidence TEXT
);
CREATE INDEX exhibits_of_cell ON exhibits (cell);

-- Pictures of differences, by their hash, since a lasting failure gives the same one in every run.
CREATE TABLE evidence (hash TEXT PRIMARY KEY, content TEXT NOT NULL);

CREATE VIEW outcomes AS
SELECT uuid AS run, started, revision, target, op, name AS id, digest, verdict, state,
    results.count, unit, results.arena, results.stack, explanation
FROM runs
JOIN parts ON parts.run = runs.id
JOIN cells ON cells.part = parts.id
JOIN results ON results.cell = cells.id
JOIN cases ON cases.id = results.case_id;
