package wire

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func (c metaClient) CreateSpace(ctx context.Context, space core.Space) error {
	return tell(ctx, c.rpc.CreateSpace, encodeSpace(space))
}

func (c metaClient) SpaceByName(ctx context.Context, name string) (core.Space, error) {
	return ask(ctx, c.rpc.SpaceByName, &pb.SpaceByNameRequest{Name: name}, decodeSpace)
}

func (c metaClient) SetMerges(ctx context.Context, space core.SpaceID, merges string) error {
	return tell(ctx, c.rpc.SetMerges, &pb.SetMergesRequest{Space: space[:], Merges: merges})
}

func (c metaClient) RemoveSpace(ctx context.Context, space core.SpaceID) error {
	return tell(ctx, c.rpc.RemoveSpace, &pb.GetSpaceRequest{Space: space[:]})
}

func (c metaClient) Grant(ctx context.Context, member core.Member) error {
	return tell(ctx, c.rpc.Grant, encodeMember(member))
}

func (c metaClient) Revoke(ctx context.Context, space core.SpaceID, user core.UserID) error {
	return tell(ctx, c.rpc.Revoke, &pb.RevokeRequest{Space: space[:], User: user[:]})
}

func (c metaClient) Members(ctx context.Context, space core.SpaceID) ([]core.Member, error) {
	return ask(ctx, c.rpc.Members, &pb.GetSpaceRequest{Space: space[:]}, decodeMembers)
}

func (c metaClient) Memberships(ctx context.Context, user core.UserID) ([]core.Member, error) {
	return ask(ctx, c.rpc.Memberships, &pb.MembershipsRequest{User: user[:]}, decodeMembers)
}

func (c metaClient) Enrol(ctx context.Context, replica core.Replica) error {
	return tell(ctx, c.rpc.Enrol, encodeReplica(replica))
}

func (c metaClient) Replicas(ctx context.Context, space core.SpaceID, ids []core.ReplicaID) ([]core.Replica, error) {
	return ask(ctx, c.rpc.Replicas, &pb.ReplicasRequest{Space: space[:], Ids: each(ids, encodeID)}, func(r *pb.ReplicasResponse) []core.Replica {
		return each(r.Replicas, decodeReplica)
	})
}

func (c metaClient) ListOps(ctx context.Context, space core.SpaceID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return ask(ctx, c.rpc.ListOps, &pb.ListOpsRequest{
		Space: space[:], AfterSeq: after.Seq, AfterIndex: int64(after.Index), Limit: int64(limit),
	}, decodeOps)
}

func (c metaClient) NodeOps(ctx context.Context, space core.SpaceID, node core.NodeID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return ask(ctx, c.rpc.NodeOps, &pb.NodeOpsRequest{
		Space: space[:], Node: node[:], AfterSeq: after.Seq, AfterIndex: int64(after.Index), Limit: int64(limit),
	}, decodeOps)
}

func (c metaClient) FindOps(ctx context.Context, space core.SpaceID, ids []core.OpID) ([]core.LoggedOp, error) {
	return ask(ctx, c.rpc.FindOps, &pb.FindOpsRequest{Space: space[:], Ids: each(ids, encodeOpID)}, decodeOps)
}

func (c metaClient) FrontierAt(ctx context.Context, space core.SpaceID, seq int64) ([]byte, error) {
	return ask(ctx, c.rpc.FrontierAt, &pb.FrontierAtRequest{Space: space[:], Seq: seq}, (*pb.FrontierAtResponse).GetData)
}

func (c metaClient) SetBase(ctx context.Context, space core.SpaceID, base core.Base) error {
	return tell(ctx, c.rpc.SetBase, &pb.SetBaseRequest{Space: space[:], Base: encodeBase(base)})
}
