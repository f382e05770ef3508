package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/server"
)

// onUpkeep does what an admin or a failing disk does to the server.
func (s *script) onUpkeep(verb string, args []string) (known bool) {
	h := s.host
	switch verb {
	case "quota":
		must(h.write(func(meta core.MetaStore) error { return meta.SetQuota(s.ctx, h.space.ID, int64(number(args[0]))) }))
	case "storage":
		h.crash()
		h.storage = int64(number(args[0]))
		h.start()
	case "gc":
		time.Sleep(time.Millisecond) // what happened in this very instant is not yet past
		_, err := server.Collect(s.ctx, h.meta, h.blobs, server.CollectOptions{})
		must(err)
	case "rot":
		s.loseAllBlobs()
	default:
		return false
	}
	return true
}

// loseAllBlobs leaves the server as `verify` does once every pack is gone.
func (s *script) loseAllBlobs() {
	h := s.host
	for object, err := range h.blobs.List(s.ctx, "packs/") {
		must(err)
		must(h.blobs.Delete(s.ctx, object.Key))
	}
	for _, kind := range []core.BlobKind{core.BlobChunk, core.BlobManifest} {
		blobs, err := h.meta.ListBlobs(s.ctx, h.space.ID, core.BlobQuery{Kind: kind, Limit: core.MaxRecords})
		must(err)
		for _, blob := range blobs {
			must(h.meta.SetDamaged(s.ctx, h.space.ID, []core.BlobEntry{blob.BlobEntry}, true))
		}
	}
}

// forgetChunks empties the agent's index of chunks.
func (a *actor) forgetChunks() {
	rows, journal, err := a.state.Load(a.w.ctx)
	must(err)
	for _, row := range rows.Local {
		must(a.state.Save(a.w.ctx, engine.Update{Journal: journal, Files: []engine.FileChunks{{File: row.Value.Stat.ID}}}))
	}
}

// wantNoCall demands that none of the agent's calls had a label that starts with the words.
func (a *actor) wantNoCall(words []string) {
	start := strings.Join(words, " ") + " "
	if i := slices.IndexFunc(a.calls, func(label string) bool { return strings.HasPrefix(label+" ", start) }); i >= 0 {
		fail("it came to %q", a.calls[i])
	}
}
