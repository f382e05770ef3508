package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/collect"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// The reasons to refuse a target. Each follows the name of the store.
var (
	ErrMetaInUse  = errors.New("is not empty")
	ErrBlobsInUse = errors.New("already holds a server's content")
	ErrNoContent  = errors.New("is empty, and this backup has the metadata only")
)

// Restoration is a restore that has been found safe to start. It keeps no record of
// its own: each run looks at what the stores hold, so one that was cut is run again.
type Restoration struct {
	*Backup
	contents
	meta    core.MetaStore
	backend core.BlobBackend
	meter   *progress.Meter

	imported bool
	present  map[core.Key]int64 // the sizes of the backend's packs

	mu   sync.Mutex
	lost map[place]bool
}

// place tells one entry of the index from all others.
type place struct {
	pack   core.PackID
	offset int64
}

// Restored is what the stores hold afterwards.
type Restored struct {
	Packs   int // that are indexed
	Damaged int // blobs
}

// Plan reads the stores and changes neither. It refuses any that hold more than a
// restore of this backup left there. Progress is written to log.
func (b *Backup) Plan(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, log io.Writer) (r *Restoration, err error) {
	r = &Restoration{Backup: b, meta: meta, backend: backend, meter: progress.New(log), lost: map[place]bool{}}
	if tied, err := meta.BlobStore(ctx); err != nil {
		return nil, err
	} else if !tied.IsZero() {
		return nil, ErrMetaInUse
	}
	if r.contents, err = b.readContents(ctx, r.meter); err != nil {
		return nil, err
	}
	if err := r.checkMeta(ctx); err != nil {
		return nil, err
	}
	return r, r.checkBlobs(ctx)
}

func (r *Restoration) checkMeta(ctx context.Context) error {
	spaces, err := r.meta.Spaces(ctx)
	if r.imported = len(spaces) > 0; err != nil || !r.imported {
		return err
	}
	heads := map[core.SpaceID]core.Position{}
	for _, space := range spaces {
		heads[space.ID] = space.Head
	}
	// Only a restore leaves the same commits in other epochs.
	if len(spaces) != len(r.spaces) || slices.ContainsFunc(r.spaces, func(saved core.Space) bool {
		head, found := heads[saved.ID]
		return !found || head.Commit != saved.Head.Commit || head.Epoch == saved.Head.Epoch
	}) {
		return ErrMetaInUse
	}
	return nil
}

func (r *Restoration) checkBlobs(ctx context.Context) error {
	marks, err := packs.Sizes(ctx, r.backend, blobs.MarkPrefix)
	if err != nil {
		return err
	}
	for key := range marks {
		mark, err := blobs.ParseMark(key)
		if err != nil {
			return fmt.Errorf("%s in the blob store is %w", key, err)
		}
		// A mark is the last thing that a restore writes there.
		if !hasSpace(r.spaces, mark.Owner) || !r.MetadataOnly && !r.imported {
			return ErrBlobsInUse
		}
	}
	if r.present, err = packs.Sizes(ctx, r.backend, blobs.PackPrefix); err != nil {
		return err
	}
	ours := 0
	for _, pack := range r.packs {
		if _, found := r.present[blobs.PackKey(pack.ID)]; found {
			ours++
		}
	}
	switch unknown := len(r.present) > ours; {
	case unknown && (!r.MetadataOnly || len(marks)+ours == 0):
		return ErrBlobsInUse
	case r.MetadataOnly && len(marks)+ours == 0 && len(r.index) > 0:
		return ErrNoContent
	}
	return nil
}

// Run fills the stores. They cannot be served until the caller has tied them together.
func (r *Restoration) Run(ctx context.Context) (Restored, error) {
	if !r.MetadataOnly {
		if err := r.copyPacks(ctx); err != nil {
			return Restored{}, err
		}
	}
	if !r.imported {
		if err := r.meta.Import(ctx, r.renewed(ctx)); err != nil {
			return Restored{}, fmt.Errorf("restore the metadata: %w", err)
		}
	}
	// This also flags the blobs of the packs that the backend lacks.
	if err := collect.Adopt(ctx, r.meta, r.backend, blobs.Mark{}); err != nil {
		return Restored{}, err
	}
	damaged, err := r.countDamaged(ctx)
	return Restored{Packs: len(r.packs), Damaged: damaged}, err
}

func (r *Restoration) copyPacks(ctx context.Context) error {
	from, err := r.content(ctx)
	if err != nil {
		return err
	}
	step := "Restoring " + english.Plural(len(r.packs), "pack", "")
	return packs.Each(ctx, r.meter, step, r.packs, func(ctx context.Context, pack core.Pack, buf []byte) error {
		key := blobs.PackKey(pack.ID)
		if r.present[key] == pack.Size {
			if data, err := packs.Fetch(ctx, r.backend, blobs.Mark{}, key, buf); err != nil || len(r.index.Lost(pack.ID, data)) == 0 {
				return err
			}
		}
		data, err := packs.Fetch(ctx, from, blobs.Mark{}, key, buf)
		if errors.Is(err, packs.ErrUnreadable) {
			return fmt.Errorf("in the backup, %w; correct that, or move the file away to go on without it", err)
		} else if err != nil {
			return err
		}
		if r.noteLost(pack.ID, r.index.Lost(pack.ID, data)); len(data) == 0 {
			return nil
		}
		return packs.Write(ctx, r.backend, key, data)
	})
}

func (r *Restoration) noteLost(pack core.PackID, entries []packs.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range entries {
		r.lost[place{pack, int64(entry.Offset)}] = true
	}
}

// renewed is the export with a new epoch for each space, which makes agents reconcile,
// and with the damage that the restored packs have in place of what the server's had.
func (r *Restoration) renewed(ctx context.Context) iter.Seq2[core.Records, error] {
	return func(yield func(core.Records, error) bool) {
		for part, err := range r.records(ctx, r.meter, "Restoring the metadata") {
			for i := range part.Spaces {
				part.Spaces[i].Head.Epoch = core.NewID[core.Epoch]()
			}
			for i, blob := range part.Blobs {
				part.Blobs[i].Damaged = r.MetadataOnly && blob.Damaged || r.lost[place{blob.Pack, blob.Offset}]
			}
			if !yield(part, err) {
				return
			}
		}
	}
}

func (r *Restoration) countDamaged(ctx context.Context) (count int, _ error) {
	r.meter.Begin("Checking the index", 0, progress.Records)
	lists := paged.Reader{Store: r.meta, Read: func(records int) { r.meter.Advance(int64(records)) }}
	for _, space := range r.spaces {
		err := lists.Blobs(ctx, space.ID, blobs.Kinds, func(blob core.BlobRecord) error {
			if blob.Damaged {
				count++
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return count, nil
}
