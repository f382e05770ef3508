package replica

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// uploadGrace is how long an upload is kept for the commit that is to follow it.
const uploadGrace = 10 * time.Minute

// overfull leaves some slack above what is pinned, so that each new blob does not start a search for room.
func (s *store) overfull() bool {
	return s.cacheBytes() > max(s.config.Limits.CacheBytes, s.unevictable+s.unevictable/8)
}

func (s *store) graceEnd() int64 { return s.config.Now().Add(-uploadGrace).UnixNano() }

// hasOrphans reports whether an upload has waited in vain for its commit, provided that the outbox is empty.
func (s *store) hasOrphans() bool {
	return s.cached[onlyHere] > 0 && s.number(`SELECT 1 FROM blobs WHERE origin = ? AND used < ? LIMIT 1`, onlyHere, s.graceEnd()) != 0
}

// pinned returns the files that cannot be fetched again, or are needed while the server cannot be reached.
func (s *store) pinned(u usage) map[core.BlobID]bool {
	files := map[core.BlobID]bool{}
	for file := range s.ops.Manifests() {
		files[file] = true
	}
	// That leaves the merges, and the texts that they are made of.
	for node := range s.ops.Nodes() {
		if !s.Hydrated && len(node.Revision.Heads) == 1 {
			delete(files, node.Revision.Manifest)
		}
	}
	for _, op := range s.outbox {
		if op.Content != nil {
			files[op.Content.Manifest] = true
		}
	}
	for _, v := range s.stranded() {
		files[v.manifest] = true
	}
	for _, f := range u.files {
		if f.small && s.Merges.Match(f.name) {
			files[f.manifest] = true
		}
	}
	// The engine may have landed or saved these since it last saved its state.
	for _, r := range s.rows(`NOT deleted AND seq >= ?`, u.seen.Seq) {
		if c := s.revisionIn(r.revision).Content; c != nil && c.Size <= weave.MaxBytes && s.Merges.Match(r.Name) {
			files[c.Manifest] = true
		}
	}
	for _, e := range s.entries(`kind = ? AND origin = ? AND used >= ?`, core.BlobManifest, onlyHere, s.graceEnd()) {
		files[e.id] = true
	}
	return files
}

// evict drops the uploads that no commit came for, and then the least recently used until there is room.
func (s *store) evict(u usage) {
	if !s.overfull() && !s.hasOrphans() {
		return
	}
	pinned := map[core.BlobID]bool{}
	for file := range s.pinned(u) {
		parts, _ := s.content(file)
		for _, e := range parts {
			pinned[e.id] = true
		}
	}
	limit, graceEnd := s.config.Limits.CacheBytes, s.graceEnd()
	for _, e := range s.entries(`TRUE ORDER BY used, key`) {
		switch {
		case e.origin != onlyHere:
			if !pinned[e.id] && s.cacheBytes() > limit-limit/8 {
				s.drop(e)
			}
		case e.used >= graceEnd:
		case !pinned[e.id]:
			s.drop(e)
		case len(s.outbox) == 0:
			s.mark(e, mergedHere) // it was read again, and the tree had it already
		}
	}
	s.unevictable = s.cacheBytes()
}

// dropManifests has a commit that needs one of them ask for its file to be read again.
func (s *store) dropManifests(manifests []entry) {
	keep := map[core.BlobID]bool{}
	for _, v := range s.stranded() {
		keep[v.manifest] = true
	}
	for _, u := range s.outbox {
		if u.Content != nil {
			keep[u.Content.Manifest] = true
		}
	}
	for _, e := range manifests {
		if !keep[e.id] {
			s.drop(e)
			keep[e.id] = true // it may be listed twice
		}
	}
}
