package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

const (
	// leastPendingLife lets a slow upload finish, however short the grace.
	leastPendingLife = time.Hour
	// latePuts is how long after that a pack's bytes may still turn up. Its record has to
	// stay until then, or they would look like another database's.
	latePuts = 7 * 24 * time.Hour

	// BackupLeases starts the name of each lease that keeps all packs from being deleted.
	BackupLeases = "backup/"
)

// pack is a pack's record, with what the run has found out about it.
type pack struct {
	core.PackRecord
	live     int64 // the bytes of the records in it that the index points at
	stored   bool  // the blob store has it
	whole    bool  // and listed it at its full size
	finished bool  // it was seen indexed, so no put of it is on its way
	damaged  bool  // one of its entries is flagged
	sparse   bool  // it is to be rewritten
}

func (c *collector) pack(id core.PackID) *pack {
	if i, found := slices.BinarySearchFunc(c.packs, id, func(p pack, id core.PackID) int { return p.ID.Compare(id) }); found {
		return &c.packs[i]
	}
	return nil
}

func idsOf(packs []*pack) []core.PackID {
	ids := make([]core.PackID, len(packs))
	for i, p := range packs {
		ids[i] = p.ID
	}
	return ids
}

func (c *collector) pendingLife() time.Duration { return max(c.Grace, leastPendingLife) }

// retireAbandoned retires the packs whose upload was cut short.
func (c *collector) retireAbandoned(ctx context.Context) error {
	var abandoned []*pack
	for i := range c.packs {
		if p := &c.packs[i]; p.State == core.PackPending && c.now.Sub(p.Created) > c.pendingLife() {
			abandoned = append(abandoned, p)
		}
	}
	return c.retire(ctx, abandoned, core.PackPending)
}

// sweepPacks retires the packs that have no entries, and chooses those to rewrite.
func (s *space) sweepPacks(ctx context.Context) error {
	err := s.eachBlob(ctx, blobs.Kinds, func(blob core.BlobRecord) {
		if p := s.pack(blob.Pack); p != nil {
			p.live += blobs.RecordSize(blob.BlobEntry)
			p.damaged = p.damaged || blob.Damaged
		}
	})
	if err != nil {
		return err
	}
	var empty, used []*pack
	for _, p := range s.packs {
		if p.live == 0 {
			empty = append(empty, p)
		} else {
			used = append(used, p)
		}
	}
	s.sparse = chooseSparse(used)
	return s.retire(ctx, empty, core.PackIndexed)
}

// retire leaves a pack that has moved on to whoever moved it.
func (c *collector) retire(ctx context.Context, packs []*pack, from core.PackState) (err error) {
	for some := range slices.Chunk(packs, core.MaxRecords) {
		ids := idsOf(some)
		if !c.DryRun {
			if ids, err = c.meta.RetirePacks(ctx, ids, from); err != nil {
				return fmt.Errorf("retire packs: %w", err)
			}
		}
		for _, id := range ids {
			c.retired = append(c.retired, c.pack(id))
		}
	}
	return nil
}

// deleteRetired deletes the bytes of the packs retired so far, unless a backup may need them.
func (c *collector) deleteRetired(ctx context.Context) error {
	forgettable := func(p *pack) bool { return p.finished || c.now.Sub(p.Created)-latePuts > c.pendingLife() }
	c.retired = slices.DeleteFunc(c.retired, func(p *pack) bool { return !p.stored && !forgettable(p) })
	if len(c.retired) == 0 {
		return nil
	}
	var size int64
	for _, p := range c.retired {
		if p.stored {
			size += p.Size
		}
	}
	leases, err := c.meta.Leases(ctx, time.Now())
	if err != nil {
		return fmt.Errorf("look for backups: %w", err)
	}
	if slices.ContainsFunc(leases, func(lease core.Lease) bool { return strings.HasPrefix(lease.Name, BackupLeases) }) {
		c.report.BytesHeld = size
		return nil
	}
	retired := c.retired
	c.retired, c.report.BytesHeld = nil, 0
	c.meter.Begin("Deleting packs", size, progress.Bytes)
	if err := c.deleteBytes(ctx, retired); err != nil || c.DryRun {
		return err
	}
	for some := range slices.Chunk(slices.DeleteFunc(retired, func(p *pack) bool { return !forgettable(p) }), core.MaxRecords) {
		if err := c.meta.ForgetPacks(ctx, idsOf(some)); err != nil {
			return fmt.Errorf("forget packs: %w", err)
		}
	}
	return nil
}

// deleteBytes first raises the generation, so that every copy of the database from before
// these packs were retired is known to be stale. A disk too full even for that gets room first.
// It raises it again at the end, for a server on such a copy that reconciled in between.
func (c *collector) deleteBytes(ctx context.Context, packs []*pack) error {
	if err := c.blobs.Check(ctx); err != nil {
		return err
	}
	raise := func() error {
		if c.DryRun {
			return nil
		}
		_, err := raiseUnlessBehind(ctx, c.meta, c.backend)
		return err
	}
	raised := false
	for _, p := range packs {
		if !raised {
			err := raise()
			if raised = err == nil; !raised && !errors.Is(err, core.ErrNoSpace) {
				return err
			}
		}
		if !c.DryRun {
			if err := c.backend.Delete(ctx, blobs.PackKey(p.ID)); err != nil {
				return fmt.Errorf("delete %s: %w", blobs.PackKey(p.ID), err)
			}
		}
		if p.stored {
			c.report.PacksDeleted++
			c.report.BytesDeleted += p.Size
			c.meter.Advance(p.Size)
		}
		c.pace.rest(ctx)
	}
	return raise()
}
