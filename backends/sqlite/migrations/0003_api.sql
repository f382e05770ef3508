-- +goose Up

-- A device with a scope is a token.
ALTER TABLE devices ADD COLUMN scope TEXT NOT NULL DEFAULT '';
ALTER TABLE devices ADD COLUMN scope_space BLOB;
ALTER TABLE devices ADD COLUMN expires INTEGER;

CREATE TABLE ssh_keys (
    owner   BLOB    NOT NULL REFERENCES users (id),
    hash    BLOB    NOT NULL,
    public  BLOB    NOT NULL,
    name    TEXT    NOT NULL,
    created INTEGER NOT NULL,
    PRIMARY KEY (owner, hash)
) STRICT, WITHOUT ROWID;

-- Its rows may be large, so they lie apart from the key.
CREATE TABLE receipts (
    space   BLOB    NOT NULL REFERENCES spaces (id),
    id      BLOB    NOT NULL,
    request BLOB    NOT NULL,
    expires INTEGER NOT NULL,
    answer  BLOB,
    UNIQUE (space, id)
) STRICT;

CREATE INDEX receipts_by_expiry ON receipts (space, expires);

-- What each folder has ever held, by name.
CREATE INDEX history_by_place ON history (space, parent, name, seq) WHERE NOT deleted;

INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('history', 'history_by_place', '10000000 1000000 10000 10 1'),
    ('receipts', 'sqlite_autoindex_receipts_1', '1000000 100000 1'),
    ('receipts', 'receipts_by_expiry', '1000000 100000 1');
ANALYZE sqlite_schema;
