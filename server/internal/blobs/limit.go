package blobs

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// limit is the cap on what each space stores.
type limit struct {
	bytes int64
	// Within one process a space's uploads are weighed in turn, so that two of which
	// only one fits are not both refused.
	turns spaceTurns
}

// Limit caps what each space's packs add up to, unless bytes is zero. Call it before any other use.
func (s *Store) Limit(bytes int64) {
	if bytes == 0 {
		return
	}
	s.limit = &limit{bytes: bytes, turns: spaceTurns{most: 1}}
}

// Storage returns what a space stores and may store, or nil if there is no limit.
func (s *Store) Storage(ctx context.Context, space core.SpaceID) (*api.Quota, error) {
	if s.limit == nil {
		return nil, nil
	}
	used, err := s.index.StoredBytes(ctx, space)
	if err != nil {
		return nil, fmt.Errorf("add up the stored bytes: %w", err)
	}
	return &api.Quota{Used: used, Limit: s.limit.bytes}, nil
}

// beginWithinLimit records a pack before it adds up, so that of any two uploads, in
// whichever processes, at least one counts the other.
func (s *Store) beginWithinLimit(ctx context.Context, pack core.Pack) error {
	if s.limit == nil {
		return s.index.BeginPack(ctx, pack)
	}
	leave, err := s.limit.turns.enter(ctx, pack.Space)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.index.BeginPack(ctx, pack); err != nil {
		return err
	}
	storage, err := s.Storage(ctx, pack.Space)
	if err == nil && storage.Used <= storage.Limit {
		return nil
	}
	s.abandon(ctx, pack.ID)
	if err != nil {
		return err
	}
	_ = s.index.ForgetPacks(ctx, []core.PackID{pack.ID}) // It has no bytes, and the collector would forget it too.
	storage.Used -= pack.Size
	refusal := api.Errorf(api.CodeQuotaExceeded,
		"this upload needs %s and the space's storage on the server has room for %s, so nothing was stored; "+
			"old versions and the trash count until they expire, and the admin can raise stored_bytes_per_user",
		humanize.IBytes(uint64(pack.Size)), humanize.IBytes(uint64(storage.Room())))
	refusal.Storage = storage
	return refusal
}
