package agent

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

// Replication is what only a live space has to say.
type Replication struct {
	// Outbox counts the changes that are recorded here, and that the server has not acknowledged.
	Outbox int `json:"outbox,omitzero"`
	// OverLimit means that it has been offline for too long to record more.
	OverLimit bool `json:"over_offline_limit,omitzero"`
	// ReadOnly means that the account may not change the space.
	ReadOnly bool `json:"read_only,omitzero"`
	// Refused is the folder with saved versions that the server would not take, if there are any.
	Refused string `json:"refused_versions,omitempty"`
}

// withReplica corrects the engine's view, to which a change is sent once the replica has it.
func (a Activity) withReplica(r replica.Status, lastSynced time.Time) Activity {
	a.Replication = Replication{r.Outbox, r.OverLimit, r.ReadOnly, r.Kept}
	a.Conflicts = slices.DeleteFunc(slices.Clone(a.Conflicts), func(c engine.Conflict) bool { return c.Kind != "" })
	for _, c := range r.Conflicts {
		a.Conflicts = append(a.Conflicts, engine.Conflict{Kind: c.Kind, Path: c.Path, Original: c.Path})
	}
	if r.Outbox > 0 || r.Offline != nil && a.State != Stopped {
		a.LastSynced = lastSynced
	}
	switch {
	case a.State != Idle && a.State != Syncing:
	case r.Offline != nil:
		a.State, a.Error, a.NextTry = Offline, r.Offline.Error(), r.NextTry
	case r.Outbox > 0:
		a.State = Syncing
	}
	return a
}

// withOutbox corrects the engine's view of one path, likewise.
func (w *worker) withOutbox(ctx context.Context, why engine.Explanation) (engine.Explanation, error) {
	r := w.board.openReplica()
	if r == nil || !slices.Contains([]engine.PathState{engine.PathSynced, engine.PathCloudOnly, engine.PathAbsent}, why.State) {
		return why, nil
	}
	unsent, err := r.Holds(ctx, why.Path)
	if unsent {
		why.State, why.Reason = engine.PathWaiting, "has a change that is only in the outbox, and not on the server yet"
	}
	return why, err
}

// join opens the replica, and keeps the board up with it until the session closes.
func (s *session) join(ctx context.Context, server *client.Client, why purpose, log hclog.Logger) error {
	path, err := s.space.database(replicaFile)
	if err != nil {
		return err
	}
	s.replica, err = replica.Open(ctx, replica.Config{
		Path: path, Server: server, Vet: server.Probe, Root: s.space.Root, Device: s.account.Device, Log: log,
		Now: time.Now, NewID: core.NewID[[16]byte], Limits: s.settings.Live.limits(), InUse: s.state.InUse, HoldOutbox: why == toAsk,
	})
	if err != nil {
		return err
	}
	s.probe, s.held = s.replica.Probe, append(s.held, s.replica, relay(s.replica, s.board))
	return nil
}

func (s *session) outbox() int {
	if s.replica == nil {
		return 0
	}
	return s.replica.Status().Outbox
}

// closer makes an io.Closer of a function.
type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// relay has a board show a replica's changes, until it is closed.
func relay(r *replica.Replica, b *board) closer {
	b.followReplica(r)
	stop := make(chan struct{})
	var relaying sync.WaitGroup
	relaying.Go(func() {
		var due time.Time
		for {
			select {
			case <-stop:
				return
			case <-r.Changed():
				sooner(&due, time.Now().Add(publishAfter))
			case <-at(due):
				due = time.Time{}
				b.refresh()
			}
		}
	})
	return func() {
		close(stop)
		relaying.Wait()
		b.refresh()
		b.followReplica(nil)
	}
}

// withReplica runs work that may take long, so beside a running engine and not in its turn.
func (w *worker) withReplica(ctx context.Context, work func(context.Context, *replica.Replica) error) error {
	if r := w.board.openReplica(); r != nil && w.shift != nil {
		return w.space.explain(work(ctx, r))
	}
	return w.withEngine(ctx, func(ctx context.Context, _ *engine.Engine) error { return work(ctx, w.board.openReplica()) })
}

// flush gives a running replica a moment to be level with the server. The board shows how that went.
func (w *worker) flush(ctx context.Context, patience time.Duration) {
	if r := w.board.openReplica(); r != nil {
		patient, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_ = r.Flush(patient)
	}
}

// checkSent refuses to let go of a space while work is only in its outbox. No session is open.
func (s space) checkSent(ctx context.Context, command string) error {
	if !s.Live() {
		return nil
	}
	outbox, err := replica.Unsent(ctx, s.path(replicaFile))
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && outbox == 0:
		return nil
	case err != nil:
		return refuse(CodeUnsent, "the outbox of %s cannot be read: %v. `craft-cloud-agent %s --force` drops it; the files in %s stay as they are", s.Name, err, command, s.Folder)
	}
	return refuse(CodeUnsent, "%s in %s would be left unsent. Run `craft-cloud-agent sync` first. Or `craft-cloud-agent %s --force` drops the outbox; the files in %s stay as they are",
		english.Plural(outbox, "change", ""), s.Name, command, s.Folder)
}
