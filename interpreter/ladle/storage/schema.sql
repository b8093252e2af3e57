CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never used twice, even after a run is forgotten.
    started TEXT NOT NULL,
    title TEXT NOT NULL,
    lineage TEXT NOT NULL,  -- JSON: records.UndoLinks
    kind TEXT NOT NULL DEFAULT 'typed',  -- records.RunKind
    arguments TEXT NOT NULL DEFAULT '[]'  -- JSON: RunRecord.arguments
);
CREATE TABLE steps (
    run INTEGER NOT NULL REFERENCES runs,
    number INTEGER NOT NULL,
    dataset TEXT,  -- The folded name of the dataset that it made.
    record TEXT NOT NULL,  -- JSON: records.StepRecord
    format INTEGER NOT NULL DEFAULT 1,  -- The format in which it was first recorded.
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
CREATE INDEX steps_by_dataset ON steps (dataset, run) WHERE dataset IS NOT NULL;
CREATE TABLE results (
    key TEXT PRIMARY KEY,
    file TEXT,  -- The hashes of its files in tables/, separated by spaces, if it is stored.
    record TEXT NOT NULL  -- JSON: records.Result
);
CREATE TABLE kept (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    replaced TEXT NOT NULL,
    path TEXT NOT NULL,
    hash TEXT NOT NULL,
    size INTEGER NOT NULL
);

-- The rest is no part of the history, and may be emptied.
CREATE TABLE written (path TEXT PRIMARY KEY, hash TEXT NOT NULL);
CREATE TABLE saves (key TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE hashes (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, hash TEXT NOT NULL);
CREATE TABLE reruns (key TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE unchecked (key TEXT PRIMARY KEY);
CREATE TABLE preview (record TEXT NOT NULL);
CREATE TABLE cleanings (number INTEGER PRIMARY KEY AUTOINCREMENT);
