package live

import (
	"bytes"
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// baseEvery is about how many ops lie between two stored bases.
const baseEvery = 10_000

func (s *space) cutBaseIfDue() {
	if s.sinceBase < baseEvery || !s.cutting.TryAcquire(1) {
		return
	}
	s.sinceBase = 0
	s.background(func() {
		defer s.cutting.Release(1)
		if err := s.cutBase(s.running, s.id); err != nil && s.running.Err() == nil {
			s.Log.Warn("cannot store a base, so this live space will take longer to load", "space", s.id, "error", err)
		}
	})
}

// cutBase stores a base at a space's head. It builds a state of its own, so that no commit waits for it.
func (h *Host) cutBase(ctx context.Context, id core.SpaceID) error {
	space, err := h.Meta.Space(ctx, id)
	if err != nil {
		return err
	}
	replica, err := Load(ctx, h.Meta, h.Blobs, space, space.Head.Seq)
	if err != nil {
		return err
	}
	snapshot := replica.Snapshot()
	stored, err := h.Blobs.PutFile(ctx, id, bytes.NewReader(snapshot), int64(len(snapshot)))
	if err != nil {
		return err
	}
	return h.Meta.SetBase(ctx, id, core.Base{Seq: space.Head.Seq, Manifest: stored.Blob})
}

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
