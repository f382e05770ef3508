// Package packs reads whole packs in bulk, for the commands that check or copy a store.
package packs

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// At most this many packs, and this many bytes of them, are in memory.
const (
	packsAtOnce = 16
	bytesAtOnce = 64 << 20
)

// Each runs work on the packs in parallel, with a buffer of the pack's size, as one
// step of the meter. The first error ends it.
func Each(ctx context.Context, meter *progress.Meter, step string, packs []core.Pack, work func(context.Context, core.Pack, []byte) error) error {
	if len(packs) == 0 {
		return nil
	}
	var total int64
	for _, pack := range packs {
		total += pack.Size
	}
	meter.Begin(step, total, progress.Bytes)

	memory := semaphore.NewWeighted(bytesAtOnce)
	workers, working := errgroup.WithContext(ctx)
	for _, pack := range packs {
		weight := min(max(pack.Size, bytesAtOnce/packsAtOnce), bytesAtOnce)
		if memory.Acquire(working, weight) != nil {
			break
		}
		workers.Go(func() error {
			defer memory.Release(weight)
			defer meter.Advance(pack.Size)
			return work(working, pack, make([]byte, pack.Size))
		})
	}
	return cmp.Or(workers.Wait(), ctx.Err())
}
