package collect

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

var errBehind = fmt.Errorf("%w: the blob store is in use with another database, so no more was deleted; correct [meta]", ErrStaleDatabase)

// IsBehind reports whether the blob store has been used with another database since this
// one was copied, so that it needs [Reconcile] before it is served.
func IsBehind(ctx context.Context, meta core.MetaStore, backend core.BlobBackend) (bool, error) {
	stored, own, err := generations(ctx, meta, backend)
	return err == nil && stored > own, err
}

// generations reads the blob store's first, since the database's is raised first.
// So no number of processes that raise them at once makes their own database look behind.
func generations(ctx context.Context, meta core.MetaStore, backend core.BlobBackend) (stored, own int64, err error) {
	if stored, err = blobs.ReadGeneration(ctx, backend); err == nil {
		own, err = meta.Generation(ctx)
	}
	return stored, own, err
}

// raiseUnlessBehind leaves every copy of the database behind. One that is behind itself must
// not catch up, and gets errBehind. It returns the generation that the blob store had.
func raiseUnlessBehind(ctx context.Context, meta core.MetaStore, backend core.BlobBackend) (int64, error) {
	stored, own, err := generations(ctx, meta, backend)
	switch {
	case err != nil:
		return stored, err
	case stored > own:
		return stored, errBehind
	}
	return stored, raiseTo(ctx, meta, backend, own+1)
}

func raiseTo(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, generation int64) error {
	if err := meta.RaiseGeneration(ctx, generation); err != nil {
		return fmt.Errorf("raise the database's generation: %w", err)
	}
	return blobs.WriteGeneration(ctx, backend, generation)
}
