package server_test

import (
	"context"
	"iter"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// relay decides whether and where a call to a store runs.
type relay func(context.Context, func(context.Context) error) error

func fetch[V any](ctx context.Context, via relay, call func(context.Context) (V, error)) (value V, err error) {
	err = via(ctx, func(ctx context.Context) (err error) {
		value, err = call(ctx)
		return err
	})
	return value, err
}

// fetchAll reads a whole sequence in one call.
func fetchAll[V any](ctx context.Context, via relay, list func(context.Context) iter.Seq2[V, error]) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		all, err := fetch(ctx, via, func(ctx context.Context) (all []V, _ error) {
			for value, err := range list(ctx) {
				if err != nil {
					return nil, err
				}
				all = append(all, value)
			}
			return all, nil
		})
		if err != nil {
			yield(*new(V), err)
		}
		for _, value := range all {
			if !yield(value, nil) {
				return
			}
		}
	}
}

// relayedMeta sends the calls that requests and upkeep make, but for the wait, through a relay.
type relayedMeta struct {
	core.MetaStore
	via relay
}

func (s relayedMeta) DeviceByToken(ctx context.Context, token core.TokenHash) (device core.Device, user core.User, err error) {
	err = s.via(ctx, func(ctx context.Context) (err error) {
		device, user, err = s.MetaStore.DeviceByToken(ctx, token)
		return err
	})
	return device, user, err
}

func (s relayedMeta) CreateUser(ctx context.Context, user core.User, space core.Space) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.CreateUser(ctx, user, space) })
}

func (s relayedMeta) UserByName(ctx context.Context, name string) (core.User, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.User, error) { return s.MetaStore.UserByName(ctx, name) })
}

func (s relayedMeta) CreateDevice(ctx context.Context, device core.Device) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.CreateDevice(ctx, device) })
}

func (s relayedMeta) Devices(ctx context.Context, user core.UserID) ([]core.Device, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Device, error) { return s.MetaStore.Devices(ctx, user) })
}

func (s relayedMeta) TouchDevice(ctx context.Context, device core.DeviceID, at time.Time) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.TouchDevice(ctx, device, at) })
}

func (s relayedMeta) RevokeDevice(ctx context.Context, device core.DeviceID, at time.Time) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.RevokeDevice(ctx, device, at) })
}

func (s relayedMeta) AddKey(ctx context.Context, key core.SSHKey) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.AddKey(ctx, key) })
}

func (s relayedMeta) Keys(ctx context.Context, user core.UserID) ([]core.SSHKey, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.SSHKey, error) { return s.MetaStore.Keys(ctx, user) })
}

func (s relayedMeta) RemoveKey(ctx context.Context, user core.UserID, key core.KeyHash) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.RemoveKey(ctx, user, key) })
}

func (s relayedMeta) CreateSpace(ctx context.Context, space core.Space) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.CreateSpace(ctx, space) })
}

func (s relayedMeta) SpaceByName(ctx context.Context, name string) (core.Space, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.Space, error) { return s.MetaStore.SpaceByName(ctx, name) })
}

func (s relayedMeta) SetMerges(ctx context.Context, space core.SpaceID, merges string) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetMerges(ctx, space, merges) })
}

func (s relayedMeta) RemoveSpace(ctx context.Context, space core.SpaceID) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.RemoveSpace(ctx, space) })
}

func (s relayedMeta) Grant(ctx context.Context, member core.Member) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.Grant(ctx, member) })
}

func (s relayedMeta) Revoke(ctx context.Context, space core.SpaceID, user core.UserID) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.Revoke(ctx, space, user) })
}

func (s relayedMeta) Members(ctx context.Context, space core.SpaceID) ([]core.Member, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Member, error) { return s.MetaStore.Members(ctx, space) })
}

func (s relayedMeta) Memberships(ctx context.Context, user core.UserID) ([]core.Member, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Member, error) { return s.MetaStore.Memberships(ctx, user) })
}

func (s relayedMeta) Enrol(ctx context.Context, replica core.Replica) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.Enrol(ctx, replica) })
}

func (s relayedMeta) Replicas(ctx context.Context, space core.SpaceID, ids []core.ReplicaID) ([]core.Replica, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Replica, error) { return s.MetaStore.Replicas(ctx, space, ids) })
}

func (s relayedMeta) ListOps(ctx context.Context, space core.SpaceID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.LoggedOp, error) {
		return s.MetaStore.ListOps(ctx, space, after, limit)
	})
}

func (s relayedMeta) NodeOps(ctx context.Context, space core.SpaceID, node core.NodeID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.LoggedOp, error) {
		return s.MetaStore.NodeOps(ctx, space, node, after, limit)
	})
}

func (s relayedMeta) FindOps(ctx context.Context, space core.SpaceID, ids []core.OpID) ([]core.LoggedOp, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.LoggedOp, error) { return s.MetaStore.FindOps(ctx, space, ids) })
}

func (s relayedMeta) FrontierAt(ctx context.Context, space core.SpaceID, seq int64) ([]byte, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]byte, error) { return s.MetaStore.FrontierAt(ctx, space, seq) })
}

func (s relayedMeta) SetBase(ctx context.Context, space core.SpaceID, base core.Base) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetBase(ctx, space, base) })
}

func (s relayedMeta) SetDisabled(ctx context.Context, user core.UserID, disabled bool) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetDisabled(ctx, user, disabled) })
}

func (s relayedMeta) SetPasswordHash(ctx context.Context, user core.UserID, hash string) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetPasswordHash(ctx, user, hash) })
}

func (s relayedMeta) Export(ctx context.Context) iter.Seq2[core.Records, error] {
	return fetchAll(ctx, s.via, s.MetaStore.Export)
}

func (s relayedMeta) Space(ctx context.Context, space core.SpaceID) (core.Space, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.Space, error) { return s.MetaStore.Space(ctx, space) })
}

func (s relayedMeta) ReadTree(ctx context.Context, space core.SpaceID, query core.TreeQuery) (core.TreeView, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.TreeView, error) { return s.MetaStore.ReadTree(ctx, space, query) })
}

func (s relayedMeta) FindCommit(ctx context.Context, space core.SpaceID, commit core.CommitID) (core.Position, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.Position, error) { return s.MetaStore.FindCommit(ctx, space, commit) })
}

func (s relayedMeta) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.NodePage, error) { return s.MetaStore.ListNodes(ctx, space, query) })
}

func (s relayedMeta) BlobStore(ctx context.Context) (core.StoreID, error) {
	return fetch(ctx, s.via, s.MetaStore.BlobStore)
}

func (s relayedMeta) BeginPack(ctx context.Context, pack core.Pack) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.BeginPack(ctx, pack) })
}

func (s relayedMeta) IndexPack(ctx context.Context, contents core.PackContents) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.IndexPack(ctx, contents) })
}

func (s relayedMeta) RetirePacks(ctx context.Context, packs []core.PackID, from core.PackState) ([]core.PackID, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.PackID, error) { return s.MetaStore.RetirePacks(ctx, packs, from) })
}

func (s relayedMeta) SetDamaged(ctx context.Context, space core.SpaceID, entries []core.BlobEntry, damaged bool) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetDamaged(ctx, space, entries, damaged) })
}

func (s relayedMeta) FindBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.BlobEntry, error) {
		return s.MetaStore.FindBlobs(ctx, space, kind, ids)
	})
}

func (s relayedMeta) TouchBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID, at time.Time) ([]core.BlobEntry, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.BlobEntry, error) {
		return s.MetaStore.TouchBlobs(ctx, space, kind, ids, at)
	})
}

func (s relayedMeta) AddCount(ctx context.Context, key string, delta int64, now time.Time, window time.Duration) (core.Count, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.Count, error) {
		return s.MetaStore.AddCount(ctx, key, delta, now, window)
	})
}

func (s relayedMeta) SetEpoch(ctx context.Context, space core.SpaceID, epoch core.Epoch) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetEpoch(ctx, space, epoch) })
}

func (s relayedMeta) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.Apply(ctx, space, change) })
}

func (s relayedMeta) NodeHistory(ctx context.Context, space core.SpaceID, node core.NodeID) ([]core.Node, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Node, error) { return s.MetaStore.NodeHistory(ctx, space, node) })
}

func (s relayedMeta) NodesAt(ctx context.Context, space core.SpaceID, seq int64, nodes []core.NodeID) ([]core.Node, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Node, error) { return s.MetaStore.NodesAt(ctx, space, seq, nodes) })
}

func (s relayedMeta) NodesNamed(ctx context.Context, space core.SpaceID, seq int64, places []core.Place) ([]core.Node, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Node, error) { return s.MetaStore.NodesNamed(ctx, space, seq, places) })
}

func (s relayedMeta) ChildrenAt(ctx context.Context, space core.SpaceID, seq int64, folder core.NodeID, after string, limit int) ([]core.Node, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Node, error) {
		return s.MetaStore.ChildrenAt(ctx, space, seq, folder, after, limit)
	})
}

func (s relayedMeta) FindReceipt(ctx context.Context, space core.SpaceID, key core.ReceiptKey, now time.Time) (core.Receipt, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (core.Receipt, error) { return s.MetaStore.FindReceipt(ctx, space, key, now) })
}

func (s relayedMeta) ListCommits(ctx context.Context, space core.SpaceID, after int64, limit int) ([]core.CommitRecord, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.CommitRecord, error) {
		return s.MetaStore.ListCommits(ctx, space, after, limit)
	})
}

func (s relayedMeta) Checkpoints(ctx context.Context, space core.SpaceID) ([]core.Checkpoint, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Checkpoint, error) { return s.MetaStore.Checkpoints(ctx, space) })
}

func (s relayedMeta) CreateCheckpoint(ctx context.Context, space core.SpaceID, checkpoint core.Checkpoint) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.CreateCheckpoint(ctx, space, checkpoint) })
}

func (s relayedMeta) DeleteCheckpoint(ctx context.Context, space core.SpaceID, name string) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.DeleteCheckpoint(ctx, space, name) })
}

func (s relayedMeta) DeviceNames(ctx context.Context, devices []core.DeviceID) (map[core.DeviceID]string, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (map[core.DeviceID]string, error) {
		return s.MetaStore.DeviceNames(ctx, devices)
	})
}

func (s relayedMeta) ListBlobs(ctx context.Context, space core.SpaceID, query core.BlobQuery) ([]core.BlobRecord, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.BlobRecord, error) { return s.MetaStore.ListBlobs(ctx, space, query) })
}

func (s relayedMeta) SetQuota(ctx context.Context, space core.SpaceID, quota int64) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetQuota(ctx, space, quota) })
}

func (s relayedMeta) Users(ctx context.Context) ([]core.User, error) {
	return fetch(ctx, s.via, s.MetaStore.Users)
}

func (s relayedMeta) RemoveUser(ctx context.Context, user core.UserID) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.RemoveUser(ctx, user) })
}

func (s relayedMeta) Spaces(ctx context.Context) ([]core.Space, error) {
	return fetch(ctx, s.via, s.MetaStore.Spaces)
}

func (s relayedMeta) ListHistory(ctx context.Context, space core.SpaceID, after core.StateKey, limit int) ([]core.Node, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Node, error) {
		return s.MetaStore.ListHistory(ctx, space, after, limit)
	})
}

func (s relayedMeta) ThinCommits(ctx context.Context, space core.SpaceID, seqs []int64) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.ThinCommits(ctx, space, seqs) })
}

func (s relayedMeta) DropStates(ctx context.Context, space core.SpaceID, states []core.StateKey) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.DropStates(ctx, space, states) })
}

func (s relayedMeta) PurgeNodes(ctx context.Context, space core.SpaceID, nodes []core.StateKey) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.PurgeNodes(ctx, space, nodes) })
}

func (s relayedMeta) StoredBytes(ctx context.Context, space core.SpaceID) (int64, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (int64, error) { return s.MetaStore.StoredBytes(ctx, space) })
}

func (s relayedMeta) CondemnBlobs(ctx context.Context, space core.SpaceID, blobs []core.BlobRecord) (int, error) {
	return fetch(ctx, s.via, func(ctx context.Context) (int, error) { return s.MetaStore.CondemnBlobs(ctx, space, blobs) })
}

func (s relayedMeta) MoveBlobs(ctx context.Context, from []core.PackID, to core.PackContents) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.MoveBlobs(ctx, from, to) })
}

func (s relayedMeta) ListPacks(ctx context.Context, after core.PackID, limit int) ([]core.PackRecord, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.PackRecord, error) { return s.MetaStore.ListPacks(ctx, after, limit) })
}

func (s relayedMeta) ForgetPacks(ctx context.Context, packs []core.PackID) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.ForgetPacks(ctx, packs) })
}

func (s relayedMeta) Generation(ctx context.Context) (int64, error) {
	return fetch(ctx, s.via, s.MetaStore.Generation)
}

func (s relayedMeta) RaiseGeneration(ctx context.Context, to int64) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.RaiseGeneration(ctx, to) })
}

func (s relayedMeta) SetLease(ctx context.Context, lease core.Lease, was, now time.Time) error {
	return s.via(ctx, func(ctx context.Context) error { return s.MetaStore.SetLease(ctx, lease, was, now) })
}

func (s relayedMeta) Leases(ctx context.Context, now time.Time) ([]core.Lease, error) {
	return fetch(ctx, s.via, func(ctx context.Context) ([]core.Lease, error) { return s.MetaStore.Leases(ctx, now) })
}

// relayedBlobs does the same for a blob store.
type relayedBlobs struct {
	core.BlobBackend
	via relay
}

func (s relayedBlobs) Put(ctx context.Context, key core.Key, data []byte) error {
	return s.via(ctx, func(ctx context.Context) error { return s.BlobBackend.Put(ctx, key, data) })
}

func (s relayedBlobs) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	return s.via(ctx, func(ctx context.Context) error { return s.BlobBackend.Get(ctx, key, offset, into) })
}

func (s relayedBlobs) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return fetchAll(ctx, s.via, func(ctx context.Context) iter.Seq2[core.Object, error] { return s.BlobBackend.List(ctx, prefix) })
}

func (s relayedBlobs) Delete(ctx context.Context, key core.Key) error {
	return s.via(ctx, func(ctx context.Context) error { return s.BlobBackend.Delete(ctx, key) })
}
