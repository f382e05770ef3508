package verify

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// space is the check of one space.
type space struct {
	*run
	id core.SpaceID
	// A personal space has an owner, a live one a name, and a removed one neither.
	owner, liveName string

	// A blob that was listed and is not damaged needs no further question to the index.
	listed  map[core.BlobKind][]digest // in order
	damaged map[core.BlobKind]map[digest]bool
	// doubts holds, for each manifest, its chunks that do need one.
	doubts map[core.BlobID][]core.BlobID
}

// digest is the start of a blob's ID, which is enough to tell millions apart.
type digest uint64

func digestOf(id core.BlobID) digest { return digest(binary.BigEndian.Uint64(id[:])) }

func newSpace(r *run, of core.Space, owner string) *space {
	return &space{
		run: r, id: of.ID, owner: owner, liveName: of.Name,
		listed:  map[core.BlobKind][]digest{},
		damaged: map[core.BlobKind]map[digest]bool{core.BlobChunk: {}, core.BlobManifest: {}},
		doubts:  map[core.BlobID][]core.BlobID{},
	}
}

func (s *space) title() string {
	if s.liveName != "" {
		return "space " + s.liveName
	}
	return cmp.Or(s.owner, "a removed account or space")
}

func (s *space) inDoubt(kind core.BlobKind, id core.BlobID) bool {
	_, listed := slices.BinarySearch(s.listed[kind], digestOf(id))
	return !listed || s.damaged[kind][digestOf(id)]
}

func (s *space) checkBlobs(ctx context.Context) error {
	index, err := s.listBlobs(ctx)
	if err != nil {
		return err
	}
	if err := s.read(ctx, "Checking the content of "+s.title(), index); err != nil || len(s.damaged[core.BlobChunk]) == 0 {
		return err
	}
	// A manifest may have been read before the damage to its chunks was known.
	for pack, entries := range index {
		index[pack] = slices.DeleteFunc(entries, func(e packs.Entry) bool {
			return e.Kind != core.BlobManifest || s.inDoubt(e.Kind, e.ID)
		})
		for i := range index[pack] {
			index[pack][i].Damaged = false
		}
		if len(index[pack]) == 0 {
			delete(index, pack)
		}
	}
	return s.read(ctx, "Finding the files that the damage affects", index)
}

func (s *space) listBlobs(ctx context.Context) (packs.Index, error) {
	s.meter.Begin("Reading the index of "+s.title(), 0, progress.Records)
	index := packs.Index{}
	lists := paged.Reader{Store: s.meta, Read: func(records int) { s.meter.Advance(int64(records)) }}
	return index, lists.Blobs(ctx, s.id, blobs.Kinds, func(blob core.BlobRecord) error {
		index.Add(blob.BlobEntry)
		s.listed[blob.Kind] = append(s.listed[blob.Kind], digestOf(blob.ID))
		s.report.Blobs++
		s.report.Bytes += blob.Length
		return nil
	})
}

// read checks the blobs of an index, and follows those that move meanwhile.
func (s *space) read(ctx context.Context, step string, index packs.Index) error {
	for len(index) > 0 {
		moved := packs.Index{}
		err := packs.Each(ctx, s.meter, step, index.Packs(), func(ctx context.Context, pack core.Pack, buf []byte) error {
			return s.checkPack(ctx, pack.ID, index[pack.ID], buf, moved)
		})
		if err != nil {
			return err
		}
		index, step = moved, "Checking what has moved meanwhile"
	}
	return nil
}

func (s *space) checkPack(ctx context.Context, pack core.PackID, entries []packs.Entry, buf []byte, moved packs.Index) error {
	data, err := packs.Fetch(ctx, s.backend, s.mark, blobs.PackKey(pack), buf)
	if errors.Is(err, packs.ErrUnreadable) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unreadable = append(s.unreadable, err)
		return nil
	} else if err != nil {
		return err
	}
	var cleared []core.BlobEntry
	failed := map[core.BlobKind][]core.BlobID{}
	for _, entry := range entries {
		blob, intact := entry.Blob(data)
		if !intact {
			failed[entry.Kind] = append(failed[entry.Kind], entry.ID)
			continue
		}
		if entry.Kind == core.BlobManifest {
			if err := s.noteDoubts(entry.ID, blob); err != nil {
				return err
			}
		}
		if entry.Damaged {
			cleared = append(cleared, entry.In(pack))
		}
	}
	var damaged []core.BlobEntry
	for _, kind := range blobs.Kinds {
		found, err := s.find(ctx, kind, failed[kind])
		if err != nil {
			return err
		}
		s.mu.Lock()
		for _, now := range found {
			if now.Pack != pack {
				moved.Add(now)
				continue
			}
			damaged = append(damaged, now)
			s.damaged[kind][digestOf(now.ID)] = true
		}
		s.mu.Unlock()
	}
	s.count(pack, len(damaged), len(cleared))
	return errors.Join(s.flag(ctx, damaged, true), s.flag(ctx, cleared, false))
}

func (s *space) count(pack core.PackID, damaged, cleared int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Cleared += int64(cleared)
	if s.report.Damaged += int64(damaged); damaged > 0 {
		s.report.Packs = append(s.report.Packs, blobs.PackKey(pack))
	}
}

func (s *space) noteDoubts(id core.BlobID, encoded []byte) error {
	chunks, err := manifest.Decode(encoded)
	if err != nil {
		return fmt.Errorf("manifest %s: %w", id, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.doubts, id)
	for _, chunk := range chunks {
		if s.inDoubt(core.BlobChunk, chunk.ID) {
			s.doubts[id] = append(s.doubts[id], chunk.ID)
		}
	}
	return nil
}

func (s *space) find(ctx context.Context, kind core.BlobKind, ids []core.BlobID) (map[core.BlobID]core.BlobEntry, error) {
	found := map[core.BlobID]core.BlobEntry{}
	for batch := range slices.Chunk(ids, core.MaxRecords) {
		entries, err := s.meta.FindBlobs(ctx, s.id, kind, batch)
		if err != nil {
			return nil, fmt.Errorf("look up %ss: %w", kind, err)
		}
		for _, entry := range entries {
			found[entry.ID] = entry
		}
	}
	return found, nil
}

func (s *space) flag(ctx context.Context, entries []core.BlobEntry, damaged bool) error {
	for batch := range slices.Chunk(entries, core.MaxRecords) {
		if err := s.meta.SetDamaged(ctx, s.id, batch, damaged); err != nil {
			return fmt.Errorf("record what was found: %w", err)
		}
	}
	return nil
}
