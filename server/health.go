package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// healthEvery keeps a route that anyone may call from loading the stores.
	healthEvery   = 5 * time.Second
	healthTimeout = 4 * time.Second
)

// health remembers whether the stores answered when they were last asked.
type health struct {
	meta    core.Trees
	backend core.BlobBackend

	mu    sync.Mutex
	asked time.Time
	err   error
}

func (s *Server) healthz(c *call) error {
	if err := s.health.check(s.running); err != nil {
		return fmt.Errorf("%w: %w", core.ErrUnavailable, err)
	}
	return c.sendJSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (h *health) check(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.asked) >= healthEvery {
		h.err, h.asked = h.ask(ctx), time.Now()
	}
	return h.err
}

// ask looks for what is not there, since only a store that works can say so.
func (h *health) ask(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if _, err := h.meta.Space(ctx, core.SpaceID{}); !errors.Is(err, core.ErrNotFound) {
		return err
	}
	if err := h.backend.Get(ctx, "health", 0, nil); !errors.Is(err, core.ErrNotFound) {
		return err
	}
	return nil
}
