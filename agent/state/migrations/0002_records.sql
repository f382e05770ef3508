-- +goose Up

-- A node's value in a tree is one record, laid out as record.go says. Columns
-- cost more to write and read than all else that the agent does for a small file.
ALTER TABLE remote RENAME TO wide;
CREATE TABLE remote (id BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO remote SELECT id, unhex(
    hex(parent) || hex(ifnull(manifest, zeroblob(32))) || hex(revision) ||
    printf('%016x%016x%02x', size, mtime, exec) || hex(name)) FROM wide;
DROP TABLE wide;

ALTER TABLE synced RENAME TO wide;
CREATE TABLE synced (id BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO synced SELECT id, unhex(
    hex(parent) || hex(ifnull(manifest, zeroblob(32))) || hex(revision) ||
    printf('%016x%016x%02x', size, mtime, exec) || hex(name)) FROM wide;
DROP TABLE wide;

ALTER TABLE local RENAME TO wide;
CREATE TABLE local (id BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO local SELECT id, unhex(
    hex(parent) || hex(ifnull(manifest, zeroblob(32))) ||
    printf('%016x%016x%016x%016x%08x', file_id, size, mtime, ctime, perm) ||
    printf('%02x%02x%02x%02x%02x', type, mount, lacks, racy, unknown) || hex(name)) FROM wide;
DROP TABLE wide;
