-- +goose Up

-- Who the replica is and where it stands, as JSON.
CREATE TABLE standing (one INTEGER PRIMARY KEY CHECK (one = 1), json TEXT NOT NULL) STRICT;

-- A snapshot of ops that the server has, and those that it has committed since, in its order.
CREATE TABLE base (one INTEGER PRIMARY KEY CHECK (one = 1), snapshot BLOB NOT NULL) STRICT;
CREATE TABLE recent (n INTEGER PRIMARY KEY, op BLOB NOT NULL) STRICT;
-- Every op of the space, once the replica is hydrated.
CREATE TABLE log (seq INTEGER, n INTEGER, op BLOB NOT NULL, PRIMARY KEY (seq, n)) STRICT;

-- Every op that was ever written here. No row is removed.
CREATE TABLE ledger (
    replica   BLOB,
    counter   INTEGER,
    hash      BLOB NOT NULL,
    withdrawn INTEGER NOT NULL,
    PRIMARY KEY (replica, counter)
) STRICT, WITHOUT ROWID;

-- The ops that the server has not acknowledged, and the commits that they came from.
CREATE TABLE outbox (counter INTEGER PRIMARY KEY, seq INTEGER NOT NULL, op BLOB NOT NULL) STRICT;
CREATE TABLE submitted (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, json TEXT NOT NULL) STRICT;

-- The engine's change feed: its positions, the projection, and what was taken back.
CREATE TABLE feed (seq INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE) STRICT;
CREATE TABLE shown (
    node     BLOB PRIMARY KEY,
    seq      INTEGER NOT NULL,
    deleted  INTEGER NOT NULL,
    parent   BLOB NOT NULL,
    name     TEXT NOT NULL,
    revision BLOB, -- NULL for a folder
    -- After the server went back in time: since when the feed had shown this state or a later one. Else 0.
    passed   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX shown_by_seq ON shown (seq);
CREATE TABLE withdrawals (seq INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;

-- Revisions that are no longer shown, and that the engine may still save over.
CREATE TABLE retired (
    node     BLOB,
    version  BLOB,
    seq      INTEGER NOT NULL,
    revision BLOB NOT NULL,
    PRIMARY KEY (node, version)
) STRICT, WITHOUT ROWID;

-- Saved versions that left the outbox unsent, until they have been written out as files.
CREATE TABLE stranded (version BLOB PRIMARY KEY, name TEXT NOT NULL, manifest BLOB NOT NULL) STRICT, WITHOUT ROWID;

-- The cache. The bytes lie apart, so that using a blob does not write it again.
CREATE TABLE blobs (
    key    INTEGER PRIMARY KEY,
    id     BLOB NOT NULL UNIQUE,
    kind   INTEGER NOT NULL,
    size   INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    used   INTEGER NOT NULL
) STRICT;
CREATE TABLE bytes (key INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;
