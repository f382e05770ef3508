package wire

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func (s metaServer) CreateSpace(ctx context.Context, r *pb.Space) (*none, error) {
	return &none{}, s.store().CreateSpace(ctx, decodeSpace(r))
}

func (s metaServer) SpaceByName(ctx context.Context, r *pb.SpaceByNameRequest) (*pb.Space, error) {
	space, err := s.store().SpaceByName(ctx, r.Name)
	return encodeSpace(space), err
}

func (s metaServer) SetMerges(ctx context.Context, r *pb.SetMergesRequest) (*none, error) {
	return &none{}, s.store().SetMerges(ctx, decodeID("space", r.Space), r.Merges)
}

func (s metaServer) RemoveSpace(ctx context.Context, r *pb.GetSpaceRequest) (*none, error) {
	return &none{}, s.store().RemoveSpace(ctx, decodeID("space", r.Space))
}

func (s metaServer) Grant(ctx context.Context, r *pb.Member) (*none, error) {
	return &none{}, s.store().Grant(ctx, decodeMember(r))
}

func (s metaServer) Revoke(ctx context.Context, r *pb.RevokeRequest) (*none, error) {
	return &none{}, s.store().Revoke(ctx, decodeID("space", r.Space), decodeID("user", r.User))
}

func (s metaServer) Members(ctx context.Context, r *pb.GetSpaceRequest) (*pb.MembersResponse, error) {
	members, err := s.store().Members(ctx, decodeID("space", r.Space))
	return &pb.MembersResponse{Members: each(members, encodeMember)}, err
}

func (s metaServer) Memberships(ctx context.Context, r *pb.MembershipsRequest) (*pb.MembersResponse, error) {
	members, err := s.store().Memberships(ctx, decodeID("user", r.User))
	return &pb.MembersResponse{Members: each(members, encodeMember)}, err
}

func (s metaServer) Enrol(ctx context.Context, r *pb.Replica) (*none, error) {
	return &none{}, s.store().Enrol(ctx, decodeReplica(r))
}

func (s metaServer) Replicas(ctx context.Context, r *pb.ReplicasRequest) (*pb.ReplicasResponse, error) {
	replicas, err := s.store().Replicas(ctx, decodeID("space", r.Space), decodeIDs[core.ReplicaID]("ids", r.Ids))
	return &pb.ReplicasResponse{Replicas: each(replicas, encodeReplica)}, err
}

func (s metaServer) ListOps(ctx context.Context, r *pb.ListOpsRequest) (*pb.OpsResponse, error) {
	after := core.OpCursor{Seq: r.AfterSeq, Index: int(r.AfterIndex)}
	ops, err := s.store().ListOps(ctx, decodeID("space", r.Space), after, int(r.Limit))
	return &pb.OpsResponse{Ops: each(ops, encodeOp)}, err
}

func (s metaServer) NodeOps(ctx context.Context, r *pb.NodeOpsRequest) (*pb.OpsResponse, error) {
	after := core.OpCursor{Seq: r.AfterSeq, Index: int(r.AfterIndex)}
	ops, err := s.store().NodeOps(ctx, decodeID("space", r.Space), decodeID("node", r.Node), after, int(r.Limit))
	return &pb.OpsResponse{Ops: each(ops, encodeOp)}, err
}

func (s metaServer) FindOps(ctx context.Context, r *pb.FindOpsRequest) (*pb.OpsResponse, error) {
	ops, err := s.store().FindOps(ctx, decodeID("space", r.Space), each(r.Ids, decodeOpID))
	return &pb.OpsResponse{Ops: each(ops, encodeOp)}, err
}

func (s metaServer) FrontierAt(ctx context.Context, r *pb.FrontierAtRequest) (*pb.FrontierAtResponse, error) {
	frontier, err := s.store().FrontierAt(ctx, decodeID("space", r.Space), r.Seq)
	return &pb.FrontierAtResponse{Data: frontier}, err
}

func (s metaServer) SetBase(ctx context.Context, r *pb.SetBaseRequest) (*none, error) {
	return &none{}, s.store().SetBase(ctx, decodeID("space", r.Space), decodeBase(r.Base))
}
