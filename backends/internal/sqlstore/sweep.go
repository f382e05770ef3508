package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

var (
	deleteBlobs = newBatch(`DELETE FROM blobs` + theseBlobs)
	setDamaged  = newBatch(`UPDATE blobs SET damaged = $3` + theseBlobs)
)

func (s *Store) ListBlobs(ctx context.Context, space core.SpaceID, query core.BlobQuery) ([]core.BlobRecord, error) {
	which := `pack_length >= 0` // selects all, but lets Postgres use its partial index
	if query.OnlyDamaged {
		which = `damaged`
	}
	return fetch(ctx, s, Read, "list a space's blobs", func(tx txn, blobs *[]core.BlobRecord) error {
		// Given "kind = $2", Postgres might walk its key, which has all spaces in order of ID.
		return collect(tx, `
			SELECT `+blobColumns+` FROM blobs
			WHERE space = $1 AND (kind, id) > ($2, $3) AND kind <= $2 AND `+which+`
			ORDER BY kind, id LIMIT CAST($4 AS BIGINT)`,
			args{space[:], int64(query.Kind), query.After[:], max(query.Limit, 0)}, blobFields, blobs)
	})
}

func (s *Store) CondemnBlobs(ctx context.Context, space core.SpaceID, blobs []core.BlobRecord) (int, error) {
	listed, records := blobSet{}, map[blobKey]core.BlobRecord{}
	for _, blob := range blobs {
		listed.add(blob.BlobEntry)
		records[keyOf(blob.BlobEntry)] = blob
	}
	return fetch(ctx, s, Write, "condemn blobs", func(tx txn, count *int) error {
		condemned := blobSet{}
		err := tx.eachBlob(lockBlobs, space, listed, func(present core.BlobRecord) {
			was := records[keyOf(present.BlobEntry)]
			if present.Touched.UnixMicro() == was.Touched.UnixMicro() && (was.Pack.IsZero() || present.Pack == was.Pack) {
				condemned.add(present.BlobEntry)
				*count++
			}
		})
		if err != nil {
			return err
		}
		return tx.changeBlobs(deleteBlobs, space, condemned)
	})
}

func (s *Store) SetDamaged(ctx context.Context, space core.SpaceID, entries []core.BlobEntry, damaged bool) error {
	type copyKey struct {
		blobKey
		pack core.PackID
	}
	listed, copies := blobSet{}, map[copyKey]bool{}
	for _, entry := range entries {
		listed.add(entry)
		copies[copyKey{keyOf(entry), entry.Pack}] = true
	}
	return s.transact(ctx, Write, "record damage", func(tx txn) error {
		due := blobSet{}
		err := tx.eachBlob(lockBlobs, space, listed, func(present core.BlobRecord) {
			if present.Damaged != damaged && copies[copyKey{keyOf(present.BlobEntry), present.Pack}] {
				due.add(present.BlobEntry)
			}
		})
		if err != nil {
			return err
		}
		return tx.changeBlobs(setDamaged, space, due, damaged)
	})
}
