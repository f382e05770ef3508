package live

import (
	"context"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// HasBase reports whether a space has a base whose bytes are all there and intact.
func HasBase(ctx context.Context, store *blobs.Store, space core.Space) (bool, error) {
	if space.Base.Manifest.IsZero() {
		return false, nil
	}
	_, err := readFile(ctx, store, space.ID, space.Base.Manifest, manifest.MaxFileSize)
	if isLost(err) {
		return false, nil
	}
	return err == nil, err
}

// LoadHead is [Load] at a space's head. It fails if the log does not lead there.
func LoadHead(ctx context.Context, meta core.OpLog, store *blobs.Store, space core.Space) (*oplog.Replica, error) {
	replica, err := Load(ctx, meta, store, space, space.Head.Seq)
	if err == nil && checkHead(replica, space.Head) != nil {
		return nil, fmt.Errorf("the log of %s does not lead to its commit %d, so the database is damaged; `restore` a backup", space.Name, space.Head.Seq)
	}
	return replica, err
}
