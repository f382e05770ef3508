package sitetest

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// team is what a live space leaves in a store beside its tree.
type team struct {
	Merges   string
	Base     core.Base
	Members  []core.Member
	Replicas []core.Replica
	Ops      []core.LoggedOp
	Frontier []byte
	Names    map[core.DeviceID]string
}

// teamOf returns the same values every time, since a backup's fixture holds them.
func teamOf(member core.UserID) team {
	space, device, created := core.SpaceID{0xf1}, core.DeviceID{0xf2}, time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC)
	replica := core.Replica{ID: core.ReplicaID{0xf3}, Space: space, User: core.UserID{0xf4}, Device: device, Created: created}
	empty := core.HashBlob(manifest.Manifest{}.Encode())
	return team{
		Merges:   "*.md\n*.txt",
		Base:     core.Base{Seq: 1, Manifest: empty},
		Members:  []core.Member{{Space: space, User: member, Scope: core.ScopeAdmin}},
		Replicas: []core.Replica{replica},
		Ops: []core.LoggedOp{
			{Seq: 1, ID: core.OpID{Counter: 1, Replica: replica.ID}, Node: core.NodeID{0xf5}, Device: device, Data: []byte{0, 0xff}},
			{Seq: 1, Index: 1, ID: core.OpID{Counter: 2, Replica: replica.ID}, Node: core.NodeID{0xf6}, Manifest: empty, Device: device, Data: []byte{1}},
		},
		Frontier: []byte{0xff, 0},
		Names:    map[core.DeviceID]string{device: "tablet"},
	}
}

// AddTeam makes ana a member of the live space studio, whose log a removed user wrote.
func (s *Site) AddTeam() {
	t, ctx, store := s.t, s.t.Context(), s.Meta
	t.Helper()
	ana, err := store.UserByName(ctx, "ana")
	Must(t, err)
	want := teamOf(ana.ID)
	replica := want.Replicas[0]
	studio := core.Space{ID: replica.Space, Name: "studio", Root: core.NodeID{0xf7}, Head: core.Position{Epoch: core.Epoch{0xf8}}, Merges: want.Merges}
	own := core.Space{ID: core.SpaceID{0xf9}, Root: studio.Root, Head: studio.Head}
	Must(t, store.CreateSpace(ctx, studio))
	Must(t, store.Grant(ctx, want.Members[0]))
	Must(t, store.CreateUser(ctx, core.User{ID: replica.User, Name: "gone", Space: own.ID}, own))
	Must(t, store.CreateDevice(ctx, core.Device{ID: replica.Device, User: replica.User, Name: want.Names[replica.Device], Token: core.TokenHash{0xfa}}))
	Must(t, store.Enrol(ctx, replica))
	s.In(studio.ID).Upload(core.BlobManifest, manifest.Manifest{}.Encode())
	Must(t, store.Apply(ctx, studio.ID, core.ChangeSet{
		Commit: core.CommitID{0xfb}, Seq: 1, Epoch: studio.Head.Epoch, Time: replica.Created, Device: replica.Device, Ops: want.Ops, Frontier: want.Frontier,
	}))
	Must(t, store.SetBase(ctx, studio.ID, want.Base))
	Must(t, store.RemoveUser(ctx, replica.User))
}

// In returns the same stores, with another space to work on.
func (s *Site) In(space core.SpaceID) *Site {
	other := *s
	other.Space = space
	return &other
}

// WantTeam fails the test unless the store has all that [Site.AddTeam] adds.
func WantTeam(t testing.TB, store core.MetaStore) {
	t.Helper()
	ctx := t.Context()
	ana, err := store.UserByName(ctx, "ana")
	Must(t, err)
	studio, err := store.SpaceByName(ctx, "studio")
	Must(t, err)
	want, got := teamOf(ana.ID), team{Merges: studio.Merges, Base: studio.Base}
	got.Members, err = store.Members(ctx, studio.ID)
	Must(t, err)
	got.Replicas, err = store.Replicas(ctx, studio.ID, []core.ReplicaID{want.Replicas[0].ID})
	Must(t, err)
	got.Ops, err = store.ListOps(ctx, studio.ID, core.OpCursor{}, core.MaxRecords)
	Must(t, err)
	got.Frontier, err = store.FrontierAt(ctx, studio.ID, 1)
	Must(t, err)
	got.Names, err = store.DeviceNames(ctx, []core.DeviceID{want.Replicas[0].Device})
	Must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
