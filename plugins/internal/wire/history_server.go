package wire

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func (s metaServer) ListCommits(ctx context.Context, r *pb.ListCommitsRequest) (*pb.ListCommitsResponse, error) {
	commits, err := s.store().ListCommits(ctx, decodeID("space", r.Space), r.After, int(r.Limit))
	return &pb.ListCommitsResponse{Commits: each(commits, encodeCommit)}, err
}

func (s metaServer) NodesAt(ctx context.Context, r *pb.NodesAtRequest) (*pb.NodeHistoryResponse, error) {
	states, err := s.store().NodesAt(ctx, decodeID("space", r.Space), r.Seq, decodeIDs[core.NodeID]("nodes", r.Nodes))
	return &pb.NodeHistoryResponse{States: each(states, encodeNode)}, err
}

func (s metaServer) NodesNamed(ctx context.Context, r *pb.NodesNamedRequest) (*pb.NodeHistoryResponse, error) {
	states, err := s.store().NodesNamed(ctx, decodeID("space", r.Space), r.Seq, each(r.Places, decodePlace))
	return &pb.NodeHistoryResponse{States: each(states, encodeNode)}, err
}

func (s metaServer) ChildrenAt(ctx context.Context, r *pb.ChildrenAtRequest) (*pb.NodeHistoryResponse, error) {
	states, err := s.store().ChildrenAt(ctx, decodeID("space", r.Space), r.Seq, decodeID("folder", r.Folder), r.After, int(r.Limit))
	return &pb.NodeHistoryResponse{States: each(states, encodeNode)}, err
}

func (s metaServer) ListHistory(ctx context.Context, r *pb.ListHistoryRequest) (*pb.NodeHistoryResponse, error) {
	states, err := s.store().ListHistory(ctx, decodeID("space", r.Space), decodeStateKey(r.After), int(r.Limit))
	return &pb.NodeHistoryResponse{States: each(states, encodeNode)}, err
}

func (s metaServer) ThinCommits(ctx context.Context, r *pb.ThinCommitsRequest) (*none, error) {
	return &none{}, s.store().ThinCommits(ctx, decodeID("space", r.Space), r.Seqs)
}

func (s metaServer) DropStates(ctx context.Context, r *pb.StatesRequest) (*none, error) {
	return &none{}, s.store().DropStates(ctx, decodeID("space", r.Space), each(r.States, decodeStateKey))
}

func (s metaServer) PurgeNodes(ctx context.Context, r *pb.StatesRequest) (*none, error) {
	return &none{}, s.store().PurgeNodes(ctx, decodeID("space", r.Space), each(r.States, decodeStateKey))
}

func (s metaServer) CreateCheckpoint(ctx context.Context, r *pb.CreateCheckpointRequest) (*none, error) {
	return &none{}, s.store().CreateCheckpoint(ctx, decodeID("space", r.Space), decodeCheckpoint(r.Checkpoint))
}

func (s metaServer) Checkpoints(ctx context.Context, r *pb.GetSpaceRequest) (*pb.CheckpointsResponse, error) {
	checkpoints, err := s.store().Checkpoints(ctx, decodeID("space", r.Space))
	return &pb.CheckpointsResponse{Checkpoints: each(checkpoints, encodeCheckpoint)}, err
}

func (s metaServer) DeleteCheckpoint(ctx context.Context, r *pb.DeleteCheckpointRequest) (*none, error) {
	return &none{}, s.store().DeleteCheckpoint(ctx, decodeID("space", r.Space), r.Name)
}
