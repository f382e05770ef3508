package storetest

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var teamPromises = []promise[core.MetaStore]{
	{"a live space is found by its name, which no other may take", spacesHaveNames},
	{"the patterns to merge are set for one space, and outlast commits", setMerges},
	{"a grant adds a member or replaces their scope, until it is revoked", granting},
	{"only a live space has members, replicas, a log or a base", onlyLiveSpaces},
	{"a call about a live space whose context has ended changes nothing", teamContextEnded},
	{"a removed live space keeps only its head and its blobs, and frees its name", removingSpace},
	{"a removed user leaves live spaces whole, with the names in their logs", removingMember},
	{"a space that is being removed gains no member", grantRacesRemoval},
}

// team returns a new live space, which f's account writes to without being a member.
func (f *fixture) team(name string) *fixture {
	f.t.Helper()
	team := *f
	team.space = newLiveSpace(name)
	must(f.t, f.store.CreateSpace(f.t.Context(), team.space))
	return &team
}

func newLiveSpace(name string) core.Space {
	_, space := newAccount(name)
	space.Name, space.Merges = name, "*.md\n"+oddText
	return space
}

func (f *fixture) grant(user core.UserID, scope core.Scope) core.Member {
	f.t.Helper()
	member := core.Member{Space: f.space.ID, User: user, Scope: scope}
	must(f.t, f.store.Grant(f.t.Context(), member))
	return member
}

func (f *fixture) wantMembers(want ...core.Member) {
	f.t.Helper()
	got, err := f.store.Members(f.t.Context(), f.space.ID)
	must(f.t, err)
	wantEqual(f.t, "the members", got, slices.SortedFunc(slices.Values(want), func(a, b core.Member) int { return a.User.Compare(b.User) }))
}

func (f *fixture) wantMemberships(want ...core.Member) {
	f.t.Helper()
	got, err := f.store.Memberships(f.t.Context(), f.user.ID)
	must(f.t, err)
	wantEqual(f.t, "the memberships", got, slices.SortedFunc(slices.Values(want), func(a, b core.Member) int { return a.Space.Compare(b.Space) }))
}

func spacesHaveNames(t T, store core.MetaStore) {
	ctx, ana := t.Context(), newFixture(t, store, "ana")
	studio, odd, namesake := ana.team("studio"), ana.team(oddText), ana.team("ana")
	studio.commit(dir(studio.space.Root, "a"))
	for _, want := range []core.Space{studio.space, odd.space, namesake.space} {
		got, err := store.SpaceByName(ctx, want.Name)
		must(t, err)
		wantEqual(t, "the space", got, want)
	}
	for _, name := range []string{"", "Studio", "stud", "stud%"} {
		wantError(t, "the name "+name, errorOf(store.SpaceByName(ctx, name)), core.ErrNotFound)
	}
	sameID := newLiveSpace("other")
	sameID.ID = ana.space.ID
	wantError(t, "a taken name", store.CreateSpace(ctx, newLiveSpace("studio")), core.ErrExists)
	wantError(t, "a taken ID", store.CreateSpace(ctx, sameID), core.ErrExists)
	wantSpaces(t, store, ana.space, studio.space, odd.space, namesake.space)
	wantOneWinner(t, race(func(int) error { return store.CreateSpace(ctx, newLiveSpace("contested")) }), core.ErrExists)
}

func setMerges(t T, store core.MetaStore) {
	ana := newFixture(t, store, "ana")
	studio, other := ana.team("studio"), ana.team("other")
	for _, studio.space.Merges = range []string{oddText + "\n\n", oddText + "\n\n", ""} {
		must(t, store.SetMerges(t.Context(), studio.space.ID, studio.space.Merges))
		studio.commit()
		wantSpaces(t, store, ana.space, studio.space, other.space)
	}
}

func granting(t T, store core.MetaStore) {
	ctx, ana, ben := t.Context(), newFixture(t, store, "ana"), newFixture(t, store, "ben")
	studio, other := ana.team("studio"), ana.team("other")
	studio.wantMembers()
	ana.wantMemberships()
	bens, elsewhere := studio.grant(ben.user.ID, core.ScopeWrite), other.grant(ana.user.ID, core.ScopeWrite)
	for _, scope := range []core.Scope{core.ScopeAdmin, core.ScopeAdmin, core.ScopeRead} {
		anas := studio.grant(ana.user.ID, scope)
		studio.wantMembers(anas, bens)
		ana.wantMemberships(anas, elsewhere)
	}
	must(t, store.Revoke(ctx, studio.space.ID, ana.user.ID))
	wantError(t, "revoking again", store.Revoke(ctx, studio.space.ID, ana.user.ID), core.ErrNotFound)

	nobody := core.NewID[core.UserID]()
	wantError(t, "a missing user's grant", store.Grant(ctx, core.Member{Space: studio.space.ID, User: nobody, Scope: core.ScopeRead}), core.ErrNotFound)
	wantError(t, "a missing user's memberships", errorOf(store.Memberships(ctx, nobody)), core.ErrNotFound)
	studio.wantMembers(bens)
	ana.wantMemberships(elsewhere)
}

// changeLiveSpace makes each call that changes a live space, and returns the errors by name.
func (f *fixture) changeLiveSpace(ctx context.Context, manifest core.BlobID) map[string]error {
	store, space := f.store, f.space.ID
	return map[string]error{
		"SetMerges":   store.SetMerges(ctx, space, "*"),
		"Grant":       store.Grant(ctx, core.Member{Space: space, User: f.user.ID, Scope: core.ScopeRead}),
		"Revoke":      store.Revoke(ctx, space, f.user.ID),
		"Enrol":       store.Enrol(ctx, f.newReplica()),
		"Apply":       store.Apply(ctx, space, logging(f.change(), f.ops(f.space.Root, 1)...)),
		"SetBase":     store.SetBase(ctx, space, core.Base{Seq: f.space.Head.Seq, Manifest: manifest}),
		"RemoveSpace": store.RemoveSpace(ctx, space),
	}
}

func onlyLiveSpaces(t T, store core.MetaStore) {
	ctx, ana := t.Context(), newFixture(t, store, "ana")
	removed, missing := ana.team("removed"), new(*ana)
	missing.space = newLiveSpace("missing")
	manifest := newEntries(core.BlobManifest, "base", 1)
	for _, f := range []*fixture{ana, removed} {
		f.upload(manifest)
		f.commit(dir(f.space.Root, "a"))
	}
	must(t, store.RemoveSpace(ctx, removed.space.ID))
	before := lines(t, store.Export(ctx))
	for _, f := range []*fixture{ana, removed, missing} {
		for name, err := range f.changeLiveSpace(ctx, manifest[0].ID) {
			wantError(t, name, err, core.ErrNotFound)
		}
		wantError(t, "Members", errorOf(store.Members(ctx, f.space.ID)), core.ErrNotFound)
	}
	wantEqual(t, "the store", lines(t, store.Export(ctx)), before)
}

func teamContextEnded(t T, store core.MetaStore) {
	studio := newFixture(t, store, "ana").team("studio")
	studio.grant(studio.user.ID, core.ScopeAdmin)
	studio.commit()
	manifest := studio.upload(newEntries(core.BlobManifest, "base", 1))[0].ID
	before := lines(t, store.Export(t.Context()))
	for name, err := range studio.changeLiveSpace(cancelled(t), manifest) {
		wantError(t, name, err, context.Canceled)
	}
	wantError(t, "CreateSpace", store.CreateSpace(cancelled(t), newLiveSpace("other")), context.Canceled)
	wantEqual(t, "the store", lines(t, store.Export(t.Context())), before)
}

// fill gives a live space some of every kind of record, and returns its blobs.
func (f *fixture) fill() []core.BlobEntry {
	f.t.Helper()
	ctx, file := f.t.Context(), f.file(f.space.Root, "a")
	f.grant(f.user.ID, core.ScopeWrite)
	f.enrol()
	change := withReceipt(logging(f.change(file), f.ops(file.ID, 2)...), newReceipt(1, second(60)))
	change.Tally = someTally
	must(f.t, f.apply(change))
	blobs := f.upload(newEntries(core.BlobManifest, "base", 1))
	f.space.Quota, f.space.Base = 1<<40, core.Base{Seq: 1, Manifest: blobs[0].ID}
	must(f.t, f.store.SetBase(ctx, f.space.ID, f.space.Base))
	must(f.t, f.store.SetQuota(ctx, f.space.ID, f.space.Quota))
	must(f.t, f.store.CreateCheckpoint(ctx, f.space.ID, core.Checkpoint{Name: "name", Seq: 1, Created: second(2)}))
	return blobs
}

// holdings counts the records of f's space, but for its blobs and packs.
func (f *fixture) holdings() (count int) {
	f.t.Helper()
	for r, err := range f.store.Export(f.t.Context()) {
		must(f.t, err)
		count += len(slices.DeleteFunc(r.Members, func(m core.Member) bool { return m.Space != f.space.ID }))
		count += len(slices.DeleteFunc(r.Replicas, func(r core.Replica) bool { return r.Space != f.space.ID }))
		if r.Space == f.space.ID {
			count += len(r.Commits) + len(r.Nodes) + len(r.History) + len(r.Versions) + len(r.Checkpoints) + len(r.Receipts) + len(r.Ops) + len(r.Frontiers)
		}
	}
	return count
}

func removingSpace(t T, store core.MetaStore) {
	ctx, ana := t.Context(), newFixture(t, store, "ana")
	studio, other := ana.team("studio"), ana.team("other")
	blobs := studio.fill()
	other.fill()
	held := other.holdings()

	must(t, store.RemoveSpace(ctx, studio.space.ID))
	studio.space = core.Space{ID: studio.space.ID, Root: studio.space.Root, Head: studio.space.Head, OldestSeq: studio.space.Head.Seq}
	wantSpaces(t, store, ana.space, studio.space, other.space)
	wantEqual(t, "the records of the removed space and the other", []int{studio.holdings(), other.holdings()}, []int{0, held})
	studio.wantBlobs(core.BlobManifest, blobIDs(blobs), blobs)
	wantError(t, "its name", errorOf(store.SpaceByName(ctx, "studio")), core.ErrNotFound)
	ana.team("studio").wantMembers()
}

func removingMember(t T, store core.MetaStore) {
	ctx, ben := t.Context(), newFixture(t, store, "ben")
	studio, idle := ben.team("studio"), newDevice(ben.user.ID, second(1))
	must(t, store.CreateDevice(ctx, idle))
	studio.fill()
	anas := studio.grant(newFixture(t, store, "ana").user.ID, core.ScopeRead)
	held := studio.holdings()

	must(t, store.RemoveUser(ctx, ben.user.ID))
	studio.wantMembers(anas)
	wantEqual(t, "the space's records", studio.holdings(), held-1)
	names, err := store.DeviceNames(ctx, []core.DeviceID{ben.device.ID, idle.ID})
	must(t, err)
	wantEqual(t, "the names", names, map[core.DeviceID]string{ben.device.ID: ben.device.Name})
	_, _, err = store.DeviceByToken(ctx, ben.device.Token)
	wantError(t, "the device that is still named", err, core.ErrNotFound)
}

func grantRacesRemoval(t T, store core.MetaStore) {
	ana := newFixture(t, store, "ana")
	for range raceRounds {
		studio := ana.team("studio")
		errs := race(func(racer int) error {
			if racer == racers/2 {
				return store.RemoveSpace(t.Context(), studio.space.ID)
			}
			return store.Grant(t.Context(), core.Member{Space: studio.space.ID, User: ana.user.ID, Scope: core.ScopeRead})
		})
		must(t, errs[racers/2])
		ana.wantMemberships()
	}
}
