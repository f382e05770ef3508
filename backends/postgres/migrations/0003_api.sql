-- +goose Up

-- This works on whole tables.
SET LOCAL statement_timeout = 0;

-- A device with a scope is a token.
ALTER TABLE devices
    ADD COLUMN scope       text NOT NULL DEFAULT '',
    ADD COLUMN scope_space bytea,
    ADD COLUMN expires     bigint;

CREATE TABLE ssh_keys (
    owner   bytea  NOT NULL REFERENCES users (id),
    hash    bytea  NOT NULL,
    public  bytea  NOT NULL,
    name    text   NOT NULL,
    created bigint NOT NULL,
    PRIMARY KEY (owner, hash)
);

CREATE TABLE receipts (
    space   bytea  NOT NULL REFERENCES spaces (id),
    id      bytea  NOT NULL,
    request bytea  NOT NULL,
    expires bigint NOT NULL,
    answer  bytea,
    PRIMARY KEY (id, space)
);

CREATE INDEX receipts_by_expiry ON receipts (space, expires) WHERE expires IS NOT NULL;

-- What each folder has ever held, by the bytes of the name. The new collation rewrites no row.
ALTER TABLE history ALTER COLUMN name TYPE text COLLATE "C";
CREATE INDEX history_by_place ON history (space, parent, name, seq) WHERE NOT deleted;
