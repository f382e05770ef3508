// Package paged reads a store's long lists a page at a time.
package paged

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

// Reader calls a function for each record of a list, in the list's order. That function
// may use the store, and its error ends the list.
type Reader struct {
	Store core.MetaStore
	// Read, if set, is told the length of each page once it has been dealt with.
	Read func(records int)
}

// Commits lists a space's commits.
func (r Reader) Commits(ctx context.Context, space core.SpaceID, use func(core.CommitRecord) error) error {
	return each(r, use, func(last core.CommitRecord) ([]core.CommitRecord, error) {
		return r.Store.ListCommits(ctx, space, last.Seq, core.MaxRecords)
	})
}

// History lists every recorded state in a space.
func (r Reader) History(ctx context.Context, space core.SpaceID, use func(core.Node) error) error {
	return each(r, use, func(last core.Node) ([]core.Node, error) {
		return r.Store.ListHistory(ctx, space, last.StateKey(), core.MaxRecords)
	})
}

// Ops lists a live space's log.
func (r Reader) Ops(ctx context.Context, space core.SpaceID, use func(core.LoggedOp) error) error {
	return each(r, use, func(last core.LoggedOp) ([]core.LoggedOp, error) {
		return r.Store.ListOps(ctx, space, last.Cursor(), core.MaxRecords)
	})
}

// Blobs lists a space's blobs of the given kinds.
func (r Reader) Blobs(ctx context.Context, space core.SpaceID, kinds []core.BlobKind, use func(core.BlobRecord) error) error {
	for _, kind := range kinds {
		err := each(r, use, func(last core.BlobRecord) ([]core.BlobRecord, error) {
			return r.Store.ListBlobs(ctx, space, core.BlobQuery{Kind: kind, After: last.ID, Limit: core.MaxRecords})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Packs lists the packs of all spaces.
func (r Reader) Packs(ctx context.Context, use func(core.PackRecord) error) error {
	return each(r, use, func(last core.PackRecord) ([]core.PackRecord, error) {
		return r.Store.ListPacks(ctx, last.ID, core.MaxRecords)
	})
}

// each ends only at an empty page: to take a short one for the last could hide a reference.
func each[R any](r Reader, use func(R) error, after func(last R) ([]R, error)) error {
	var last R
	for {
		page, err := after(last)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, last = range page {
			if err := use(last); err != nil {
				return err
			}
		}
		if r.Read != nil {
			r.Read(len(page))
		}
	}
}
