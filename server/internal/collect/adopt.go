package collect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
)

// Reconcile flags as damaged the blobs whose packs the blob store lacks, or has cut short.
// They then count as missing, so agents that have them send them again.
func Reconcile(ctx context.Context, meta core.MetaStore, backend core.BlobBackend) error {
	// The records first, since a pack is put before it is indexed.
	lists := paged.Reader{Store: meta}
	var indexed []core.Pack
	err := lists.Packs(ctx, func(record core.PackRecord) error {
		if record.State == core.PackIndexed {
			indexed = append(indexed, record.Pack)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("list packs: %w", err)
	}
	listed, err := listObjects(ctx, backend)
	if err != nil {
		return err
	}
	left, spaces := map[core.PackID]int64{}, map[core.SpaceID]bool{}
	for _, p := range indexed {
		var size int64
		if i, stored := listed.find(p.ID); stored {
			size = listed[i].size
		}
		if size < p.Size {
			left[p.ID], spaces[p.Space] = size, true
		}
	}
	for _, space := range slices.SortedFunc(maps.Keys(spaces), core.SpaceID.Compare) {
		if err := flagLost(ctx, lists, space, left); err != nil {
			return fmt.Errorf("flag what the blob store lacks: %w", err)
		}
	}
	return nil
}

// flagLost is given how many bytes are left of each pack that is not whole.
func flagLost(ctx context.Context, lists paged.Reader, space core.SpaceID, left map[core.PackID]int64) error {
	var lost []core.BlobEntry
	flush := func() error {
		defer func() { lost = nil }()
		return lists.Store.SetDamaged(ctx, space, lost, true)
	}
	err := lists.Blobs(ctx, space, bothKinds, func(blob core.BlobRecord) error {
		if size, short := left[blob.Pack]; short && !blob.Damaged && blob.Offset+blob.Length > size {
			lost = append(lost, blob.BlobEntry)
		}
		if len(lost) < core.MaxRecords {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// Adopt declares the database the right one for the blob store. The packs that it does not
// know become garbage, and any other database is stale from here on.
func Adopt(ctx context.Context, meta core.MetaStore, backend core.BlobBackend) error {
	stored, err := blobs.ReadGeneration(ctx, backend)
	if err != nil {
		return err
	}
	if err := Reconcile(ctx, meta, backend); err != nil {
		return err
	}
	_, strays, err := compare(ctx, paged.Reader{Store: meta}, backend)
	if err != nil {
		return err
	}
	if err := recordRetired(ctx, meta, strays); err != nil {
		return fmt.Errorf("record unknown packs: %w", err)
	}
	// On a full disk the database is ahead, which is allowed, until gc has made room.
	if err := raiseGeneration(ctx, meta, backend, stored); !errors.Is(err, core.ErrNoSpace) {
		return err
	}
	return meta.RaiseGeneration(ctx, stored)
}

// recordRetired books the packs to any one space, since retired ones count against none.
func recordRetired(ctx context.Context, meta core.MetaStore, strays []object) error {
	if len(strays) == 0 {
		return nil
	}
	spaces, err := meta.Spaces(ctx)
	if err != nil {
		return err
	}
	if len(spaces) == 0 {
		return errors.New("the database is empty; restore it, or correct [meta]")
	}
	for _, stray := range strays {
		err := meta.BeginPack(ctx, core.Pack{ID: stray.id, Space: spaces[0].ID, Size: stray.size, Created: time.Now()})
		if err != nil && !errors.Is(err, core.ErrExists) {
			return err
		}
		if _, err := meta.RetirePacks(ctx, []core.PackID{stray.id}, core.PackPending); err != nil {
			return err
		}
	}
	return nil
}
