package bucket

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const maxAttempts = 5

// patience says how long to bear with a service.
type patience struct {
	stall  time.Duration // for a request to move its next byte
	pause  time.Duration // before the second attempt, roughly; it then doubles
	window time.Duration // after which no further attempt starts
}

var defaultPatience = patience{stall: time.Minute, pause: 200 * time.Millisecond, window: 90 * time.Second}

// retry repeats work while the service is unavailable, and explains the last
// failure. It stands in for the SDKs' retries, which miss a download cut short.
func (b *Backend) retry(ctx context.Context, work func() error) error {
	start, pause := time.Now(), b.patience.pause
	for attempt := 1; ctx.Err() == nil; attempt++ {
		err := work()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		err = b.explain(err)
		if !errors.Is(err, core.ErrUnavailable) || attempt == maxAttempts || time.Since(start) > b.patience.window {
			return err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
			pause *= 2
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
