package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

// sweep takes what a space no longer needs out of the index, and retires the packs that this empties.
func (s *space) sweep(ctx context.Context) error {
	s.meter.Begin("Collecting "+s.name, 0, progress.Records)
	err := s.sweepBlobs(ctx)
	return errors.Join(err, s.sweepPacks(ctx))
}

func (s *space) sweepBlobs(ctx context.Context) error {
	history := &retention.Pass{Policy: s.Retention, Lists: s.lists, Space: s.id, Now: s.now, DryRun: s.DryRun, Counts: &s.report.Counts}
	if err := history.Run(ctx); err != nil {
		return err
	}
	err := s.sweepKind(ctx, core.BlobManifest, &s.report.Manifests, func(strike func(core.BlobID)) error {
		return s.eachRoot(ctx, history, strike)
	})
	if err != nil {
		return err
	}
	return s.sweepKind(ctx, core.BlobChunk, &s.report.Chunks, func(strike func(core.BlobID)) error {
		return s.eachListedChunk(ctx, strike)
	})
}

// sweepKind condemns the idle blobs that references does not strike. It must list them first.
func (s *space) sweepKind(ctx context.Context, kind core.BlobKind, count *int, references func(strike func(core.BlobID)) error) error {
	idle, err := s.listIdle(ctx, kind)
	if err != nil || len(idle) == 0 {
		return err
	}
	if err := references(idle.strike); err != nil {
		return err
	}
	idle = slices.DeleteFunc(idle, func(c candidate) bool { return c.struck })
	if s.DryRun {
		s.spared[kind] = slices.Clone(idle)
		*count += len(idle)
		return nil
	}
	for some := range slices.Chunk(idle, core.MaxRecords) {
		records := make([]core.BlobRecord, len(some))
		for i, c := range some {
			records[i] = core.BlobRecord{BlobEntry: core.BlobEntry{Kind: kind, ID: c.id, Pack: c.pack}, Touched: time.UnixMicro(c.touched).UTC()}
		}
		condemned, err := s.meta.CondemnBlobs(ctx, s.id, records)
		if err != nil {
			return fmt.Errorf("condemn %ss: %w", kind, err)
		}
		*count += condemned
		s.advance(ctx, len(some))
	}
	return nil
}

func (s *space) listIdle(ctx context.Context, kind core.BlobKind) (idle candidates, err error) {
	cutoff := s.now.Add(-s.Grace)
	err = s.eachBlob(ctx, []core.BlobKind{kind}, func(blob core.BlobRecord) {
		if blob.Touched.Before(cutoff) {
			idle = append(idle, candidate{id: blob.ID, pack: blob.Pack, touched: blob.Touched.UnixMicro()})
		}
	})
	// Sorted already, but a store that got the order wrong must not cost a blob.
	slices.SortFunc(idle, func(a, b candidate) int { return a.id.Compare(b.id) })
	return idle, err
}

// eachBlob lists the index, as it would be by now if this were no dry run.
func (s *space) eachBlob(ctx context.Context, kinds []core.BlobKind, use func(core.BlobRecord)) error {
	return s.lists.Blobs(ctx, s.id, kinds, func(blob core.BlobRecord) error {
		if _, spared := s.spared[blob.Kind].find(blob.ID); !spared {
			use(blob)
		}
		return nil
	})
}

// eachListedChunk reads every manifest in the index. One that no version names yet is as
// good as any, since a commit may name it at any moment.
func (s *space) eachListedChunk(ctx context.Context, use func(core.BlobID)) error {
	var manifests places
	if err := s.eachBlob(ctx, []core.BlobKind{core.BlobManifest}, func(blob core.BlobRecord) { manifests.add(blob.BlobEntry) }); err != nil {
		return err
	}
	for _, entries := range manifests.byPack() {
		err := s.blobs.ReadListed(ctx, s.id, entries, func(blob core.Blob) error {
			chunks, err := manifest.Decode(blob.Data)
			if err != nil {
				return fmt.Errorf("manifest %s: %w", blob.ID, err)
			}
			for _, chunk := range chunks {
				use(chunk.ID)
			}
			return nil
		})
		if err != nil {
			if _, named := errors.AsType[*blobs.DamageError](err); !named {
				err = fmt.Errorf("manifest %s or one beside it: %w", entries[0].ID, err)
			}
			return fmt.Errorf("no chunks were freed, since any of them may belong to a manifest that cannot be read; "+
				"`verify` names the files and has agents repair them: %w", err)
		}
		s.advance(ctx, len(entries))
	}
	return nil
}

// candidates are blobs of one kind that may be garbage, by ID. There may be millions.
type candidates []candidate

type candidate struct {
	id      core.BlobID
	pack    core.PackID
	touched int64 // in microseconds
	struck  bool  // something refers to it
}

func (c candidate) compare(id core.BlobID) int { return c.id.Compare(id) }

func (c candidates) find(id core.BlobID) (int, bool) {
	return slices.BinarySearchFunc(c, id, candidate.compare)
}

func (c candidates) strike(id core.BlobID) {
	if i, found := c.find(id); found {
		c[i].struck = true
	}
}
