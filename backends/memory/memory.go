// Package memory is a [core.BlobBackend] for tests and simulations. What it
// holds is gone when the process ends.
package memory

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/core"
)

// Store keeps objects in a map.
type Store struct {
	mu      sync.RWMutex
	objects map[core.Key][]byte // a value is replaced, never changed
}

var _ core.BlobBackend = (*Store)(nil)

// New returns an empty store.
func New() *Store { return &Store{objects: map[core.Key][]byte{}} }

func (s *Store) Put(ctx context.Context, key core.Key, data []byte) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	data = bytes.Clone(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = data
	return nil
}

func (s *Store) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	s.mu.RLock()
	data, found := s.objects[key]
	s.mu.RUnlock()
	if !found {
		return fmt.Errorf("get %s: %w", key, core.ErrNotFound)
	}
	if err := object.CheckRange(offset, len(into), int64(len(data))); err != nil {
		return fmt.Errorf("get %s: %w", key, err)
	}
	copy(into, data[offset:])
	return nil
}

func (s *Store) Delete(ctx context.Context, key core.Key) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
	return nil
}

// List yields in the order of the keys, so that a simulation replays.
func (s *Store) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return func(yield func(core.Object, error) bool) {
		if err := ctx.Err(); err != nil {
			yield(core.Object{}, err)
			return
		}
		for _, found := range s.snapshot(prefix) {
			if !yield(found, nil) {
				return
			}
		}
	}
}

func (s *Store) snapshot(prefix core.Key) []core.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var found []core.Object
	for key, data := range s.objects {
		if strings.HasPrefix(string(key), string(prefix)) {
			found = append(found, core.Object{Key: key, Size: int64(len(data))})
		}
	}
	slices.SortFunc(found, func(a, b core.Object) int { return cmp.Compare(a.Key, b.Key) })
	return found
}
