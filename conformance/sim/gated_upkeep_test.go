package sim

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// gatedUpkeep lets anything happen between the steps of a collection or a backup.
// A command that is killed has its context ended too, so the call then changes nothing.
type gatedUpkeep struct{ gatedMeta }

func (m gatedUpkeep) at(label string) core.MetaStore {
	_ = m.host.w.pass(m.life, label)
	return m.MetaStore
}

func (m gatedUpkeep) ListHistory(ctx context.Context, space core.SpaceID, after core.StateKey, limit int) ([]core.Node, error) {
	return m.at("list history").ListHistory(ctx, space, after, limit)
}

func (m gatedUpkeep) ListBlobs(ctx context.Context, space core.SpaceID, query core.BlobQuery) ([]core.BlobRecord, error) {
	return m.at("list blobs").ListBlobs(ctx, space, query)
}

func (m gatedUpkeep) ListPacks(ctx context.Context, after core.PackID, limit int) ([]core.PackRecord, error) {
	return m.at("list packs").ListPacks(ctx, after, limit)
}

func (m gatedUpkeep) Leases(ctx context.Context, now time.Time) ([]core.Lease, error) {
	return m.at("leases").Leases(ctx, now)
}

func (m gatedUpkeep) CondemnBlobs(ctx context.Context, space core.SpaceID, blobs []core.BlobRecord) (int, error) {
	return m.at("condemn blobs").CondemnBlobs(ctx, space, blobs)
}

func (m gatedUpkeep) RetirePacks(ctx context.Context, packs []core.PackID, from core.PackState) ([]core.PackID, error) {
	return m.at("retire packs").RetirePacks(ctx, packs, from)
}

func (m gatedUpkeep) ThinCommits(ctx context.Context, space core.SpaceID, seqs []int64) error {
	return m.at("thin commits").ThinCommits(ctx, space, seqs)
}

func (m gatedUpkeep) DropStates(ctx context.Context, space core.SpaceID, states []core.StateKey) error {
	return m.at("drop states").DropStates(ctx, space, states)
}

func (m gatedUpkeep) PurgeNodes(ctx context.Context, space core.SpaceID, nodes []core.StateKey) error {
	return m.at("purge nodes").PurgeNodes(ctx, space, nodes)
}

func (m gatedUpkeep) MoveBlobs(ctx context.Context, from []core.PackID, to core.PackContents) error {
	return m.at("move blobs").MoveBlobs(ctx, from, to)
}

func (m gatedUpkeep) ForgetPacks(ctx context.Context, packs []core.PackID) error {
	return m.at("forget packs").ForgetPacks(ctx, packs)
}
