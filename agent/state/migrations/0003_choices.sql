-- +goose Up

-- The nodes that are pinned or cloud-only.
CREATE TABLE choices (id BLOB PRIMARY KEY, choice INTEGER NOT NULL) STRICT, WITHOUT ROWID;
