package agent

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// failingWatcher has nothing to tell, and fails when its channel is closed.
type failingWatcher chan core.Hint

func (w failingWatcher) Hints() <-chan core.Hint { return w }
func (failingWatcher) Err() error                { return errors.New("limit reached later") }
func (failingWatcher) Close() error              { return nil }

func TestLoopPollsWhileThereAreNoEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu      sync.Mutex
			polling string
			starts  int
		)
		events := make(failingWatcher)
		loop := Loop{
			Engine: offlineEngine(t), Log: hclog.NewNullLogger(), Random: func() float64 { return 0 }, Rest: func() {},
			Probe: func(context.Context) error { return errors.New("offline") },
			Watch: func() (core.Watcher, error) {
				if starts++; starts == 1 {
					return nil, errors.New("limit reached")
				}
				return events, nil
			},
			Publish: func(now Activity) {
				mu.Lock()
				defer mu.Unlock()
				polling = now.Polling
			},
		}
		wantAfter := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			mu.Lock()
			defer mu.Unlock()
			if polling != want {
				t.Errorf("the reason for polling is %q, want %q", polling, want)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- loop.Run(ctx) }()
		wantAfter(time.Minute, "limit reached")
		wantAfter(safetyScan, "")
		close(events)
		wantAfter(time.Minute, "limit reached later")
		stop()
		if err := <-stopped; !errors.Is(err, context.Canceled) {
			t.Errorf("Run = %v", err)
		}
	})
}

func offlineEngine(t *testing.T) *engine.Engine {
	disk := memfs.New(memfs.Options{})
	db, err := state.Open(t.Context(), filepath.Join(t.TempDir(), stateFile))
	if err = errors.Join(err, disk.Mkdir(names.Private)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	e, err := engine.Open(t.Context(), engine.Config{
		Disk: disk, State: db, Root: core.NewID[core.NodeID](), Log: hclog.NewNullLogger(), Continuous: true,
		Now: time.Now, NewID: core.NewID[[16]byte], CheckFolder: func() error { return nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close(context.Background()) })
	return e
}
