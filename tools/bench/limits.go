//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	memoryCap = gib
	// patience is how long after it is due a refusal counts as none.
	patience = 20 * time.Second
	slowest  = "slowest, after any deadline"
)

// An excess goes past one limit.
type excess struct {
	name  string
	want  string        // the outcome, or a part of it
	due   time.Duration // the deadline that refuses it, if one does
	setUp step          // off the clock; may be nil
	try   attempt
}

type (
	step    func(context.Context, *prober) error
	attempt func(context.Context, *prober) (outcome string, _ error)
)

// A prober is an account that goes past limits.
type prober struct {
	script
	craft    *craft
	accounts int
	// watched is time that an attempt spent after its last answer, to see that no other came.
	watched time.Duration
}

func withConfig(text string) setting {
	return func(_ context.Context, c *craft) error {
		c.config += text
		return nil
	}
}

// exceeding tries each excess on a capped server, which must then sync as usual.
func exceeding(all []excess) workload {
	return func(ctx context.Context, t *trial) error {
		p := &prober{craft: t.syncer.(*craft)}
		// The kernel then refuses the server any more private memory, whether it has touched it or not.
		if err := unix.Prlimit(p.craft.server.cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil); err != nil {
			return os.NewSyscallError("prlimit", err)
		}
		if err := errors.Join(p.craft.administer(ctx, "space", "create", liveSpace), newAccount(ctx, p)); err != nil {
			return err
		}
		var failures error
		var latest time.Duration
		peaks := map[string]int64{}
		for _, e := range all {
			took, err := p.exceed(ctx, e)
			if ctx.Err() != nil {
				return errors.Join(failures, fmt.Errorf("%s: %w", e.name, context.Cause(ctx)))
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", e.name, err))
			}
			t.recordTime(e.name, took)
			latest, peaks[e.name] = max(latest, took-e.due), t.meter.read()["server"].peak
		}
		t.recordTime(slowest, latest)
		t.recordSize("peak memory, server", slices.Max(slices.Collect(maps.Values(peaks))))
		for _, e := range all {
			if peaks[e.name] > memoryCap/4 {
				t.recordSize("peak memory at "+e.name, peaks[e.name])
			}
		}
		return errors.Join(failures, t.preload(ctx, smallFiles(20)))
	}
}

func (p *prober) exceed(ctx context.Context, e excess) (time.Duration, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if e.setUp != nil {
		if err := e.setUp(ctx, p); err != nil {
			return 0, fmt.Errorf("setting up: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, e.due+patience)
	defer cancel()
	p.craft.meter.resetPeaks()
	p.watched = 0
	start := time.Now()
	outcome, err := e.try(ctx, p)
	took := time.Since(start) - p.watched
	switch {
	case err != nil:
		return took, err
	case ctx.Err() != nil:
		return took, fmt.Errorf("after %v it was still %q, not %q", e.due+patience, outcome, e.want)
	case !matches(outcome, e.want):
		return took, fmt.Errorf("got %.300q, not %q", outcome, e.want)
	case took < e.due:
		return took, fmt.Errorf("it was %q after %v, before its deadline of %v", e.want, took, e.due)
	}
	return took, nil
}

// matches wants the same text, or with "START: PART" that start and a message with that part.
func matches(outcome, want string) bool {
	start, message, _ := strings.Cut(outcome, ": ")
	wantStart, part, _ := strings.Cut(want, ": ")
	return start == wantStart && strings.Contains(message, part)
}

// newAccount leaves behind whatever earlier attempts still hold.
func newAccount(ctx context.Context, p *prober) (err error) {
	p.accounts++
	if p.script, err = p.craft.addAccount(ctx, p.name()); err != nil {
		return err
	}
	return p.craft.grant(ctx, p.name())
}

func (p *prober) name() string { return fmt.Sprint("prober", p.accounts) }

func steps(all ...step) step {
	return func(ctx context.Context, p *prober) error {
		for _, s := range all {
			if err := s(ctx, p); err != nil {
				return err
			}
		}
		return nil
	}
}

// repeating wants the same start of an outcome each time.
func repeating(times int, want string, try attempt) step {
	return func(ctx context.Context, p *prober) error {
		for i := range times {
			if outcome, err := try(ctx, p); err != nil || !matches(outcome, want) {
				return errors.Join(fmt.Errorf("number %d of %d was %q, not %q", i+1, times, outcome, want), err)
			}
		}
		return nil
	}
}
