-- +goose Up

-- This works on whole tables.
SET LOCAL statement_timeout = 0;
SET LOCAL enable_seqscan = on;

ALTER TABLE spaces
    ADD COLUMN quota      bigint NOT NULL DEFAULT 0,
    ADD COLUMN live_files bigint NOT NULL DEFAULT 0,
    ADD COLUMN live_bytes bigint NOT NULL DEFAULT 0,
    ADD COLUMN run_from   bigint NOT NULL DEFAULT 0,
    ADD COLUMN run_files  bigint NOT NULL DEFAULT 0,
    ADD COLUMN run_time   bigint;

ALTER TABLE users ADD COLUMN disabled boolean NOT NULL DEFAULT false;
ALTER TABLE commits ADD COLUMN thinned boolean NOT NULL DEFAULT false;
ALTER TABLE blobs ADD COLUMN damaged boolean NOT NULL DEFAULT false;
ALTER TABLE blob_store ADD COLUMN generation bigint NOT NULL DEFAULT 0;

UPDATE spaces SET live_files = live.files, live_bytes = live.bytes
FROM (
    SELECT space, count(*) AS files, sum(size) AS bytes FROM nodes
    WHERE kind = 'file' AND NOT deleted GROUP BY space
) AS live
WHERE live.space = spaces.id;

-- The size of each space's packs, but for those whose state is 'retired'. It stands
-- apart from spaces, so that an upload neither waits for a commit nor is announced.
CREATE TABLE pack_totals (
    space bytea  PRIMARY KEY,
    bytes bigint NOT NULL
);

INSERT INTO pack_totals (space, bytes) SELECT space, sum(size) FROM packs GROUP BY space;

CREATE TABLE checkpoints (
    space   bytea  NOT NULL REFERENCES spaces (id),
    name    text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    created bigint NOT NULL,
    cause   text   NOT NULL,
    PRIMARY KEY (space, name)
);

CREATE TABLE leases (
    name    text COLLATE "C" PRIMARY KEY,
    expires bigint NOT NULL
);

-- A live node or a sound blob adds nothing to these.
CREATE INDEX nodes_deleted ON nodes (space, seq, id) WHERE deleted;
CREATE INDEX blobs_damaged ON blobs (space, kind, id) WHERE damaged;

-- The condition holds for every row. Only a listing repeats it, so no lookup can stray here.
CREATE INDEX blobs_by_space ON blobs (space, kind, id) WHERE pack_length >= 0;
