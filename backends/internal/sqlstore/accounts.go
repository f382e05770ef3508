package sqlstore

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	userColumns   = `users.id, users.name, password_hash, admin, disabled, space, users.created`
	deviceColumns = `devices.id, owner, devices.name, token_hash, devices.created, last_used, scope, scope_space, expires`
)

var selectDeviceNames = newBatch(`
	SELECT id, name FROM (SELECT id, name FROM devices UNION ALL SELECT id, name FROM former_devices) AS named WHERE id IN ({?})`)

func userFields(u *core.User) fields {
	return fields{idField(u.ID[:]), &u.Name, &u.PasswordHash, &u.Admin, &u.Disabled, idField(u.Space[:]), timeField{&u.Created}}
}

func deviceFields(d *core.Device) fields {
	return fields{
		idField(d.ID[:]), idField(d.User[:]), &d.Name, idField(d.Token[:]), timeField{&d.Created}, timeField{&d.LastUsed},
		(*string)(&d.Access.Scope), idField(d.Access.Space[:]), timeField{&d.Access.Expires},
	}
}

func addUser(values args, u *core.User) args {
	return append(values, u.ID[:], u.Name, u.PasswordHash, u.Admin, u.Disabled, u.Space[:], u.Created.UnixMicro())
}

func addDevice(values args, d *core.Device) args {
	return append(values, d.ID[:], d.User[:], d.Name, d.Token[:], d.Created.UnixMicro(), d.LastUsed.UnixMicro(),
		string(d.Access.Scope), orNull(d.Access.Space[:]), timeOrNull(d.Access.Expires))
}

func (t txn) findUser(user core.UserID) error {
	return t.one(`SELECT 1 FROM users WHERE id = $1`, args{user[:]}, new(int))
}

func (s *Store) CreateUser(ctx context.Context, user core.User, space core.Space) error {
	return s.transact(ctx, Write, "create user", func(tx txn) error {
		return tx.insertRecords(core.Records{Spaces: []core.Space{space}, Users: []core.User{user}})
	})
}

func (s *Store) UserByName(ctx context.Context, name string) (core.User, error) {
	return fetch(ctx, s, Read, "find user", func(tx txn, user *core.User) error {
		return tx.one(`SELECT `+userColumns+` FROM users WHERE name = $1`, args{name}, userFields(user)...)
	})
}

func (s *Store) Users(ctx context.Context) ([]core.User, error) {
	return fetch(ctx, s, Read, "list users", func(tx txn, users *[]core.User) error {
		return collect(tx, `SELECT `+userColumns+` FROM users ORDER BY name`, nil, userFields, users)
	})
}

func (s *Store) SetPasswordHash(ctx context.Context, user core.UserID, hash string) error {
	return s.transact(ctx, Write, "set password", func(tx txn) error {
		return tx.update(`UPDATE users SET password_hash = $2 WHERE id = $1`, args{user[:], hash})
	})
}

func (s *Store) SetDisabled(ctx context.Context, user core.UserID, disabled bool) error {
	return s.transact(ctx, Write, "disable or enable user", func(tx txn) error {
		return tx.update(`UPDATE users SET disabled = $2 WHERE id = $1`, args{user[:], disabled})
	})
}

func (s *Store) CreateDevice(ctx context.Context, device core.Device) error {
	return s.transact(ctx, Write, "create device", func(tx txn) error {
		return tx.insertRecords(core.Records{Devices: []core.DeviceRecord{{Device: device}}})
	})
}

func (s *Store) DeviceByToken(ctx context.Context, token core.TokenHash) (core.Device, core.User, error) {
	type signIn struct {
		device core.Device
		user   core.User
	}
	found, err := fetch(ctx, s, Read, "find device", func(tx txn, found *signIn) error {
		return tx.one(`
			SELECT `+deviceColumns+`, `+userColumns+`
			FROM devices JOIN users ON users.id = owner
			WHERE token_hash = $1 AND revoked IS NULL`,
			args{token[:]}, append(deviceFields(&found.device), userFields(&found.user)...)...)
	})
	return found.device, found.user, err
}

func (s *Store) Devices(ctx context.Context, user core.UserID) ([]core.Device, error) {
	return fetch(ctx, s, Read, "list a user's devices", func(tx txn, devices *[]core.Device) error {
		if err := tx.findUser(user); err != nil {
			return err
		}
		return collect(tx, `
			SELECT `+deviceColumns+` FROM devices
			WHERE owner = $1 AND revoked IS NULL ORDER BY created, id`,
			args{user[:]}, deviceFields, devices)
	})
}

func (s *Store) DeviceNames(ctx context.Context, devices []core.DeviceID) (map[core.DeviceID]string, error) {
	return fetch(ctx, s, Read, "name devices", func(tx txn, names *map[core.DeviceID]string) error {
		*names = map[core.DeviceID]string{}
		var device core.Device
		return inBatches(tx, selectDeviceNames, nil, devices, addID,
			tx.scanning(fields{idField(device.ID[:]), &device.Name}, func() { (*names)[device.ID] = device.Name }))
	})
}

func (s *Store) TouchDevice(ctx context.Context, device core.DeviceID, at time.Time) error {
	return s.transact(ctx, WriteLosable, "touch device", func(tx txn) error {
		return tx.update(`
			UPDATE devices SET last_used = CASE WHEN last_used < $2 THEN $2 ELSE last_used END
			WHERE id = $1 AND revoked IS NULL`,
			args{device[:], at.UnixMicro()})
	})
}

func (s *Store) RevokeDevice(ctx context.Context, device core.DeviceID, at time.Time) error {
	return s.transact(ctx, Write, "revoke device", func(tx txn) error {
		return tx.update(`UPDATE devices SET revoked = $2 WHERE id = $1 AND revoked IS NULL`, args{device[:], at.UnixMicro()})
	})
}
