package blobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// restTimeout bounds the look at the rest of a damaged pack, which pages through the space's index.
const restTimeout = 5 * time.Second

// flag records damage, so that an agent that has the bytes sends them again.
// At most left bytes of the entries' pack remain.
func (d *Download) flag(ctx context.Context, entries []core.BlobEntry, left int64, cause error) error {
	if err := d.setDamaged(ctx, entries); err != nil {
		return &DamageError{entries[0], fmt.Errorf("%w, and flagging it failed: %w", cause, err)}
	}
	if !entries[0].Damaged {
		_ = d.flagRest(ctx, entries[0].Pack, left) // What it misses, a later read finds.
	}
	return &DamageError{entries[0], cause}
}

func (d *Download) setDamaged(ctx context.Context, entries []core.BlobEntry) error {
	for some := range slices.Chunk(entries, core.MaxRecords) {
		if err := d.store.index.SetDamaged(ctx, d.space, some, true); err != nil {
			return err
		}
	}
	return nil
}

// flagRest checks the other blobs of a damaged pack, so that one round of repair is enough.
func (d *Download) flagRest(ctx context.Context, pack core.PackID, left int64) error {
	reading, cancel := context.WithTimeout(ctx, restTimeout)
	defer cancel()
	entries, err := d.unflagged(reading, pack)
	if err != nil {
		return err
	}
	var lost, within []core.BlobEntry
	for _, entry := range entries {
		if entry.Offset+entry.Length > left {
			lost = append(lost, entry)
		} else {
			within = append(within, entry)
		}
	}
	rest, err := d.store.plan(d.space, within, d.gone)
	if err != nil {
		return err
	}
	buf, giveBack := d.store.buffers.get(rest.Memory)
	defer giveBack()
	for _, r := range rest.runs {
		if d.store.backend.Get(reading, PackKey(pack), r.start(), buf[:r.end()-r.start()]) != nil {
			break // That proves nothing of the bytes.
		}
		for _, entry := range r {
			if _, err := CheckStored(entry.ID, buf[entry.Offset-r.start():][:entry.Length]); err != nil {
				lost = append(lost, entry)
			}
		}
	}
	return d.setDamaged(ctx, lost)
}

// unflagged asks the index for a pack's entries, since its own list of them may be damaged too.
func (d *Download) unflagged(ctx context.Context, pack core.PackID) (entries []core.BlobEntry, _ error) {
	for _, kind := range Kinds {
		for query := (core.BlobQuery{Kind: kind, Limit: core.MaxRecords}); ; {
			page, err := d.store.index.ListBlobs(ctx, d.space, query)
			if err != nil {
				return nil, err
			}
			if len(page) == 0 {
				break
			}
			for _, blob := range page {
				if blob.Pack == pack && !blob.Damaged {
					entries = append(entries, blob.BlobEntry)
				}
			}
			query.After = page[len(page)-1].ID
		}
	}
	return entries, nil
}
