package state

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

func prefix(id core.BlobID) int64 { return int64(binary.BigEndian.Uint64(id[:])) }

// mostUnwritten is how many small files' chunks may be known only in memory.
const mostUnwritten = 30_000

// unwritten holds back what is learnt of many small files at once. Their keys are
// random, so written as they come, each would cost two pages of a large index.
// A crash loses them, and then only a copy of one is fetched that need not have been.
type unwritten struct {
	files []engine.FileChunks
	spots map[core.BlobID]core.FileID
}

// due takes in a save's files, and returns those that are to be written with it.
func (u *unwritten) due(files []engine.FileChunks) []engine.FileChunks {
	const bulk = 100
	large := func(file engine.FileChunks) bool { return len(file.Chunks) > 1 }
	if len(files) > 0 && len(files) < bulk || len(u.files) > mostUnwritten || slices.ContainsFunc(files, large) {
		files, *u = append(u.files, files...), unwritten{}
		return files
	}
	if u.spots == nil {
		u.spots = map[core.BlobID]core.FileID{}
	}
	u.files = append(u.files, files...)
	for _, file := range files {
		for _, chunk := range file.Chunks {
			u.spots[chunk.ID] = file.File
		}
	}
	return nil
}

func (w *writer) chunks(files []engine.FileChunks) {
	latest := make(map[core.FileID]int, len(files))
	remove := w.bulk(`DELETE FROM chunks WHERE file_id IN (%s)`, `?`)
	for i, file := range files {
		latest[file.File] = i
		remove.add(int64(file.File))
	}
	remove.end()
	put := w.bulk(`INSERT INTO chunks VALUES %s`, `(?, ?, ?)`)
	for i, file := range files {
		if latest[file.File] != i {
			continue
		}
		var offset int64
		for _, chunk := range file.Chunks {
			put.add(int64(file.File), offset, prefix(chunk.ID))
			offset += int64(chunk.Size)
		}
	}
	put.end()
}

// FindChunks implements [engine.State].
func (d *DB) FindChunks(ctx context.Context, ids []core.BlobID) (map[core.BlobID]engine.ChunkSpot, error) {
	prefixes := make([]int64, len(ids))
	for i, id := range ids {
		prefixes[i] = prefix(id)
	}
	list, err := json.Marshal(prefixes)
	if err != nil {
		return nil, err
	}
	// One holder of each is enough, however many files share a chunk.
	const query = `
		SELECT wanted.key, chunks.file_id, chunks.offset
		FROM json_each(?) AS wanted CROSS JOIN chunks
		ON (chunks.file_id, chunks.offset) = (SELECT file_id, offset FROM chunks WHERE prefix = wanted.value LIMIT 1)`
	found := map[core.BlobID]engine.ChunkSpot{}
	l := loader{ctx: context.WithoutCancel(ctx), db: d.db}
	l.each(query, func(r *sql.Rows) error {
		var i, file, offset int64
		err := r.Scan(&i, &file, &offset)
		found[ids[i]] = engine.ChunkSpot{File: core.FileID(file), Offset: offset}
		return err
	}, string(list))
	for _, id := range ids {
		if file, known := d.unwritten.spots[id]; known {
			found[id] = engine.ChunkSpot{File: file}
		}
	}
	return found, l.err
}
