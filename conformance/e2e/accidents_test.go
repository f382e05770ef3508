//go:build linux

package e2e

import (
	"strconv"
	"time"
)

// accidents VICTIM MACHINE COUNT sends that many drafts from the laptop to the
// desktop. At a random moment of each `sync` on MACHINE the victim is killed, after
// losing its power if it has a disk of its own. Every draft must still arrive whole.
// The victim "plugins" is all of the server's.
func (r *rig) accidents(args []string) {
	victim, machine := args[0], args[1]
	count, err := strconv.Atoi(args[2])
	r.Check(err)
	var length time.Duration
	for round := range 1 + count {
		r.drafts++
		draft := strconv.Itoa(r.drafts)
		r.generate([]string{"laptop/art", draft})
		for _, syncing := range []string{"laptop", "desktop"} {
			switch {
			case syncing != machine:
			case round == 0: // a calm one tells how long a sync takes
				started := time.Now()
				r.exits([]string{"0", syncing, "sync"})
				length = time.Since(started)
				continue
			default:
				// Each round has its own share of that time, so that together they cover it.
				moment := time.Duration((float64(round-1) + r.random.Float64()) / float64(count) * float64(length))
				if r.interrupt(victim, machine, moment) {
					continue // what was acknowledged must last with no second try
				}
				r.Check(r.intact([]string{syncing + "/art"}))
			}
			r.exits([]string{"0", syncing, "sync"})
		}
		r.Check(r.intact([]string{"laptop/art", draft}))
		r.Check(r.intact([]string{"desktop/art", draft}))
	}
}

// interrupt reports whether the sync said that it was done all the same.
func (r *rig) interrupt(victim, machine string, moment time.Duration) (done bool) {
	sync := r.spawn(machine, "sync")
	time.Sleep(moment)
	switch {
	case r.disks[victim] != nil:
		r.powerCut([]string{victim})
	case victim == "plugins":
		r.killPlugins()
		r.wait(machine)
	default:
		r.crash([]string{victim})
	}
	if victim == server {
		r.wait(machine)
		r.start([]string{server})
	}
	code := sync.ProcessState.ExitCode()
	r.Logf("%s hit after %v; sync's exit code is %d", victim, moment, code)
	if code > 1 {
		r.Fatalf("an accident should not need a person:\n%s", r.ReadFile(machine+".log"))
	}
	return code == 0
}
