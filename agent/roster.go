package agent

import (
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"
)

// desk is what lasts of one space from session to session.
type desk struct {
	space    space
	board    *board
	requests chan Request
	closed   chan struct{} // once the space is no longer synced

	// These belong to whoever runs the space's sessions.
	announced Account
	haltedBy  error
}

// roster has a desk for each space that is synced.
type roster struct {
	log  hclog.Logger
	bell *bell

	mu    sync.Mutex
	desks []*desk
}

func newRoster(log hclog.Logger) *roster { return &roster{log: log, bell: newBell()} }

func (r *roster) all() []*desk {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.desks
}

// seat makes the desks those of the given spaces, and returns them.
func (r *roster) seat(spaces []space) []*desk {
	r.mu.Lock()
	defer r.mu.Unlock()
	desks := make([]*desk, len(spaces))
	for i, s := range spaces {
		if desks[i] = deskOf(s, r.desks); desks[i] == nil {
			desks[i] = &desk{space: s, board: newBoard(s, s.logger(r.log), r.bell), requests: make(chan Request), closed: make(chan struct{})}
		}
	}
	for _, d := range r.desks {
		if !slices.Contains(desks, d) {
			close(d.closed)
		}
	}
	r.desks = desks
	r.bell.ring()
	return desks
}

func deskOf(s space, desks []*desk) *desk {
	if i := slices.IndexFunc(desks, func(d *desk) bool { return d.space == s }); i >= 0 {
		return desks[i]
	}
	return nil
}

func (s space) logger(log hclog.Logger) hclog.Logger {
	if s.Live() {
		return log.With("space", s.Name)
	}
	return log
}

// bell tells any number of goroutines that there may be something new to read.
type bell struct {
	mu   sync.Mutex
	next chan struct{}
}

func newBell() *bell { return &bell{next: make(chan struct{})} }

// rung returns a channel that the next ring closes.
func (b *bell) rung() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.next
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.next)
	b.next = make(chan struct{})
}
