package blobs

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core"
)

// checks bounds how many uploads to one space have their manifests decoded at once.
type checks struct {
	most    int64 // zero for any number
	bySpace sync.Map
}

// LimitChecks sets that bound. Call it before any other use.
func (s *Store) LimitChecks(most int64) { s.checks.most = most }

func (c *checks) enter(ctx context.Context, space core.SpaceID) (leave func(), err error) {
	if c.most == 0 {
		return func() {}, nil
	}
	shared, _ := c.bySpace.LoadOrStore(space, semaphore.NewWeighted(c.most))
	turns := shared.(*semaphore.Weighted)
	if err := turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { turns.Release(1) }, nil
}
