package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// SetLease first drops every lease that has expired, so that none pile up.
func (s *Store) SetLease(ctx context.Context, lease core.Lease, was, now time.Time) error {
	return s.transact(ctx, Write, "set lease", func(tx txn) error {
		if err := tx.exec(`DELETE FROM leases WHERE expires <= $1`, args{now.UnixMicro()}); err != nil {
			return err
		}
		var err error
		if values := (args{lease.Name, lease.Expires.UnixMicro(), now.UnixMicro()}); was.IsZero() {
			err = tx.update(`
				INSERT INTO leases (name, expires) VALUES ($1, $2)
				ON CONFLICT (name) DO UPDATE SET expires = excluded.expires WHERE leases.expires <= $3`, values)
		} else {
			err = tx.update(`UPDATE leases SET expires = $2 WHERE name = $1 AND expires > $3 AND expires = $4`,
				append(values, was.UnixMicro()))
		}
		if errors.Is(err, core.ErrNotFound) {
			return fmt.Errorf("the lease %q %w", lease.Name, core.ErrStale)
		}
		return err
	})
}

func (s *Store) Leases(ctx context.Context, now time.Time) ([]core.Lease, error) {
	return fetch(ctx, s, Read, "list leases", func(tx txn, leases *[]core.Lease) error {
		return collect(tx, `SELECT name, expires FROM leases WHERE expires > $1 ORDER BY name`, args{now.UnixMicro()},
			func(l *core.Lease) fields { return fields{&l.Name, timeField{&l.Expires}} }, leases)
	})
}
