// Package disk is the default [core.BlobBackend]: each object is a file, at its
// key below one folder. Several processes may use the folder at once.
package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/craft-cloud/craft-cloud/backends/internal/folder"
	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/core"
)

// Store keeps objects in a folder. It holds nothing open, so it needs no closing.
type Store struct {
	root      string
	turns     *turns
	flushed   sync.Map     // paths of the folders whose own names are known to be durable
	lastSweep atomic.Int64 // seconds since 1970
}

var _ core.BlobBackend = (*Store)(nil)

// Open opens the store in dir, creating it if need be. Only the owner can read
// what it creates.
func Open(dir string) (*Store, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{root: root, turns: newTurns()}
	if err := s.claimRoot(); err != nil {
		return nil, fmt.Errorf("open the blob folder %s: %w", dir, markNoSpace(err))
	}
	s.sweepIfDue()
	return s, nil
}

func (s *Store) Put(ctx context.Context, key core.Key, data []byte) error {
	return s.withPath(ctx, "put", key, func(path string) error {
		if err := s.checkRoot(); err != nil {
			return err
		}
		s.sweepIfDue()
		if err := s.makeFolder(filepath.Dir(path)); err != nil {
			return err
		}
		return s.writeFile(ctx, path, data)
	})
}

func (s *Store) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	return s.withPath(ctx, "get", key, func(path string) error {
		file, err := os.Open(path)
		if isAbsent(err) {
			return cmp.Or(s.checkRoot(), core.ErrNotFound)
		}
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if info.IsDir() {
			return core.ErrNotFound
		}
		if err := object.CheckRange(offset, len(into), info.Size()); err != nil {
			return err
		}
		return s.turns.read(ctx, len(into), func() error {
			done := readDirect(file, into, offset)
			_, err := file.ReadAt(into[done:], offset+int64(done))
			return err
		})
	})
}

func (s *Store) Delete(ctx context.Context, key core.Key) error {
	return s.withPath(ctx, "delete", key, func(path string) error {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil
		}
		err := os.Remove(path)
		if isAbsent(err) {
			return s.checkRoot()
		}
		if err != nil {
			return err
		}
		return folder.Flush(filepath.Dir(path))
	})
}

// withPath runs work on the file that a valid key names.
func (s *Store) withPath(ctx context.Context, verb string, key core.Key, work func(path string) error) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	local, err := filepath.Localize(string(key)) // refuses Windows' device names, such as "nul"
	if err == nil {
		err = work(filepath.Join(s.root, local))
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", verb, key, markNoSpace(err))
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func markNoSpace(err error) error {
	if isFull(err) {
		return fmt.Errorf("%w: %w", core.ErrNoSpace, err)
	}
	return err
}
