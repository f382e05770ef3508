package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// probePatience is how long recording waits for a server that is slow to answer.
const probePatience = 10 * time.Second

var errClosed = errors.New("the replica has been closed")

// Replica implements [engine.Remote]. Only one process may have its file open.
type Replica struct {
	config  Config
	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	turn    chan struct{} // holds a token while the store is in use
	store   *store
	tending chan struct{} // and this while upkeep is under way

	changed, retry, untidy signal

	mu   sync.Mutex
	view view
	next chan struct{} // closed when the view changes
	// space is the server's last answer, and damaged what it has said that it lost.
	space   api.Space
	damaged map[core.BlobID]bool
}

var _ engine.Remote = (*Replica)(nil)

// view is what may be known without the store, and waited for.
type view struct {
	held      bool // the outbox is not to be sent yet
	head      core.Position
	withdrew  int64
	reader    bool
	outbox    int
	belated   int
	firstOut  core.OpID // in the outbox
	conflicts []Conflict
	full      bool      // the outbox is at a limit on its size
	stale     time.Time // when it will be at the limit on its age, or zero
	kept      bool

	// offline is why the last session ended or never began, until another is welcomed.
	offline  error
	nextTry  time.Time
	failures int
	lasting  error // has ended all sessions
	level    bool  // this session has caught up
	stuck    error // is why the server will not take the outbox for now
	// A digest that is wanted is confirmed by one that matches, and that was asked for later.
	wanted, confirmed int
	// missed means that something has been refused, or put off, for lack of the server.
	missed bool
}

// signal wakes one goroutine, however often it is raised before that looks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Open opens or creates a replica, which keeps a session with the server until it is closed.
func Open(ctx context.Context, config Config) (*Replica, error) {
	f, err := openFile(ctx, config.Path)
	if err != nil {
		return nil, err
	}
	config.Limits = config.Limits.orDefaults()
	r := &Replica{
		config: config, turn: make(chan struct{}, 1), tending: make(chan struct{}, 1), next: make(chan struct{}),
		changed: newSignal(), retry: newSignal(), untidy: newSignal(), damaged: map[core.BlobID]bool{},
	}
	r.store = &store{file: f, config: &r.config}
	if err := r.store.load(); err != nil {
		return nil, errors.Join(err, f.db.Close())
	}
	if root := r.store.ops.Root(); root != config.Root {
		return nil, errors.Join(fmt.Errorf("%w: it belongs to another space", ErrDamaged), f.db.Close())
	}
	r.view.kept, r.store.opening = r.hasKept(), r.store.Counter
	if len(r.store.outbox) > 0 {
		inUse, err := r.usage(ctx)
		if err != nil {
			return nil, errors.Join(err, f.db.Close())
		}
		if inUse.seen.Epoch.IsZero() {
			r.store.unfiled = r.store.Counter
		}
	}
	r.view.held = config.HoldOutbox
	r.running, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.publish(r.store)
	r.workers.Go(func() { r.connect(r.running) })
	r.workers.Go(func() { r.keepTidy(r.running) })
	return r, nil
}

// Close ends the session. What is in the outbox is sent after the next Open.
func (r *Replica) Close() error {
	r.stop()
	r.workers.Wait()
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	return r.store.db.Close()
}

func (r *Replica) publish(s *store) {
	limits := r.config.Limits
	var firstOut core.OpID
	var stale time.Time
	if len(s.outbox) > 0 {
		if firstOut = s.outbox[0].ID; !s.Hydrated {
			stale = s.outbox[0].time.Add(limits.OfflineAge)
		}
	}
	full := !s.Hydrated && (len(s.outbox) >= limits.OfflineOps || s.cached[onlyHere] >= limits.OfflineBytes)
	reader := s.Scope != "" && !s.Scope.Allows(core.ScopeWrite) || s.hasBase() && s.ID.IsZero()
	if v := r.look(); v.head == s.Head && v.outbox == len(s.outbox) && v.firstOut == firstOut &&
		v.full == full && v.stale.Equal(stale) && v.reader == reader && slices.Equal(v.conflicts, s.conflicts) {
		return
	}
	r.update(func(v *view) {
		if v.outbox != len(s.outbox) {
			v.stuck = nil // that was said of another outbox
		}
		v.head, v.withdrew, v.reader, v.conflicts = s.Head, s.Withdrew, reader, s.conflicts
		v.outbox, v.belated, v.firstOut, v.full, v.stale = len(s.outbox), s.belated, firstOut, full, stale
	})
}

func (r *Replica) look() view {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view
}

func (r *Replica) update(change func(*view)) view {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.view)
	close(r.next)
	r.next = make(chan struct{})
	r.changed.raise()
	return r.view
}

func (r *Replica) watch() (view, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view, r.next
}

// await returns once the view is as wanted, or never will be.
func (r *Replica) await(ctx context.Context, wanted func(view) bool) (view, error) {
	for {
		v, next := r.watch()
		if v.lasting != nil || wanted(v) {
			return v, v.lasting
		}
		select {
		case <-next:
		case <-ctx.Done():
			return v, context.Cause(ctx)
		case <-r.running.Done():
			return v, errClosed
		}
	}
}

// attempt is await for what needs the server. It cuts a backoff short, and fails if that try does.
func (r *Replica) attempt(ctx context.Context, wanted func(view) bool) error {
	before := r.look()
	if before.offline != nil {
		r.retry.raise()
	}
	v, err := r.await(ctx, func(v view) bool { return wanted(v) || v.failures > before.failures && v.offline != nil })
	if err != nil || wanted(v) {
		return err
	}
	return v.offline
}

// Probe tries to connect and catch up. Once there is a base, only a lasting failure is one.
func (r *Replica) Probe(ctx context.Context) error {
	patient := ctx
	if !r.look().head.Epoch.IsZero() {
		var cancel context.CancelFunc
		patient, cancel = context.WithTimeout(ctx, probePatience)
		defer cancel()
	}
	err := r.attempt(patient, func(v view) bool { return v.level })
	if v := r.look(); v.lasting != nil || v.head.Epoch.IsZero() || ctx.Err() != nil {
		return err
	}
	return nil
}

// Flush returns once the outbox is empty, and the replica has all that the server had after that.
func (r *Replica) Flush(ctx context.Context) error {
	r.update(func(v *view) { v.held = false })
	if err := r.attempt(ctx, func(v view) bool { return v.level && (v.outbox == 0 || v.stuck != nil) }); err != nil {
		return err
	}
	want := r.update(func(v *view) { v.wanted++ }).wanted
	if err := r.attempt(ctx, func(v view) bool { return v.confirmed >= want }); err != nil {
		return err
	}
	return errors.Join(r.tend(ctx), r.look().stuck)
}

// Delivered implements [engine.Remote].
func (r *Replica) Delivered(ctx context.Context, seen int64) error {
	v, err := r.await(ctx, func(v view) bool { return v.offline != nil || v.stuck != nil || v.level && v.outbox == 0 })
	switch {
	case err != nil:
		return err
	case v.offline != nil:
		return r.away(v.offline)
	case v.stuck != nil:
		return r.away(v.stuck)
	case v.withdrew > seen:
		return api.Errorf(api.CodeNotFound, "the server has refused a change that was recorded here")
	case !v.reader:
		r.sendOrphans(ctx)
	}
	return nil
}

// away puts off what needs the server, until the engine hears that it is back.
func (r *Replica) away(cause error) error {
	if v := r.update(func(v *view) { v.missed = true }); v.offline == nil && v.stuck == nil {
		return cause // it has just come back, so no news would follow
	}
	return fmt.Errorf("%w: %v", engine.ErrAway, cause) //nolint:errorlint // a refusal in it is not about the file
}

// Status is how a replica stands.
type Status struct {
	// Offline is why there is no session, or why the server takes nothing for now. NextTry goes with it.
	Offline error
	NextTry time.Time
	// Outbox counts the ops that the server has not acknowledged.
	Outbox int
	// Belated counts those that were there at Open, and that it has acknowledged since.
	Belated int
	// OverLimit means that nothing more is recorded until the server is reached.
	OverLimit bool
	ReadOnly  bool
	Conflicts []Conflict
	// Kept is the folder with saved versions that the server did not take, if there are any.
	Kept string
}

// Status never waits.
func (r *Replica) Status() Status {
	v := r.look()
	s := Status{Offline: v.offline, NextTry: v.nextTry, Outbox: v.outbox, Belated: v.belated, OverLimit: r.overLimit(v), ReadOnly: v.reader, Conflicts: v.conflicts}
	if s.Offline == nil {
		s.Offline = v.stuck
	}
	if v.kept && r.hasKept() {
		s.Kept = r.keptFolder()
	}
	return s
}

// Changed signals that Status may have.
func (r *Replica) Changed() <-chan struct{} { return r.changed }
