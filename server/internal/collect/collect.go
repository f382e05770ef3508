// Package collect applies retention, and frees the bytes that nothing refers to any more.
//
// It takes no lock, and no clock decides whether content survives. Other collectors, servers
// and backups may run beside it, and it may be killed anywhere. Three orders make that safe:
//
//   - Blobs are listed before what refers to them is read. A reference that comes later
//     claims its blob, and the store then refuses to condemn it.
//   - Packs are listed before their entries. An indexed pack gains no entries, so one that
//     is found empty stays empty.
//   - Packs are retired before backups are looked for. A backup that begins later does not need them.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

// Options adjust a run. The zero value keeps no history at all.
type Options struct {
	Retention retention.Policy
	// Grace is how long an upload that nothing refers to yet is left alone.
	Grace time.Duration
	// Mark is that of the stores, if they have one.
	Mark blobs.Mark
	// Adopt begins the run with [Adopt].
	Adopt bool
	// DryRun changes nothing, and reports what a run would do.
	DryRun bool
	// Gentle rests for as long as it works, to leave the stores to clients.
	Gentle bool
	// Progress is silent if nil.
	Progress io.Writer
}

// Report is what a run removed.
type Report struct {
	retention.Counts
	Manifests int `json:"manifests"`
	Chunks    int `json:"chunks"`

	PacksDeleted int   `json:"packs_deleted"`
	PacksWritten int   `json:"packs_written"`
	BytesDeleted int64 `json:"bytes_deleted"`
	BytesWritten int64 `json:"bytes_written"`
	// BytesHeld are in packs that only a running backup keeps from being deleted.
	BytesHeld int64 `json:"bytes_held_by_backup"`
	// PacksDamaged were not rewritten, because what is wanted of them is not intact.
	PacksDamaged int `json:"packs_damaged"`
	// PacksLost are in use, and gone or cut short. What they lack is flagged as damaged.
	PacksLost int `json:"packs_lost"`
}

// Freed is by how many bytes the blob store shrank.
func (r Report) Freed() int64 { return r.BytesDeleted - r.BytesWritten }

// collector is one run.
type collector struct {
	Options
	meta    core.MetaStore
	backend core.BlobBackend
	blobs   *blobs.Store
	lists   paged.Reader
	meter   *progress.Meter
	pace    pace
	now     time.Time
	report  Report

	packs   []pack  // as they were at the start, by ID
	retired []*pack // and not yet deleted
}

// Run collects every space. A failure in one does not stop the others, so the report
// counts with an error too.
func Run(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, options Options) (Report, error) {
	c := &collector{Options: options, meta: meta, backend: backend, now: time.Now()}
	c.meter, c.pace = progress.New(cmp.Or(options.Progress, io.Discard)), pace{gentle: options.Gentle, since: c.now}
	c.lists = paged.Reader{Store: meta, Read: func(records int) { c.advance(ctx, records) }}
	c.blobs = blobs.New(meta, backend, options.Mark)
	if options.DryRun {
		c.blobs = blobs.New(flagsNothing{meta}, backend, options.Mark)
	}
	err := c.run(ctx)
	return c.report, err
}

// flagsNothing keeps a dry run's reads from recording the damage that they find.
type flagsNothing struct{ core.MetaStore }

func (flagsNothing) SetDamaged(context.Context, core.SpaceID, []core.BlobEntry, bool) error {
	return nil
}

func (c *collector) advance(ctx context.Context, records int) {
	c.meter.Advance(int64(records))
	c.pace.rest(ctx)
}

func (c *collector) run(ctx context.Context) error {
	if err := c.blobs.Check(ctx); err != nil {
		return err
	}
	if c.Adopt && !c.DryRun {
		if err := Adopt(ctx, c.meta, c.backend, c.Mark); err != nil {
			return err
		}
	}
	c.meter.Begin("Listing packs", 0, progress.Records)
	if err := c.survey(ctx); err != nil {
		return err
	}
	spaces, err := c.spaces(ctx)
	if err != nil {
		return err
	}
	// Whatever frees room without writing comes first, since the disk may be full.
	failures := []error{c.retireAbandoned(ctx), c.deleteRetired(ctx)}
	for _, step := range []func(*space, context.Context) error{(*space).sweep, (*space).repack} {
		for _, s := range spaces {
			if err := errors.Join(failures...); errors.Is(err, ErrStaleDatabase) {
				return err
			}
			if err := step(s, ctx); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			}
		}
		failures = append(failures, c.deleteRetired(ctx))
	}
	return errors.Join(failures...)
}

// space is one space's part of a run.
type space struct {
	*collector
	id   core.SpaceID
	name string
	live bool

	packs  []*pack // its indexed ones
	sparse []*pack // those of them that are worth rewriting
	// In a dry run, what a real one would have condemned by now.
	spared map[core.BlobKind]candidates
}

func (c *collector) spaces(ctx context.Context) ([]*space, error) {
	all, err := c.meta.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	users, err := c.meta.Users(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b core.Space) int { return a.ID.Compare(b.ID) })
	spaces, byID := make([]*space, len(all)), make(map[core.SpaceID]*space, len(all))
	for i, s := range all {
		spaces[i] = &space{collector: c, id: s.ID, name: "space " + cmp.Or(s.Name, s.ID.String()), live: s.Live(), spared: map[core.BlobKind]candidates{}}
		byID[s.ID] = spaces[i]
	}
	for _, user := range users {
		if s := byID[user.Space]; s != nil {
			s.name = user.Name + "'s space"
		}
	}
	for i := range c.packs {
		if p, s := &c.packs[i], byID[c.packs[i].Space]; s != nil && p.State == core.PackIndexed {
			s.packs = append(s.packs, p)
		}
	}
	return spaces, nil
}
