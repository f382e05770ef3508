//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A change is something done to A, and how to tell that it has reached B.
type change struct {
	apply func() error
	files []file // what B gets
	gone  string // what B loses, if anything
}

// staged writes data beside A, and returns the change that renames it in.
func (t *trial) staged(ctx context.Context, d data) (change, error) {
	files, err := d.write(ctx, t.stage)
	return change{files: files, apply: func() error {
		return os.Rename(filepath.Join(t.stage, d.name), filepath.Join(t.a, d.name))
	}}, err
}

// cross makes a change and times it until B has it.
func (t *trial) cross(ctx context.Context, c change) (time.Duration, error) {
	start := time.Now()
	if err := c.apply(); err != nil {
		return 0, err
	}
	if err := t.syncer.notice(); err != nil {
		return 0, err
	}
	err := c.awaitIn(ctx, t.b)
	return time.Since(start), err
}

func (c change) awaitIn(ctx context.Context, folder string) error {
	missing := c.files
	return await(ctx, "a change to arrive", func() bool {
		for ; len(missing) > 0; missing = missing[1:] {
			if info, err := os.Lstat(filepath.Join(folder, missing[0].path)); err != nil || info.Size() != missing[0].size {
				return false
			}
		}
		if c.gone == "" {
			return true
		}
		_, err := os.Lstat(filepath.Join(folder, c.gone))
		return errors.Is(err, fs.ErrNotExist)
	})
}

// deliver syncs a change without measuring it.
func (t *trial) deliver(ctx context.Context, c change) error {
	if _, err := t.cross(ctx, c); err != nil {
		return err
	}
	return t.settle(ctx)
}

// preload syncs data that a measurement needs to be there.
func (t *trial) preload(ctx context.Context, all ...data) error {
	for _, d := range all {
		c, err := t.staged(ctx, d)
		if err != nil {
			return err
		}
		if err := t.deliver(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// measureChange records a change's time and costs.
func (t *trial) measureChange(ctx context.Context, phase string, c change) error {
	return t.measure(ctx, phase, func() error {
		took, err := t.cross(ctx, c)
		t.recordTime(phase+"time", took)
		return err
	})
}

func (t *trial) measureArrival(ctx context.Context, phase string, d data) error {
	c, err := t.staged(ctx, d)
	if err != nil {
		return err
	}
	return t.measureChange(ctx, phase, c)
}

// await looks so seldom that it costs little, and so often that it is at most 1 ms or 0.5 % late.
func await(ctx context.Context, what string, done func() bool) error {
	for start := time.Now(); !done(); {
		if err := sleep(ctx, max(time.Millisecond, time.Since(start)/200)); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

func median[N float64 | time.Duration](values []N) N {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// p99 is the least of the times that 99 in 100 do not exceed.
func p99(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*99+99)/100-1]
}
