package server

import (
	"context"
	"net/http"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

var blobKinds = map[string]core.BlobKind{"chunk": core.BlobChunk, "manifest": core.BlobManifest}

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
