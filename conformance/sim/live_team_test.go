package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// liveRun is [randomRun] for a team, whose members have an account each.
func liveRun(w *world) {
	w.host.goLive()
	randomRun(w)
}

// goLive puts a live space in the place of the personal one, before any machine is there.
func (h *host) goLive() {
	h.space = core.Space{
		ID: h.newID(), Root: h.newID(), Head: core.Position{Epoch: h.newID()},
		Name: "team", Merges: strings.Join(oplog.DefaultMerges, "\n"),
	}
	space := h.space
	must(h.write(func(meta core.MetaStore) error { return meta.CreateSpace(h.w.ctx, space) }))
	h.running.life.joins = true
}

func (h *host) addMember(name string) core.UserID {
	account, err := h.running.AddUser(h.w.ctx, name, password, false)
	must(err)
	h.grant(account.ID, core.ScopeWrite)
	return account.ID
}

func (h *host) grant(account core.UserID, scope core.Scope) {
	member := core.Member{Space: h.space.ID, User: account, Scope: scope}
	must(h.write(func(meta core.MetaStore) error { return meta.Grant(h.w.ctx, member) }))
}

// actInTeam does something that only a live space knows.
func (s *storm) actInTeam() {
	p := s.someone()
	edit := func() { p.acting(p.editLines) }
	if s.solo {
		edit()
		return
	}
	all := func() {
		for _, p := range s.people {
			p.acting(p.editLines)
		}
	}
	pick(s.scheduler, edit, edit, edit, edit, edit, all, all, s.job.look, s.job.write, s.job.write, p.settleConflict,
		func() { s.regrant(p) }, func() { s.regrant(p) }, func() { s.clone(p) }, func() { s.putReplicaBack(p) })()
}

// editLines adds, replaces, removes and moves a few lines of a text.
func (p *person) editLines() {
	texts := slices.DeleteFunc(p.items(), func(item memfs.Item) bool {
		return item.Type != core.TypeFile || !strings.HasSuffix(string(item.Path), ".txt") || p.isOpen(item)
	})
	file := memfs.Item{Path: "notes.txt"}
	if len(texts) > 0 {
		file = pick(p.w.scheduler, texts...)
	}
	p.write(file.Path, editLines(p.w.scheduler, file.Content, func() string { return strings.TrimSpace(p.fresh()) }))
}

func editLines(s *scheduler, text string, fresh func() string) string {
	lines := strings.Fields(text)
	for range s.dice.IntN(3) {
		if len(lines) > 0 {
			i := s.dice.IntN(len(lines))
			line := lines[i]
			lines = slices.Delete(lines, i, i+1)
			lines = slices.Insert(lines, s.dice.IntN(len(lines)+1), pick(s, nil, []string{line}, []string{fresh()})...)
		}
	}
	for range 1 + s.dice.IntN(3) {
		lines = slices.Insert(lines, s.dice.IntN(len(lines)+1), fresh())
	}
	return strings.Join(lines, "\n") + pick(s, "\n", "\n", "")
}

// settleConflict ends one that has no copy.
func (p *person) settleConflict() {
	if p.agent == nil || p.agent.replica == nil {
		return
	}
	r := p.agent.replica
	if conflicts := r.Status().Conflicts; len(conflicts) > 0 {
		path := pick(p.w.scheduler, conflicts...).Path
		p.command("settle "+string(path), func(ctx context.Context, _ *engine.Engine) error { return r.Settle(ctx, path) })
	}
}

func (s *storm) regrant(p *person) {
	scope := pick(s.scheduler, core.ScopeRead, core.ScopeWrite)
	s.note(p.name, "GRANT "+string(scope))
	s.host.grant(p.seat.account, scope)
}

// putReplicaBack leaves a machine with an earlier copy of its replica, or at first with none, beside its present state and files.
func (s *storm) putReplicaBack(p *person) {
	p.stop()
	earlier := p.seat.spare
	if p.seat.spare = p.seat.image(); earlier.file != nil || s.chance(0.3) {
		s.note(p.name, "REPLICA PUT BACK")
		p.seat.putBack(earlier)
		p.seat.promise()
	}
	p.start(true)
}

// clone copies a machine, with its folder, token, state and replica. Both then go on.
func (s *storm) clone(p *person) {
	if len(s.people) > 3 || len(p.writers) > 0 || len(p.later) > 0 || slices.ContainsFunc(p.disk.Snapshot(), isOutOfPlace) {
		return
	}
	s.note(p.name, "CLONE")
	p.stop()
	m := blankMachine(s.world, "d", disks[""])
	m.token, m.seat = p.token, newSeat(s.world, p.seat.account)
	s.machines, s.people = append(s.machines, m), append(s.people, &person{machine: m, ledger: s.ledger, steers: p.steers})
	m.seat.putBack(p.seat.image())
	m.seat.promise()
	m.copyItems(p.items(), "", "")
	m.disk.Sync()
	rows, journal, err := p.state.Load(s.ctx)
	must(err)
	must(m.state.Save(s.ctx, engine.Update{Rows: rows, Journal: journal}))
	for _, e := range s.ledger.entries {
		e.movedOn[m.name] = e.movedOn[p.name]
	}
	m.start(true)
	p.start(true)
}

// isOutOfPlace reports whether an item is one that a copy of the user's files would not have.
func isOutOfPlace(item memfs.Item) bool {
	return item.Type == core.TypeLink || item.Type == core.TypeFile && isPrivate(item.Path) || strings.HasPrefix(string(item.Path), outside)
}

// unsent says what keeps a replica from being level with the server, or is nil.
func (s *storm) unsent() error {
	for _, m := range s.machines {
		if m.agent == nil || m.agent.replica == nil {
			continue
		}
		if status := m.agent.replica.Status(); status.Offline != nil || status.Outbox > 0 {
			return fmt.Errorf("%s's replica is stuck: %+v", m.name, status)
		}
	}
	return nil
}
