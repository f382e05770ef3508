package sqlstore

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

const keyColumns = `owner, hash, public, name, created`

func keyFields(k *core.SSHKey) fields {
	return fields{idField(k.User[:]), idField(k.Hash[:]), &k.Public, &k.Name, timeField{&k.Created}}
}

func addKey(values args, k *core.SSHKey) args {
	return append(values, k.User[:], k.Hash[:], k.Public, k.Name, k.Created.UnixMicro())
}

func (s *Store) AddKey(ctx context.Context, key core.SSHKey) error {
	return s.transact(ctx, Write, "add key", func(tx txn) error {
		return tx.insertRecords(core.Records{Keys: []core.SSHKey{key}})
	})
}

func (s *Store) Keys(ctx context.Context, user core.UserID) ([]core.SSHKey, error) {
	return fetch(ctx, s, Read, "list a user's keys", func(tx txn, keys *[]core.SSHKey) error {
		if err := tx.findUser(user); err != nil {
			return err
		}
		return collect(tx, `SELECT `+keyColumns+` FROM ssh_keys WHERE owner = $1 ORDER BY created, hash`, args{user[:]}, keyFields, keys)
	})
}

func (s *Store) RemoveKey(ctx context.Context, user core.UserID, key core.KeyHash) error {
	return s.transact(ctx, Write, "remove key", func(tx txn) error {
		return tx.update(`DELETE FROM ssh_keys WHERE owner = $1 AND hash = $2`, args{user[:], key[:]})
	})
}
