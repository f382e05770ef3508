package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/osfs"
	"github.com/craft-cloud/craft-cloud/platform/private"
)

// session is an engine at work on the real folder, with all that it holds open.
type session struct {
	*engine.Engine
	account  account
	settings settings
	probe    func(context.Context) error
	state    *state.DB
	board    *board
	lookedAt time.Time // when a one-off sync last began to look at the whole folder
	held     []io.Closer
}

// open claims the folder and loads its state. The caller holds the home's lock.
func (a *Agent) open(ctx context.Context, continuous bool) (_ *session, err error) {
	h, log := a.home, a.log
	account, err := h.account()
	if err != nil {
		return nil, err
	}
	settings, err := h.settings()
	if err != nil {
		return nil, err
	}
	a.limit.Set(int64(settings.Limit))
	remote := account.limitedClient(a.limit)
	s := &session{account: account, settings: settings, probe: remote.Probe, board: a.board}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.release())
		}
	}()
	claim, err := folder(account.Folder).claim(ctx, h, account.marker())
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, claim)
	if !claim.Locked() {
		log.Warn("this disk has no locks, so make sure that no other agent syncs the folder", "folder", account.Folder)
	}
	disk, err := osfs.Open(account.Folder)
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, disk)
	db, err := h.openState(ctx)
	if err != nil {
		return nil, err
	}
	s.state, s.held = db, append(s.held, db)
	s.Engine, err = engine.Open(ctx, engine.Config{
		Disk: disk, Remote: remote, State: db, Root: account.Root, Device: account.Device, Log: log,
		Now: time.Now, NewID: core.NewID[[16]byte], CheckFolder: claim.check, Continuous: continuous,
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

// openState makes the file itself, since SQLite would let others read it.
func (h Home) openState(ctx context.Context) (*state.DB, error) {
	if _, err := os.Stat(h.path(stateFile)); errors.Is(err, fs.ErrNotExist) {
		if err := private.WriteFile(h.path(stateFile), nil); err != nil {
			return nil, err
		}
	}
	return state.Open(ctx, h.path(stateFile))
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
