-- +goose Up

-- A space with a name is live.
ALTER TABLE spaces ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE spaces ADD COLUMN merges TEXT NOT NULL DEFAULT '';
ALTER TABLE spaces ADD COLUMN base_seq INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN base_manifest BLOB;

CREATE UNIQUE INDEX spaces_by_name ON spaces (name) WHERE name <> '';

CREATE TABLE members (
    space  BLOB NOT NULL REFERENCES spaces (id),
    member BLOB NOT NULL REFERENCES users (id),
    scope  TEXT NOT NULL,
    PRIMARY KEY (space, member)
) STRICT, WITHOUT ROWID;

CREATE INDEX members_by_user ON members (member, space);

-- A replica outlasts its owner and its device.
CREATE TABLE replicas (
    space   BLOB    NOT NULL REFERENCES spaces (id),
    id      BLOB    NOT NULL,
    owner   BLOB    NOT NULL,
    device  BLOB,
    created INTEGER NOT NULL,
    PRIMARY KEY (space, id)
) STRICT, WITHOUT ROWID;

-- Devices of removed users that the history of a live space still names.
CREATE TABLE former_devices (
    id   BLOB NOT NULL PRIMARY KEY,
    name TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The rows of these two may be large, so they lie apart from the keys.
CREATE TABLE ops (
    space    BLOB    NOT NULL,
    seq      INTEGER NOT NULL,
    ordinal  INTEGER NOT NULL,
    counter  INTEGER NOT NULL,
    replica  BLOB    NOT NULL,
    node     BLOB    NOT NULL,
    manifest BLOB,
    device   BLOB,
    data     BLOB
) STRICT;

CREATE UNIQUE INDEX ops_in_order ON ops (space, seq, ordinal);
CREATE UNIQUE INDEX ops_by_id ON ops (space, counter, replica);
CREATE INDEX ops_by_node ON ops (space, node, seq, ordinal);

CREATE TABLE frontiers (
    space BLOB    NOT NULL,
    seq   INTEGER NOT NULL,
    data  BLOB    NOT NULL,
    UNIQUE (space, seq)
) STRICT;

INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('ops', 'ops_in_order', '10000000 1000000 10 1'),
    ('ops', 'ops_by_id', '10000000 1000000 2 1'),
    ('ops', 'ops_by_node', '10000000 1000000 10 1 1'),
    ('replicas', 'replicas', '100000 10000 1');
ANALYZE sqlite_schema;
