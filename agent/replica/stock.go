package replica

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// stock is content to fetch before it is needed: the texts on this disk, so that an
// edit made offline still merges, or all of a hydrated replica's.
type stock struct {
	all   bool
	upTo  int64 // in the feed
	files []stocked
}

// unstocked returns the files that have changed since the last time, and are not whole in the cache.
func (s *store) unstocked() stock {
	wanted := stock{all: s.Hydrated, upTo: s.Head.Seq}
	for _, r := range s.rows(`NOT deleted AND revision NOT NULL AND seq > ?`, s.Stocked) {
		if !wanted.all && !s.Merges.Match(r.Name) {
			continue
		}
		if c := s.revisionIn(r.revision).Content; s.err == nil && (wanted.all || c.Size <= weave.MaxBytes) {
			if _, whole := s.content(c.Manifest); !whole {
				wanted.files = append(wanted.files, stocked{r.id, c.Manifest})
			}
		}
	}
	return wanted
}

type stocked struct {
	node     core.NodeID
	manifest core.BlobID
}

func (r *Replica) restock(ctx context.Context, wanted stock, inUse usage) error {
	if wanted.upTo == 0 {
		return nil
	}
	if wanted.all {
		if err := r.fetchLog(ctx); err != nil {
			return err
		}
	} else if len(wanted.files) > 0 {
		wanted.upTo = min(wanted.upTo, inUse.seen.Seq)
	}
	var files manifest.Manifest
	for _, f := range wanted.files {
		if _, onDisk := inUse.files[f.node]; onDisk || wanted.all {
			files = append(files, manifest.Chunk{ID: f.manifest})
		}
	}
	for some := range slices.Chunk(idsOf(files), api.MaxCommitOps) {
		// A text that the server has lost is only not merged, but a hydrated replica must be whole.
		if err := r.fetchFiles(ctx, some); err != nil && (wanted.all || !isGone(err)) {
			return err
		}
	}
	return r.with(ctx, lazily, func(s *store) error {
		if s.Hydrated == wanted.all {
			s.Stocked = wanted.upTo
		}
		return nil
	})
}

func (r *Replica) fetchFiles(ctx context.Context, files []core.BlobID) error {
	var chunks manifest.Manifest
	err := r.Download(ctx, core.BlobManifest, files, func(blob core.Blob) error {
		some, err := manifest.Decode(blob.Data)
		chunks = append(chunks, some...)
		return err
	})
	for err == nil && len(chunks) > 0 {
		var lacking manifest.Manifest
		var blobs []core.Blob
		err = r.with(ctx, lazily, func(s *store) error {
			for size := 0; len(chunks) > 0 && size < batchBytes; chunks = chunks[1:] {
				if _, cached := s.entry(chunks[0].ID); !cached {
					lacking, size = append(lacking, chunks[0]), size+int(chunks[0].Size)
				}
			}
			return nil
		})
		if err == nil {
			blobs, err = r.fetch(ctx, core.BlobChunk, idsOf(lacking))
		}
		if err == nil {
			err = r.keep(ctx, fromServer, blobs)
		}
	}
	return err
}

func (r *Replica) fetchLog(ctx context.Context) error {
	for page := []api.LoggedOp(nil); ; {
		last := api.LoggedOp{}
		err := r.with(ctx, lazily, func(s *store) error {
			for _, op := range page {
				s.exec(`REPLACE INTO log VALUES (?, ?, ?)`, op.Seq, op.Index, op.Data)
			}
			s.row(`SELECT seq, n FROM log ORDER BY seq DESC, n DESC LIMIT 1`, nil, &last.Seq, &last.Index)
			return nil
		})
		if err != nil {
			return err
		}
		if page, err = r.config.Server.Log(ctx, last.Seq, last.Index); err != nil || len(page) == 0 {
			return err
		}
	}
}

// Hydrate fetches the whole log and all current content. From then on they are kept and
// topped up, and any amount may be recorded offline.
func (r *Replica) Hydrate(ctx context.Context) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	// It is marked first, so that nothing that it fetches is evicted. If it is cut short, upkeep goes on with it.
	err := r.with(ctx, flushed, func(s *store) error {
		s.Hydrated, s.Stocked = true, 0
		return nil
	})
	if err != nil {
		return err
	}
	return r.Flush(ctx)
}
