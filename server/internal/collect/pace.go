package collect

import (
	"context"
	"time"
)

// A gentle run works for at least stint between rests, which last at most longestRest.
const (
	stint       = 20 * time.Millisecond
	longestRest = time.Second
)

// pace keeps a gentle run away from the stores for about half of the time.
type pace struct {
	gentle bool
	since  time.Time
}

func (p *pace) rest(ctx context.Context) {
	if worked := time.Since(p.since); p.gentle && worked >= stint {
		sleep(ctx, min(worked, longestRest))
		p.since = time.Now()
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
