package sim

import (
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// drill is one user's act on a system at rest, whose right outcome is therefore
// known. Networks and programs still fail meanwhile.
type drill struct {
	*person
	storm     *storm
	dir, file core.Path
}

func (s *storm) runDrill() {
	d := drill{storm: s, person: s.someone(), dir: "drill", file: "drill/doc"}
	first := d.fresh()
	d.acting(func() { d.write(d.file, first) })
	s.converge()
	s.faultRate, s.handsOff = pick(s.scheduler, 0, 0.05), true
	pick(s.scheduler, func() { d.save(first) }, func() { d.save(first) }, d.mislay, d.mislay, d.putBack)()
	s.heal()
	s.converge()
}

// save demands that however a program saves, the file gains a version.
func (d drill) save(first string) {
	content := d.fresh()
	atomically := func() {
		d.write(d.file+".tmp", content)
		d.rename(d.file+".tmp", d.file)
	}
	d.acting(pick(d.w.scheduler,
		func() {},
		func() { d.rename(d.file, d.file+"~") },
		func() { d.removeItem(d.itemAt(d.file)) },
		atomically,
	))
	d.w.runFor(pick(d.w.scheduler, 0, time.Millisecond, time.Second, 5*time.Second, 30*time.Second))
	content = d.fresh()
	d.acting(pick(d.w.scheduler, atomically, func() { d.write(d.file, content) }))
	d.w.runFor(time.Minute)
	d.storm.heal()
	d.storm.converge()
	if entries := d.ledger.entries; entries[content].node != entries[first].node {
		fail("%s is not a version of the file that held %s", content, first)
	}
}

// mislay demands that no delete is sent for what is out of sight, or gone for a moment, or gone with many others.
func (d drill) mislay() {
	const away = outside + "drill"
	var hide, undo func()
	lasts := time.Minute
	switch d.w.dice.IntN(4) {
	case 0:
		lasts = 1500 * time.Millisecond
		hide, undo = func() { d.rename(d.file, away) }, func() { d.rename(away, d.file) }
	case 1:
		hide = func() {
			must(d.user.MkdirAll("box"))
			must(d.user.Chmod("box", 0o300))
			d.rename(d.file, "box/doc")
		}
		undo = d.unlock
	case 2:
		hide = func() {
			d.rename(d.dir, away)
			must(d.user.Symlink(away, "box/"+d.dir))
		}
		undo = func() { d.bringBack(away) }
	default:
		for i := range 10 + len(d.items())/3 {
			d.acting(func() { d.write(d.dir.Join(fmt.Sprint(i)), d.fresh()) })
		}
		d.storm.converge()
		hide, undo = func() { d.rename(d.dir, away) }, func() { d.rename(away, d.dir) }
	}
	before := d.ledger.deletes
	d.acting(hide)
	d.w.runFor(lasts)
	d.acting(undo)
	if d.ledger.deletes != before {
		fail("a doubtful delete did not wait")
	}
}

// putBack puts the folder back from an earlier copy. The ledger demands all that the server had by then.
func (d drill) putBack() {
	earlier, later := d.disk.Snapshot(), d.fresh()
	d.acting(func() { d.write(d.dir.Join("later"), later) })
	d.w.runUntil(time.Minute, func() bool { return !d.ledger.entries[later].node.IsZero() })
	d.stop()
	d.ledger.entries[later].destroyed = d.ledger.entries[later].node.IsZero()
	d.restore(earlier)
	d.storm.solo = false // the agent has to bring files back
}
