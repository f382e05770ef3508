package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	blobColumns   = `kind, ` + lookupColumns
	lookupColumns = `id, pack, pack_offset, pack_length, size, damaged, touched` // A lookup knows the kind.
	// theseBlobs ends each statement that a [blobSet] is given to.
	theseBlobs = ` WHERE space = $1 AND kind = $2 AND id IN ({?})`
	readBlobs  = `SELECT ` + lookupColumns + ` FROM blobs` + theseBlobs
)

var (
	selectBlobs = newBatch(readBlobs)
	lockBlobs   = newSplitBatch(readBlobs, readBlobs+forUpdate)
	touchBlobs  = newBatch(`UPDATE blobs SET touched = CASE WHEN touched < $3 THEN $3 ELSE touched END` + theseBlobs)
	claimBlobs  = newBatch(`UPDATE blobs SET touched = CASE WHEN touched < $3 THEN $3 ELSE touched + 1 END` + theseBlobs)
)

func blobFields(b *core.BlobRecord) fields {
	return fields{&b.Kind, idField(b.ID[:]), idField(b.Pack[:]), &b.Offset, &b.Length, &b.Size, &b.Damaged, timeField{&b.Touched}}
}

// blobSet names some of a space's blobs. It may have repeats.
type blobSet map[core.BlobKind][]core.BlobID

func (s blobSet) add(entry core.BlobEntry) { s[entry.Kind] = append(s[entry.Kind], entry.ID) }

func (s blobSet) kinds() []core.BlobKind { return slices.Sorted(maps.Keys(s)) }

// blobKey names one of a space's blobs.
type blobKey struct {
	kind core.BlobKind
	id   core.BlobID
}

func keyOf(entry core.BlobEntry) blobKey { return blobKey{entry.Kind, entry.ID} }

// eachBlob reads those of the blobs that the space has, with selectBlobs or lockBlobs.
func (t txn) eachBlob(b batch, space core.SpaceID, blobs blobSet, found func(core.BlobRecord)) error {
	var blob core.BlobRecord
	scan := t.scanning(blobFields(&blob)[1:], func() { found(blob) })
	for _, blob.Kind = range blobs.kinds() {
		if err := inBatches(t, b, args{space[:], int64(blob.Kind)}, distinct(blobs[blob.Kind], core.BlobID.Compare), addBlobID, scan); err != nil {
			return err
		}
	}
	return nil
}

// changeBlobs is ErrStale unless the space holds every one of the blobs.
func (t txn) changeBlobs(b batch, space core.SpaceID, blobs blobSet, more ...any) error {
	for _, kind := range blobs.kinds() {
		var changed int64
		ids := distinct(blobs[kind], core.BlobID.Compare)
		if err := inBatches(t, b, append(args{space[:], int64(kind)}, more...), ids, addBlobID, t.counting(&changed)); err != nil {
			return err
		}
		if missing := int64(len(ids)) - changed; missing > 0 {
			return fmt.Errorf("the space lacks %d of the %ss: %w", missing, kind, core.ErrStale)
		}
	}
	return nil
}

func (s *Store) FindBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	return fetch(ctx, s, Read, "find blobs", func(tx txn, entries *[]core.BlobEntry) error {
		return tx.eachBlob(selectBlobs, space, blobSet{kind: ids}, func(blob core.BlobRecord) {
			*entries = append(*entries, blob.BlobEntry)
		})
	})
}

// TouchBlobs looks before it writes, so that asking about blobs that are new, or
// already touched, waits for neither the writer nor the disk.
func (s *Store) TouchBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID, at time.Time) ([]core.BlobEntry, error) {
	for {
		var entries []core.BlobEntry
		due := blobSet{}
		err := s.transact(ctx, Read, "touch blobs", func(tx txn) error {
			return tx.eachBlob(selectBlobs, space, blobSet{kind: ids}, func(blob core.BlobRecord) {
				entries = append(entries, blob.BlobEntry)
				if blob.Touched.UnixMicro() < at.UnixMicro() {
					due.add(blob.BlobEntry)
				}
			})
		})
		if err == nil && len(due) > 0 {
			err = s.transact(ctx, Write, "touch blobs", func(tx txn) error {
				return tx.changeBlobs(touchBlobs, space, due, at.UnixMicro())
			})
		}
		if err == nil {
			return entries, nil
		}
		if !errors.Is(err, core.ErrStale) { // which means that one was collected in between
			return nil, err
		}
	}
}
