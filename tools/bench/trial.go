//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A trial is one run of one variant, with folders and programs of its own.
type trial struct {
	options
	*column
	root, a, b, stage string
	roundTrip         time.Duration
	syncer            syncer
	link              *link // A's
	meter             meter
	fail              func(error)
	cleanUps          []func() error // run once the programs have stopped
}

// A syncer is a running set of programs that makes B the same as A.
type syncer interface {
	// prepare is called before a change, off the clock.
	prepare(context.Context) error
	// notice is called after a change, on the clock.
	notice() error
	// idle reports whether the programs know of no work that is left.
	idle(context.Context) (bool, error)
}

type starter func(context.Context, *trial) (syncer, error)

func runTrial(ctx context.Context, o options, roundTrip time.Duration, v variant, into *column) (err error) {
	root, err := os.MkdirTemp(o.dir, "run-")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("the run took over %v; see -timeout", o.timeout))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t := &trial{options: o, column: into, root: root, roundTrip: roundTrip, fail: fail, meter: meter{peaks: map[string]int64{}}}
	t.a, t.b, t.stage = t.path("a"), t.path("b"), t.path("stage")
	defer func() { err = errors.Join(err, t.cleanUp()) }()
	go t.meter.sample(ctx)

	if err := errors.Join(os.Mkdir(t.a, 0o777), os.Mkdir(t.b, 0o777), os.Mkdir(t.stage, 0o777)); err != nil {
		return err
	}
	if t.syncer, err = v.start(ctx, t); err != nil {
		return err
	}
	// Once a first file has crossed, starting up is over.
	if err := t.preload(ctx, oneFile("ready.bin", kib)); err != nil {
		return err
	}
	if err := v.work(ctx, t); err != nil {
		return err
	}
	return errors.Join(compareFolders(ctx, t.a, t.b), context.Cause(ctx))
}

func (t *trial) cleanUp() (err error) {
	for _, p := range slices.Backward(t.meter.all()) {
		p.stop()
	}
	for _, cleanUp := range t.cleanUps {
		err = errors.Join(err, cleanUp())
	}
	return errors.Join(err, os.RemoveAll(t.root))
}

func (t *trial) path(name string) string { return filepath.Join(t.root, name) }

func (t *trial) start(p program) (*process, error) {
	started, err := p.start(t.root, t.fail)
	if err == nil {
		t.meter.add(started)
	}
	return started, err
}

// serve starts a program that listens at address, and leads A's link to it.
func (t *trial) serve(ctx context.Context, p program, address *net.TCPAddr) (err error) {
	if _, err := t.start(p); err != nil {
		return err
	}
	if t.link, err = newLink(ctx, address, t.roundTrip); err != nil {
		return err
	}
	return awaitListener(ctx, address)
}

// measure records what work costs, from quiet to quiet. Each figure's name starts with phase.
func (t *trial) measure(ctx context.Context, phase string, work func() error) error {
	if err := t.flush(); err != nil {
		return err
	}
	if err := t.syncer.prepare(ctx); err != nil {
		return err
	}
	t.meter.resetPeaks()
	before, trafficBefore := t.meter.read(), t.link.traffic()
	if err := work(); err != nil {
		return err
	}
	if err := t.settle(ctx); err != nil {
		return err
	}
	after, traffic := t.meter.read(), t.link.traffic()
	roles := slices.Sorted(maps.Keys(after))
	var total time.Duration
	for _, role := range roles {
		cpu := after[role].cpu - before[role].cpu
		t.recordTime(phase+"CPU, "+role, cpu)
		total += cpu
	}
	t.recordTime(phase+"CPU, all", total)
	for _, role := range roles {
		if peak := after[role].peak; peak > 0 { // or it ended between two samples
			t.recordSize(phase+"peak memory, "+role, peak)
		}
	}
	t.recordSize(phase+"sent by A", traffic.sent-trafficBefore.sent)
	t.recordSize(phase+"received by A", traffic.received-trafficBefore.received)
	return nil
}

// settle waits until the programs say that they are idle, and use next to no CPU.
func (t *trial) settle(ctx context.Context) error {
	const window = 200 * time.Millisecond
	for {
		before := t.meter.totalCPU()
		if err := sleep(ctx, window); err != nil {
			return fmt.Errorf("waiting for the programs to go quiet: %w", err)
		}
		if t.meter.totalCPU()-before < window/20 {
			if idle, err := t.syncer.idle(ctx); idle || err != nil {
				return err
			}
		}
	}
}

// flush writes back all that is cached, so that no measurement pays for it.
func (t *trial) flush() error {
	root, err := os.Open(t.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(root.Fd())))
}
