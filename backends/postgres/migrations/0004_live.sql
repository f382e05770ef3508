-- +goose Up

-- A space with a name is live.
ALTER TABLE spaces
    ADD COLUMN name          text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN merges        text   NOT NULL DEFAULT '',
    ADD COLUMN base_seq      bigint NOT NULL DEFAULT 0,
    ADD COLUMN base_manifest bytea;

CREATE UNIQUE INDEX spaces_by_name ON spaces (name) WHERE name <> '';

CREATE TABLE members (
    space  bytea NOT NULL REFERENCES spaces (id),
    member bytea NOT NULL REFERENCES users (id),
    scope  text  NOT NULL,
    PRIMARY KEY (space, member)
);

CREATE INDEX members_by_user ON members (member, space);

-- A replica outlasts its owner and its device.
CREATE TABLE replicas (
    space   bytea  NOT NULL REFERENCES spaces (id),
    id      bytea  NOT NULL,
    owner   bytea  NOT NULL,
    device  bytea,
    created bigint NOT NULL,
    PRIMARY KEY (id, space)
);

-- Devices of removed users that the history of a live space still names.
CREATE TABLE former_devices (
    id   bytea PRIMARY KEY,
    name text  NOT NULL
);

CREATE TABLE ops (
    space    bytea  NOT NULL,
    seq      bigint NOT NULL,
    ordinal  bigint NOT NULL,
    counter  bigint NOT NULL,
    replica  bytea  NOT NULL,
    node     bytea  NOT NULL,
    manifest bytea,
    device   bytea,
    data     bytea
);

-- Each condition holds for every row, and keeps the other lookups from straying to that index.
CREATE UNIQUE INDEX ops_in_order ON ops (space, seq, ordinal) WHERE ordinal >= 0;
CREATE UNIQUE INDEX ops_by_id ON ops (counter, replica, space) WHERE counter IS NOT NULL;
CREATE INDEX ops_by_node ON ops (node, space, seq, ordinal) WHERE node IS NOT NULL;

CREATE TABLE frontiers (
    space bytea  NOT NULL,
    seq   bigint NOT NULL,
    data  bytea  NOT NULL,
    PRIMARY KEY (space, seq)
);
