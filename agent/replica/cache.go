package replica

import (
	"database/sql"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// origin is how a blob came into the cache. The numbers are stored.
type origin int

const (
	fromServer origin = 0 // or has been sent there since
	onlyHere   origin = 1
	mergedHere origin = 2 // the server may have merged other heads
	origins           = 3
)

// useGrain keeps a blob that is read again and again from being written about as often.
const useGrain = time.Minute

// entry is a blob in the cache, without its bytes.
type entry struct {
	key    int64
	id     core.BlobID
	kind   core.BlobKind
	size   int64
	origin origin
	used   int64 // nanoseconds since 1970
}

func (s *store) entries(where string, args ...any) (all []entry) {
	var e entry
	s.each(`SELECT key, id, kind, size, origin, used FROM blobs WHERE `+where, args,
		[]any{&e.key, fixed(e.id[:]), &e.kind, &e.size, &e.origin, &e.used}, func() { all = append(all, e) })
	return all
}

func (s *store) entry(id core.BlobID) (e entry, cached bool) {
	if found := s.entries(`id = ?`, id[:]); len(found) > 0 {
		return found[0], true
	}
	return e, false
}

func (s *store) measureCache() {
	s.cached = [origins]int64{}
	for o := range s.cached {
		s.cached[o] = s.number(`SELECT sum(size) FROM blobs WHERE origin = ?`, o)
	}
}

func (s *store) cacheBytes() int64 {
	return s.cached[fromServer] + s.cached[onlyHere] + s.cached[mergedHere]
}

// put takes blobs that have been checked. An upload counts as only here even if the server once had it.
func (s *store) put(from origin, blobs ...core.Blob) {
	now := s.config.Now().UnixNano()
	for _, blob := range blobs {
		if e, cached := s.entry(blob.ID); !cached {
			s.exec(`INSERT INTO blobs VALUES (NULL, ?, ?, ?, ?, ?)`, blob.ID[:], blob.Kind, len(blob.Data), from, now)
			s.exec(`INSERT INTO bytes VALUES (last_insert_rowid(), ?)`, blob.Data)
			s.cached[from] += int64(len(blob.Data))
		} else if from == mergedHere {
			s.mark(e, e.origin)
		} else {
			s.mark(e, from)
		}
	}
}

// mark notes a use, and where the blob is known to be.
func (s *store) mark(e entry, from origin) {
	s.exec(`UPDATE blobs SET origin = ?, used = ? WHERE key = ?`, from, s.config.Now().UnixNano(), e.key)
	s.cached[e.origin] -= e.size
	s.cached[from] += e.size
}

func (s *store) drop(e entry) {
	s.exec(`DELETE FROM blobs WHERE key = ?`, e.key)
	s.exec(`DELETE FROM bytes WHERE key = ?`, e.key)
	s.cached[e.origin] -= e.size
}

// bytes drops a blob that is damaged.
func (s *store) bytes(e entry) (data []byte, intact bool) {
	var stored sql.Null[[]byte]
	s.row(`SELECT data FROM bytes WHERE key = ?`, []any{e.key}, &stored)
	if intact = core.HashBlob(stored.V) == e.id; !intact && s.err == nil {
		s.config.Log.Warn("dropped a damaged blob from the cache", "blob", e.id)
		s.drop(e)
	}
	return stored.V, intact
}

// get counts as a use.
func (s *store) get(id core.BlobID) (data []byte, cached bool) {
	e, cached := s.entry(id)
	if !cached {
		return nil, false
	}
	if data, cached = s.bytes(e); cached && s.config.Now().Sub(time.Unix(0, e.used)) >= useGrain {
		s.mark(e, e.origin)
	}
	return data, cached
}

func (s *store) manifest(id core.BlobID) (chunks manifest.Manifest, cached bool) {
	data, cached := s.get(id)
	if !cached {
		return nil, false
	}
	chunks, err := manifest.Decode(data)
	return chunks, err == nil
}

// content returns what the cache has of a file, its manifest last, and whether that is all. It is no use of them.
func (s *store) content(file core.BlobID) (parts []entry, whole bool) {
	last, cached := s.entry(file)
	if !cached {
		return nil, false
	}
	data, intact := s.bytes(last)
	chunks, err := manifest.Decode(data)
	if !intact || err != nil {
		return nil, false
	}
	ids := idsOf(chunks)
	for _, id := range ids {
		if e, cached := s.entry(id); cached {
			e.kind = core.BlobChunk
			parts = append(parts, e)
		}
	}
	last.kind = core.BlobManifest // the same bytes may have come as the other kind
	return append(parts, last), len(parts) == len(ids)
}
