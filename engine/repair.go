package engine

import (
	"context"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// repair gives the server back the blobs that it has lost and this disk has.
// No file is read unless it is known to have held one.
type repair struct {
	wanted, running bool
	// restUntil follows a try that mended nothing.
	restUntil time.Time
}

// startRepair waits for the uploads, since only files that have been read are known to hold anything.
func (e *Engine) startRepair() {
	r := &e.repair
	if !r.wanted || r.running || e.transfers.sending() {
		return
	}
	r.wanted, r.running = false, true
	e.jobs.spawn(func(ctx context.Context) func() error {
		var manifests []api.DamagedBlob
		chunks, err := e.listDamaged(ctx, core.BlobChunk)
		if err == nil {
			manifests, err = e.listDamaged(ctx, core.BlobManifest)
		}
		return func() error {
			if err == nil {
				err = e.mend(ctx, chunks, manifests)
			}
			if err != nil {
				return e.endRepair(0, err)
			}
			return nil
		}
	})
}

func (e *Engine) listDamaged(ctx context.Context, kind core.BlobKind) (all []api.DamagedBlob, err error) {
	for after := (core.BlobID{}); ; {
		page, err := e.Remote.Damaged(ctx, kind, after)
		if all, after = append(all, page.Blobs...), page.Next; err != nil || after.IsZero() {
			return all, err
		}
	}
}

// mend finds where the blobs are on this disk, and starts to send them.
func (e *Engine) mend(ctx context.Context, lostChunks, lostManifests []api.DamagedBlob) error {
	t := e.trees
	chunks := make(manifest.Manifest, len(lostChunks))
	// The index may lack a small file, but its manifest follows from its one chunk.
	alone := make([]core.BlobID, len(lostChunks))
	holders := map[core.BlobID][]core.NodeID{}
	for i, lost := range lostChunks {
		chunks[i] = manifest.Chunk{ID: lost.ID, Size: uint32(lost.Size)}
		alone[i] = core.HashBlob(chunks[i : i+1].Encode())
		holders[alone[i]] = nil
	}
	for _, lost := range lostManifests {
		holders[lost.ID] = nil
	}
	for _, id := range t.Local.IDs() {
		local := t.Local.Get(id)
		if ids, wanted := holders[local.Manifest]; wanted && local.Unknown == tree.Known && len(ids) < mostHolders {
			holders[local.Manifest] = append(ids, id)
		}
	}
	indexed, err := e.findChunks(ctx, []transfer.Target{{Manifest: chunks}})
	if err != nil {
		return err
	}
	copies := make([]transfer.Copies, len(chunks))
	for i, chunk := range chunks {
		copies[i].Chunk = chunk
		if spot, known := indexed[chunk.ID]; known {
			copies[i].Spots = append(copies[i].Spots, spot)
		}
		for _, id := range holders[alone[i]] {
			copies[i].Spots = append(copies[i].Spots, transfer.Spot{Path: t.LocalPath(id)})
		}
	}
	var files []transfer.Source
	for _, lost := range lostManifests {
		for _, id := range holders[lost.ID] {
			files = append(files, transfer.Source{Path: t.LocalPath(id), Stat: t.Local.Get(id).Stat})
		}
	}
	lane := e.transfers.queues[up][1].Lane
	e.jobs.spawn(func(ctx context.Context) func() error {
		mended, err := resend(ctx, lane, copies, files)
		return func() error { return e.endRepair(mended, err) }
	})
	return nil
}

// mostHolders is how many equal files are tried for one blob.
const mostHolders = 2

// resend sends chunks first, since a manifest is refused without them. It returns how many blobs it sent.
func resend(ctx context.Context, lane *transfer.Lane, chunks []transfer.Copies, files []transfer.Source) (int, error) {
	count, err := lane.Resend(ctx, chunks)
	if err != nil {
		return count, err
	}
	manifests := map[core.BlobID]bool{}
	for part := range slices.Chunk(files, jobFiles) {
		results, err := lane.Send(ctx, part)
		if err != nil {
			return count + len(manifests), err
		}
		for _, sent := range results {
			if sent.Err == nil {
				manifests[sent.ID] = true
			}
		}
	}
	return count + len(manifests), nil
}

// endRepair fails the round only if the server was not reached. Syncing matters more than a repair that it refuses.
func (e *Engine) endRepair(mended int, err error) error {
	r := &e.repair
	if r.running = false; err != nil && api.CodeOf(err) == "" {
		r.wanted = true
		return err
	}
	if err != nil {
		e.Log.Warn("cannot repair the server's damaged data for now", "error", err)
	}
	if mended == 0 {
		r.restUntil = e.Now().Add(maxRetry)
		return nil
	}
	e.Log.Info("repaired damaged data on the server", "blobs", mended)
	for _, id := range tree.SortedKeys(e.problems.byNode) {
		if api.CodeOf(e.problems.byNode[id].err) == api.CodeInternal {
			e.problems.clear(id)
			e.trees.Agenda.Add(id)
		}
	}
	return nil
}
