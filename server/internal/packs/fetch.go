package packs

import (
	"context"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// ErrUnreadable means that a store answers, but will not give one object. That may
// be a permission or a failing drive, so it proves nothing about the bytes.
var ErrUnreadable = errors.New("cannot be read")

// Fetch fills buf from the start of an object, and returns as much of it as the store
// still has: less if the object is cut short, and nothing if it is gone. A store that
// has lost its mark has gone away as a whole, which is an error.
func Fetch(ctx context.Context, backend core.BlobBackend, mark blobs.Mark, key core.Key, buf []byte) ([]byte, error) {
	err := backend.Get(ctx, key, 0, buf)
	if err == nil {
		return buf, nil
	}
	if IsOutage(ctx, err) {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	if err := mark.CheckBackend(ctx, backend); err != nil {
		return nil, err
	}
	for object, listErr := range backend.List(ctx, key) {
		if listErr != nil {
			return nil, listErr
		}
		if object.Key == key && object.Size < int64(len(buf)) {
			return Fetch(ctx, backend, mark, key, buf[:object.Size])
		}
	}
	// It may also have been deleted between the two calls.
	if errors.Is(err, core.ErrNotFound) || errors.Is(backend.Get(ctx, key, 0, nil), core.ErrNotFound) {
		return nil, nil
	}
	return nil, fmt.Errorf("%s %w: %w", key, ErrUnreadable, err)
}

// IsOutage reports whether a failed read says nothing of the object.
func IsOutage(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, core.ErrUnavailable)
}

// Write puts an object, and reads it back over data.
func Write(ctx context.Context, backend core.BlobBackend, key core.Key, data []byte) error {
	sum := core.HashBlob(data)
	if err := backend.Put(ctx, key, data); err != nil {
		return err
	}
	clear(data)
	if err := backend.Get(ctx, key, 0, data); err != nil {
		return err
	}
	if core.HashBlob(data) != sum {
		return errors.Join(fmt.Errorf("other bytes came back from %s than were written", key), backend.Delete(ctx, key))
	}
	return nil
}

// Sizes lists the objects under a prefix.
func Sizes(ctx context.Context, backend core.BlobBackend, prefix core.Key) (map[core.Key]int64, error) {
	sizes := map[core.Key]int64{}
	for object, err := range backend.List(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		sizes[object.Key] = object.Size
	}
	return sizes, nil
}
