package wire

import (
	"cmp"
	"context"
	"iter"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// NewMetaClient returns the store at the other end of conn. Its Close is hangUp.
func NewMetaClient(conn grpc.ClientConnInterface, hangUp func() error) core.MetaStore {
	return metaClient{pb.NewMetaClient(conn), hangUp}
}

type metaClient struct {
	rpc    pb.MetaClient
	hangUp func() error
}

func (c metaClient) Close() error { return c.hangUp() }

func (c metaClient) CreateUser(ctx context.Context, user core.User, space core.Space) error {
	return tell(ctx, c.rpc.CreateUser, &pb.CreateUserRequest{User: encodeUser(user), Space: encodeSpace(space)})
}

func (c metaClient) UserByName(ctx context.Context, name string) (core.User, error) {
	return ask(ctx, c.rpc.UserByName, &pb.UserByNameRequest{Name: name}, decodeUser)
}

func (c metaClient) Users(ctx context.Context) ([]core.User, error) {
	return ask(ctx, c.rpc.Users, &none{}, func(r *pb.UsersResponse) []core.User { return each(r.Users, decodeUser) })
}

func (c metaClient) SetPasswordHash(ctx context.Context, user core.UserID, hash string) error {
	return tell(ctx, c.rpc.SetPasswordHash, &pb.SetPasswordHashRequest{User: user[:], Hash: hash})
}

func (c metaClient) SetDisabled(ctx context.Context, user core.UserID, disabled bool) error {
	return tell(ctx, c.rpc.SetDisabled, &pb.SetDisabledRequest{User: user[:], Disabled: disabled})
}

func (c metaClient) RemoveUser(ctx context.Context, user core.UserID) error {
	return tell(ctx, c.rpc.RemoveUser, &pb.RemoveUserRequest{User: user[:]})
}

func (c metaClient) CreateDevice(ctx context.Context, device core.Device) error {
	return tell(ctx, c.rpc.CreateDevice, encodeDevice(device))
}

func (c metaClient) DeviceByToken(ctx context.Context, token core.TokenHash) (core.Device, core.User, error) {
	type signIn struct {
		device core.Device
		user   core.User
	}
	found, err := ask(ctx, c.rpc.DeviceByToken, &pb.DeviceByTokenRequest{Token: token[:]}, func(r *pb.DeviceByTokenResponse) signIn {
		return signIn{decodeDevice(r.Device), decodeUser(r.User)}
	})
	return found.device, found.user, err
}

func (c metaClient) Devices(ctx context.Context, user core.UserID) ([]core.Device, error) {
	return ask(ctx, c.rpc.Devices, &pb.DevicesRequest{User: user[:]}, func(r *pb.DevicesResponse) []core.Device {
		return each(r.Devices, decodeDevice)
	})
}

func (c metaClient) DeviceNames(ctx context.Context, devices []core.DeviceID) (map[core.DeviceID]string, error) {
	return ask(ctx, c.rpc.DeviceNames, &pb.DeviceNamesRequest{Devices: each(devices, encodeID)}, func(r *pb.DeviceNamesResponse) map[core.DeviceID]string {
		names := map[core.DeviceID]string{}
		for _, named := range r.Names {
			names[decodeID("DeviceName.device", named.GetDevice())] = named.GetName()
		}
		return names
	})
}

func (c metaClient) TouchDevice(ctx context.Context, device core.DeviceID, at time.Time) error {
	return tell(ctx, c.rpc.TouchDevice, &pb.TouchDeviceRequest{Device: device[:], At: encodeTime(at)})
}

func (c metaClient) RevokeDevice(ctx context.Context, device core.DeviceID, at time.Time) error {
	return tell(ctx, c.rpc.RevokeDevice, &pb.RevokeDeviceRequest{Device: device[:], At: encodeTime(at)})
}

func (c metaClient) AddKey(ctx context.Context, key core.SSHKey) error {
	return tell(ctx, c.rpc.AddKey, encodeKey(key))
}

func (c metaClient) Keys(ctx context.Context, user core.UserID) ([]core.SSHKey, error) {
	return ask(ctx, c.rpc.Keys, &pb.KeysRequest{User: user[:]}, func(r *pb.KeysResponse) []core.SSHKey { return each(r.Keys, decodeKey) })
}

func (c metaClient) RemoveKey(ctx context.Context, user core.UserID, key core.KeyHash) error {
	return tell(ctx, c.rpc.RemoveKey, &pb.RemoveKeyRequest{User: user[:], Hash: key[:]})
}

func (c metaClient) Space(ctx context.Context, space core.SpaceID) (core.Space, error) {
	return ask(ctx, c.rpc.GetSpace, &pb.GetSpaceRequest{Space: space[:]}, decodeSpace)
}

func (c metaClient) Spaces(ctx context.Context) ([]core.Space, error) {
	return ask(ctx, c.rpc.Spaces, &none{}, func(r *pb.SpacesResponse) []core.Space { return each(r.Spaces, decodeSpace) })
}

func (c metaClient) SetEpoch(ctx context.Context, space core.SpaceID, epoch core.Epoch) error {
	return tell(ctx, c.rpc.SetEpoch, &pb.SetEpochRequest{Space: space[:], Epoch: epoch[:]})
}

func (c metaClient) SetQuota(ctx context.Context, space core.SpaceID, quota int64) error {
	return tell(ctx, c.rpc.SetQuota, &pb.SetQuotaRequest{Space: space[:], Quota: quota})
}

func (c metaClient) ReadTree(ctx context.Context, space core.SpaceID, query core.TreeQuery) (core.TreeView, error) {
	return ask(ctx, c.rpc.ReadTree, &pb.ReadTreeRequest{
		Space: space[:], Nodes: each(query.Nodes, encodeID), Slots: each(query.Slots, encodeSlot),
		Folders: each(query.Folders, encodeID), Versions: each(query.Versions, encodeID),
	}, decodeTreeView)
}

func (c metaClient) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	request := &pb.ApplyRequest{
		Space: space[:], Commit: change.Commit[:], Seq: change.Seq, Epoch: change.Epoch[:],
		Time: encodeTime(change.Time), Device: ifAny(change.Device, encodeID), Tally: encodeTally(change.Tally),
		Nodes: each(change.Nodes, encodeSlottedNode), Manifests: each(change.Manifests, encodeBlobID),
		Ops: each(change.Ops, encodeOp), Frontier: change.Frontier,
	}
	if change.Receipt != nil {
		request.Receipt = encodeReceipt(*change.Receipt)
	}
	return tell(ctx, c.rpc.Apply, request)
}

func (c metaClient) FindCommit(ctx context.Context, space core.SpaceID, commit core.CommitID) (core.Position, error) {
	return ask(ctx, c.rpc.FindCommit, &pb.FindCommitRequest{Space: space[:], Commit: commit[:]}, decodePosition)
}

func (c metaClient) FindReceipt(ctx context.Context, space core.SpaceID, key core.ReceiptKey, now time.Time) (core.Receipt, error) {
	return ask(ctx, c.rpc.FindReceipt, &pb.FindReceiptRequest{Space: space[:], Key: key[:], Now: encodeTime(now)}, decodeReceipt)
}

func (c metaClient) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	return ask(ctx, c.rpc.ListNodes, &pb.ListNodesRequest{
		Space: space[:], AfterSeq: query.After.Seq, AfterNode: query.After.Node[:], Limit: int64(query.Limit),
		Deleted: query.Deleted, OnlyDeleted: query.OnlyDeleted,
	}, func(r *pb.NodePage) core.NodePage {
		return core.NodePage{Space: decodeSpace(r.Space), Nodes: each(r.Nodes, decodeNode)}
	})
}

func (c metaClient) NodeHistory(ctx context.Context, space core.SpaceID, node core.NodeID) ([]core.Node, error) {
	return ask(ctx, c.rpc.NodeHistory, &pb.NodeHistoryRequest{Space: space[:], Node: node[:]}, decodeStates)
}

func (c metaClient) WaitForChange(ctx context.Context, space core.SpaceID, seen core.Position) error {
	return tell(ctx, c.rpc.WaitForChange, &pb.WaitForChangeRequest{Space: space[:], Seen: encodePosition(seen)})
}

func (c metaClient) BlobStore(ctx context.Context) (core.StoreID, error) {
	return ask(ctx, c.rpc.GetBlobStore, &none{}, func(r *pb.BlobStore) core.StoreID { return decodeIDIfAny("BlobStore.id", r.Id) })
}

func (c metaClient) SwitchBlobStore(ctx context.Context, from, to core.StoreID, packs int) error {
	return tell(ctx, c.rpc.SwitchBlobStore, &pb.SwitchBlobStoreRequest{From: ifAny(from, encodeID), To: to[:], Packs: int64(packs)})
}

func (c metaClient) BeginPack(ctx context.Context, pack core.Pack) error {
	return tell(ctx, c.rpc.BeginPack, encodePack(pack))
}

func (c metaClient) IndexPack(ctx context.Context, contents core.PackContents) error {
	return tell(ctx, c.rpc.IndexPack, encodePackContents(contents))
}

func (c metaClient) FindBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	return ask(ctx, c.rpc.FindBlobs, &pb.FindBlobsRequest{Space: space[:], Kind: pb.BlobKind(kind), Ids: each(ids, encodeBlobID)}, decodeBlobEntries)
}

func (c metaClient) TouchBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID, at time.Time) ([]core.BlobEntry, error) {
	return ask(ctx, c.rpc.TouchBlobs, &pb.TouchBlobsRequest{
		Space: space[:], Kind: pb.BlobKind(kind), Ids: each(ids, encodeBlobID), At: encodeTime(at),
	}, decodeBlobEntries)
}

func (c metaClient) StoredBytes(ctx context.Context, space core.SpaceID) (int64, error) {
	return ask(ctx, c.rpc.StoredBytes, &pb.GetSpaceRequest{Space: space[:]}, (*pb.Number).GetValue)
}

func (c metaClient) AddCount(ctx context.Context, key string, delta int64, now time.Time, window time.Duration) (core.Count, error) {
	return ask(ctx, c.rpc.AddCount, &pb.AddCountRequest{
		Key: key, Delta: delta, Now: encodeTime(now), Window: durationpb.New(window),
	}, func(r *pb.Count) core.Count {
		return core.Count{Value: r.Value, Expires: decodeTime("Count.expires", r.Expires)}
	})
}

func (c metaClient) Export(ctx context.Context) iter.Seq2[core.Records, error] {
	return replies(ctx, c.rpc.Export, &none{}, decodeRecords)
}

// Import ends the stream of a failed export instead of cancelling it, and so
// returns only once the plugin has undone its work.
func (c metaClient) Import(ctx context.Context, export iter.Seq2[core.Records, error]) error {
	var exportErr error
	err := upload(ctx, c.rpc.Import, func(yield func(*pb.ImportRequest) bool) {
		for records, err := range export {
			if exportErr = err; err != nil || !yield(&pb.ImportRequest{Step: &pb.ImportRequest_Records{Records: encodeRecords(records)}}) {
				return
			}
		}
		yield(&pb.ImportRequest{Step: &pb.ImportRequest_Finish{Finish: &none{}}})
	})
	return cmp.Or(exportErr, err)
}
