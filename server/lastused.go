package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
)

const lastUsedEvery = time.Minute

// lastUsed records when devices are seen. It writes in the background, so that a
// request that only reads never waits for the store's writer.
type lastUsed struct {
	accounts core.Accounts
	log      hclog.Logger
	writes   sync.WaitGroup

	mu     sync.Mutex
	noted  map[core.DeviceID]time.Time
	closed bool
}

func newLastUsed(accounts core.Accounts, log hclog.Logger) *lastUsed {
	return &lastUsed{accounts: accounts, log: log, noted: map[core.DeviceID]time.Time{}}
}

func (l *lastUsed) note(device core.Device) {
	now := time.Now()
	if now.Sub(device.LastUsed) < lastUsedEvery {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || now.Sub(l.noted[device.ID]) < lastUsedEvery {
		return
	}
	l.noted[device.ID] = now
	l.writes.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if err := l.accounts.TouchDevice(ctx, device.ID, now); err != nil && !errors.Is(err, core.ErrNotFound) {
			l.log.Warn("cannot record when a device was last used", "device", device.ID, "error", err)
		}
	})
}

func (l *lastUsed) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.writes.Wait()
}
