package plugintest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
)

const deletesAtOnce = 8

// confined keeps a case below one prefix. The host refuses a listing that strays from it.
type confined struct {
	inner  core.BlobBackend
	prefix core.Key
	stored sync.Map // the keys to clean up, since the listing may be what is broken
}

func newConfined(inner core.BlobBackend, prefix core.Key) *confined {
	return &confined{inner: inner, prefix: prefix}
}

func (b *confined) Put(ctx context.Context, key core.Key, data []byte) error {
	err := b.inner.Put(ctx, b.prefix+key, data)
	if err == nil {
		b.stored.Store(key, true)
	}
	return err
}

func (b *confined) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	return b.inner.Get(ctx, b.prefix+key, offset, into)
}

func (b *confined) Delete(ctx context.Context, key core.Key) error {
	err := b.inner.Delete(ctx, b.prefix+key)
	if err == nil {
		b.stored.Delete(key)
	}
	return err
}

func (b *confined) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return func(yield func(core.Object, error) bool) {
		for object, err := range b.inner.List(ctx, b.prefix+prefix) {
			object.Key = core.Key(strings.TrimPrefix(string(object.Key), string(b.prefix)))
			if !yield(object, err) {
				return
			}
		}
	}
}

// empty deletes all that the case has left.
func (b *confined) empty(ctx context.Context) error {
	if b.inner == nil {
		return nil
	}
	// A put that failed may have happened all the same. A listing's faults are for the cases to report.
	for object, err := range b.List(ctx, "") {
		if err == nil {
			b.stored.Store(object.Key, true)
		}
	}
	var deletes errgroup.Group
	deletes.SetLimit(deletesAtOnce)
	for key := range b.stored.Range {
		deletes.Go(func() error { return b.Delete(ctx, key.(core.Key)) })
	}
	if err := deletes.Wait(); err != nil {
		return fmt.Errorf("objects are left below %s: %w", b.prefix, err)
	}
	return nil
}

// topLevel checks what a prefix hides from the other cases. It touches only key.
func topLevel(c *testCase, backend core.BlobBackend, key core.Key) {
	c.cleanUp(func(ctx context.Context) error { return backend.Delete(ctx, key) })
	read := make([]byte, len(key))
	if err := cmp.Or(backend.Put(c.Context(), key, []byte(key)), backend.Get(c.Context(), key, 0, read)); err != nil {
		c.Fatalf("put and get %s: %v", key, err)
	}
	if string(read) != string(key) {
		c.Errorf("%s came back as %q", key, read)
	}
	for object, err := range backend.List(c.Context(), "") {
		if err != nil {
			c.Fatalf("list with the empty prefix: %v", err)
		}
		if object.Key == key {
			return
		}
	}
	c.Errorf("the listing with the empty prefix lacks %s", key)
}
