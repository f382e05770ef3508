package sim

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// world is a server, its machines and the network between them.
type world struct {
	*scheduler
	ctx      context.Context
	host     *host
	network  *life // of requests that have outlived their sender
	machines []*machine
	lives    []*life // of other processes
	// previewAbove lets small files take the way of large ones.
	previewAbove   int64
	cloudOnlyAbove int64
	witness        witness
}

// witness sees what agents do that cannot be undone.
type witness interface {
	destroys(m *machine, content string)
	submits(m *machine, commit api.Commit)
	accepts(commit api.Commit)
	relists(m *machine)
}

// failure ends a run. It is raised as a panic, since it can come from deep in a script.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// simulate runs body in a fresh world, inside a synctest bubble, and returns how it failed.
func simulate(seed uint64, trace io.Writer, body func(*world)) (digest uint64, err error) {
	// Real clocks are seldom on a whole second, and the engine reads one that is as a coarse disk's.
	time.Sleep(time.Hour + 123457*time.Microsecond)
	ctx, cancel := context.WithCancel(context.Background())
	w := &world{scheduler: newScheduler(seed, trace), ctx: ctx, network: &life{name: "net"}}
	defer func() {
		digest = w.digest.Sum64()
		raised := recover()
		if f, ok := raised.(failure); ok {
			err = f.error
		} else if raised != nil {
			panic(raised)
		}
		cancel()
		w.close()
	}()
	w.host = newHost(w)
	body(w)
	return 0, nil
}

func (w *world) close() {
	for _, m := range w.machines {
		m.stop()
		if _ = m.state.Close(); m.seat != nil {
			_ = os.RemoveAll(m.seat.folder)
		}
	}
	for _, l := range append(w.lives, w.network) {
		w.kill(l)
	}
	w.host.close()
}

func (w *world) addMachine(name string, disk memfs.Options) *machine {
	m := newMachine(w, name, disk)
	w.machines = append(w.machines, m)
	return m
}

// maxStepsAtOnce is far more than any run needs without time passing.
const maxStepsAtOnce = 2_000_000

// runUntil lets the system work until done says so, which it reports, or the time is up.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for steps := 0; steps < maxStepsAtOnce; steps++ {
		w.settle()
		w.checkProgress()
		switch {
		case done():
			return true
		case w.deliverHint(), w.openOne():
		case !time.Now().Before(deadline):
			return false
		default:
			w.idle(deadline)
			steps = 0
		}
	}
	fail("the system works without end")
	return false
}

// checkProgress demands that no transfer is ever more than done.
func (w *world) checkProgress() {
	for _, m := range w.machines {
		for _, p := range m.paces() {
			if p.BytesDone < 0 || p.BytesDone > p.Bytes || p.FilesDone < 0 || p.FilesDone > p.Files {
				fail("%s's progress is %+v", m.name, p)
			}
		}
	}
}

func (w *world) runFor(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// deliverHint passes one event to a watcher. They lag behind other work at random.
func (w *world) deliverHint() bool {
	for _, m := range w.machines {
		if len(m.hints) > 0 && (len(w.waiting) == 0 || w.chance(0.5)) {
			m.deliverHint()
			return true
		}
	}
	return false
}
