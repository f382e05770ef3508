package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// Source is the server to save.
type Source struct {
	Meta        core.MetaStore
	Blobs       core.BlobBackend
	Mark        blobs.Mark
	Certificate []byte // if it made its own
}

// Options change what [Save] does.
type Options struct {
	MetadataOnly bool
	// Hold is how long no pack is deleted after a backup of the metadata only.
	Hold time.Duration
}

// Saved is what a whole backup holds.
type Saved struct {
	Packs       int
	Copied      int // of those, by this run
	CopiedBytes int64
	// Damaged are the packs that the server has damaged, and the backup does not have intact.
	Damaged []core.Key
	// Spared are those that the server has damaged, and the backup has intact from earlier runs.
	Spared []core.Key
}

type saving struct {
	*Backup
	contents
	from  Source
	meter *progress.Meter

	mu    sync.Mutex
	saved Saved
	lost  packs.Index // the blobs that the server did not give intact
}

// Save brings the backup in dir up to date. Nothing else may use dir meanwhile.
// Progress is written to log.
func Save(ctx context.Context, from Source, dir core.BlobBackend, options Options, log io.Writer) (Saved, error) {
	next, err := prepare(ctx, from, dir, options)
	if err != nil {
		return Saved{}, err
	}
	s := &saving{Backup: next, from: from, meter: progress.New(log), lost: packs.Index{}}
	lease, err := takeLease(ctx, from.Meta)
	if err != nil {
		return Saved{}, err
	}
	var whole core.Key
	if err = lease.during(ctx, s.copy); err == nil {
		var hold time.Duration
		if options.MetadataOnly {
			hold = options.Hold
		}
		err = lease.extend(ctx, hold)
	}
	if err == nil {
		whole, err = s.markWhole(ctx)
	}
	if err != nil {
		lease.end(ctx)
		return Saved{}, err
	}
	slices.Sort(s.saved.Damaged)
	slices.Sort(s.saved.Spared)
	if len(s.saved.Damaged) > 0 {
		return s.saved, nil // What an earlier backup has may be all that is left.
	}
	if err := s.prune(ctx, whole); err != nil {
		return s.saved, fmt.Errorf("the backup is whole, but what it no longer needs was not all deleted: %w", err)
	}
	return s.saved, nil
}

// prepare returns the backup that follows the one in dir.
func prepare(ctx context.Context, from Source, dir core.BlobBackend, options Options) (*Backup, error) {
	spaces, err := from.Meta.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	if err := claim(ctx, dir, spaces); err != nil {
		return nil, err
	}
	next := &Backup{Serial: 1, Created: time.Now().UTC(), MetadataOnly: options.MetadataOnly, Certificate: from.Certificate, dir: dir}
	switch last, err := Open(ctx, dir); {
	case errors.Is(err, ErrNoneWhole):
	case err != nil:
		return nil, err
	case options.MetadataOnly && !last.MetadataOnly:
		return nil, errors.New("it holds a full backup, which one of the metadata only would replace; name another folder")
	default:
		next.Serial += last.Serial
		return next, last.checkKnownTo(ctx, from.Meta)
	}
	return next, nil
}

func (s *saving) copy(ctx context.Context) (err error) {
	s.meter.Begin("Saving the metadata", 0, progress.Records)
	if s.contents, err = s.writeRecords(ctx, s.from.Meta.Export(ctx), s.meter); err != nil {
		return fmt.Errorf("save the metadata: %w", err)
	}
	if s.saved.Packs = len(s.packs); s.MetadataOnly {
		return nil
	}
	sizes, err := packs.Sizes(ctx, s.dir, blobs.PackPrefix)
	if err != nil {
		return err
	}
	var lacking []core.Pack
	for _, pack := range s.packs {
		key := blobs.PackKey(pack.ID)
		if sizes[key] != pack.Size {
			lacking = append(lacking, pack)
		} else if slices.ContainsFunc(s.index[pack.ID], func(e packs.Entry) bool { return e.Damaged }) {
			s.saved.Spared = append(s.saved.Spared, key)
		}
	}
	if err := packs.Each(ctx, s.meter, "Copying "+english.Plural(len(lacking), "pack", ""), lacking, s.copyPack); err != nil {
		return err
	}
	return s.mend(ctx)
}

func (s *saving) copyPack(ctx context.Context, pack core.Pack, buf []byte) error {
	key := blobs.PackKey(pack.ID)
	data, err := packs.Fetch(ctx, s.from.Blobs, s.from.Mark, key, buf)
	if err != nil && !errors.Is(err, packs.ErrUnreadable) {
		return err
	}
	entries := s.index.Lost(pack.ID, data)
	if err == nil {
		if err := s.flag(ctx, pack, entries); err != nil {
			return err
		}
	}
	lost := len(entries)
	s.mu.Lock()
	if lost > 0 {
		s.lost[pack.ID] = entries
	} else if len(data) > 0 {
		s.saved.Copied++
		s.saved.CopiedBytes += int64(len(data))
	}
	s.mu.Unlock()
	switch {
	case len(data) == 0:
		return nil
	case lost == 0:
		return packs.Write(ctx, s.dir, key, data)
	}
	return s.keepDamaged(ctx, pack, data, entries)
}

// flag has agents repair what the copy found.
func (s *saving) flag(ctx context.Context, pack core.Pack, lost []packs.Entry) error {
	for batch := range slices.Chunk(lost, core.MaxRecords) {
		entries := make([]core.BlobEntry, len(batch))
		for i, entry := range batch {
			entries[i] = entry.In(pack.ID)
		}
		if err := s.from.Meta.SetDamaged(ctx, pack.Space, entries, true); err != nil {
			return fmt.Errorf("record damage: %w", err)
		}
	}
	return nil
}

func (s *saving) prune(ctx context.Context, whole core.Key) error {
	needed := map[core.Key]bool{whole: true}
	for _, piece := range s.Pieces {
		needed[piece.key()] = true
	}
	for _, pack := range s.packs {
		needed[blobs.PackKey(pack.ID)] = true
	}
	// An older backup stops being whole before it loses anything.
	for _, prefix := range []core.Key{wholePrefix, recordsPrefix, blobs.PackPrefix, damagedPrefix} {
		for object, err := range s.dir.List(ctx, prefix) {
			if err == nil && !needed[object.Key] {
				err = s.dir.Delete(ctx, object.Key)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
