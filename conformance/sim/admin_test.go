package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/server"
)

const day = 24 * time.Hour

// admin looks after the server at random, while everybody works.
type admin struct {
	*storm
	options  server.CollectOptions
	backups  core.BlobBackend
	commands []*command
	started  int
}

// command is a process of the admin's.
type command struct {
	life
	verb   string
	cancel context.CancelFunc
	ended  bool
	err    error
}

func newAdmin(s *storm) *admin {
	a := &admin{storm: s, backups: memory.New()}
	a.options.Grace = pick(s.scheduler, 0, 0, time.Minute)
	a.options.Retention = pick(s.scheduler, server.Retention{}, server.Retention{All: 20 * time.Second}, server.Retention{Hourly: 3 * time.Hour, Daily: 2 * day})
	return a
}

func (a *admin) act() {
	pick(a.scheduler, a.collect, a.collect, a.collect, a.collect, a.backUp, a.backUp, a.restore,
		a.checkpoint, a.limit, a.lift, a.interrupt, a.takeHoliday)()
}

// launch runs a command beside all else, through the same gates as the server.
func (a *admin) launch(verb string, work func(context.Context, core.MetaStore, core.BlobBackend) error) {
	a.started++
	ctx, cancel := context.WithCancel(a.ctx)
	c := &command{life: life{name: fmt.Sprint(verb, a.started)}, verb: verb, cancel: cancel}
	a.commands, a.lives = append(a.commands, c), append(a.lives, &c.life)
	meta, blobs := gatedUpkeep{gatedMeta{a.host.meta, a.host, &c.life}}, gatedBlobs{a.host.blobs, a.world, &c.life}
	go func() {
		if c.err = a.pass(&c.life, "start"); c.err == nil {
			c.err = work(ctx, meta, blobs)
		}
		c.ended = true
	}()
}

func (a *admin) collect() {
	a.launch("gc", func(ctx context.Context, meta core.MetaStore, blobs core.BlobBackend) error {
		_, err := server.Collect(ctx, meta, blobs, a.options)
		return err
	})
}

func (a *admin) backUp() {
	if slices.ContainsFunc(a.commands, func(c *command) bool { return c.verb == "backup" && !c.ended }) {
		return // the folder is locked
	}
	a.launch("backup", func(ctx context.Context, meta core.MetaStore, blobs core.BlobBackend) error {
		return server.Backup(ctx, meta, blobs, a.backups)
	})
}

// interrupt kills what is still running. What has ended must have succeeded.
func (a *admin) interrupt() {
	a.settle()
	for _, c := range a.commands {
		if c.ended && c.err != nil {
			fail("%s failed: %v", c.name, c.err)
		}
		c.dead.Store(true)
		c.cancel()
		a.kill(&c.life)
	}
	a.commands = nil
}

// restore loses the server's disk, if there is a whole backup.
func (a *admin) restore() {
	if a.solo {
		return
	}
	a.interrupt()
	meta, err := sqlite.OpenMemory(a.ctx)
	must(err)
	blobs := memory.New()
	if err := server.Restore(a.ctx, a.backups, meta, blobs); errors.Is(err, server.ErrNoWholeBackup) {
		must(meta.Close())
		return
	} else if err != nil {
		fail("restore: %v", err)
	}
	a.note("server", "RESTORE")
	h := a.host
	h.close()
	if h.meta, h.blobs = meta, blobs; h.space.Live() {
		h.resetEpoch()
	}
	a.ledger.rollBack(a.world)
	// The backup must be made again from here on, or it would hold commits that are no longer the server's.
	a.backups = memory.New()
	a.checkHistory()
	h.start()
}

func (a *admin) checkpoint() {
	a.started++
	checkpoint := core.Checkpoint{Name: fmt.Sprint(a.started), Seq: int64(len(a.ledger.commits)), Created: time.Now()}
	must(a.host.meta.CreateCheckpoint(a.ctx, a.host.space.ID, checkpoint))
}

func (a *admin) limit() {
	if a.chance(0.5) {
		a.note("server", "QUOTA")
		must(a.host.meta.SetQuota(a.ctx, a.host.space.ID, int64(1+a.dice.IntN(pick(a.scheduler, 30, 10_000)))))
		return
	}
	a.note("server", "STORAGE CAP")
	a.setStorage(chunker.MaxSize + int64(a.dice.IntN(5000)))
}

func (a *admin) lift() {
	must(a.host.meta.SetQuota(a.ctx, a.host.space.ID, 0))
	a.setStorage(0)
}

func (a *admin) setStorage(limit int64) {
	if h := a.host; h.storage != limit {
		h.crash()
		h.storage = limit
		h.start()
	}
}

// takeHoliday keeps every machine off for longer than some windows, or all.
func (a *admin) takeHoliday() {
	// A machine that is killed between making an entry and recording it takes that for its user's work.
	if a.solo {
		if a.filled {
			return
		}
		a.runFor(0)
	}
	a.interrupt()
	for _, p := range a.people {
		if p.agent != nil {
			a.crash(p)
		}
	}
	a.note("all", "HOLIDAY")
	a.runFor(pick(a.scheduler, 2*time.Hour, 3*day))
	a.collect()
	a.someone().start(true)
}

// finish collects once more, undisturbed, and checks what is left.
func (a *admin) finish() {
	a.collect()
	a.runFor(time.Second)
	a.interrupt()
	a.checkHistory()
}
