package bucket

import (
	"context"
	"time"
)

const MaxAttempts = maxAttempts

// OpenHasty is Open with short pauses between attempts, and a stall limit of the test's choosing.
func OpenHasty(ctx context.Context, config Config, stall time.Duration) (*Backend, error) {
	return open(ctx, config, patience{stall: stall, pause: time.Millisecond, window: time.Hour})
}
