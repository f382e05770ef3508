package sqlstore

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// AddCount first drops every counter that has expired, so that none pile up.
func (s *Store) AddCount(ctx context.Context, key string, delta int64, now time.Time, window time.Duration) (core.Count, error) {
	return fetch(ctx, s, WriteLosable, "add to counter", func(tx txn, count *core.Count) error {
		if err := tx.exec(`DELETE FROM counters WHERE expires <= $1`, args{now.UnixMicro()}); err != nil {
			return err
		}
		return tx.one(`
			INSERT INTO counters (name, total, expires) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET total = counters.total + excluded.total
			RETURNING total, expires`,
			args{key, delta, now.Add(window).UnixMicro()}, &count.Value, timeField{&count.Expires})
	})
}
