package sqlstore

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const receiptColumns = `id, request, answer, expires`

// receiptsForgotten is the most expired receipts that one commit pays for.
const receiptsForgotten = 32

var deleteReceipts = newBatch(`DELETE FROM receipts WHERE space = $1 AND id IN ({?})`)

func receiptFields(r *core.Receipt) fields {
	return fields{idField(r.Key[:]), idField(r.Request[:]), &r.Answer, timeField{&r.Expires}}
}

func addReceipt(values args, r *core.Receipt) args {
	return append(values, r.Key[:], r.Request[:], r.Answer, r.Expires.UnixMicro())
}

func (s *Store) FindReceipt(ctx context.Context, space core.SpaceID, key core.ReceiptKey, now time.Time) (core.Receipt, error) {
	return fetch(ctx, s, Read, "find receipt", func(tx txn, receipt *core.Receipt) error {
		// Given the expiry too, Postgres might search by that.
		err := tx.one(`SELECT `+receiptColumns+` FROM receipts WHERE space = $1 AND id = $2`, args{space[:], key[:]}, receiptFields(receipt)...)
		if err == nil && !receipt.Expires.After(now) {
			return core.ErrNotFound
		}
		return err
	})
}

// keepReceipt stores a receipt in place of one with its key, and of some that expired by now.
func (t txn) keepReceipt(space core.SpaceID, receipt core.Receipt, now time.Time) error {
	due := []core.ReceiptKey{receipt.Key}
	err := collect(t, `SELECT id FROM receipts WHERE space = $1 AND expires <= $2 ORDER BY expires LIMIT CAST($3 AS BIGINT)`,
		args{space[:], now.UnixMicro(), receiptsForgotten}, func(key *core.ReceiptKey) fields { return fields{idField(key[:])} }, &due)
	if err != nil {
		return err
	}
	addReceiptKey := func(values args, key *core.ReceiptKey) args { return append(values, key[:]) }
	if err := inBatches(t, deleteReceipts, args{space[:]}, due, addReceiptKey, t.exec); err != nil {
		return err
	}
	return t.insertRecords(core.Records{Space: space, Receipts: []core.Receipt{receipt}})
}
