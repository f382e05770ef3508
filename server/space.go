package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

var blobKinds = map[string]core.BlobKind{"chunk": core.BlobChunk, "manifest": core.BlobManifest}

func (s *Server) describeSpace(c *call) error {
	space := api.Space{ID: c.space.ID, Root: c.space.Root, Username: c.user.Name, Position: c.space.Head}
	if c.space.Quota > 0 {
		space.Quota = &api.Quota{Used: c.space.Tally.Bytes, Limit: c.space.Quota}
	}
	checkpoints, err := s.meta.Checkpoints(c.ctx, space.ID)
	if err != nil {
		return err
	}
	space.Burst = past.Burst(checkpoints, space.Position, time.Now())
	if space.Storage, err = s.blobs.Storage(c.ctx, space.ID); err != nil {
		return err
	}
	if space.Damaged, err = s.hasDamage(c.ctx, space.ID); err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, space)
}

func (s *Server) hasDamage(ctx context.Context, space core.SpaceID) (bool, error) {
	for _, kind := range blobs.Kinds {
		found, err := s.meta.ListBlobs(ctx, space, core.BlobQuery{Kind: kind, Limit: 1, OnlyDamaged: true})
		if err != nil || len(found) > 0 {
			return len(found) > 0, err
		}
	}
	return false, nil
}

func (s *Server) listDamaged(c *call) error {
	values, err := parseQuery(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	kind, known := blobKinds[values.Get("kind")]
	if !known {
		return api.Errorf(api.CodeInvalid, "kind must be chunk or manifest, not %.40q", values.Get("kind"))
	}
	query := core.BlobQuery{Kind: kind, Limit: core.MaxRecords, OnlyDamaged: true}
	if after := values.Get("after"); after != "" {
		if err := query.After.UnmarshalText([]byte(after)); err != nil {
			return api.Errorf(api.CodeInvalid, "after: %v", err)
		}
	}
	found, err := s.meta.ListBlobs(c.ctx, c.space.ID, query)
	if err != nil {
		return err
	}
	page := api.Damaged{Blobs: make([]api.DamagedBlob, len(found))}
	for i, blob := range found {
		page.Blobs[i] = api.DamagedBlob{ID: blob.ID, Size: blob.Size}
	}
	if len(found) == query.Limit {
		page.Next = found[len(found)-1].ID
	}
	return c.sendJSON(http.StatusOK, page)
}

func parseQuery(rawQuery string) (url.Values, error) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "the query string is malformed: %v", err)
	}
	return values, nil
}

// markBurst keeps the tree from before a burst that a commit is part of. It is called in the
// space's turn. The commit stands whatever happens here, and the next one tries again.
func (s *Server) markBurst(ctx context.Context, space core.SpaceID, change core.ChangeSet) {
	if !commit.IsBurst(change.Tally) || !commit.InRun(change) {
		return
	}
	load, checkpoint := s.spaces.get(space), past.BeforeBurst(change.Tally.RunFrom, change.Time)
	if load.markedBurst == checkpoint.Name {
		return // If it is gone, its owner deleted it.
	}
	// A client that hangs up after the burst's last commit must not cost the checkpoint.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallTimeout)
	defer cancel()
	if err := s.meta.CreateCheckpoint(ctx, space, checkpoint); err != nil && !errors.Is(err, core.ErrExists) {
		s.log.Warn("many files were overwritten, and the checkpoint before that could not be made", "space", space, "error", err)
		return
	}
	load.markedBurst = checkpoint.Name
}
