package sqlstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

const insertEntries = `
	INSERT INTO blobs (space, pack, touched, kind, id, pack_offset, pack_length, size)
	VALUES {($1, $2, $3, ?, ?, ?, ?, ?)} ON CONFLICT (space, kind, id) `

var (
	insertBlobs = newBatch(insertEntries + `DO NOTHING`)
	// placeBlobs is for blobs that are locked. Unlike an UPDATE from a list, it leaves the planner no choice.
	placeBlobs = newBatch(insertEntries + `DO UPDATE SET pack = excluded.pack,
		pack_offset = excluded.pack_offset, pack_length = excluded.pack_length, size = excluded.size, damaged = FALSE`)
)

func compareEntries(a, b core.BlobEntry) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.ID.Compare(b.ID))
}

// packWriter puts one pack's entries in the index.
type packWriter struct {
	core.PackContents // with its entries distinct and in order
	tx                txn
	space             core.SpaceID
}

func (s *Store) writePack(ctx context.Context, what string, contents core.PackContents, write func(packWriter) error) error {
	contents.Entries = distinct(contents.Entries, compareEntries)
	return s.transact(ctx, Write, what, func(tx txn) error {
		space, err := tx.markIndexed(contents)
		if err != nil {
			return err
		}
		return write(packWriter{contents, tx, space})
	})
}

func (s *Store) IndexPack(ctx context.Context, contents core.PackContents) error {
	return s.writePack(ctx, "index pack", contents, func(w packWriter) error {
		var added int64
		if err := w.write(insertBlobs, w.Entries, w.tx.counting(&added)); err != nil {
			return err
		}
		claims := blobSet{core.BlobChunk: slices.Clip(w.Needs)}
		if added < int64(len(w.Entries)) {
			if err := w.meetEarlierCopies(claims); err != nil {
				return err
			}
		}
		return w.tx.changeBlobs(claimBlobs, w.space, claims, w.At.UnixMicro())
	})
}

// meetEarlierCopies adds to claims the entries that the space already had, and replaces the damaged ones.
func (w packWriter) meetEarlierCopies(claims blobSet) error {
	var found int
	var repairs []core.BlobEntry
	err := w.lock(w.Needs, func(entry, present core.BlobEntry) {
		found++
		if present.Pack != w.Pack {
			claims.add(entry)
		}
		if present.Damaged {
			repairs = append(repairs, entry)
		}
	})
	if err != nil {
		return err
	}
	if found < len(w.Entries) { // One was condemned since it kept this pack's entry out.
		return errOvertaken
	}
	return w.write(placeBlobs, repairs, w.tx.exec)
}

func (s *Store) MoveBlobs(ctx context.Context, from []core.PackID, to core.PackContents) error {
	from = distinct(from, core.PackID.Compare)
	return s.writePack(ctx, "move blobs", to, func(w packWriter) error {
		var moves []core.BlobEntry
		err := w.lock(nil, func(entry, present core.BlobEntry) {
			if _, ok := slices.BinarySearchFunc(from, present.Pack, core.PackID.Compare); ok {
				moves = append(moves, entry)
			}
		})
		if err != nil {
			return err
		}
		return w.write(placeBlobs, moves, w.tx.exec)
	})
}

// lock pairs the pack's entries with the space's present ones. It takes
// some more chunks in the same pass, which keeps the order of locks.
func (w packWriter) lock(chunks []core.BlobID, found func(entry, present core.BlobEntry)) error {
	blobs := blobSet{core.BlobChunk: slices.Clip(chunks)}
	for _, entry := range w.Entries {
		blobs.add(entry)
	}
	return w.tx.eachBlob(lockBlobs, w.space, blobs, func(present core.BlobRecord) {
		if n, ok := slices.BinarySearchFunc(w.Entries, present.BlobEntry, compareEntries); ok {
			found(w.Entries[n], present.BlobEntry)
		}
	})
}

func (w packWriter) write(b batch, entries []core.BlobEntry, run func(string, args) error) error {
	addEntry := func(values args, e *core.BlobEntry) args {
		return append(values, int64(e.Kind), e.ID[:], e.Offset, e.Length, e.Size)
	}
	return inBatches(w.tx, b, args{w.space[:], w.Pack[:], w.At.UnixMicro()}, entries, addEntry, run)
}
