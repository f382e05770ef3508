package collect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
)

// Adopt declares the database the right one for the blob store. The packs that it does not
// know become garbage, and any other database is stale from here on.
func Adopt(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, mark blobs.Mark) error {
	if _, err := Reconcile(ctx, meta, backend, mark); err != nil {
		return err
	}
	_, strays, err := compare(ctx, paged.Reader{Store: meta}, backend)
	if err != nil {
		return err
	}
	if err := recordRetired(ctx, meta, strays); err != nil {
		return fmt.Errorf("record unknown packs: %w", err)
	}
	stored, own, err := generations(ctx, meta, backend)
	if err != nil {
		return err
	}
	// On a full disk the database is ahead, which is allowed, until gc has made room.
	if err := raiseTo(ctx, meta, backend, max(stored, own)+1); !errors.Is(err, core.ErrNoSpace) {
		return err
	}
	return meta.RaiseGeneration(ctx, stored)
}

// recordRetired books the packs to any one space, since retired ones count against none.
func recordRetired(ctx context.Context, meta core.MetaStore, strays []object) error {
	if len(strays) == 0 {
		return nil
	}
	spaces, err := meta.Spaces(ctx)
	if err != nil {
		return err
	}
	if len(spaces) == 0 {
		return errors.New("the database is empty; restore it, or correct [meta]")
	}
	for _, stray := range strays {
		err := meta.BeginPack(ctx, core.Pack{ID: stray.id, Space: spaces[0].ID, Size: stray.size, Created: time.Now()})
		if err != nil && !errors.Is(err, core.ErrExists) {
			return err
		}
		if _, err := meta.RetirePacks(ctx, []core.PackID{stray.id}, core.PackPending); err != nil {
			return err
		}
	}
	return nil
}
