//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const restarting = "restart: "

func restartUnchanged(ctx context.Context, t *trial) error {
	if err := t.preload(ctx, smallFiles(t.count(20_000))); err != nil {
		return err
	}
	agents := t.syncer.(*craft)
	agents.stopAgents()
	watch, err := watchUse(t.a, t.b)
	if err != nil {
		return err
	}
	defer watch.close()
	if err := agents.measureStart(ctx); err != nil {
		return err
	}
	opened, read, err := watch.finish()
	if err != nil {
		return err
	}
	// Each agent had to read the probe that it sent, so a watch that missed one proves nothing.
	for _, p := range agents.probes() {
		if !read[filepath.Join(p.from, p.name)] {
			return fmt.Errorf("inotify did not report that %s was read, so reads cannot be counted on this disk", p.name)
		}
		for _, path := range []string{filepath.Join(p.from, p.name), filepath.Join(p.to, p.name)} {
			delete(opened, path)
			delete(read, path)
		}
	}
	t.recordCount("files opened", len(opened))
	t.recordCount("files read", len(read))
	return nil
}

// A probe is a new file that shows that an agent has finished starting.
type probe struct{ name, from, to string }

func (c *craft) probes() []probe {
	return []probe{{"from-a.bin", c.a, c.b}, {"from-b.bin", c.b, c.a}}
}

// measureStart starts the stopped agents. Once they are quiet, each must send a probe.
func (c *craft) measureStart(ctx context.Context) error {
	return c.measure(ctx, restarting, func() error {
		start := time.Now()
		if err := c.startAgents(); err != nil {
			return err
		}
		if err := c.settle(ctx); err != nil {
			return err
		}
		c.recordTime(restarting+"time until quiet", time.Since(start))
		for _, p := range c.probes() {
			files, err := oneFile(p.name, kib).write(ctx, c.stage)
			if err != nil {
				return err
			}
			if err := os.Rename(filepath.Join(c.stage, p.name), filepath.Join(p.from, p.name)); err != nil {
				return err
			}
			if err := (change{files: files}).awaitIn(ctx, p.to); err != nil {
				return err
			}
		}
		return nil
	})
}
