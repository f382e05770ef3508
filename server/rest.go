package server

import (
	"sync"
	"time"
)

const restAfter = 5 * time.Second

// rest calls a function once no work has ended for a while. An idle server sets no timer.
type rest struct {
	then func() // may be nil

	mu    sync.Mutex
	timer *time.Timer
}

// postpone is called at the end of work that takes memory.
func (r *rest) postpone() {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.then == nil:
	case r.timer == nil:
		r.timer = time.AfterFunc(restAfter, r.then)
	default:
		r.timer.Reset(restAfter)
	}
}

func (r *rest) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.then = nil
	if r.timer != nil {
		r.timer.Stop()
	}
}
