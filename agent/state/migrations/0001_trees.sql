-- +goose Up

-- The server's tree as last seen, and the tree that both sides last agreed on.
CREATE TABLE remote (
    id       BLOB PRIMARY KEY,
    parent   BLOB NOT NULL,
    name     TEXT NOT NULL,
    manifest BLOB, -- NULL for a folder
    exec     INTEGER NOT NULL,
    size     INTEGER NOT NULL,
    mtime    INTEGER NOT NULL,
    revision BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE synced (
    id       BLOB PRIMARY KEY,
    parent   BLOB NOT NULL,
    name     TEXT NOT NULL,
    manifest BLOB,
    exec     INTEGER NOT NULL,
    size     INTEGER NOT NULL,
    mtime    INTEGER NOT NULL,
    revision BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- This disk as last seen.
CREATE TABLE local (
    id       BLOB PRIMARY KEY,
    parent   BLOB NOT NULL,
    name     BLOB NOT NULL, -- as on disk, which may not be UTF-8
    manifest BLOB,          -- NULL for a folder, or a file not read yet
    racy     INTEGER NOT NULL,
    unknown  INTEGER NOT NULL,
    type     INTEGER NOT NULL,
    file_id  INTEGER NOT NULL,
    size     INTEGER NOT NULL,
    mtime    INTEGER NOT NULL,
    ctime    INTEGER NOT NULL,
    perm     INTEGER NOT NULL,
    mount    INTEGER NOT NULL,
    lacks    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Where the user lately took nodes from, as JSON.
CREATE TABLE traces (id BLOB PRIMARY KEY, trace TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Deletions that wait for approval.
CREATE TABLE guarded (id BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Where the engine stands and what it was about to do, as JSON in one row.
CREATE TABLE journal (one INTEGER PRIMARY KEY CHECK (one = 1), journal TEXT NOT NULL) STRICT;

-- Which local file holds which chunk. A chunk is hashed again when it is read,
-- so the first eight bytes of its ID are enough.
CREATE TABLE chunks (
    file_id INTEGER NOT NULL,
    offset  INTEGER NOT NULL,
    prefix  INTEGER NOT NULL,
    PRIMARY KEY (file_id, offset)
) STRICT, WITHOUT ROWID;

CREATE INDEX chunks_by_prefix ON chunks (prefix);
