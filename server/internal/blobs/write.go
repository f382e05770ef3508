package blobs

import (
	"context"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

const abandonTimeout = 5 * time.Second

// write records a pack, puts it and indexes it. In that order a crash can leak space but lose nothing.
func (s *Store) write(ctx context.Context, space core.SpaceID, p *packer, begin func(context.Context, core.Pack) error, index func(core.PackContents) error) (err error) {
	if err := s.Check(ctx); err != nil {
		return err
	}
	id := s.packIDs.next()
	data := p.finish(id, space)
	if err := begin(ctx, core.Pack{ID: id, Space: space, Size: int64(len(data)), Created: time.Now()}); err != nil {
		return fmt.Errorf("begin pack %s: %w", id, err)
	}
	defer func() {
		if err != nil {
			s.abandon(ctx, id)
		}
	}()
	if err := s.backend.Put(ctx, PackKey(id), data); err != nil {
		return fmt.Errorf("write pack %s: %w", id, err)
	}
	// The backend may have been replaced while the pack was on its way.
	if err := s.mark.CheckBackend(ctx, s.backend); err != nil {
		return err
	}
	if err := index(core.PackContents{Pack: id, Store: s.mark.Store, Entries: p.entries}); err != nil {
		return fmt.Errorf("index pack %s: %w", id, err)
	}
	return nil
}

// abandon stops a pack from counting against its space, unless it was indexed after all.
func (s *Store) abandon(ctx context.Context, pack core.PackID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	_, _ = s.index.RetirePacks(ctx, []core.PackID{pack}, core.PackPending) // Or else the collector will.
}

// Copies gathers checked blobs of one space for a new pack.
type Copies struct {
	store *Store
	space core.SpaceID
	pack  *packer
	from  []core.PackID
}

// NewCopies makes room for blobs whose [RecordSize] adds up to size.
func (s *Store) NewCopies(space core.SpaceID, size int64) *Copies {
	return &Copies{store: s, space: space, pack: newPacker(make([]byte, packHeaderSize+size))}
}

// Add reads entries of one pack, and takes all of them or none.
func (c *Copies) Add(ctx context.Context, from core.PackID, entries []core.BlobEntry) error {
	before := *c.pack
	err := c.store.ReadListed(ctx, c.space, entries, func(blob core.Blob) error {
		c.pack.add(blob.Kind, blob.ID, int64(copy(c.pack.room(), blob.Data)))
		if blob.Kind != core.BlobManifest {
			return nil
		}
		chunks, err := manifest.Decode(blob.Data)
		c.pack.entries[len(c.pack.entries)-1].Size = chunks.Size()
		return err
	})
	if err != nil {
		*c.pack = before
		return err
	}
	c.from = append(c.from, from)
	return nil
}

// Size is that of the new pack, or zero if none is needed.
func (c *Copies) Size() int64 {
	if len(c.pack.entries) == 0 {
		return 0
	}
	return c.pack.end
}

// Move stores the new pack and points the index at it. No limit applies.
func (c *Copies) Move(ctx context.Context) error {
	if c.Size() == 0 {
		return nil
	}
	return c.store.write(ctx, c.space, c.pack, c.store.index.BeginPack, func(contents core.PackContents) error {
		return c.store.index.MoveBlobs(ctx, c.from, contents)
	})
}
