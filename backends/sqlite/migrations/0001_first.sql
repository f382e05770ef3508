-- +goose Up

-- IDs are their raw bytes, and NULL stands for "none". Times are microseconds
-- since 1970. Tables written in bulk have no foreign keys, which would cost a
-- lookup for each row: their transactions begin by finding the space or pack.

-- The versions of rules that stored values depend on.
CREATE TABLE formats (
    name    TEXT    NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The rule that made nodes.name_key. A migration that raises it folds them again.
INSERT INTO formats (name, version) VALUES ('fold', 1);

-- One row: the blob store that holds the packs.
CREATE TABLE blob_store (id BLOB) STRICT;
INSERT INTO blob_store (id) VALUES (NULL);

CREATE TABLE spaces (
    id          BLOB    NOT NULL PRIMARY KEY,
    root        BLOB    NOT NULL,
    epoch       BLOB    NOT NULL,
    head_seq    INTEGER NOT NULL,
    head_commit BLOB,
    head_time   INTEGER NOT NULL,
    oldest_seq  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE users (
    id            BLOB    NOT NULL PRIMARY KEY,
    name          TEXT    NOT NULL UNIQUE,
    password_hash TEXT    NOT NULL,
    admin         INTEGER NOT NULL,
    space         BLOB    NOT NULL REFERENCES spaces (id),
    created       INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A revoked device keeps its row, so that history can still name it.
CREATE TABLE devices (
    id         BLOB    NOT NULL PRIMARY KEY,
    owner      BLOB    NOT NULL REFERENCES users (id),
    name       TEXT    NOT NULL,
    token_hash BLOB    NOT NULL UNIQUE,
    created    INTEGER NOT NULL,
    last_used  INTEGER NOT NULL,
    revoked    INTEGER
) STRICT, WITHOUT ROWID;

CREATE INDEX devices_by_owner ON devices (owner, created, id);

-- Every commit. It stands apart from history, so its ID outlives thinning.
CREATE TABLE commits (
    space     BLOB    NOT NULL REFERENCES spaces (id),
    seq       INTEGER NOT NULL,
    id        BLOB    NOT NULL,
    committed INTEGER NOT NULL,
    device    BLOB,
    PRIMARY KEY (space, seq),
    UNIQUE (space, id)
) STRICT, WITHOUT ROWID;

-- The present state of every node, in the order in which the change feed reads it.
CREATE TABLE nodes (
    space    BLOB    NOT NULL,
    seq      INTEGER NOT NULL,
    id       BLOB    NOT NULL,
    changed  INTEGER NOT NULL,
    parent   BLOB    NOT NULL,
    name     TEXT    NOT NULL,
    name_key TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    deleted  INTEGER NOT NULL,
    version  BLOB,
    previous BLOB,
    manifest BLOB,
    size     INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    exec     INTEGER NOT NULL,
    device   BLOB,
    epoch    BLOB,
    PRIMARY KEY (space, seq, id)
) STRICT, WITHOUT ROWID;

CREATE UNIQUE INDEX nodes_by_id ON nodes (space, id);
CREATE UNIQUE INDEX nodes_by_slot ON nodes (space, parent, name_key) WHERE NOT deleted;

-- The whole state of each node after each commit that touched it.
CREATE TABLE history (
    space    BLOB    NOT NULL,
    id       BLOB    NOT NULL,
    seq      INTEGER NOT NULL,
    changed  INTEGER NOT NULL,
    parent   BLOB    NOT NULL,
    name     TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    deleted  INTEGER NOT NULL,
    version  BLOB,
    previous BLOB,
    manifest BLOB,
    size     INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    exec     INTEGER NOT NULL,
    device   BLOB,
    epoch    BLOB,
    PRIMARY KEY (space, id, seq)
) STRICT, WITHOUT ROWID;

-- Every version ID that was ever committed.
CREATE TABLE versions (
    space BLOB NOT NULL,
    id    BLOB NOT NULL,
    PRIMARY KEY (space, id)
) STRICT, WITHOUT ROWID;

-- Kept by each commit, so that asking costs the same for a folder of any size.
CREATE TABLE child_counts (
    space  BLOB    NOT NULL,
    folder BLOB    NOT NULL,
    live   INTEGER NOT NULL,
    PRIMARY KEY (space, folder)
) STRICT, WITHOUT ROWID;

CREATE TABLE packs (
    id      BLOB    NOT NULL PRIMARY KEY,
    space   BLOB    NOT NULL REFERENCES spaces (id),
    state   TEXT    NOT NULL, -- 'pending', then 'indexed'
    size    INTEGER NOT NULL,
    created INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Rows lie in order of arrival and only the index in order of hash, so touching
-- the blobs of one upload rewrites a few pages and not one page for each.
CREATE TABLE blobs (
    space       BLOB    NOT NULL,
    kind        INTEGER NOT NULL,
    id          BLOB    NOT NULL,
    pack        BLOB    NOT NULL,
    pack_offset INTEGER NOT NULL,
    pack_length INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    touched     INTEGER NOT NULL,
    UNIQUE (space, kind, id)
) STRICT;

CREATE TABLE counters (
    name    TEXT    NOT NULL PRIMARY KEY,
    total   INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX counters_by_expiry ON counters (expires);

-- Without statistics the planner guesses that a space has ten nodes, and reads them
-- all instead of looking up a batch. These fixed ones describe a large space: rows
-- in all, then rows for each longer prefix of the index. Each ANALYZE only loads them.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('nodes', 'nodes', '10000000 1000000 1000 1'),
    ('nodes', 'nodes_by_id', '10000000 1000000 1'),
    ('nodes', 'nodes_by_slot', '10000000 1000000 10000 1');
ANALYZE sqlite_schema;
