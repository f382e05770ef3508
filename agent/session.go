package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/osfs"
	"github.com/craft-cloud/craft-cloud/platform/private"
)

// session is an engine at work on the real folder, with all that it holds open.
type session struct {
	*engine.Engine
	probe func(context.Context) error
	state *state.DB
	held  []io.Closer
}

// open claims the folder and loads its state. The caller holds the home's lock.
func (h Home) open(ctx context.Context, a account, continuous bool, log hclog.Logger) (_ *session, err error) {
	settings, err := h.settings()
	if err != nil {
		return nil, err
	}
	remote := a.client()
	s := &session{probe: remote.Probe}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.release())
		}
	}()
	claim, err := folder(a.Folder).claim(ctx, h, a.marker())
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, claim)
	if !claim.Locked() {
		log.Warn("this disk has no locks, so make sure that no other agent syncs the folder", "folder", a.Folder)
	}
	disk, err := osfs.Open(a.Folder)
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
		Disk: disk, Remote: remote, State: db, Root: a.Root, Device: a.Device, Log: log,
		Now: time.Now, NewID: core.NewID[[16]byte], CheckFolder: claim.check, Continuous: continuous,
		Guard: engine.GuardLimits(settings.Guard),
	})
	return s, err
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
	return errors.Join(s.Close(context.WithoutCancel(ctx)), s.release())
}

func (s *session) release() (err error) {
	for _, held := range slices.Backward(s.held) {
		err = errors.Join(err, held.Close())
	}
	return err
}
