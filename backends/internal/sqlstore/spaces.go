package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	spaceColumns = `id, root, epoch, head_seq, head_commit, head_time, oldest_seq, quota,
		live_files, live_bytes, run_from, run_files, run_time, name, merges, base_seq, base_manifest`
	selectSpace = `SELECT ` + spaceColumns + ` FROM spaces WHERE id = $1`
	// isLive is not "name <> ''", with which Postgres might walk the index of names.
	isLive          = `length(name) > 0`
	selectLiveSpace = selectSpace + ` AND ` + isLive
)

func spaceFields(s *core.Space) fields {
	head, tally := &s.Head, &s.Tally
	return fields{
		idField(s.ID[:]), idField(s.Root[:]),
		idField(head.Epoch[:]), &head.Seq, idField(head.Commit[:]), timeField{&head.Time},
		&s.OldestSeq, &s.Quota,
		&tally.Files, &tally.Bytes, &tally.RunFrom, &tally.RunFiles, timeField{&tally.RunTime},
		&s.Name, &s.Merges, &s.Base.Seq, idField(s.Base.Manifest[:]),
	}
}

func addSpace(values args, s *core.Space) args {
	head := &s.Head
	values = append(values, s.ID[:], s.Root[:], head.Epoch[:], head.Seq, orNull(head.Commit[:]), head.Time.UnixMicro(), s.OldestSeq, s.Quota)
	return append(addTally(values, &s.Tally), s.Name, s.Merges, s.Base.Seq, orNull(s.Base.Manifest[:]))
}

func addTally(values args, t *core.Tally) args {
	return append(values, t.Files, t.Bytes, t.RunFrom, t.RunFiles, t.RunTime.UnixMicro())
}

func (t txn) readSpace(id core.SpaceID, into *core.Space) error {
	return t.one(selectSpace, args{id[:]}, spaceFields(into)...)
}

// fetchOfSpace is a read that is ErrNotFound if the space is missing.
func fetchOfSpace[T any](ctx context.Context, s *Store, space core.SpaceID, what string, work func(txn, *T) error) (T, error) {
	return fetch(ctx, s, Read, what, func(tx txn, result *T) error {
		if err := tx.readSpace(space, new(core.Space)); err != nil {
			return err
		}
		return work(tx, result)
	})
}

func (s *Store) Space(ctx context.Context, space core.SpaceID) (core.Space, error) {
	return fetch(ctx, s, Read, "find space", func(tx txn, found *core.Space) error {
		return tx.readSpace(space, found)
	})
}

func (s *Store) Spaces(ctx context.Context) ([]core.Space, error) {
	return fetch(ctx, s, Read, "list spaces", func(tx txn, spaces *[]core.Space) error {
		return collect(tx, `SELECT `+spaceColumns+` FROM spaces ORDER BY id`, nil, spaceFields, spaces)
	})
}

func (s *Store) SetEpoch(ctx context.Context, space core.SpaceID, epoch core.Epoch) error {
	err := s.transact(ctx, Write, "set a space's epoch", func(tx txn) error {
		return tx.update(`UPDATE spaces SET epoch = $2 WHERE id = $1`, args{space[:], epoch[:]})
	})
	if err == nil {
		s.waiters.wake(space)
	}
	return err
}

func (s *Store) SetQuota(ctx context.Context, space core.SpaceID, quota int64) error {
	return s.transact(ctx, Write, "set a space's quota", func(tx txn) error {
		return tx.update(`UPDATE spaces SET quota = $2 WHERE id = $1`, args{space[:], quota})
	})
}

func (s *Store) FindCommit(ctx context.Context, space core.SpaceID, commit core.CommitID) (core.Position, error) {
	return fetch(ctx, s, Read, "find commit", func(tx txn, at *core.Position) error {
		at.Commit = commit
		return tx.one(`
			SELECT epoch, seq, committed FROM commits JOIN spaces ON spaces.id = space
			WHERE space = $1 AND commits.id = $2`,
			args{space[:], commit[:]}, idField(at.Epoch[:]), &at.Seq, timeField{&at.Time})
	})
}
