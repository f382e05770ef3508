// Package live hosts live spaces: it admits ops, commits them in groups, and forwards them.
//
// The log in the store is the truth. A [Host] keeps an oplog.Replica of each space that is in
// use, but only as a cache, which it holds against the store's head before it decides anything.
// So any number of processes can serve one space. Each commit also writes the nodes that its
// ops have changed, and all that reads a personal space reads a live one from those.
package live

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// idleLife is how long a space stays in memory after its last use.
const idleLife = 5 * time.Minute

// Config is what a [Host] works with.
type Config struct {
	Meta  core.MetaStore
	Blobs *blobs.Store
	Log   hclog.Logger
	// Failed is told of a failure that a session's client is not.
	Failed func(error)
	// Record and Apply are how the server makes any commit. For one space, they are called in turn.
	Record func(context.Context, commit.Stamp, core.Space, []commit.Edit) (core.ChangeSet, error)
	Apply  func(context.Context, core.Space, core.ChangeSet) error
}

// Host is safe for concurrent use.
type Host struct {
	Config
	running context.Context
	stop    context.CancelFunc
	busy    sync.WaitGroup // users of a space, and their work in the background

	mu     sync.Mutex
	spaces map[core.SpaceID]*space
}

// NewHost returns one that has no goroutine until it is used.
func NewHost(config Config) *Host {
	h := &Host{Config: config, spaces: map[core.SpaceID]*space{}}
	h.running, h.stop = context.WithCancel(context.Background())
	return h
}

// Close ends every session, and returns once nothing uses the stores.
func (h *Host) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.busy.Wait()
}

// space is what a process keeps of one.
type space struct {
	*Host
	id core.SpaceID

	// These belong to the host's mutex.
	users int
	idle  *time.Timer

	turn  *semaphore.Weighted
	cache // used only in the turn
	queue queue
	feed  feed
	// cutting is held while a base is being stored.
	cutting *semaphore.Weighted
}

// use returns a space, which stays in memory until it is released.
func (h *Host) use(id core.SpaceID) (*space, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.running.Err() != nil {
		return nil, ErrStopping
	}
	s := h.spaces[id]
	if s == nil {
		s = &space{Host: h, id: id, turn: semaphore.NewWeighted(1), cutting: semaphore.NewWeighted(1)}
		h.spaces[id] = s
	} else if s.idle != nil {
		s.idle.Stop()
	}
	s.users++
	h.busy.Add(1)
	return s, nil
}

func (s *space) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users == 0 {
		s.idle = time.AfterFunc(idleLife, s.forget)
	}
	s.busy.Done()
}

func (s *space) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 && s.spaces[s.id] == s {
		delete(s.spaces, s.id)
	}
}

// background does work for a user of the space, which may outlast that use.
func (s *space) background(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	s.busy.Add(1)
	go func() {
		defer s.release()
		work()
	}()
}

// view lets look read a space's state at a commit, and keep nothing of it. It should do
// no I/O, as commits wait for it if that is the head.
func (h *Host) view(ctx context.Context, at core.Space, seq int64, look func(*oplog.State)) error {
	s, err := h.use(at.ID)
	if err != nil {
		return err
	}
	defer s.release()
	seen := false
	if seq == at.Head.Seq {
		err = s.atHead(ctx, func() {
			if seen = s.head.Seq == seq; seen {
				look(s.replica.State)
			}
		})
	}
	if err != nil || seen {
		return err
	}
	earlier, err := Load(ctx, h.Meta, h.Blobs, at, seq)
	if err == nil {
		look(earlier.State)
	}
	return err
}

// Snapshot returns a base at the space's head.
func (h *Host) Snapshot(ctx context.Context, id core.SpaceID) (snapshot []byte, at core.Position, err error) {
	s, err := h.use(id)
	if err != nil {
		return nil, at, err
	}
	defer s.release()
	err = s.atHead(ctx, func() { snapshot, at = s.replica.Snapshot(), s.head })
	return snapshot, at, err
}

// Sessions counts those that this process has with a space.
func (h *Host) Sessions(id core.SpaceID) int {
	h.mu.Lock()
	s := h.spaces[id]
	h.mu.Unlock()
	if s == nil {
		return 0
	}
	return s.feed.listening()
}
