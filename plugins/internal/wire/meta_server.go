package wire

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// RegisterMeta serves the store that store returns, on a server made with [ServerOptions].
func RegisterMeta(server grpc.ServiceRegistrar, store func() core.MetaStore) {
	pb.RegisterMetaServer(server, metaServer{store: store})
}

// metaServer's methods return a reply even with an error. gRPC then sends only the error.
type metaServer struct {
	pb.UnsafeMetaServer // so that the compiler asks for each new call
	store               func() core.MetaStore
}

func (s metaServer) CreateUser(ctx context.Context, r *pb.CreateUserRequest) (*none, error) {
	return &none{}, s.store().CreateUser(ctx, decodeUser(r.User), decodeSpace(r.Space))
}

func (s metaServer) UserByName(ctx context.Context, r *pb.UserByNameRequest) (*pb.User, error) {
	user, err := s.store().UserByName(ctx, r.Name)
	return encodeUser(user), err
}

func (s metaServer) Users(ctx context.Context, _ *none) (*pb.UsersResponse, error) {
	users, err := s.store().Users(ctx)
	return &pb.UsersResponse{Users: each(users, encodeUser)}, err
}

func (s metaServer) SetPasswordHash(ctx context.Context, r *pb.SetPasswordHashRequest) (*none, error) {
	return &none{}, s.store().SetPasswordHash(ctx, decodeID("user", r.User), r.Hash)
}

func (s metaServer) SetDisabled(ctx context.Context, r *pb.SetDisabledRequest) (*none, error) {
	return &none{}, s.store().SetDisabled(ctx, decodeID("user", r.User), r.Disabled)
}

func (s metaServer) RemoveUser(ctx context.Context, r *pb.RemoveUserRequest) (*none, error) {
	return &none{}, s.store().RemoveUser(ctx, decodeID("user", r.User))
}

func (s metaServer) CreateDevice(ctx context.Context, r *pb.Device) (*none, error) {
	return &none{}, s.store().CreateDevice(ctx, decodeDevice(r))
}

func (s metaServer) DeviceByToken(ctx context.Context, r *pb.DeviceByTokenRequest) (*pb.DeviceByTokenResponse, error) {
	device, user, err := s.store().DeviceByToken(ctx, decodeHash("token", r.Token))
	return &pb.DeviceByTokenResponse{Device: encodeDevice(device), User: encodeUser(user)}, err
}

func (s metaServer) Devices(ctx context.Context, r *pb.DevicesRequest) (*pb.DevicesResponse, error) {
	devices, err := s.store().Devices(ctx, decodeID("user", r.User))
	return &pb.DevicesResponse{Devices: each(devices, encodeDevice)}, err
}

func (s metaServer) DeviceNames(ctx context.Context, r *pb.DeviceNamesRequest) (*pb.DeviceNamesResponse, error) {
	names, err := s.store().DeviceNames(ctx, decodeIDs[core.DeviceID]("devices", r.Devices))
	reply := &pb.DeviceNamesResponse{}
	for device, name := range names {
		reply.Names = append(reply.Names, &pb.DeviceName{Device: device[:], Name: name})
	}
	return reply, err
}

func (s metaServer) TouchDevice(ctx context.Context, r *pb.TouchDeviceRequest) (*none, error) {
	return &none{}, s.store().TouchDevice(ctx, decodeID("device", r.Device), decodeTime("at", r.At))
}

func (s metaServer) RevokeDevice(ctx context.Context, r *pb.RevokeDeviceRequest) (*none, error) {
	return &none{}, s.store().RevokeDevice(ctx, decodeID("device", r.Device), decodeTime("at", r.At))
}

func (s metaServer) AddKey(ctx context.Context, r *pb.Key) (*none, error) {
	return &none{}, s.store().AddKey(ctx, decodeKey(r))
}

func (s metaServer) Keys(ctx context.Context, r *pb.KeysRequest) (*pb.KeysResponse, error) {
	keys, err := s.store().Keys(ctx, decodeID("user", r.User))
	return &pb.KeysResponse{Keys: each(keys, encodeKey)}, err
}

func (s metaServer) RemoveKey(ctx context.Context, r *pb.RemoveKeyRequest) (*none, error) {
	return &none{}, s.store().RemoveKey(ctx, decodeID("user", r.User), decodeHash("hash", r.Hash))
}

func (s metaServer) GetSpace(ctx context.Context, r *pb.GetSpaceRequest) (*pb.Space, error) {
	space, err := s.store().Space(ctx, decodeID("space", r.Space))
	return encodeSpace(space), err
}

func (s metaServer) Spaces(ctx context.Context, _ *none) (*pb.SpacesResponse, error) {
	spaces, err := s.store().Spaces(ctx)
	return &pb.SpacesResponse{Spaces: each(spaces, encodeSpace)}, err
}

func (s metaServer) SetEpoch(ctx context.Context, r *pb.SetEpochRequest) (*none, error) {
	return &none{}, s.store().SetEpoch(ctx, decodeID("space", r.Space), decodeID("epoch", r.Epoch))
}

func (s metaServer) SetQuota(ctx context.Context, r *pb.SetQuotaRequest) (*none, error) {
	return &none{}, s.store().SetQuota(ctx, decodeID("space", r.Space), r.Quota)
}

func (s metaServer) ReadTree(ctx context.Context, r *pb.ReadTreeRequest) (*pb.TreeView, error) {
	view, err := s.store().ReadTree(ctx, decodeID("space", r.Space), core.TreeQuery{
		Nodes: decodeIDs[core.NodeID]("nodes", r.Nodes), Slots: each(r.Slots, decodeSlot),
		Folders: decodeIDs[core.NodeID]("folders", r.Folders), Versions: decodeIDs[core.VersionID]("versions", r.Versions),
	})
	return encodeTreeView(view), err
}

func (s metaServer) Apply(ctx context.Context, r *pb.ApplyRequest) (*none, error) {
	change := core.ChangeSet{
		Commit: decodeID("commit", r.Commit), Seq: r.Seq, Epoch: decodeID("epoch", r.Epoch),
		Time: decodeTime("time", r.Time), Device: decodeIDIfAny("device", r.Device), Tally: decodeTally(r.Tally),
		Nodes: each(r.Nodes, decodeSlottedNode), Manifests: decodeBlobIDs("manifests", r.Manifests),
		Ops: each(r.Ops, decodeOp), Frontier: r.Frontier,
	}
	if r.Receipt != nil {
		change.Receipt = new(decodeReceipt(r.Receipt))
	}
	return &none{}, s.store().Apply(ctx, decodeID("space", r.Space), change)
}

func (s metaServer) FindCommit(ctx context.Context, r *pb.FindCommitRequest) (*pb.Position, error) {
	position, err := s.store().FindCommit(ctx, decodeID("space", r.Space), decodeID("commit", r.Commit))
	return encodePosition(position), err
}

func (s metaServer) FindReceipt(ctx context.Context, r *pb.FindReceiptRequest) (*pb.Receipt, error) {
	receipt, err := s.store().FindReceipt(ctx, decodeID("space", r.Space), decodeHash("key", r.Key), decodeTime("now", r.Now))
	return encodeReceipt(receipt), err
}

func (s metaServer) ListNodes(ctx context.Context, r *pb.ListNodesRequest) (*pb.NodePage, error) {
	page, err := s.store().ListNodes(ctx, decodeID("space", r.Space), core.NodeQuery{
		After: core.Cursor{Seq: r.AfterSeq, Node: decodeID("after_node", r.AfterNode)}, Limit: int(r.Limit),
		Deleted: r.Deleted, OnlyDeleted: r.OnlyDeleted,
	})
	return &pb.NodePage{Space: encodeSpace(page.Space), Nodes: each(page.Nodes, encodeNode)}, err
}

func (s metaServer) NodeHistory(ctx context.Context, r *pb.NodeHistoryRequest) (*pb.NodeHistoryResponse, error) {
	states, err := s.store().NodeHistory(ctx, decodeID("space", r.Space), decodeID("node", r.Node))
	return &pb.NodeHistoryResponse{States: each(states, encodeNode)}, err
}

func (s metaServer) WaitForChange(ctx context.Context, r *pb.WaitForChangeRequest) (*none, error) {
	return &none{}, s.store().WaitForChange(ctx, decodeID("space", r.Space), decodePosition(r.Seen))
}

func (s metaServer) GetBlobStore(ctx context.Context, _ *none) (*pb.BlobStore, error) {
	store, err := s.store().BlobStore(ctx)
	return &pb.BlobStore{Id: ifAny(store, encodeID)}, err
}

func (s metaServer) SwitchBlobStore(ctx context.Context, r *pb.SwitchBlobStoreRequest) (*none, error) {
	return &none{}, s.store().SwitchBlobStore(ctx, decodeIDIfAny("from", r.From), decodeID("to", r.To), int(r.Packs))
}

func (s metaServer) BeginPack(ctx context.Context, r *pb.Pack) (*none, error) {
	return &none{}, s.store().BeginPack(ctx, decodePack(r))
}

func (s metaServer) IndexPack(ctx context.Context, r *pb.IndexPackRequest) (*none, error) {
	return &none{}, s.store().IndexPack(ctx, decodePackContents(r))
}

func (s metaServer) FindBlobs(ctx context.Context, r *pb.FindBlobsRequest) (*pb.BlobEntries, error) {
	entries, err := s.store().FindBlobs(ctx, decodeID("space", r.Space), decodeBlobKind(r.Kind), decodeBlobIDs("ids", r.Ids))
	return &pb.BlobEntries{Entries: each(entries, encodeBlobEntry)}, err
}

func (s metaServer) TouchBlobs(ctx context.Context, r *pb.TouchBlobsRequest) (*pb.BlobEntries, error) {
	entries, err := s.store().TouchBlobs(ctx, decodeID("space", r.Space), decodeBlobKind(r.Kind), decodeBlobIDs("ids", r.Ids), decodeTime("at", r.At))
	return &pb.BlobEntries{Entries: each(entries, encodeBlobEntry)}, err
}

func (s metaServer) StoredBytes(ctx context.Context, r *pb.GetSpaceRequest) (*pb.Number, error) {
	stored, err := s.store().StoredBytes(ctx, decodeID("space", r.Space))
	return &pb.Number{Value: stored}, err
}

func (s metaServer) AddCount(ctx context.Context, r *pb.AddCountRequest) (*pb.Count, error) {
	count, err := s.store().AddCount(ctx, r.Key, r.Delta, decodeTime("now", r.Now), r.Window.AsDuration())
	return &pb.Count{Value: count.Value, Expires: encodeTime(count.Expires)}, err
}

func (s metaServer) Export(_ *none, stream pb.Meta_ExportServer) error {
	for records, err := range s.store().Export(stream.Context()) {
		if err == nil {
			err = stream.Send(encodeRecords(records))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s metaServer) Import(stream pb.Meta_ImportServer) error {
	err := s.store().Import(stream.Context(), func(yield func(core.Records, error) bool) {
		for {
			step, err := stream.Recv()
			if err != nil {
				yield(core.Records{}, fmt.Errorf("the export ended before it was complete: %w", err))
				return
			}
			if step.GetFinish() != nil {
				return
			}
			if records, err := decoded(step.GetRecords(), decodeRecords); !yield(records, err) || err != nil {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&none{})
}
