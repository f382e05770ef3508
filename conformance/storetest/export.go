package storetest

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var exportPromises = []promise[core.MetaStore]{
	{"an export holds every record once, after what it names", exportIsWhole},
	{"an export is one snapshot", exportIsSnapshot},
	{"an export can be left early", exportLeftEarly},
	{"an imported store works as the first did", importWorks},
	{"a live space is exported whole", teamIsExported},
	{"an imported live space works as the first did", teamIsImported},
	{"an import that fails leaves nothing", importFails},
	{"only an empty store takes an import", importNeedsEmpty},
}

const sampleGeneration = 7

// sample is a space with some of every kind of record.
type sample struct {
	*fixture
	folder, doc, gone node
	many              []node
	revoked           core.DeviceRecord
	pending           core.Pack
	blobs             []core.BlobEntry
	changes           []core.ChangeSet
	records           core.Records
}

func newSample(t T, store core.MetaStore, name string) *sample {
	f := &fixture{t: t, store: store}
	f.user, f.space = newAccount(name)
	f.device = newDevice(f.user.ID, second(0))
	f.device.Access = core.Access{Scope: core.ScopeWrite, Space: f.space.ID, Expires: second(60)}
	s := &sample{fixture: f, folder: dir(f.space.Root, oddText), pending: f.newPack()}
	s.revoked = core.DeviceRecord{Device: newDevice(f.user.ID, second(1)), Revoked: second(5)}
	s.doc, s.gone, s.many = f.file(s.folder.ID, "Doc"), f.file(s.folder.ID, "Gone"), f.files(f.space.Root, core.MaxRecords+1)

	r := &s.records
	note := func(nodes ...node) {
		change := f.change(nodes...)
		s.changes, f.space.Head = append(s.changes, change), positionOf(change)
		r.Commits = append(r.Commits, core.CommitRecord{ID: change.Commit, Seq: change.Seq, Time: change.Time, Device: change.Device})
		for _, n := range nodes {
			if r.History = append(r.History, n.Node); n.Kind == core.KindFile && !n.Deleted {
				r.Versions = append(r.Versions, n.Version.ID)
			}
		}
	}
	note(s.nodes()...)
	note(f.edit(s.doc), remove(s.gone))
	for _, n := range s.nodes() {
		r.Nodes = append(r.Nodes, *n)
	}
	pack := f.newPack()
	s.blobs = inPack(pack.ID, slices.Concat(newEntries(core.BlobChunk, name, 3), newEntries(core.BlobManifest, name, 1)))
	for _, entry := range s.blobs {
		r.Blobs = append(r.Blobs, core.BlobRecord{BlobEntry: entry, Touched: second(3)})
	}
	f.user.Disabled, f.space.Quota, f.space.Tally, s.changes[1].Tally = true, 1<<45, someTally, someTally
	r.Commits[0].Thinned, r.Blobs[0].Damaged, s.blobs[0].Damaged = true, true, true
	r.Checkpoints = []core.Checkpoint{{Name: oddText, Seq: 2, Created: second(4), Cause: core.CauseBurst}}
	r.Keys = []core.SSHKey{newKey(f.user.ID, 1, second(1)), newKey(f.user.ID, 2, second(2))}
	r.Receipts = []core.Receipt{newReceipt(1, second(60)), newReceipt(2, second(70))}
	s.changes[0].Receipt, s.changes[1].Receipt = &r.Receipts[0], &r.Receipts[1]
	r.Space, r.Spaces, r.Users = f.space.ID, []core.Space{f.space}, []core.User{f.user}
	r.Devices = []core.DeviceRecord{{Device: f.device}, s.revoked}
	r.Packs = []core.PackRecord{{Pack: pack, State: core.PackIndexed}, {Pack: s.pending, State: core.PackPending}, {Pack: f.newPack(), State: core.PackRetired}}
	return s
}

func (s *sample) nodes() []node { return append([]node{s.folder, s.doc, s.gone}, s.many...) }

// build makes the sample's records by ordinary calls.
func (s *sample) build() {
	t, ctx, store := s.t, s.t.Context(), s.store
	pack, retired := s.records.Packs[0].Pack, s.records.Packs[2].Pack
	empty := core.Space{ID: s.space.ID, Root: s.space.Root, Head: core.Position{Epoch: s.space.Head.Epoch}}
	must(t, store.CreateUser(ctx, s.user, empty))
	must(t, errors.Join(
		store.CreateDevice(ctx, s.device), store.CreateDevice(ctx, s.revoked.Device), store.RevokeDevice(ctx, s.revoked.ID, s.revoked.Revoked),
		store.AddKey(ctx, s.records.Keys[0]), store.AddKey(ctx, s.records.Keys[1]),
		store.BeginPack(ctx, s.pending), store.BeginPack(ctx, pack), store.IndexPack(ctx, core.PackContents{Pack: pack.ID, Entries: s.blobs, At: second(3)}),
		store.BeginPack(ctx, retired), errorOf(store.RetirePacks(ctx, []core.PackID{retired.ID}, core.PackPending)),
		s.apply(s.changes[0]), s.apply(s.changes[1]),
		store.SetQuota(ctx, s.space.ID, s.space.Quota), store.SetDamaged(ctx, s.space.ID, s.blobs[:1], true),
		store.ThinCommits(ctx, s.space.ID, []int64{1}), store.CreateCheckpoint(ctx, s.space.ID, s.records.Checkpoints[0]),
		store.RaiseGeneration(ctx, sampleGeneration),
	))
}

// export yields the samples' records in parts of a lawful size, and then any error.
func export(last error, samples ...*sample) iter.Seq2[core.Records, error] {
	parts := []core.Records{{Generation: sampleGeneration}}
	for _, s := range samples {
		r := s.records
		parts = append(parts,
			core.Records{Spaces: r.Spaces, Users: r.Users, Devices: r.Devices, Packs: r.Packs, Space: r.Space, Commits: r.Commits, Blobs: r.Blobs},
			core.Records{Keys: r.Keys, Space: r.Space, Checkpoints: r.Checkpoints},
			core.Records{Space: r.Space, Receipts: r.Receipts})
		for nodes := range slices.Chunk(r.Nodes, core.MaxRecords) {
			parts = append(parts, core.Records{Space: r.Space, Nodes: nodes})
		}
		for states := range slices.Chunk(r.History, core.MaxRecords) {
			parts = append(parts, core.Records{Space: r.Space, History: states})
		}
		for versions := range slices.Chunk(r.Versions, core.MaxRecords) {
			parts = append(parts, core.Records{Space: r.Space, Versions: versions})
		}
	}
	return func(yield func(core.Records, error) bool) {
		for _, part := range parts {
			if !yield(part, nil) {
				return
			}
		}
		if last != nil {
			yield(core.Records{}, last)
		}
	}
}

// lines turns an export into sorted text, checking its order and the size of its parts.
func lines(t T, export iter.Seq2[core.Records, error]) (all []string) {
	t.Helper()
	named := map[[16]byte]bool{}
	need := func(id [16]byte) {
		if !named[id] {
			t.Fatalf("a record comes before the space or user %x that it names", id)
		}
	}
	for r, err := range export {
		must(t, err)
		if r.Generation != 0 {
			all = append(all, fmt.Sprint("generation ", r.Generation))
		}
		for _, space := range r.Spaces {
			named[space.ID] = true
		}
		for _, user := range r.Users {
			need(user.Space)
			named[user.ID] = true
		}
		for _, device := range r.Devices {
			need(device.User)
		}
		for _, key := range r.Keys {
			need(key.User)
		}
		for _, pack := range r.Packs {
			need(pack.Space)
		}
		for _, member := range r.Members {
			need(member.Space)
			need(member.User)
		}
		for _, replica := range r.Replicas {
			need(replica.Space)
		}
		owned := slices.Concat(text(r.Space, r.Commits), text(r.Space, r.Nodes), text(r.Space, r.History), text(r.Space, r.Versions),
			text(r.Space, r.Blobs), text(r.Space, r.Checkpoints), text(r.Space, r.Receipts), text(r.Space, r.Ops), text(r.Space, r.Frontiers))
		if len(owned) > 0 {
			need(r.Space)
		}
		var none core.SpaceID
		part := slices.Concat(owned, text(none, r.Spaces), text(none, r.Users), text(none, r.Devices), text(none, r.Keys), text(none, r.Packs),
			text(none, r.Members), text(none, r.Replicas), text(none, r.FormerDevices))
		if all = append(all, part...); len(part) > core.MaxRecords {
			t.Errorf("a part of the export has %d records", len(part))
		}
	}
	slices.Sort(all)
	return all
}

func text[R any](space core.SpaceID, records []R) []string {
	lines := make([]string, len(records))
	for i, record := range records {
		lines[i] = fmt.Sprintf("%T %v %+v", record, space, record)
	}
	return lines
}

func exportIsWhole(t T, store core.MetaStore) {
	wantEqual(t, "a new store's export", lines(t, store.Export(t.Context())), nil)
	must(t, store.RaiseGeneration(t.Context(), sampleGeneration))
	must(t, setLease(t, store, second(9), noLease, second(0)))
	wantEqual(t, "an export with no records", lines(t, store.Export(t.Context())), lines(t, export(nil)))
	ana, ben := newSample(t, store, "ana"), newSample(t, store, "ben")
	ana.build()
	ben.build()
	wantEqual(t, "the export", lines(t, store.Export(t.Context())), lines(t, export(nil, ana, ben)))
}

func exportIsSnapshot(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	work := func() (err error) {
		for i := 0; i < 30 && err == nil; i++ {
			err = f.apply(f.change(dir(f.space.Root, fmt.Sprint(i))))
		}
		return err
	}
	during(t, work, func() {
		var head, commits, nodes, states int
		for r, err := range store.Export(t.Context()) {
			must(t, err)
			for _, space := range r.Spaces {
				head = int(space.Head.Seq)
			}
			commits, nodes, states = commits+len(r.Commits), nodes+len(r.Nodes), states+len(r.History)
		}
		wantEqual(t, "the commits, nodes and states exported", []int{commits, nodes, states}, []int{head, head, head})
	})
}

func exportLeftEarly(t T, store core.MetaStore) {
	s := newSample(t, store, "ana")
	s.build()
	for range 2 * racers {
		for _, err := range store.Export(t.Context()) {
			must(t, err)
			break
		}
	}
	s.commit(s.edit(s.doc))
}

func importWorks(t T, store core.MetaStore) {
	ana, ben := newSample(t, store, "ana"), newSample(t, store, "ben")
	must(t, store.Import(t.Context(), export(nil, ana, ben)))
	wantEqual(t, "the export", lines(t, store.Export(t.Context())), lines(t, export(nil, ana, ben)))

	ana.wantSignIn(ana.device)
	_, _, err := store.DeviceByToken(t.Context(), ana.revoked.Token)
	wantError(t, "a revoked device", err, core.ErrNotFound)
	ana.wantKeys(ana.records.Keys...)
	ana.wantReceipt(second(0), ana.records.Receipts[0])
	ana.wantNamed(2, []core.Place{ana.doc.Place, ana.gone.Place}, ana.doc.Node)
	wantEqual(t, "a folder's children", ana.children(2, ana.folder.ID, "", 10), []core.Node{ana.doc.Node})
	ana.wantCommit(positionOf(ana.changes[0]))
	ana.wantNodes(ana.nodes()...)
	ana.wantHistory(ana.doc.ID, ana.doc.Node, ana.changes[0].Nodes[1].Node)
	old := []core.VersionID{ana.doc.Version.Previous}
	ana.wantView(core.TreeQuery{Slots: []core.Slot{slotOf(ana.folder), slotOf(ana.gone)}, Folders: []core.NodeID{ana.folder.ID}, Versions: old},
		view{nodes: []node{ana.folder}, children: map[core.NodeID]int{ana.folder.ID: 1}, versions: old})
	ana.wantStored(2 * ana.pending.Size)
	ana.wantBlobs(core.BlobChunk, blobIDs(ana.blobs), ana.blobs[:3])
	must(t, store.IndexPack(t.Context(), core.PackContents{Pack: ana.pending.ID, At: second(9)}))
	ana.commit(remove(ana.doc))
}

func importFails(t T, store core.MetaStore) {
	s, cut := newSample(t, store, "ana"), errors.New("cut short")
	wantError(t, "an import of a failed export", store.Import(t.Context(), export(cut, s)), cut)
	wantEqual(t, "what it left", lines(t, store.Export(t.Context())), nil)
	must(t, store.Import(t.Context(), export(nil, s)))
}

func importNeedsEmpty(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	wantError(t, "Import", store.Import(t.Context(), export(nil, newSample(t, store, "ben"))), core.ErrExists)
	wantSpaces(t, store, f.space)
}
