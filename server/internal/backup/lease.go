package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/collect"
)

// A lease is short, so that a backup which was killed does not hold up collection.
const (
	leaseLength = time.Minute
	renewEvery  = leaseLength / 4
)

var errLapsed = errors.New("the backup lost touch with the database for over a minute, so gc may have deleted packs that it needs; run it again")

// lease keeps every pack from being deleted.
type lease struct {
	meta core.Upkeep
	name string
}

func takeLease(ctx context.Context, meta core.Upkeep) (lease, error) {
	l, now := lease{meta, collect.BackupLeases + strings.ToLower(rand.Text())}, time.Now()
	if err := meta.SetLease(ctx, core.Lease{Name: l.name, Expires: now.Add(leaseLength)}, time.Time{}, now); err != nil {
		return l, fmt.Errorf("pause gc: %w", err)
	}
	return l, nil
}

// extend makes the lease end so long from now, unless it has lapsed. It asks for the
// present expiry, since a renewal that failed may still have happened.
func (l lease) extend(ctx context.Context, length time.Duration) error {
	leases, err := l.meta.Leases(ctx, time.Now())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(leases, func(other core.Lease) bool { return other.Name == l.name })
	if i < 0 {
		return errLapsed
	}
	now := time.Now()
	err = l.meta.SetLease(ctx, core.Lease{Name: l.name, Expires: now.Add(length)}, leases[i].Expires, now)
	if errors.Is(err, core.ErrStale) {
		return errLapsed
	}
	return err
}

// during renews the lease while work runs, and stops the work if it lapses.
func (l lease) during(ctx context.Context, work func(context.Context) error) error {
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := make(chan error, 1)
	go func() { done <- work(working) }()
	for {
		select {
		case err := <-done:
			if errors.Is(context.Cause(working), errLapsed) {
				return errLapsed
			}
			return err
		case <-time.After(renewEvery):
			// Any other failure may pass before the next turn.
			if err := l.extend(working, leaseLength); errors.Is(err, errLapsed) {
				stop(err)
			}
		}
	}
}

// end lets collection go on, even if ctx has ended.
func (l lease) end(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = l.extend(ctx, 0) // or else it soon expires
}
