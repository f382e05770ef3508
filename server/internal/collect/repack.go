package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

const (
	// mergedSize is what the survivors of several packs may add up to in a new one.
	mergedSize = 8 << 20
	// deleteEvery bounds the extra room that rewriting takes.
	deleteEvery = 256 << 20
	// wastePercent is how much garbage a space may keep, of what it needs, to spare the rewriting.
	wastePercent = 5
)

func (p *pack) garbage() int64 { return p.Size - blobs.EmptyPackSize - p.live }

// chooseSparse returns the packs that are mostly garbage, and as many of the next worst as it
// takes to bring the waste within bounds.
func chooseSparse(used []*pack) (sparse []*pack) {
	var live, waste int64
	for _, p := range used {
		live, waste = live+p.live, waste+p.garbage()
	}
	slices.SortStableFunc(used, func(a, b *pack) int { return cmp.Compare(a.live*b.garbage(), b.live*a.garbage()) })
	for _, p := range used {
		if p.garbage() <= p.live && 100*waste <= wastePercent*live {
			break
		}
		waste -= p.garbage()
		sparse = append(sparse, p)
	}
	return sparse
}

// repack moves what is wanted of the sparse packs into new ones.
func (s *space) repack(ctx context.Context) error {
	var total int64
	for _, p := range s.sparse {
		if p.sparse = !p.damaged; p.sparse {
			total += p.live
		} else {
			s.report.PacksDamaged++
		}
	}
	if total == 0 {
		return nil
	}
	s.meter.Begin("Listing what to keep of sparse packs in "+s.name, 0, progress.Records)
	var survivors places
	err := s.eachBlob(ctx, blobs.Kinds, func(blob core.BlobRecord) {
		if p := s.pack(blob.Pack); p != nil && p.sparse {
			survivors.add(blob.BlobEntry)
		}
	})
	if err != nil {
		return err
	}
	s.meter.Begin("Repacking "+s.name, total, progress.Bytes)
	var next merger
	var written int64
	for id, entries := range survivors.byPack() {
		source := newSource(s.pack(id), entries)
		if !next.takes(source) {
			if err := s.merge(ctx, next); err != nil {
				return err
			}
			written, total, next = written+next.size, total-next.size, merger{}
		}
		if written >= deleteEvery {
			if err := s.deleteRetired(ctx); err != nil {
				return err
			}
			written = 0
			s.meter.Begin("Repacking "+s.name, total, progress.Bytes)
		}
		next.add(source)
	}
	return s.merge(ctx, next)
}

// source is a pack with all the entries that it still has.
type source struct {
	pack    *pack
	entries []core.BlobEntry
	size    int64
}

func newSource(p *pack, entries []core.BlobEntry) source {
	s := source{pack: p, entries: entries}
	for _, entry := range entries {
		s.size += blobs.RecordSize(entry)
	}
	return s
}

// merger is the sources of one new pack.
type merger struct {
	sources []source
	entries int
	size    int64
}

func (m *merger) takes(s source) bool {
	return m.entries == 0 || m.size+s.size <= mergedSize && m.entries+len(s.entries) <= api.MaxIDs
}

func (m *merger) add(s source) {
	m.sources, m.entries, m.size = append(m.sources, s), m.entries+len(s.entries), m.size+s.size
}

// merge rewrites the sources as one pack. Without room for that it takes them one by one,
// the smallest first, and deletes each to make room for the next.
func (s *space) merge(ctx context.Context, m merger) error {
	defer s.pace.rest(ctx)
	defer s.meter.Advance(m.size)
	if err := s.rewrite(ctx, m.sources, m.size); !errors.Is(err, core.ErrNoSpace) {
		return err
	}
	slices.SortStableFunc(m.sources, func(a, b source) int { return cmp.Compare(a.size, b.size) })
	for _, one := range m.sources {
		if err := s.deleteRetired(ctx); err != nil {
			return err
		}
		if err := s.rewrite(ctx, []source{one}, one.size); err != nil {
			return err
		}
	}
	return nil
}

// rewrite writes the new pack, points the index at it, and only then retires the old ones.
func (s *space) rewrite(ctx context.Context, sources []source, size int64) error {
	copies := s.blobs.NewCopies(s.id, size)
	var emptied []*pack
	for _, source := range sources {
		err := copies.Add(ctx, source.pack.ID, source.entries)
		if err == nil {
			emptied = append(emptied, source.pack)
		} else if _, damaged := errors.AsType[*blobs.DamageError](err); !damaged {
			return err
		}
	}
	if !s.DryRun {
		if err := copies.Move(ctx); err != nil {
			return fmt.Errorf("repack: %w", err)
		}
	}
	s.report.PacksDamaged += len(sources) - len(emptied)
	if size := copies.Size(); size > 0 {
		s.report.PacksWritten++
		s.report.BytesWritten += size
	}
	return s.retire(ctx, emptied, core.PackIndexed)
}
