package storetest

import (
	"context"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var generalPromises = []promise[core.MetaStore]{
	{"a new store is empty", startsEmpty},
	{"times keep microseconds and come back in UTC", timesAreUTC},
	{"a call whose context has ended changes nothing", metaContextEnded},
	{"a missing space is ErrNotFound", missingSpace},
	{"every space is listed with its head", spacesAreListed},
	{"SetEpoch changes only the epoch of one space", setEpoch},
	{"a quota is set for one space, and outlasts commits", setQuota},
	{"spaces share no nodes, commits or versions, even with equal IDs", treesAreApart},
}

func startsEmpty(t T, store core.MetaStore) {
	users, err := store.Users(t.Context())
	must(t, err)
	wantEqual(t, "users", users, nil)
	wantSpaces(t, store)
}

func wantSpaces(t T, store core.MetaStore, want ...core.Space) {
	t.Helper()
	got, err := store.Spaces(t.Context())
	must(t, err)
	byID := func(a, b core.Space) int { return a.ID.Compare(b.ID) }
	wantEqual(t, "spaces", slices.SortedFunc(slices.Values(got), byID), slices.SortedFunc(slices.Values(want), byID))
	for _, space := range want {
		found, err := store.Space(t.Context(), space.ID)
		must(t, err)
		wantEqual(t, "the space", found, space)
	}
}

func timesAreUTC(t T, store core.MetaStore) {
	kept := second(0)
	given := kept.Add(345 * time.Nanosecond).In(time.FixedZone("east", 5*3600+45*60))

	f := &fixture{t: t, store: store}
	f.user, f.space = newAccount("ana")
	f.device = newDevice(f.user.ID, given)
	f.user.Created, f.device.LastUsed = given, given
	f.device.Access.Expires = given
	must(t, store.CreateUser(t.Context(), f.user, f.space))
	must(t, store.CreateDevice(t.Context(), f.device))
	f.user.Created, f.device.Created, f.device.LastUsed = kept, kept, kept
	f.device.Access.Expires = kept
	f.wantSignIn(f.device)
	must(t, store.AddKey(t.Context(), newKey(f.user.ID, 1, given)))
	f.wantKeys(newKey(f.user.ID, 1, kept))

	folder := dir(f.space.Root, "a")
	change := f.change(folder)
	change.Time, change.Nodes[0].Changed = given, given
	receipt := newReceipt(1, given.Add(time.Hour))
	must(t, f.apply(withReceipt(change, receipt)))
	f.space.Head.Time, folder.Changed, receipt.Expires = kept, kept, kept.Add(time.Hour)
	f.wantReceipt(given, receipt)
	f.wantNodes(folder)
	f.wantHistory(folder.ID, folder.Node)
	f.wantCommit(f.space.Head)

	wantCount(t, store, "key", 1, given, core.Count{Value: 1, Expires: kept.Add(window)})
}

func metaContextEnded(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	ctx, space := cancelled(t), f.space.ID
	other, otherSpace := newAccount("ben")
	for _, call := range []struct {
		name string
		err  error
	}{
		{"CreateUser", store.CreateUser(ctx, other, otherSpace)},
		{"SetPasswordHash", store.SetPasswordHash(ctx, f.user.ID, "new")},
		{"RevokeDevice", store.RevokeDevice(ctx, f.device.ID, second(1))},
		{"AddKey", store.AddKey(ctx, newKey(f.user.ID, 1, second(1)))},
		{"SetEpoch", store.SetEpoch(ctx, space, core.NewID[core.Epoch]())},
		{"Apply", store.Apply(ctx, space, f.change(dir(f.space.Root, "a")))},
		{"ReadTree", errorOf(store.ReadTree(ctx, space, core.TreeQuery{}))},
		{"WaitForChange", store.WaitForChange(ctx, space, f.space.Head)},
		{"BeginPack", store.BeginPack(ctx, f.newPack())},
		{"SetDisabled", store.SetDisabled(ctx, f.user.ID, true)},
		{"RemoveUser", store.RemoveUser(ctx, f.user.ID)},
		{"SetQuota", store.SetQuota(ctx, space, 1)},
		{"CreateCheckpoint", store.CreateCheckpoint(ctx, space, core.Checkpoint{Name: "name"})},
		{"RaiseGeneration", store.RaiseGeneration(ctx, 1)},
		{"SetLease", store.SetLease(ctx, core.Lease{Name: "lease", Expires: second(1)}, noLease, second(0))},
		{"AddCount", errorOf(store.AddCount(ctx, "key", 1, second(0), window))},
	} {
		wantError(t, call.name, call.err, context.Canceled)
	}
	wantSpaces(t, store, f.space)
	f.wantSignIn(f.device)
	f.wantKeys()
	f.wantCheckpoints()
	wantGeneration(t, store, 0)
	wantLeases(t, store, second(0))
	wantCount(t, store, "key", 1, second(0), core.Count{Value: 1, Expires: second(0).Add(window)})
}

func missingSpace(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	folder := dir(f.space.Root, "a")
	head := f.commit(folder)
	ctx, missing := t.Context(), core.NewID[core.SpaceID]()
	wantError(t, "Space", errorOf(store.Space(ctx, missing)), core.ErrNotFound)
	wantError(t, "SetEpoch", store.SetEpoch(ctx, missing, head.Epoch), core.ErrNotFound)
	wantError(t, "ReadTree", errorOf(store.ReadTree(ctx, missing, core.TreeQuery{})), core.ErrNotFound)
	wantError(t, "Apply", store.Apply(ctx, missing, f.change(folder)), core.ErrNotFound)
	wantError(t, "FindCommit", errorOf(store.FindCommit(ctx, missing, head.Commit)), core.ErrNotFound)
	wantError(t, "ListNodes", errorOf(store.ListNodes(ctx, missing, core.NodeQuery{Limit: 1})), core.ErrNotFound)
	wantError(t, "NodeHistory", errorOf(store.NodeHistory(ctx, missing, folder.ID)), core.ErrNotFound)
	wantError(t, "SetQuota", store.SetQuota(ctx, missing, 1), core.ErrNotFound)
	wantError(t, "ListCommits", errorOf(store.ListCommits(ctx, missing, 0, 1)), core.ErrNotFound)
	wantError(t, "NodesAt", errorOf(store.NodesAt(ctx, missing, 1, []core.NodeID{folder.ID})), core.ErrNotFound)
	wantError(t, "NodesNamed", errorOf(store.NodesNamed(ctx, missing, 1, []core.Place{folder.Place})), core.ErrNotFound)
	wantError(t, "ChildrenAt", errorOf(store.ChildrenAt(ctx, missing, 1, f.space.Root, "", 1)), core.ErrNotFound)
	wantError(t, "FindReceipt", errorOf(store.FindReceipt(ctx, missing, core.ReceiptKey{}, second(0))), core.ErrNotFound)
	wantError(t, "ListHistory", errorOf(store.ListHistory(ctx, missing, core.StateKey{}, 1)), core.ErrNotFound)
	wantError(t, "ThinCommits", store.ThinCommits(ctx, missing, []int64{1}), core.ErrNotFound)
	wantError(t, "DropStates", store.DropStates(ctx, missing, statesOf(folder)), core.ErrNotFound)
	wantError(t, "PurgeNodes", store.PurgeNodes(ctx, missing, statesOf(folder)), core.ErrNotFound)
	wantError(t, "CreateCheckpoint", store.CreateCheckpoint(ctx, missing, core.Checkpoint{Name: "name"}), core.ErrNotFound)
	wantError(t, "Checkpoints", errorOf(store.Checkpoints(ctx, missing)), core.ErrNotFound)
	wantError(t, "DeleteCheckpoint", store.DeleteCheckpoint(ctx, missing, "name"), core.ErrNotFound)
	wantError(t, "Replicas", errorOf(store.Replicas(ctx, missing, nil)), core.ErrNotFound)
	wantError(t, "ListOps", errorOf(store.ListOps(ctx, missing, core.OpCursor{}, 1)), core.ErrNotFound)
	wantError(t, "NodeOps", errorOf(store.NodeOps(ctx, missing, folder.ID, core.OpCursor{}, 1)), core.ErrNotFound)
	wantError(t, "FindOps", errorOf(store.FindOps(ctx, missing, nil)), core.ErrNotFound)
	wantError(t, "FrontierAt", errorOf(store.FrontierAt(ctx, missing, 0)), core.ErrNotFound)
	wantError(t, "WaitForChange", wait(t, store, missing, head, patience), core.ErrNotFound)
	wantError(t, "BeginPack", store.BeginPack(ctx, core.Pack{ID: core.NewID[core.PackID](), Space: missing}), core.ErrNotFound)
}

func spacesAreListed(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	wantSpaces(t, store, ana.space, ben.space)
	ben.commit(dir(ben.space.Root, "a"))
	wantSpaces(t, store, ana.space, ben.space)
}

func setEpoch(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	file := ana.file(ana.space.Root, "a")
	ana.commit(file)
	ana.resetEpoch()
	wantSpaces(t, store, ana.space, ben.space)
	ana.wantNodes(file)
	ana.wantCommit(ana.space.Head)
}

func setQuota(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	for _, quota := range []int64{1 << 50, 1 << 50, 0} {
		ana.space.Quota = quota
		must(t, store.SetQuota(t.Context(), ana.space.ID, quota))
		ana.commit()
		wantSpaces(t, store, ana.space, ben.space)
	}
}

func treesAreApart(t T, store core.MetaStore) {
	ana, ben := newFixture(t, store, "ana"), newFixture(t, store, "ben")
	folder := dir(ana.space.Root, "folder")
	file := ana.file(folder.ID, "file")
	head := ana.commit(folder, file)
	query := core.TreeQuery{
		Nodes: []core.NodeID{file.ID}, Slots: []core.Slot{slotOf(file)},
		Folders: []core.NodeID{folder.ID}, Versions: []core.VersionID{file.Version.ID},
	}
	ben.wantView(query, view{})
	ben.wantNodes()
	ben.wantHistory(file.ID)
	wantError(t, "another space's commit", errorOf(store.FindCommit(t.Context(), ben.space.ID, head.Commit)), core.ErrNotFound)

	bensFolder, bensFile := move(new(*folder), ben.space.Root, "other"), new(*file)
	change := ben.change(bensFolder, bensFile)
	change.Commit = head.Commit
	must(t, ben.apply(change))
	ben.commit(remove(bensFile))
	ben.wantNodes(bensFolder, bensFile)

	ana.wantView(query, view{[]node{folder, file}, map[core.NodeID]int{folder.ID: 1}, query.Versions})
	ana.wantNodes(folder, file)
	ana.wantHistory(file.ID, file.Node)
	ana.wantCommit(head)
}
