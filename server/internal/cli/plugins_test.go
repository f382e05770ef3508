package cli_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins"
)

// blobPlugin keeps objects in the folder of the option root, with the fault that the option fault names.
func blobPlugin() {
	plugins.ServeBlobs(func(_ context.Context, config plugins.Config) (core.BlobBackend, error) {
		if config.Options["fault"] == "exclusive" {
			if err := os.Mkdir(filepath.Join(config.Dir, "lock"), 0o700); err != nil {
				return nil, err
			}
		}
		store, err := disk.Open(config.Options["root"])
		return &faultyBlobs{BlobBackend: store, root: config.Options["root"], fault: config.Options["fault"]}, err
	})
}

type faultyBlobs struct {
	core.BlobBackend
	root, fault string
	writing     sync.RWMutex
}

func (b *faultyBlobs) Put(ctx context.Context, key core.Key, data []byte) error {
	switch b.fault {
	case "in-place-behind-a-lock":
		b.writing.Lock()
		defer b.writing.Unlock()
		fallthrough
	case "in-place":
		path := filepath.Join(b.root, string(key))
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data[:len(data)/2], 0o600))
		time.Sleep(10 * time.Millisecond)
		return errors.Join(err, os.WriteFile(path, data, 0o600))
	case "needs-a-slash":
		if !strings.Contains(string(key), "/") {
			return errors.New("no folder")
		}
	case "stops-the-server":
		server, err := os.FindProcess(os.Getppid())
		if err != nil || server.Signal(os.Interrupt) != nil {
			return errors.New("cannot signal the server")
		}
		fallthrough
	case "hangs":
		<-ctx.Done()
	case "read-only":
		return errors.New("permission denied")
	}
	return b.BlobBackend.Put(ctx, key, data)
}

func (b *faultyBlobs) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	b.writing.RLock()
	defer b.writing.RUnlock()
	if b.fault == "write-only" {
		return errors.New("permission denied")
	}
	return b.BlobBackend.Get(ctx, key, offset, into)
}

func (b *faultyBlobs) Delete(ctx context.Context, key core.Key) error {
	if b.fault == "append-only" {
		return errors.New("permission denied")
	}
	return b.BlobBackend.Delete(ctx, key)
}

func (b *faultyBlobs) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	if b.fault == "ignores-prefix" {
		prefix = ""
	} else if b.fault == "needs-a-prefix" && prefix == "" {
		prefix = "nothing"
	}
	return func(yield func(core.Object, error) bool) {
		count := 0
		for object, err := range b.BlobBackend.List(ctx, prefix) {
			if count++; b.fault == "skips" && count%1001 == 0 {
				continue
			}
			if !yield(object, err) {
				return
			}
		}
	}
}

// metaPlugin is SQLite in the plugin's folder, or else at the option path even when asked for a scratch store.
func metaPlugin() {
	plugins.ServeMeta(func(ctx context.Context, config plugins.Config) (core.MetaStore, error) {
		path, given := config.Options["path"]
		if !given {
			path = filepath.Join(config.Dir, "meta.db")
		}
		store, err := sqlite.Open(ctx, path)
		return &faultyMeta{MetaStore: store, fault: config.Options["fault"]}, err
	})
}

type faultyMeta struct {
	core.MetaStore
	fault    string
	applying sync.Mutex
}

// Apply, when it is faulty, checks the head and then writes on top of whatever is there by then.
func (m *faultyMeta) Apply(ctx context.Context, id core.SpaceID, change core.ChangeSet) error {
	switch m.fault {
	case "":
		return m.MetaStore.Apply(ctx, id, change)
	case "answers-early":
		time.AfterFunc(time.Hour, func() { _ = m.MetaStore.Apply(ctx, id, change) })
		return nil
	case "lock-in-memory":
		m.applying.Lock()
		defer m.applying.Unlock()
	}
	space, err := m.Space(ctx, id)
	if err == nil && space.Head.Seq != change.Seq-1 {
		return core.ErrStale
	}
	time.Sleep(time.Millisecond)
	for err == nil {
		change.Seq, change.Epoch = space.Head.Seq+1, space.Head.Epoch
		if err = m.MetaStore.Apply(ctx, id, change); !errors.Is(err, core.ErrStale) {
			break
		}
		space, err = m.Space(ctx, id)
	}
	return err
}
