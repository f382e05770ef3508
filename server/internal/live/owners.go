package live

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

func (d *draft) checkAuthors(ctx context.Context, by auth.Pass, ops []oplog.Op) error {
	ids := make([]core.OpID, len(ops))
	for i, op := range ops {
		ids[i] = op.ID
	}
	if err := d.findOwners(ctx, ids); err != nil {
		return err
	}
	for _, id := range ids {
		if err := checkOwner(d.owners[id.Replica], by, id); err != nil {
			return err
		}
	}
	return nil
}

func checkOwner(owner core.UserID, by auth.Pass, op core.OpID) error {
	switch {
	case owner.IsZero():
		return refuse(oplog.ReasonUnbound, op, "the replica %s is not enrolled in this space; enrol a new one", op.Replica)
	case owner != by.User.ID:
		return refuse(oplog.ReasonForeign, op, "the replica %s belongs to another account; enrol a new one", op.Replica)
	}
	return nil
}

// findOwners adds the authors of ops to the cache. A binding never changes.
func (s *space) findOwners(ctx context.Context, ops []core.OpID) error {
	var unread []core.ReplicaID
	for _, id := range ops {
		if s.owners[id.Replica].IsZero() {
			unread = append(unread, id.Replica)
		}
	}
	slices.SortFunc(unread, core.ReplicaID.Compare)
	for batch := range slices.Chunk(slices.Compact(unread), core.MaxRecords) {
		found, err := s.Meta.Replicas(ctx, s.id, batch)
		if err != nil {
			return err
		}
		for _, replica := range found {
			s.owners[replica.ID] = replica.User
		}
	}
	return nil
}
