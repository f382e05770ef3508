-- +goose Up

ALTER TABLE users ADD COLUMN disabled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE commits ADD COLUMN thinned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE blobs ADD COLUMN damaged INTEGER NOT NULL DEFAULT 0;
ALTER TABLE blob_store ADD COLUMN generation INTEGER NOT NULL DEFAULT 0;

ALTER TABLE spaces ADD COLUMN quota INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN live_files INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN live_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN run_from INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN run_files INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN run_time INTEGER;

UPDATE spaces SET (live_files, live_bytes) = (
    SELECT count(*), coalesce(sum(size), 0) FROM nodes
    WHERE space = spaces.id AND kind = 'file' AND NOT deleted
);

-- The size of each space's packs, but for those whose state is 'retired'.
CREATE TABLE pack_totals (
    space BLOB    NOT NULL PRIMARY KEY,
    bytes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO pack_totals (space, bytes) SELECT space, sum(size) FROM packs GROUP BY space;

CREATE TABLE checkpoints (
    space   BLOB    NOT NULL REFERENCES spaces (id),
    name    TEXT    NOT NULL,
    seq     INTEGER NOT NULL,
    created INTEGER NOT NULL,
    cause   TEXT    NOT NULL,
    PRIMARY KEY (space, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE leases (
    name    TEXT    NOT NULL PRIMARY KEY,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A live node or a sound blob adds nothing to these.
CREATE INDEX nodes_deleted ON nodes (space, seq, id) WHERE deleted;
CREATE INDEX blobs_damaged ON blobs (space, kind, id) WHERE damaged;

-- More fixed statistics, which tell the planner that those two are small.
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('nodes', 'nodes_deleted', '10000 1000 10 1'),
    ('blobs', 'sqlite_autoindex_blobs_1', '10000000 1000000 500000 1'),
    ('blobs', 'blobs_damaged', '1000 100 50 1'),
    ('history', 'history', '10000000 1000000 10 1');
ANALYZE sqlite_schema;
