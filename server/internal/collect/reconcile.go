package collect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
)

// Reconcile flags as damaged the blobs whose packs the blob store lacks, or has cut short.
// They then count as missing, so agents that have them send them again. It returns how many
// packs that is. The entries are read last, so a pack that a collector deleted meanwhile has none.
func Reconcile(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, mark blobs.Mark) (int, error) {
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
		return 0, fmt.Errorf("list packs: %w", err)
	}
	listed, err := listObjects(ctx, backend)
	if err != nil {
		return 0, err
	}
	// A store that has gone away as a whole has lost nothing.
	if err := mark.CheckBackend(ctx, backend); err != nil {
		return 0, err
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
	inUse := map[core.PackID]bool{}
	for _, space := range slices.SortedFunc(maps.Keys(spaces), core.SpaceID.Compare) {
		if err := flagLost(ctx, lists, space, left, inUse); err != nil {
			return 0, fmt.Errorf("flag what the blob store lacks: %w", err)
		}
	}
	return len(inUse), nil
}

// flagLost is given how many bytes are left of each pack that is not whole.
// It adds to inUse those that lack a blob.
func flagLost(ctx context.Context, lists paged.Reader, space core.SpaceID, left map[core.PackID]int64, inUse map[core.PackID]bool) error {
	var lost []core.BlobEntry
	flush := func() error {
		defer func() { lost = nil }()
		return lists.Store.SetDamaged(ctx, space, lost, true)
	}
	err := lists.Blobs(ctx, space, blobs.Kinds, func(blob core.BlobRecord) error {
		if size, short := left[blob.Pack]; short && blob.Offset+blob.Length > size {
			if inUse[blob.Pack] = true; !blob.Damaged {
				lost = append(lost, blob.BlobEntry)
			}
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
