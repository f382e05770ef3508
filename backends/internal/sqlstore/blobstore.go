package sqlstore

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
)

func (s *Store) BlobStore(ctx context.Context) (core.StoreID, error) {
	return fetch(ctx, s, Read, "find the blob store", txn.blobStore)
}

func (s *Store) SwitchBlobStore(ctx context.Context, from, to core.StoreID, packs int) error {
	return s.transact(ctx, WriteAll, "switch the blob store", func(tx txn) error {
		if err := tx.wantBlobStore(from); err != nil {
			return err
		}
		var indexed int
		if err := tx.one(`SELECT count(*) FROM packs WHERE state = 'indexed'`, nil, &indexed); err != nil {
			return err
		}
		if indexed != packs {
			return fmt.Errorf("there are %d packs, not %d: %w", indexed, packs, core.ErrStale)
		}
		return tx.exec(`UPDATE blob_store SET id = $1`, args{orNull(to[:])})
	})
}

func (t txn) blobStore(id *core.StoreID) error {
	return t.one(`SELECT id FROM blob_store`, nil, idField(id[:]))
}

func (t txn) wantBlobStore(want core.StoreID) error {
	var present core.StoreID
	err := t.blobStore(&present)
	if err == nil && present != want {
		return fmt.Errorf("the blob store is %s, not %s: %w", present, want, core.ErrStale)
	}
	return err
}

func (s *Store) Generation(ctx context.Context) (int64, error) {
	return fetch(ctx, s, Read, "find the generation", txn.generation)
}

func (s *Store) RaiseGeneration(ctx context.Context, to int64) error {
	return s.transact(ctx, Write, "raise the generation", func(tx txn) error { return tx.raiseGeneration(to) })
}

func (t txn) generation(into *int64) error {
	return t.one(`SELECT generation FROM blob_store`, nil, into)
}

func (t txn) raiseGeneration(to int64) error {
	return t.exec(`UPDATE blob_store SET generation = $1 WHERE generation < $1`, args{to})
}
