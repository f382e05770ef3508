package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var (
	insertBlobs = newBatch(`
		INSERT INTO blobs (space, pack, touched, kind, id, pack_offset, pack_length, size)
		VALUES {($1, $2, $3, ?, ?, ?, ?, ?)}
		ON CONFLICT (space, kind, id) DO NOTHING`)
	selectBlobs = newBatch(`
		SELECT id, pack, pack_offset, pack_length, size, touched FROM blobs
		WHERE space = $1 AND kind = $2 AND id IN ({?})`)
	updateTouched = newBatch(`
		UPDATE blobs SET touched = CASE WHEN touched < $3 THEN $3 ELSE touched END
		WHERE space = $1 AND kind = $2 AND id IN ({?})`)
)

func (s *Store) BeginPack(ctx context.Context, pack core.Pack) error {
	return s.transact(ctx, WriteLosable, "begin pack", func(tx txn) error {
		return tx.exec(`INSERT INTO packs (id, space, state, size, created) VALUES ($1, $2, 'pending', $3, $4)`,
			args{pack.ID[:], pack.Space[:], pack.Size, pack.Created.UnixMicro()})
	})
}

func (s *Store) IndexPack(ctx context.Context, pack core.PackID, store core.StoreID, entries []core.BlobEntry, at time.Time) error {
	entries = distinct(entries, func(a, b core.BlobEntry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), compareBlobIDs(a.ID, b.ID))
	})
	addEntry := func(values args, e *core.BlobEntry) args {
		return append(values, int64(e.Kind), e.ID[:], e.Offset, e.Length, e.Size)
	}
	return s.transact(ctx, Write, "index pack", func(tx txn) error {
		var space core.SpaceID
		err := tx.one(`UPDATE packs SET state = 'indexed' WHERE id = $1 AND state = 'pending' RETURNING space`,
			args{pack[:]}, idField(space[:]))
		if errors.Is(err, core.ErrNotFound) {
			return fmt.Errorf("%s is not pending: %w", pack, core.ErrStale)
		}
		if err != nil {
			return err
		}
		// Only now that packs is written to is a switch either over or kept waiting.
		if err := tx.wantBlobStore(store); err != nil {
			return err
		}
		var added int64
		err = inBatches(tx, insertBlobs, args{space[:], pack[:], at.UnixMicro()}, entries, addEntry, tx.counting(&added))
		if err != nil || added == int64(len(entries)) {
			return err
		}
		return tx.touchEntries(space, entries, at)
	})
}

func (t txn) touchEntries(space core.SpaceID, entries []core.BlobEntry, at time.Time) error {
	ids := map[core.BlobKind][]core.BlobID{}
	for _, entry := range entries {
		ids[entry.Kind] = append(ids[entry.Kind], entry.ID)
	}
	for _, kind := range slices.Sorted(maps.Keys(ids)) {
		if err := t.touchAll(space, kind, ids[kind], at); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) FindBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	return fetch(ctx, s, Read, "find blobs", func(tx txn, entries *[]core.BlobEntry) error {
		return tx.findBlobs(space, kind, ids, func(entry core.BlobEntry, _ time.Time) {
			*entries = append(*entries, entry)
		})
	})
}

// TouchBlobs looks before it writes, so that asking about blobs that are new, or
// already touched, waits for neither the writer nor the disk.
func (s *Store) TouchBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID, at time.Time) ([]core.BlobEntry, error) {
	for {
		var entries []core.BlobEntry
		var due []core.BlobID
		err := s.transact(ctx, Read, "touch blobs", func(tx txn) error {
			return tx.findBlobs(space, kind, ids, func(entry core.BlobEntry, touched time.Time) {
				entries = append(entries, entry)
				if touched.UnixMicro() < at.UnixMicro() {
					due = append(due, entry.ID)
				}
			})
		})
		if err == nil && len(due) > 0 {
			err = s.transact(ctx, Write, "touch blobs", func(tx txn) error { return tx.touchAll(space, kind, due, at) })
		}
		if err == nil {
			return entries, nil
		}
		if !errors.Is(err, core.ErrStale) { // which means that one was collected in between
			return nil, err
		}
	}
}

func (t txn) findBlobs(space core.SpaceID, kind core.BlobKind, ids []core.BlobID, found func(entry core.BlobEntry, touched time.Time)) error {
	entry := core.BlobEntry{Kind: kind}
	var touched time.Time
	into := fields{idField(entry.ID[:]), idField(entry.Pack[:]), &entry.Offset, &entry.Length, &entry.Size, timeField{&touched}}
	return inBatches(t, selectBlobs, args{space[:], int64(kind)}, distinct(ids, compareBlobIDs), addBlobID,
		t.scanning(into, func() { found(entry, touched) }))
}

// touchAll is ErrStale unless the space holds every one of ids.
func (t txn) touchAll(space core.SpaceID, kind core.BlobKind, ids []core.BlobID, at time.Time) error {
	ids = distinct(ids, compareBlobIDs)
	var touched int64
	err := inBatches(t, updateTouched, args{space[:], int64(kind), at.UnixMicro()}, ids, addBlobID, t.counting(&touched))
	if missing := int64(len(ids)) - touched; err == nil && missing > 0 {
		return fmt.Errorf("the space lacks %d of the %ss: %w", missing, kind, core.ErrStale)
	}
	return err
}
