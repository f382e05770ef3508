package collect

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

const (
	raiseEvery = time.Minute
	// raiseTimeout is the longest that a request, or the end of a server, waits for the stores.
	raiseTimeout = 2 * time.Second
)

// Trail raises the generation as a server changes its database. A commit that needs no new
// pack leaves no other trace in the blob store, so an older copy would collect what it needs.
// It does nothing for stores without a mark.
type Trail struct {
	meta    core.MetaStore
	backend core.BlobBackend
	mark    blobs.Mark
	log     hclog.Logger

	owed       chan struct{} // nil without a mark
	reconciled int64         // the blob store's generation when that was last done
	stop       context.CancelFunc
	follower   sync.WaitGroup
}

// NewTrail returns one that runs until it is closed.
func NewTrail(meta core.MetaStore, backend core.BlobBackend, mark blobs.Mark, log hclog.Logger) *Trail {
	ctx, stop := context.WithCancel(context.Background())
	t := &Trail{meta: meta, backend: backend, mark: mark, log: log, stop: stop}
	if mark != (blobs.Mark{}) {
		t.owed = make(chan struct{}, 1)
		t.follower.Go(func() { t.follow(ctx) })
	}
	return t
}

// Owe has the generation raised in the background: at once, or a minute after the last time.
func (t *Trail) Owe() {
	select {
	case t.owed <- struct{}{}:
	default:
	}
}

// Raise comes before a change that makes old content needed again, and [Trail.Owe] after it.
// A failure is only logged: a full disk must not keep anybody from their files.
func (t *Trail) Raise(ctx context.Context) {
	if t.owed == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, raiseTimeout)
	defer cancel()
	if _, err := t.raise(ctx); err != nil && !errors.Is(err, errBehind) {
		t.warn(err)
	}
}

// Close raises the generation once more, if that is owed.
func (t *Trail) Close() {
	t.stop()
	t.follower.Wait()
	select {
	case <-t.owed:
		t.Raise(context.Background())
	default:
	}
}

func (t *Trail) follow(ctx context.Context) {
	for {
		select {
		case <-t.owed:
		case <-ctx.Done():
			return
		}
		if err := t.settle(ctx); err != nil {
			if t.Owe(); ctx.Err() == nil {
				t.warn(err)
			}
		}
		if !sleep(ctx, raiseEvery) {
			return
		}
	}
}

// settle raises the generation, or else finds out what another database has deleted.
func (t *Trail) settle(ctx context.Context) error {
	raising, cancel := context.WithTimeout(ctx, raiseEvery)
	defer cancel()
	stored, err := t.raise(raising)
	if !errors.Is(err, errBehind) {
		return err
	}
	if stored == t.reconciled {
		return nil
	}
	lost, err := Reconcile(ctx, t.meta, t.backend, t.mark)
	if err != nil {
		return err
	}
	t.reconciled = stored
	t.log.Warn("the blob store has been used with another database, so gc will refuse this one; "+
		"if this one is to stay, run `gc --adopt` and `verify`", "packs_lost", lost)
	return nil
}

func (t *Trail) raise(ctx context.Context) (stored int64, _ error) {
	if err := t.mark.CheckIndex(ctx, t.meta); err != nil {
		return 0, err
	}
	if err := t.mark.CheckBackend(ctx, t.backend); err != nil {
		return 0, err
	}
	return raiseUnlessBehind(ctx, t.meta, t.backend)
}

func (t *Trail) warn(err error) {
	t.log.Warn("cannot note in the blob store that the database has changed, so gc may not know an older copy of it", "error", err)
}
