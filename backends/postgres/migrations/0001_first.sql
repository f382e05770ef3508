-- +goose Up

-- IDs are their raw bytes, and NULL stands for "none". Times are microseconds
-- since 1970. Text compares as bytes, whatever the database's locale. Tables
-- written in bulk have no foreign keys, which would cost a lookup for each row:
-- their transactions begin by finding the space or pack.
--
-- A space can grow from nothing to a million rows before the statistics notice,
-- and a plan that reads "the few rows of this space" is then ruinous. So the
-- indexes leave the planner no such plan:
--
--   * A column that is looked up by the list comes first. Further back, Postgres
--     may scan the columns before it and only filter by the list.
--   * Indexes that share a column are partial. "WHERE seq IS NOT NULL" holds
--     for every row, but only a query that compares seq can use that index.

-- The versions of rules that stored values depend on.
CREATE TABLE formats (
    name    text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL
);

-- The rule that made nodes.name_key. A migration that raises it folds them again.
INSERT INTO formats (name, version) VALUES ('fold', 1);

-- One row: the blob store that holds the packs.
CREATE TABLE blob_store (id bytea);
INSERT INTO blob_store (id) VALUES (NULL);

CREATE TABLE spaces (
    id          bytea  PRIMARY KEY,
    root        bytea  NOT NULL,
    epoch       bytea  NOT NULL,
    head_seq    bigint NOT NULL,
    head_commit bytea,
    head_time   bigint NOT NULL,
    oldest_seq  bigint NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION announce_space() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('craft_cloud_spaces', encode(NEW.id, 'hex'));
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER announce AFTER UPDATE ON spaces FOR EACH ROW EXECUTE FUNCTION announce_space();

CREATE TABLE users (
    id            bytea   PRIMARY KEY,
    name          text COLLATE "C" NOT NULL UNIQUE,
    password_hash text    NOT NULL,
    admin         boolean NOT NULL,
    space         bytea   NOT NULL REFERENCES spaces (id),
    created       bigint  NOT NULL
);

-- A revoked device keeps its row, so that history can still name it.
CREATE TABLE devices (
    id         bytea  PRIMARY KEY,
    owner      bytea  NOT NULL REFERENCES users (id),
    name       text   NOT NULL,
    token_hash bytea  NOT NULL UNIQUE,
    created    bigint NOT NULL,
    last_used  bigint NOT NULL,
    revoked    bigint
);

CREATE INDEX devices_by_owner ON devices (owner, created, id);

-- Every commit. It stands apart from history, so its ID outlives thinning.
CREATE TABLE commits (
    space     bytea  NOT NULL REFERENCES spaces (id),
    seq       bigint NOT NULL,
    id        bytea  NOT NULL,
    committed bigint NOT NULL,
    device    bytea
);

CREATE UNIQUE INDEX commits_by_seq ON commits (space, seq) WHERE seq IS NOT NULL;
CREATE UNIQUE INDEX commits_by_id ON commits (space, id) WHERE id IS NOT NULL;

-- The present state of every node.
CREATE TABLE nodes (
    space    bytea   NOT NULL,
    seq      bigint  NOT NULL,
    id       bytea   NOT NULL,
    changed  bigint  NOT NULL,
    parent   bytea   NOT NULL,
    name     text    NOT NULL,
    name_key text COLLATE "C" NOT NULL,
    kind     text    NOT NULL,
    deleted  boolean NOT NULL,
    version  bytea,
    previous bytea,
    manifest bytea,
    size     bigint  NOT NULL,
    mtime_ns bigint  NOT NULL,
    exec     boolean NOT NULL,
    device   bytea,
    epoch    bytea
);

CREATE UNIQUE INDEX nodes_by_id ON nodes (id, space) WHERE id IS NOT NULL;
CREATE INDEX nodes_by_seq ON nodes (space, seq, id) WHERE seq IS NOT NULL;
CREATE UNIQUE INDEX nodes_by_slot ON nodes (space, parent, name_key) WHERE NOT deleted;

-- The whole state of each node after each commit that touched it.
CREATE TABLE history (
    space    bytea   NOT NULL,
    id       bytea   NOT NULL,
    seq      bigint  NOT NULL,
    changed  bigint  NOT NULL,
    parent   bytea   NOT NULL,
    name     text    NOT NULL,
    kind     text    NOT NULL,
    deleted  boolean NOT NULL,
    version  bytea,
    previous bytea,
    manifest bytea,
    size     bigint  NOT NULL,
    mtime_ns bigint  NOT NULL,
    exec     boolean NOT NULL,
    device   bytea,
    epoch    bytea,
    PRIMARY KEY (space, id, seq)
);

-- Every version ID that was ever committed.
CREATE TABLE versions (
    space bytea NOT NULL,
    id    bytea NOT NULL,
    PRIMARY KEY (id, space)
);

-- Kept by each commit, so that asking costs the same for a folder of any size.
CREATE TABLE child_counts (
    space  bytea  NOT NULL,
    folder bytea  NOT NULL,
    live   bigint NOT NULL,
    PRIMARY KEY (folder, space)
);

CREATE TABLE packs (
    id      bytea  PRIMARY KEY,
    space   bytea  NOT NULL REFERENCES spaces (id),
    state   text   NOT NULL, -- 'pending', then 'indexed'
    size    bigint NOT NULL,
    created bigint NOT NULL
);

CREATE TABLE blobs (
    space       bytea    NOT NULL,
    kind        smallint NOT NULL,
    id          bytea    NOT NULL,
    pack        bytea    NOT NULL,
    pack_offset bigint   NOT NULL,
    pack_length bigint   NOT NULL,
    size        bigint   NOT NULL,
    touched     bigint   NOT NULL,
    PRIMARY KEY (id, space, kind)
);

CREATE TABLE counters (
    name    text COLLATE "C" PRIMARY KEY,
    total   bigint NOT NULL,
    expires bigint NOT NULL
);

CREATE INDEX counters_by_expiry ON counters (expires);
