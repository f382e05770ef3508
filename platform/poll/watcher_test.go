package poll

import (
	"io/fs"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/conformance/fstest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
	"github.com/craft-cloud/craft-cloud/platform/osfs"
)

func TestContract(t *testing.T) {
	fstest.Watcher(t, func(t *testing.T) (func() (core.Watcher, error), fstest.User) {
		root := t.TempDir()
		disk, err := osfs.Open(root)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { disk.Close() })
		briefly := func(time.Duration) time.Duration { return 10 * time.Millisecond }
		return func() (core.Watcher, error) { return start(disk, briefly), nil }, fstest.OnDisk(t, root)
	})
}

// share is a disk whose listings take time, and fail while it is down.
type share struct {
	core.Fs
	delay    time.Duration
	listings atomic.Int64
	down     atomic.Bool
}

func (s *share) List(dir core.Path) ([]core.Entry, error) {
	s.listings.Add(1)
	if time.Sleep(s.delay); s.down.Load() {
		return nil, fs.ErrPermission
	}
	return s.Fs.List(dir)
}

func TestSlowPassesAreRare(t *testing.T) {
	for delay, want := range map[time.Duration]int64{0: 1801, time.Second: 71, 5 * time.Minute: 5} {
		synctest.Test(t, func(t *testing.T) {
			disk := &share{Fs: memfs.New(memfs.Options{}), delay: delay}
			defer New(disk, 2*time.Second).Close()
			time.Sleep(time.Hour + time.Millisecond)
			if got := disk.listings.Load(); got != want {
				t.Errorf("at %v a pass, an hour took %d passes, want %d", delay, got, want)
			}
		})
	}
}

func TestOutageIsToldOnceAndIsNoDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := memfs.New(memfs.Options{})
		if err := inner.Mkdir("kept"); err != nil {
			t.Fatal(err)
		}
		disk := &share{Fs: inner}
		w := New(disk, time.Second)
		for _, down := range []bool{true, false} {
			disk.down.Store(down)
			time.Sleep(time.Minute)
		}
		w.Close()
		var got []core.Hint
		for hint := range w.Hints() {
			got = append(got, hint)
		}
		if lost := (core.Hint{Kind: core.HintLost}); !slices.Equal(got, []core.Hint{lost, lost}) {
			t.Errorf("the hints are %v", got)
		}
	})
}
