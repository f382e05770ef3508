package sim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

const roomy = 1 << 30

// maxStrikes ends a chain reaction, in which each strike makes work that draws more than one other.
const maxStrikes = 200

// storm is one random run.
type storm struct {
	*world
	ledger *ledger
	people []*person
	// solo runs have one user, and no fault that excuses a conflict copy.
	solo      bool
	faultRate float64
	snapshots []int
	// admin is nil in the runs whose server is rolled back behind everybody's back.
	admin *admin
	job   *job // nil in a personal space
	// handsOff leaves files and disks alone.
	handsOff bool
	// filled means that a disk has been full, so that its agent may have been unable to record its work.
	filled bool
	// marked is a machine that crashes within its next few calls.
	marked  *person
	strikes int
}

func randomRun(w *world) {
	s := &storm{world: w, ledger: newLedger(w.host.space.Live()), solo: w.chance(0.2), faultRate: pick(w.scheduler, 0, 0.02, 0.1)}
	w.host.onCommit, w.before, w.previewAbove = s.ledger.onCommit, s.interfere, pick[int64](w.scheduler, 0, 1)
	if w.witness = s.ledger; s.ledger.live {
		w.host.onCommit, s.job = func(change core.ChangeSet) { s.ledger.onOps(w.host, change) }, newJob(s)
	}
	steered := w.chance(0.6)
	if steered {
		w.cloudOnlyAbove = pick[int64](w.scheduler, 0, 3, 600)
	}
	for _, name := range []string{"a", "b", "c"} {
		disk := disks[pick(w.scheduler, "", "", "", "coarse", "mac", "windows", "windows", "exfat")]
		disk.Granularity, disk.ReuseIDs = cmp.Or(disk.Granularity, pick(w.scheduler, 0, 4*time.Millisecond)), w.chance(0.5)
		m := w.addMachine(name, disk)
		w.note(name, fmt.Sprintf("DISK %+v", disk))
		s.people = append(s.people, &person{machine: m, ledger: s.ledger, paged: w.chance(0.4), steers: steered && !s.solo})
		if name != "c" || w.cloudOnlyAbove == 0 { // or else it joins later, as a new device
			m.start(true)
		}
	}
	if w.chance(0.5) {
		s.admin = newAdmin(s)
	}
	for range 10 + w.dice.IntN(50) {
		if s.pause(); s.admin != nil && w.chance(0.3) {
			s.admin.act()
		}
		if steered && s.solo && w.chance(0.3) {
			pick(w.scheduler, s.people[1:]...).choose()
		}
		switch {
		case w.chance(0.2):
			s.fault()
		case s.ledger.live && w.chance(0.4):
			s.actInTeam()
		default:
			s.someone().act()
		}
	}
	if s.heal(); steered {
		s.unwind()
	}
	s.converge()
	s.ledger.check(w.machines[0])
	s.checkQuiet(s.disagreement)
	s.runDrill()
	s.ledger.check(w.machines[0])
	if s.admin != nil {
		s.admin.finish()
	}
	if s.ledger.live {
		s.checkLog()
	}
	if a := w.machines[0]; s.solo && a.changes > 0 {
		fail("the agent changed the only user's files %d times", a.changes)
	}
}

func (s *storm) someone() *person {
	if s.solo {
		return s.people[0]
	}
	return pick(s.scheduler, s.people...)
}

// pause lets the system work for some steps or some time.
func (s *storm) pause() {
	steps := pick(s.scheduler, 0, 5, 30, 100, 1<<30, 1<<30)
	steps = s.dice.IntN(steps + 1)
	limit := pick(s.scheduler, time.Millisecond, 150*time.Millisecond, 2100*time.Millisecond, 2100*time.Millisecond, 7*time.Second, 7*time.Second, 65*time.Second)
	s.runUntil(limit, func() bool {
		steps--
		return steps < 0
	})
	s.checkAlive()
}

func (s *storm) checkAlive() {
	must(s.ledger.breach)
	for _, m := range s.machines {
		if m.agent != nil && m.agent.ended {
			fail("%s gave up: %v", m.name, m.agent.err)
		}
	}
}

// interfere strikes at the moments that matter most.
func (s *storm) interfere(g *gate) error {
	verb, rest, _ := strings.Cut(g.label, " ")
	switch {
	case s.marked != nil && s.marked.name == g.life.name && s.chance(0.4):
		s.restart(s.marked)
	case verb == "send" && s.chance(s.faultRate):
		if rest == "commit" {
			return pick(s.scheduler, errLost, errDelayed)
		}
		return errLost
	case verb == "frame" && s.chance(s.faultRate/2):
		return errCut
	case verb == "answer" && s.chance(s.faultRate), g.label == "answer commit" && s.chance(s.faultRate):
		return pick(s.scheduler, errLost, errCut)
	case g.life.name == "server" && verb != "frame" && s.chance(s.faultRate/4):
		s.note("server", "CRASH")
		s.host.crash()
		s.host.start()
	case verb == "exchange", verb == "rename", verb == "remove", verb == "rmdir", verb == "save", verb == "read", verb == "recorded":
		if p := s.at(g.life.name); (!s.solo || p == s.people[0]) && (s.chance(s.faultRate) || verb == "exchange" && s.chance(3*s.faultRate)) {
			s.strike(p, rest)
		}
	}
	return nil
}

func (s *storm) at(name string) *person { return s.people[name[0]-'a'] }

// strike acts on a machine in the middle of a step, often on that step's own file.
func (s *storm) strike(p *person, paths string) {
	if s.strikes++; s.strikes > maxStrikes {
		return
	}
	path, _, _ := strings.Cut(paths, " .craft-cloud")
	switch file, err := p.user.ReadFile(core.Path(path)); {
	case s.handsOff, s.chance(0.3):
		s.restart(p)
	case err == nil && len(file) > 0 && !isPrivate(core.Path(path)) && s.chance(0.6):
		p.acting(func() { p.write(core.Path(path), p.fresh()) })
		if s.chance(0.3) {
			s.marked = p
		}
	default:
		p.act()
	}
}

func (s *storm) restart(p *person) {
	s.marked = nil
	s.crash(p)
	p.start(true)
}

func (s *storm) crash(p *person) {
	if s.solo || s.handsOff || s.chance(0.5) {
		s.note(p.name, "KILL")
		if p.stop(); p.lacks(core.LacksLastingID) && len(p.writers) == 0 {
			p.user.Remount()
		}
		return
	}
	s.note(p.name, "POWER CUT")
	s.ledger.cutPower(p.machine)
	for len(p.writers) > 0 {
		p.closeWriter()
	}
	for _, item := range p.items() { // what was half written is all there will be
		if e := s.ledger.entries[item.Content]; e != nil {
			e.unfinishedUntil = time.Time{}
		}
	}
}

func (s *storm) fault() {
	p := pick(s.scheduler, s.people...)
	switch s.dice.IntN(11) {
	case 0, 1:
		if !s.solo || p == s.people[0] {
			s.crash(p)
		}
	case 2:
		s.note(p.name, "PARTITION")
		p.link = pick(s.scheduler, link{down: true}, link{silent: true}, link{portal: pick(s.scheduler, 200, 302, 401)})
	case 3:
		s.note("server", "CRASH")
		s.host.crash()
	case 4:
		s.snapshots = append(s.snapshots, s.host.snapshot())
	case 5:
		if !s.solo && s.admin == nil && len(s.snapshots) > 0 {
			s.note("server", "ROLLBACK")
			s.snapshots = s.snapshots[:1+s.dice.IntN(len(s.snapshots))]
			s.host.restore(s.snapshots[len(s.snapshots)-1])
			if s.ledger.rollBack(s.world); s.chance(0.5) {
				s.note("server", "NEW EPOCH")
				s.host.resetEpoch()
			}
		}
	case 6:
		s.note(p.name, "DISK FULL")
		s.filled = true
		p.disk.SetCapacity(int64(s.dice.IntN(80)))
	default:
		s.note(p.name, "MEND")
		p.disk.SetCapacity(roomy)
		p.link = link{}
		p.start(true)
		s.host.start()
	}
}

func (s *storm) heal() {
	s.note("all", "HEAL")
	if s.faultRate, s.marked = 0, nil; s.admin != nil {
		s.admin.lift()
	}
	s.host.start()
	for _, p := range s.people {
		if p.link = (link{}); p.seat != nil {
			s.host.grant(p.seat.account, core.ScopeWrite)
		}
		p.disk.SetCapacity(roomy)
		p.tidy()
		p.start(true)
	}
}

// disagreement says what keeps the machines from being done and the same, or is nil.
func (s *storm) disagreement() error {
	for _, m := range s.machines {
		a := m.activity
		if a.State != agent.Idle || len(a.Skipped) > 0 || a.PendingDeletes != nil || a.HeldDeletes != nil {
			return fmt.Errorf("%s is stuck: %+v\n%s", m.name, a, listing(m))
		}
		for _, other := range s.machines {
			mine, theirs := listing(m), listing(other)
			if m.lacks(core.LacksExec) {
				theirs = strings.ReplaceAll(theirs, " +x", "")
			}
			if mine != theirs && (m.lacks(core.LacksExec) || !other.lacks(core.LacksExec)) {
				return fmt.Errorf("%s has\n%sand %s has\n%s", m.name, mine, other.name, theirs)
			}
		}
	}
	return nil
}

// unheard says which user's command an agent has yet to take up. It may change what its disk should hold.
func (s *storm) unheard() error {
	for _, m := range s.machines {
		if m.agent != nil && len(m.agent.requests) > 0 {
			return fmt.Errorf("%s does not take up its user's command", m.name)
		}
	}
	return nil
}

func (s *storm) converge() { s.convergeOn(s.disagreement) }

func (s *storm) convergeOn(flaw func() error) {
	// Long enough for the slowest retry, and too short for the scan that would hide a missed event.
	deadline := time.Now().Add(7 * time.Minute)
	// No deadline holds while faults go on, so they pause in time for that retry.
	calm := time.Now().Add(time.Minute)
	defer func(rate float64) { s.faultRate = rate }(s.faultRate)
	for agreed := 0; agreed < 2; {
		if time.Now().After(calm) {
			s.faultRate = 0
		}
		s.runFor(5 * time.Second)
		s.checkAlive()
		for _, p := range s.people {
			p.acting(func() {
				if p.dropLitter() || p.followAdvice() {
					agreed = 0
				}
			})
		}
		if err := cmp.Or(s.unheard(), s.unsent(), flaw()); err == nil {
			agreed++
		} else if agreed = 0; time.Now().After(deadline) {
			must(err)
		}
	}
}

// checkQuiet demands that an idle system only listens.
func (s *storm) checkQuiet(flaw func() error) {
	const watch = 100 * time.Second
	count := func() (work, requests int) {
		for _, m := range s.machines {
			work, requests = work+m.changes, requests+m.link.requests
		}
		return work + s.host.commits, requests
	}
	work, requests := count()
	s.runFor(watch)
	if workAfter, requestsAfter := count(); workAfter != work || requestsAfter-requests > len(s.machines)*6 {
		fail("an idle system made %d changes and %d requests in %s", workAfter-work, requestsAfter-requests, watch)
	}
	for _, m := range s.machines {
		if m.changesAtRest != m.changes {
			fail("%s has not come to rest since its last work", m.name)
		}
		if m.paces() != [2]engine.Pace{} {
			fail("%s is idle, and its progress is %+v", m.name, m.paces())
		}
	}
	must(flaw())
}
