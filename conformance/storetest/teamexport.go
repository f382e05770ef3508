package storetest

import (
	"errors"
	"iter"

	"github.com/craft-cloud/craft-cloud/core"
)

// teamSample is a live space with a member, and a log that a removed user wrote.
type teamSample struct {
	*fixture // the live space, with the removed user's account
	member   *fixture
	left     core.Space // the removed user's
	logged   core.ChangeSet
	records  core.Records
}

func newTeamSample(t T, store core.MetaStore) *teamSample {
	s := &teamSample{fixture: &fixture{t: t, store: store, space: newLiveSpace("studio")}, member: &fixture{t: t, store: store}}
	s.member.user, s.member.space = newAccount("ana")
	s.user, s.left = newAccount("ben")
	s.device = newDevice(s.user.ID, second(0))
	s.logged = logging(s.change(), s.ops(s.space.Root, 3)...)
	s.space.Head = positionOf(s.logged)
	s.records = core.Records{
		Spaces: []core.Space{s.space, s.member.space, s.left}, Users: []core.User{s.member.user},
		Members:       []core.Member{{Space: s.space.ID, User: s.member.user.ID, Scope: core.ScopeAdmin}},
		Replicas:      []core.Replica{s.newReplica()},
		FormerDevices: []core.FormerDevice{{ID: s.device.ID, Name: s.device.Name}},
		Space:         s.space.ID,
		Commits:       []core.CommitRecord{{ID: s.logged.Commit, Seq: 1, Time: s.logged.Time, Device: s.device.ID}},
		Ops:           s.logged.Ops, Frontiers: []core.FrontierRecord{{Seq: 1, Data: s.logged.Frontier}},
	}
	return s
}

func (s *teamSample) export() iter.Seq2[core.Records, error] {
	return func(yield func(core.Records, error) bool) { yield(s.records, nil) }
}

func teamIsExported(t T, store core.MetaStore) {
	ctx, s := t.Context(), newTeamSample(t, store)
	empty := s.space
	empty.Head = core.Position{Epoch: s.space.Head.Epoch}
	must(t, errors.Join(
		store.CreateUser(ctx, s.member.user, s.member.space), store.CreateUser(ctx, s.user, s.left), store.CreateDevice(ctx, s.device),
		store.CreateSpace(ctx, empty), store.Grant(ctx, s.records.Members[0]), store.Enrol(ctx, s.records.Replicas[0]),
		s.apply(s.logged), store.RemoveUser(ctx, s.user.ID),
	))
	wantEqual(t, "the export", lines(t, store.Export(ctx)), lines(t, s.export()))
}

func teamIsImported(t T, store core.MetaStore) {
	ctx, s := t.Context(), newTeamSample(t, store)
	s.space.Base = core.Base{Seq: 1, Manifest: core.HashBlob([]byte("a base that was lost"))}
	s.records.Spaces[0] = s.space
	must(t, store.Import(ctx, s.export()))
	wantEqual(t, "the export", lines(t, store.Export(ctx)), lines(t, s.export()))

	named, err := store.SpaceByName(ctx, s.space.Name)
	must(t, err)
	wantEqual(t, "the space", named, s.space)
	names, err := store.DeviceNames(ctx, []core.DeviceID{s.device.ID})
	must(t, err)
	wantEqual(t, "the names", names, map[core.DeviceID]string{s.device.ID: s.device.Name})
	s.wantMembers(s.records.Members...)
	s.member.wantMemberships(s.records.Members...)
	s.wantReplicas([]core.ReplicaID{s.records.Replicas[0].ID}, s.records.Replicas...)
	s.wantFrontier(1, s.logged.Frontier)
	wantEqual(t, "a node's ops", s.nodeOps(s.space.Root, core.OpCursor{}, 10), s.logged.Ops)
	wantError(t, "an op that was imported", s.apply(logging(s.change(), s.logged.Ops[0])), core.ErrExists)
	s.wantLog(append(s.logged.Ops, s.log(s.ops(s.space.Root, 1)...)...))
}
