package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

const packColumns = `id, space, state, size, created`

var (
	retirePacks = newBatch(`
		UPDATE packs SET state = 'retired' WHERE state = $1 AND id IN ({?}) RETURNING id, space, size`)
	forgetPacks = newBatch(`
		DELETE FROM packs WHERE state = 'retired' AND id IN ({?})`)
	addPackTotals = newBatch(`
		INSERT INTO pack_totals (space, bytes) VALUES {(?, ?)}
		ON CONFLICT (space) DO UPDATE SET bytes = pack_totals.bytes + excluded.bytes`)
)

func packFields(p *core.PackRecord) fields {
	return fields{idField(p.ID[:]), idField(p.Space[:]), (*string)(&p.State), &p.Size, timeField{&p.Created}}
}

func addPack(values args, p *core.PackRecord) args {
	return append(values, p.ID[:], p.Space[:], string(p.State), p.Size, p.Created.UnixMicro())
}

func (s *Store) BeginPack(ctx context.Context, pack core.Pack) error {
	return s.transact(ctx, Write, "begin pack", func(tx txn) error {
		if err := tx.insertRecords(core.Records{Packs: []core.PackRecord{{Pack: pack, State: core.PackPending}}}); err != nil {
			return err
		}
		return tx.addStoredBytes(map[core.SpaceID]int64{pack.Space: pack.Size})
	})
}

// markIndexed moves a pending pack on, and returns its space.
func (t txn) markIndexed(contents core.PackContents) (core.SpaceID, error) {
	var space core.SpaceID
	err := t.one(`UPDATE packs SET state = 'indexed' WHERE id = $1 AND state = 'pending' RETURNING space`,
		args{contents.Pack[:]}, idField(space[:]))
	if errors.Is(err, core.ErrNotFound) {
		return space, fmt.Errorf("%s is not pending: %w", contents.Pack, core.ErrStale)
	}
	if err != nil {
		return space, err
	}
	// Only now that packs is written to is a switch either over or kept waiting.
	return space, t.wantBlobStore(contents.Store)
}

func (s *Store) ListPacks(ctx context.Context, after core.PackID, limit int) ([]core.PackRecord, error) {
	return fetch(ctx, s, Read, "list packs", func(tx txn, packs *[]core.PackRecord) error {
		return collect(tx, `SELECT `+packColumns+` FROM packs WHERE id > $1 ORDER BY id LIMIT CAST($2 AS BIGINT)`,
			args{after[:], max(limit, 0)}, packFields, packs)
	})
}

func (s *Store) RetirePacks(ctx context.Context, packs []core.PackID, from core.PackState) ([]core.PackID, error) {
	return fetch(ctx, s, Write, "retire packs", func(tx txn, retired *[]core.PackID) error {
		var pack core.Pack
		gained := map[core.SpaceID]int64{}
		err := inBatches(tx, retirePacks, args{string(from)}, distinct(packs, core.PackID.Compare), addID,
			tx.scanning(fields{idField(pack.ID[:]), idField(pack.Space[:]), &pack.Size}, func() {
				*retired = append(*retired, pack.ID)
				gained[pack.Space] -= pack.Size
			}))
		if err != nil || from == core.PackRetired {
			return err
		}
		return tx.addStoredBytes(gained)
	})
}

func (s *Store) ForgetPacks(ctx context.Context, packs []core.PackID) error {
	return s.transact(ctx, Write, "forget packs", func(tx txn) error {
		return inBatches(tx, forgetPacks, nil, distinct(packs, core.PackID.Compare), addID, tx.exec)
	})
}

func (s *Store) StoredBytes(ctx context.Context, space core.SpaceID) (int64, error) {
	return fetch(ctx, s, Read, "find a space's stored bytes", func(tx txn, bytes *int64) error {
		return tx.one(`SELECT coalesce((SELECT bytes FROM pack_totals WHERE space = $1), 0)`, args{space[:]}, bytes)
	})
}

func (t txn) addStoredBytes(gained map[core.SpaceID]int64) error {
	addTotal := func(values args, space *core.SpaceID) args { return append(values, space[:], gained[*space]) }
	return inBatches(t, addPackTotals, nil, slices.SortedFunc(maps.Keys(gained), core.SpaceID.Compare), addTotal, t.exec)
}
