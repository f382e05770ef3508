package storetest

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var accountPromises = []promise[core.MetaStore]{
	{"users are found by their exact name and listed in its order", usersByName},
	{"a taken name is ErrExists and leaves no space behind", takenName},
	{"a password hash changes for one user", passwordHash},
	{"a missing user or device is ErrNotFound", missingAccounts},
	{"a token finds its device and the owner", tokenFindsDevice},
	{"a token keeps its access, even once that has expired", accessIsKept},
	{"a device ID or token is never used twice", takenDevice},
	{"a user's devices are listed oldest first", devicesByAge},
	{"LastUsed moves forward and never back", lastUsed},
	{"a revoked device is missing, and its history stays", revokedDevice},
	{"devices are named, revoked ones too", devicesAreNamed},
	{"a user is disabled and enabled alone, and their token says so", disabledUser},
	{"a removed user leaves an empty space with its blobs and packs", removedUser},
}

func (f *fixture) wantSignIn(want core.Device) {
	f.t.Helper()
	device, user, err := f.store.DeviceByToken(f.t.Context(), want.Token)
	must(f.t, err)
	wantEqual(f.t, "the token's device", device, want)
	wantEqual(f.t, "the token's user", user, f.user)
}

func (f *fixture) wantNoSignIn(token core.TokenHash) {
	f.t.Helper()
	_, _, err := f.store.DeviceByToken(f.t.Context(), token)
	wantError(f.t, "DeviceByToken", err, core.ErrNotFound)
}

func (f *fixture) wantDevices(want ...core.Device) {
	f.t.Helper()
	got, err := f.store.Devices(f.t.Context(), f.user.ID)
	must(f.t, err)
	wantEqual(f.t, "the user's devices", got, want)
}

func (f *fixture) addDevice(created time.Time) core.Device {
	f.t.Helper()
	device := newDevice(f.user.ID, created)
	must(f.t, f.store.CreateDevice(f.t.Context(), device))
	return device
}

func wantUsers(t T, store core.MetaStore, want ...core.User) {
	t.Helper()
	got, err := store.Users(t.Context())
	must(t, err)
	wantEqual(t, "users", got, want)
	for _, user := range want {
		found, err := store.UserByName(t.Context(), user.Name)
		must(t, err)
		wantEqual(t, "the user", found, user)
	}
}

func usersByName(t T, store core.MetaStore) {
	names := []string{"a-b", "a-z", "a_b", "ab", "o'neil", "zoë", "é"}
	users := make([]core.User, len(names))
	for _, i := range []int{2, 6, 0, 4, 3, 5, 1} {
		user, space := newAccount(names[i])
		user.Admin = i%2 == 0
		must(t, store.CreateUser(t.Context(), user, space))
		users[i] = user
	}
	wantUsers(t, store, users...)
	for _, name := range []string{"", "a", "a%", "a_", "zoe", "ab "} {
		wantError(t, "UserByName "+name, errorOf(store.UserByName(t.Context(), name)), core.ErrNotFound)
	}
}

func takenName(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin, space := newAccount("ana")
	wantError(t, "CreateUser", store.CreateUser(t.Context(), twin, space), core.ErrExists)
	wantUsers(t, store, f.user)
	wantSpaces(t, store, f.space)
}

func passwordHash(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	ana.user.PasswordHash = oddText
	for range 2 {
		must(t, store.SetPasswordHash(t.Context(), ana.user.ID, oddText))
		wantUsers(t, store, ana.user, ben.user)
	}
}

func missingAccounts(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	ctx, device := t.Context(), newDevice(core.NewID[core.UserID](), second(0))
	wantError(t, "SetPasswordHash", store.SetPasswordHash(ctx, device.User, "hash"), core.ErrNotFound)
	wantError(t, "SetDisabled", store.SetDisabled(ctx, device.User, true), core.ErrNotFound)
	wantError(t, "RemoveUser", store.RemoveUser(ctx, device.User), core.ErrNotFound)
	wantError(t, "CreateDevice", store.CreateDevice(ctx, device), core.ErrNotFound)
	wantError(t, "Devices", errorOf(store.Devices(ctx, device.User)), core.ErrNotFound)
	wantError(t, "TouchDevice", store.TouchDevice(ctx, device.ID, second(1)), core.ErrNotFound)
	wantError(t, "RevokeDevice", store.RevokeDevice(ctx, device.ID, second(1)), core.ErrNotFound)
	wantError(t, "AddKey", store.AddKey(ctx, newKey(device.User, 1, second(1))), core.ErrNotFound)
	wantError(t, "Keys", errorOf(store.Keys(ctx, device.User)), core.ErrNotFound)
	wantError(t, "RemoveKey", store.RemoveKey(ctx, device.User, core.KeyHash{}), core.ErrNotFound)
	f.wantNoSignIn(device.Token)
}

func tokenFindsDevice(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	ana.wantSignIn(ana.addDevice(second(1)))
	ana.wantSignIn(ana.device)
	ben.wantSignIn(ben.device)
	almost := ana.device.Token
	almost[len(almost)-1]++
	ana.wantNoSignIn(almost)
	ana.wantNoSignIn(core.TokenHash{})
}

func accessIsKept(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	all := []core.Device{f.device}
	for i, access := range []core.Access{
		{Scope: core.ScopeRead, Space: f.space.ID, Expires: second(1)},
		{Scope: core.ScopeWrite, Space: core.NewID[core.SpaceID]()},
		{Scope: core.ScopeAdmin, Expires: second(1 << 30)},
	} {
		token := newDevice(f.user.ID, second(int64(i+1)))
		token.Access = access
		must(t, store.CreateDevice(t.Context(), token))
		token.LastUsed = second(60)
		must(t, store.TouchDevice(t.Context(), token.ID, token.LastUsed))
		f.wantSignIn(token)
		all = append(all, token)
	}
	f.wantDevices(all...)
}

func takenDevice(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	revoked := f.addDevice(second(1))
	must(t, store.RevokeDevice(t.Context(), revoked.ID, second(2)))
	for _, taken := range []core.Device{f.device, revoked} {
		sameID, sameToken := newDevice(f.user.ID, second(3)), newDevice(f.user.ID, second(3))
		sameID.ID, sameToken.Token = taken.ID, taken.Token
		wantError(t, "a taken ID", store.CreateDevice(t.Context(), sameID), core.ErrExists)
		wantError(t, "a taken token", store.CreateDevice(t.Context(), sameToken), core.ErrExists)
	}
	f.wantDevices(f.device)
}

func devicesByAge(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	newest, oldest := ana.addDevice(second(5)), ana.addDevice(second(-5))
	ana.wantDevices(oldest, ana.device, newest)
	ben.wantDevices(ben.device)
}

func lastUsed(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	other := f.addDevice(second(1))
	f.device.LastUsed = second(60)
	for _, at := range []time.Time{second(60), second(60), second(30)} {
		must(t, store.TouchDevice(t.Context(), f.device.ID, at))
		f.wantDevices(f.device, other)
	}
}

func revokedDevice(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	other := f.addDevice(second(1))
	file := f.file(f.space.Root, "a")
	f.commit(file)

	must(t, store.RevokeDevice(t.Context(), f.device.ID, second(2)))
	wantError(t, "TouchDevice", store.TouchDevice(t.Context(), f.device.ID, second(3)), core.ErrNotFound)
	wantError(t, "RevokeDevice", store.RevokeDevice(t.Context(), f.device.ID, second(3)), core.ErrNotFound)
	f.wantNoSignIn(f.device.Token)
	f.wantDevices(other)
	f.wantSignIn(other)
	f.wantHistory(file.ID, file.Node)

	must(t, store.RevokeDevice(t.Context(), other.ID, second(4)))
	f.wantDevices()
}

func wantDeviceNames(t T, store core.MetaStore, devices []core.DeviceID, want map[core.DeviceID]string) {
	t.Helper()
	got, err := store.DeviceNames(t.Context(), devices)
	must(t, err)
	wantEqual(t, "the devices' names", got, want)
}

func devicesAreNamed(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.addDevice(second(1))
	revoked := newDevice(f.user.ID, second(1))
	revoked.Name = "old laptop"
	must(t, store.CreateDevice(t.Context(), revoked))
	must(t, store.RevokeDevice(t.Context(), revoked.ID, second(2)))
	wantDeviceNames(t, store, nil, nil)
	wantDeviceNames(t, store, []core.DeviceID{f.device.ID, revoked.ID, {}, revoked.ID, core.NewID[core.DeviceID]()},
		map[core.DeviceID]string{f.device.ID: f.device.Name, revoked.ID: revoked.Name})
}

func disabledUser(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	for _, disabled := range []bool{true, true, false} {
		ana.user.Disabled = disabled
		must(t, store.SetDisabled(t.Context(), ana.user.ID, disabled))
		wantUsers(t, store, ana.user, ben.user)
		ana.wantSignIn(ana.device)
	}
}

func removedUser(t T, store core.MetaStore) {
	ana, ben := newSample(t, store, "ana"), newSample(t, store, "ben")
	ana.build()
	ben.build()
	must(t, store.RemoveUser(t.Context(), ana.user.ID))

	ana.space = core.Space{ID: ana.space.ID, Root: ana.space.Root, Head: ana.space.Head, OldestSeq: ana.space.Head.Seq}
	ana.records = core.Records{Spaces: []core.Space{ana.space}, Packs: ana.records.Packs, Space: ana.space.ID, Blobs: ana.records.Blobs}
	wantEqual(t, "what is left", lines(t, store.Export(t.Context())), lines(t, export(nil, ana, ben)))
	ana.wantView(core.TreeQuery{Folders: []core.NodeID{ana.space.Root, ana.folder.ID}}, view{})
	ana.wantStored(2 * ana.pending.Size)
	newFixture(t, store, "ana")
}
