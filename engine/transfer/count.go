package transfer

import (
	"context"
	"sync"
	"sync/atomic"
)

type (
	totalKey struct{}
	shareKey struct{}
)

// WithTotal has the transfers under ctx add to total the content that they have
// dealt with, whether it had to travel or not.
func WithTotal(ctx context.Context, total *atomic.Int64) context.Context {
	return context.WithValue(ctx, totalKey{}, total)
}

// share is what one batch has yet to add to a total.
type share struct {
	total *atomic.Int64
	mu    sync.Mutex
	left  int64
}

func (s *share) count(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes = min(bytes, s.left)
	s.left -= bytes
	s.total.Add(bytes)
}

// Count lets a [Store] tell of bytes as they move. On a slow link a batch takes minutes.
func Count(ctx context.Context, bytes int) {
	if s, counted := ctx.Value(shareKey{}).(*share); counted {
		s.count(int64(bytes))
	}
}

// counting runs a batch that stands for so much content.
func counting(ctx context.Context, size int64, batch func(context.Context) error) error {
	total, counted := ctx.Value(totalKey{}).(*atomic.Int64)
	if !counted {
		return batch(ctx)
	}
	s := &share{total: total, left: size}
	err := batch(context.WithValue(ctx, shareKey{}, s))
	if err == nil {
		s.count(size)
	}
	return err
}
