package past

import (
	"context"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// unshownSaves returns, for the Seq of each of a file's states, what authors saved from then
// until the next and the file never showed: a side of a merge, a save that was replaced within
// its commit, or one that became a conflict copy. Each is that state with the save's Version and
// time, newest first. Only a live space has any, and only for as long as it keeps their bytes.
func (r Reader) unshownSaves(ctx context.Context, newestFirst []core.Node, last int64) (map[int64][]core.Node, error) {
	if !r.space.Live() || newestFirst[0].Kind != core.KindFile {
		return nil, nil
	}
	shown := map[core.VersionID]bool{}
	for _, state := range newestFirst {
		shown[state.Version.ID] = true
	}
	saves, then := map[int64][]core.Node{}, len(newestFirst)-1
	err := r.eachKeptSave(ctx, newestFirst[0].ID, last, func(logged core.LoggedOp, saved *oplog.Content) error {
		if shown[saved.Version] {
			return nil
		}
		shown[saved.Version] = true
		for then > 0 && newestFirst[then-1].Seq <= logged.Seq {
			then--
		}
		save := newestFirst[then]
		commit, err := r.commit(ctx, logged.Seq)
		save.Changed, save.Version = commit.Time, core.Version{
			ID: saved.Version, Manifest: saved.Manifest, Size: saved.Size, ModTime: saved.ModTime, Exec: saved.Exec, Device: logged.Device,
		}
		saves[save.Seq] = append(saves[save.Seq], save)
		return err
	})
	for _, oldestFirst := range saves {
		slices.Reverse(oldestFirst)
	}
	return saves, err
}

// eachKeptSave visits a file's ops, up to the commit numbered last, whose content the space still has.
func (r Reader) eachKeptSave(ctx context.Context, file core.NodeID, last int64, visit func(core.LoggedOp, *oplog.Content) error) error {
	for after := (core.OpCursor{}); after.Seq <= last; {
		page, err := r.store.NodeOps(ctx, r.space.ID, file, after, core.MaxRecords)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].Cursor()
		kept, err := r.keptContents(ctx, page)
		if err != nil {
			return err
		}
		for _, logged := range page {
			if logged.Seq > last || !kept[logged.Manifest] {
				continue
			}
			op, err := oplog.Decode(logged.Data)
			if err != nil || op.Content == nil {
				return fmt.Errorf("op %d of commit %d in the log of %s is damaged", logged.Index, logged.Seq, r.space.Name)
			}
			if err := visit(logged, op.Content); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Reader) keptContents(ctx context.Context, ops []core.LoggedOp) (map[core.BlobID]bool, error) {
	manifests := make([]core.BlobID, len(ops))
	for i, op := range ops {
		manifests[i] = op.Manifest
	}
	found, err := r.store.FindBlobs(ctx, r.space.ID, core.BlobManifest, manifests)
	kept := make(map[core.BlobID]bool, len(found))
	for _, entry := range found {
		kept[entry.ID] = true
	}
	return kept, err
}
