package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

const (
	// healthEvery keeps a route that anyone may call from loading the stores.
	healthEvery   = 5 * time.Second
	healthTimeout = 4 * time.Second
)

// health remembers how the stores were when they were last checked.
type health struct {
	mu    sync.Mutex
	asked time.Time
	err   error
}

func (s *Server) healthz(c *call) error {
	if err := s.health.check(s.running, s.blobs); err != nil {
		return fmt.Errorf("%w: %w", core.ErrUnavailable, err)
	}
	return c.sendJSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (h *health) check(ctx context.Context, store *blobs.Store) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.asked) >= healthEvery {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		h.err, h.asked = store.Check(ctx), time.Now()
	}
	return h.err
}
