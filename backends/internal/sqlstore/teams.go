package sqlstore

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

const memberColumns = `space, member, scope`

var emptyLiveSpace = slices.Concat(emptySpace, []string{
	`UPDATE spaces SET name = '', merges = '', base_seq = 0, base_manifest = NULL WHERE id = $1`,
	`DELETE FROM members WHERE space = $1`,
	`DELETE FROM replicas WHERE space = $1`,
	`DELETE FROM ops WHERE space = $1 AND ` + inLogOrder,
	`DELETE FROM frontiers WHERE space = $1`,
})

func memberFields(m *core.Member) fields {
	return fields{idField(m.Space[:]), idField(m.User[:]), (*string)(&m.Scope)}
}

func addMember(values args, m *core.Member) args {
	return append(values, m.Space[:], m.User[:], string(m.Scope))
}

// lockLiveSpace keeps the space from being removed meanwhile.
func (t txn) lockLiveSpace(id core.SpaceID, into *core.Space) error {
	return t.one(selectLiveSpace+t.locking(forNoKeyUpdate), args{id[:]}, spaceFields(into)...)
}

// editLiveSpace is editSpace for a space that must be live.
func (s *Store) editLiveSpace(ctx context.Context, id core.SpaceID, what string, work func(txn, core.Space) error) error {
	return s.editSpace(ctx, id, what, func(tx txn, locked core.Space) error {
		if !locked.Live() {
			return core.ErrNotFound
		}
		return work(tx, locked)
	})
}

func (s *Store) CreateSpace(ctx context.Context, space core.Space) error {
	return s.transact(ctx, Write, "create space", func(tx txn) error {
		return tx.insertRecords(core.Records{Spaces: []core.Space{space}})
	})
}

func (s *Store) SpaceByName(ctx context.Context, name string) (core.Space, error) {
	return fetch(ctx, s, Read, "find space", func(tx txn, space *core.Space) error {
		return tx.one(`SELECT `+spaceColumns+` FROM spaces WHERE name = $1 AND name <> ''`, args{name}, spaceFields(space)...)
	})
}

func (s *Store) SetMerges(ctx context.Context, space core.SpaceID, merges string) error {
	return s.transact(ctx, Write, "set what a space merges", func(tx txn) error {
		return tx.update(`UPDATE spaces SET merges = $2 WHERE id = $1 AND `+isLive, args{space[:], merges})
	})
}

func (s *Store) RemoveSpace(ctx context.Context, space core.SpaceID) error {
	return s.transact(ctx, WriteBulk, "remove space", func(tx txn) error {
		if err := tx.lockLiveSpace(space, new(core.Space)); err != nil {
			return err
		}
		return tx.inBulk(emptyLiveSpace, args{space[:]})
	})
}

func (s *Store) Grant(ctx context.Context, member core.Member) error {
	return s.editLiveSpace(ctx, member.Space, "grant membership", func(tx txn, _ core.Space) error {
		return tx.exec(`
			INSERT INTO members (`+memberColumns+`) VALUES ($1, $2, $3)
			ON CONFLICT (space, member) DO UPDATE SET scope = excluded.scope`, addMember(nil, &member))
	})
}

func (s *Store) Revoke(ctx context.Context, space core.SpaceID, user core.UserID) error {
	return s.transact(ctx, Write, "revoke membership", func(tx txn) error {
		return tx.update(`DELETE FROM members WHERE space = $1 AND member = $2`, args{space[:], user[:]})
	})
}

func (s *Store) Members(ctx context.Context, space core.SpaceID) ([]core.Member, error) {
	return fetch(ctx, s, Read, "list a space's members", func(tx txn, members *[]core.Member) error {
		if err := tx.one(selectLiveSpace, args{space[:]}, spaceFields(new(core.Space))...); err != nil {
			return err
		}
		return collect(tx, `SELECT `+memberColumns+` FROM members WHERE space = $1 ORDER BY member`, args{space[:]}, memberFields, members)
	})
}

func (s *Store) Memberships(ctx context.Context, user core.UserID) ([]core.Member, error) {
	return fetch(ctx, s, Read, "list a user's memberships", func(tx txn, members *[]core.Member) error {
		if err := tx.findUser(user); err != nil {
			return err
		}
		return collect(tx, `SELECT `+memberColumns+` FROM members WHERE member = $1 ORDER BY space`, args{user[:]}, memberFields, members)
	})
}
