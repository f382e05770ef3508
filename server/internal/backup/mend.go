package backup

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
)

// keepDamaged keeps a damaged pack apart, where the next run tries it again. Most of its
// blobs may be intact, and so may others in what an earlier run kept of it.
func (s *saving) keepDamaged(ctx context.Context, pack core.Pack, data []byte, lost []packs.Entry) error {
	earlier, err := packs.Fetch(ctx, s.dir, blobs.Mark{}, damagedKey(pack.ID), make([]byte, pack.Size))
	if err != nil {
		return err
	}
	merged := make([]byte, max(len(data), len(earlier)))
	copy(merged, data)
	for _, entry := range lost {
		if _, intact := entry.Blob(earlier); intact {
			copy(merged[entry.Offset:], earlier[entry.Offset:][:entry.Length])
		}
	}
	if len(s.index.Lost(pack.ID, earlier)) <= len(s.index.Lost(pack.ID, merged)) {
		return nil
	}
	return packs.Write(ctx, s.dir, damagedKey(pack.ID), merged)
}

// spare is where the folder has the record of a blob that the server has lost.
type spare struct {
	key         core.Key
	start, size int64
}

// mend fills in the damaged packs from those that gc has since rewritten, and the folder still has.
func (s *saving) mend(ctx context.Context) error {
	damaged := slices.DeleteFunc(slices.Clone(s.packs), func(pack core.Pack) bool { return s.lost[pack.ID] == nil })
	if len(damaged) == 0 {
		return nil
	}
	spares, err := s.findSpares(ctx)
	if err != nil {
		return err
	}
	step := "Mending " + english.Plural(len(damaged), "damaged pack", "") + " from earlier backups"
	return packs.Each(ctx, s.meter, step, damaged, func(ctx context.Context, pack core.Pack, buf []byte) error {
		whole, err := s.mendPack(ctx, pack.ID, buf, spares)
		s.mu.Lock()
		defer s.mu.Unlock()
		if whole {
			s.saved.Spared = append(s.saved.Spared, blobs.PackKey(pack.ID))
		} else {
			s.saved.Damaged = append(s.saved.Damaged, blobs.PackKey(pack.ID))
		}
		return err
	})
}

func (s *saving) findSpares(ctx context.Context) (map[core.BlobID]spare, error) {
	wanted := map[core.BlobID]bool{}
	for _, entries := range s.lost {
		for _, entry := range entries {
			wanted[entry.ID] = true
		}
	}
	spares := map[core.BlobID]spare{}
	for _, prefix := range []core.Key{blobs.PackPrefix, damagedPrefix} {
		sizes, err := packs.Sizes(ctx, s.dir, prefix)
		if err != nil {
			return nil, err
		}
		for _, pack := range s.packs {
			delete(sizes, blobs.PackKey(pack.ID))
			delete(sizes, damagedKey(pack.ID))
		}
		for key, size := range sizes {
			data, err := packs.Fetch(ctx, s.dir, blobs.Mark{}, key, make([]byte, size))
			if err != nil && !errors.Is(err, packs.ErrUnreadable) {
				return nil, err
			}
			for _, entry := range blobs.FindRecords(data, wanted) {
				size := blobs.RecordSize(entry)
				spares[entry.ID] = spare{key, entry.Offset + entry.Length - size, size}
			}
		}
	}
	return spares, nil
}

func (s *saving) mendPack(ctx context.Context, pack core.PackID, buf []byte, spares map[core.BlobID]spare) (whole bool, _ error) {
	if _, err := packs.Fetch(ctx, s.dir, blobs.Mark{}, damagedKey(pack), buf); err != nil {
		return false, err
	}
	lost := s.index.Lost(pack, buf)
	for _, entry := range lost {
		end := int64(entry.Offset) + int64(entry.Length)
		if from, found := spares[entry.ID]; found && from.size <= end && end <= int64(len(buf)) {
			if err := s.dir.Get(ctx, from.key, from.start, buf[end-from.size:end]); err != nil {
				return false, err
			}
		}
	}
	switch left := len(s.index.Lost(pack, buf)); {
	case left == 0:
		return true, packs.Write(ctx, s.dir, blobs.PackKey(pack), buf)
	case left < len(lost):
		return false, packs.Write(ctx, s.dir, damagedKey(pack), buf)
	}
	return false, nil
}
