package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/osfs"
)

// session is an engine at work on the real folder, with all that it holds open.
type session struct {
	*engine.Engine
	account  account
	space    space
	settings settings
	probe    func(context.Context) error
	state    *state.DB
	replica  *replica.Replica // nil for the personal space
	board    *board
	lookedAt time.Time // when a one-off sync last began to look at the whole folder
	held     []io.Closer
}

// purpose is what a session is opened for.
type purpose int

const (
	toRun purpose = iota
	toSync
	toAsk // nothing is sent, so it may be opened in a pause
)

// open claims the folder and loads its state. The caller holds the home's lock.
func (w *worker) open(ctx context.Context, why purpose) (_ *session, err error) {
	h, log := w.home, w.log
	account, err := h.account()
	if err != nil {
		return nil, err
	}
	if now, _ := account.find(w.space.Name); now != w.space {
		return nil, ErrStopping // another command has just changed the spaces
	}
	settings, err := h.settings()
	if err != nil {
		return nil, err
	}
	w.limit.Set(int64(settings.Limit))
	server := account.limitedClient(w.limit).In(w.space.Name)
	s := &session{account: account, space: w.space, settings: settings, probe: server.Probe, board: w.board}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.release())
		}
	}()
	claim, err := w.space.claimFolder(ctx)
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, claim)
	if !claim.Locked() {
		log.Warn("this disk has no locks, so make sure that no other agent syncs the folder", "folder", w.space.Folder)
	}
	disk, err := osfs.Open(w.space.Folder)
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, disk)
	path, err := w.space.database(stateFile)
	if err != nil {
		return nil, err
	}
	db, err := state.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	s.state, s.held = db, append(s.held, db)
	var remote engine.Remote = server
	if w.space.Live() {
		if err := s.join(ctx, server, why, log); err != nil {
			return nil, err
		}
		remote = s.replica
	}
	s.Engine, err = engine.Open(ctx, engine.Config{
		Disk: disk, Remote: remote, State: db, Root: w.space.Root, Device: account.Device, Log: log,
		Now: time.Now, NewID: core.NewID[[16]byte], CheckFolder: claim.check, Continuous: why == toRun,
		Guard: engine.GuardLimits(settings.Guard), CloudOnlyAbove: int64(settings.CloudOnlyAbove),
	})
	s.board.follow(s.Engine)
	return s, err
}

// hearPatience is how long a command that can do without the server waits for it.
const hearPatience = 4 * time.Second

// hearIfOnline brings the trees up to date. Without the server, what it last said has to do.
func (s *session) hearIfOnline(ctx context.Context) error {
	patient, cancel := context.WithTimeout(ctx, hearPatience)
	defer cancel()
	err := s.probe(patient)
	if err == nil {
		return s.CatchUp(ctx)
	}
	if ctx.Err() == nil {
		s.Log.Warn("going by what the server last said", "error", err)
	}
	_, err = s.Look(ctx)
	return cmp.Or(err, ctx.Err())
}

func (s *session) close(ctx context.Context) error {
	s.board.follow(nil)
	return errors.Join(s.Close(context.WithoutCancel(ctx)), s.release())
}

func (s *session) release() (err error) {
	for _, held := range slices.Backward(s.held) {
		err = errors.Join(err, held.Close())
	}
	return err
}
