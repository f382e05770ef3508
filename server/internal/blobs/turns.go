package blobs

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core"
)

// spaceTurns bounds how many uploads to one space are at some step at once. No space waits for another.
type spaceTurns struct {
	most    int64 // zero for any number
	bySpace sync.Map
}

func (t *spaceTurns) enter(ctx context.Context, space core.SpaceID) (leave func(), err error) {
	if t.most == 0 {
		return func() {}, nil
	}
	shared, _ := t.bySpace.LoadOrStore(space, semaphore.NewWeighted(t.most))
	turns := shared.(*semaphore.Weighted)
	if err := turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { turns.Release(1) }, nil
}
