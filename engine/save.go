package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// unsaved is what the next save must cover, beside the trees' own rows.
type unsaved struct {
	journal     bool
	detached    bool                // a file has been parted from its node
	left        map[core.Place]bool // which the saved state may still give to the nodes that had them
	folderMoved bool                // by the user, which leaves no trace of the place that it had
	files       []FileChunks
	folders     map[core.Path]bool // whose entries must be durable before the state says so
}

func (e *Engine) needsFlush(folders ...core.Path) {
	if e.unsaved.folders == nil {
		e.unsaved.folders = map[core.Path]bool{}
	}
	for _, folder := range folders {
		e.unsaved.folders[folder] = true
	}
}

// needsNameFlush makes sure of the name that a node has here, or has just lost.
func (e *Engine) needsNameFlush(id core.NodeID) {
	for above, local := range e.trees.LastSeen(id) {
		if local.Parent == e.Root || e.trees.Local.Has(local.Parent) {
			folder, _ := e.trees.LocalPath(above).Split()
			e.needsFlush(folder)
			return
		}
	}
}

func (e *Engine) saveIfChanged(ctx context.Context) error {
	if !e.unsaved.journal && !e.trees.AgreementUnsaved() && !e.trees.SightingsUnsaved() {
		return nil
	}
	return e.save(ctx)
}

// save makes the disk durable and then the state, so that the state never says
// more than a power cut would leave true.
func (e *Engine) save(ctx context.Context) error {
	rows, lostFiles := e.trees.Unsaved()
	update := Update{Rows: rows, Journal: e.journal, Files: slices.Clip(e.unsaved.files)}
	for _, file := range lostFiles {
		update.Files = append(update.Files, FileChunks{File: file})
	}
	if len(rows.Synced) > 0 || e.journal.Commit != nil || len(e.journal.Removals) > 0 {
		if update.Journal.Stamp++; e.journal.Stamp == 0 {
			// No two folders count through the same numbers.
			update.Journal.Stamp = e.randomNumber()
			e.needsFlush(names.Private)
		}
		if err := e.writeNumber(stampPath, update.Journal.Stamp); err != nil {
			return err
		}
		e.needsFlush(stampPath)
	}
	if err := e.Disk.Flush(slices.Sorted(maps.Keys(e.unsaved.folders))); err != nil {
		return fmt.Errorf("flush the synced folder: %w", err)
	}
	if err := e.State.Save(ctx, update); err != nil {
		return err
	}
	e.journal.Stamp, e.unsaved = update.Journal.Stamp, unsaved{}
	e.trees.MarkSaved()
	return nil
}
