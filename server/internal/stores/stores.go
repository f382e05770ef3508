// Package stores opens the stores that a config names, and sees to it that they
// belong together: serving an empty or a foreign one, in place of a drive that is
// not mounted, would look like the loss of everything.
package stores

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// ErrNotSetUp means that both stores are empty.
var ErrNotSetUp = errors.New("has not been set up")

// Pair is a server's two stores, open.
type Pair struct {
	Choice
	Meta  core.MetaStore
	Blobs Blobs
	Mark  blobs.Mark // set by Open and Tie
}

// Close closes both stores.
func (p *Pair) Close() error { return errors.Join(p.Blobs.Close(), p.Meta.Close()) }

// Create opens the stores whatever they hold, and makes those that are not there.
func (c Choice) Create(ctx context.Context) (*Pair, error) {
	if err := c.makeDataDir(); err != nil {
		return nil, err
	}
	meta, err := c.connectMeta(ctx)
	if err != nil {
		return nil, err
	}
	return c.pairWith(ctx, meta)
}

// Open opens the stores of a server that has been set up.
func (c Choice) Open(ctx context.Context) (*Pair, error) {
	pair, err := c.OpenUnmarked(ctx)
	if err != nil {
		return nil, err
	}
	if err := pair.checkMarked(ctx); err != nil {
		return nil, errors.Join(err, pair.Close())
	}
	return pair, nil
}

// OpenUnmarked is Open without the check that the blob store is this database's.
func (c Choice) OpenUnmarked(ctx context.Context) (*Pair, error) {
	meta, err := c.OpenMeta(ctx)
	if err != nil {
		return nil, err
	}
	if c.blobsAreAbsent() {
		return nil, errors.Join(c.noContent(), meta.Close())
	}
	return c.pairWith(ctx, meta)
}

func (c Choice) pairWith(ctx context.Context, meta core.MetaStore) (*Pair, error) {
	backend, err := c.connectBlobs(ctx)
	if err != nil {
		return nil, errors.Join(err, meta.Close())
	}
	return &Pair{Choice: c, Meta: meta, Blobs: backend}, nil
}

// OpenMeta opens only the metadata of a server that has been set up.
func (c Choice) OpenMeta(ctx context.Context) (core.MetaStore, error) {
	if c.metaIsAbsent() {
		return nil, c.explainNoAccounts(ctx)
	}
	meta, err := c.connectMeta(ctx)
	if err != nil {
		return nil, err
	}
	users, err := meta.Users(ctx)
	if err == nil && len(users) == 0 {
		err = c.explainNoAccounts(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, meta.Close())
	}
	return meta, nil
}

// explainNoAccounts tells a new server from one that has lost its database, which
// init must not paper over with an empty one.
func (c Choice) explainNoAccounts(ctx context.Context) error {
	notSetUp := fmt.Errorf("%s %w", c.MetaName(), ErrNotSetUp)
	if c.blobsAreAbsent() {
		return notSetUp
	}
	backend, err := c.connectBlobs(ctx)
	if err != nil {
		return err
	}
	defer backend.Close()
	for _, prefix := range []core.Key{blobs.MarkPrefix, blobs.PackPrefix} {
		for _, err := range backend.List(ctx, prefix) {
			return cmp.Or(err, fmt.Errorf("%s is missing or empty, but %s holds a server's content; restore the database or correct [meta], "+
				"finish a `migrate` or `restore` that was cut short, or choose an empty blob store to start afresh", c.MetaName(), c.BlobsName()))
		}
	}
	return notSetUp
}

func (c Choice) noContent() error {
	return fmt.Errorf("%s, which holds every file's content, is missing or empty; mount its drive, correct [blobs] or restore it. "+
		"To move to a new store, run `migrate` from the old one", c.BlobsName())
}
