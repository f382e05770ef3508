package wire

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func (c metaClient) ListCommits(ctx context.Context, space core.SpaceID, after int64, limit int) ([]core.CommitRecord, error) {
	return ask(ctx, c.rpc.ListCommits, &pb.ListCommitsRequest{
		Space: space[:], After: after, Limit: int64(limit),
	}, func(r *pb.ListCommitsResponse) []core.CommitRecord {
		return each(r.Commits, decodeCommit)
	})
}

func (c metaClient) NodesAt(ctx context.Context, space core.SpaceID, seq int64, nodes []core.NodeID) ([]core.Node, error) {
	return ask(ctx, c.rpc.NodesAt, &pb.NodesAtRequest{Space: space[:], Seq: seq, Nodes: each(nodes, encodeID)}, decodeStates)
}

func (c metaClient) NodesNamed(ctx context.Context, space core.SpaceID, seq int64, places []core.Place) ([]core.Node, error) {
	return ask(ctx, c.rpc.NodesNamed, &pb.NodesNamedRequest{Space: space[:], Seq: seq, Places: each(places, encodePlace)}, decodeStates)
}

func (c metaClient) ChildrenAt(ctx context.Context, space core.SpaceID, seq int64, folder core.NodeID, after string, limit int) ([]core.Node, error) {
	return ask(ctx, c.rpc.ChildrenAt, &pb.ChildrenAtRequest{
		Space: space[:], Seq: seq, Folder: folder[:], After: after, Limit: int64(limit),
	}, decodeStates)
}

func (c metaClient) ListHistory(ctx context.Context, space core.SpaceID, after core.StateKey, limit int) ([]core.Node, error) {
	return ask(ctx, c.rpc.ListHistory, &pb.ListHistoryRequest{Space: space[:], After: encodeStateKey(after), Limit: int64(limit)}, decodeStates)
}

func (c metaClient) ThinCommits(ctx context.Context, space core.SpaceID, seqs []int64) error {
	return tell(ctx, c.rpc.ThinCommits, &pb.ThinCommitsRequest{Space: space[:], Seqs: seqs})
}

func (c metaClient) DropStates(ctx context.Context, space core.SpaceID, states []core.StateKey) error {
	return tell(ctx, c.rpc.DropStates, &pb.StatesRequest{Space: space[:], States: each(states, encodeStateKey)})
}

func (c metaClient) PurgeNodes(ctx context.Context, space core.SpaceID, nodes []core.StateKey) error {
	return tell(ctx, c.rpc.PurgeNodes, &pb.StatesRequest{Space: space[:], States: each(nodes, encodeStateKey)})
}

func (c metaClient) CreateCheckpoint(ctx context.Context, space core.SpaceID, checkpoint core.Checkpoint) error {
	return tell(ctx, c.rpc.CreateCheckpoint, &pb.CreateCheckpointRequest{Space: space[:], Checkpoint: encodeCheckpoint(checkpoint)})
}

func (c metaClient) Checkpoints(ctx context.Context, space core.SpaceID) ([]core.Checkpoint, error) {
	return ask(ctx, c.rpc.Checkpoints, &pb.GetSpaceRequest{Space: space[:]}, func(r *pb.CheckpointsResponse) []core.Checkpoint {
		return each(r.Checkpoints, decodeCheckpoint)
	})
}

func (c metaClient) DeleteCheckpoint(ctx context.Context, space core.SpaceID, name string) error {
	return tell(ctx, c.rpc.DeleteCheckpoint, &pb.DeleteCheckpointRequest{Space: space[:], Name: name})
}
