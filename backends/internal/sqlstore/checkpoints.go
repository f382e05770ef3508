package sqlstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
)

const checkpointColumns = `name, seq, created, cause`

func checkpointFields(c *core.Checkpoint) fields {
	return fields{&c.Name, &c.Seq, timeField{&c.Created}, (*string)(&c.Cause)}
}

func addCheckpoint(values args, c *core.Checkpoint) args {
	return append(values, c.Name, c.Seq, c.Created.UnixMicro(), string(c.Cause))
}

func (s *Store) CreateCheckpoint(ctx context.Context, space core.SpaceID, checkpoint core.Checkpoint) error {
	return s.editSpace(ctx, space, "create checkpoint", func(tx txn, _ core.Space) error {
		err := tx.insertRecords(core.Records{Space: space, Checkpoints: []core.Checkpoint{checkpoint}})
		if err != nil || checkpoint.Seq == 0 {
			return err
		}
		err = tx.one(`SELECT 1 FROM commits WHERE space = $1 AND seq = $2 AND NOT thinned`, args{space[:], checkpoint.Seq}, new(int))
		if errors.Is(err, core.ErrNotFound) {
			return fmt.Errorf("the tree at commit %d is not kept: %w", checkpoint.Seq, core.ErrStale)
		}
		return err
	})
}

func (s *Store) Checkpoints(ctx context.Context, space core.SpaceID) ([]core.Checkpoint, error) {
	return fetchOfSpace(ctx, s, space, "list a space's checkpoints", func(tx txn, checkpoints *[]core.Checkpoint) error {
		return tx.readCheckpoints(space, checkpoints)
	})
}

func (t txn) readCheckpoints(space core.SpaceID, into *[]core.Checkpoint) error {
	return collect(t, `SELECT `+checkpointColumns+` FROM checkpoints WHERE space = $1 ORDER BY created, name`,
		args{space[:]}, checkpointFields, into)
}

func (s *Store) DeleteCheckpoint(ctx context.Context, space core.SpaceID, name string) error {
	return s.transact(ctx, Write, "delete checkpoint", func(tx txn) error {
		return tx.update(`DELETE FROM checkpoints WHERE space = $1 AND name = $2`, args{space[:], name})
	})
}
