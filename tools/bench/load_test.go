//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runLoads(t *testing.T, o options) {
	run := func(t *testing.T, v variant) error {
		return runTrial(t.Context(), o, 0, v, &column{})
	}
	for name, v := range map[string]variant{
		"studio":     {start: startCraft(), work: studioDay},
		"greedy":     {start: startCraft(), work: besideNeighbour(greedy)},
		"slow":       {start: startCraft(), work: besideNeighbour(slow)},
		"low counts": {start: startCraft(withConfig(forwarded + lowCounts.config())), work: exceeding(lowCounts.excesses())},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := run(t, v); err != nil {
				t.Error(err)
			}
		})
	}
	t.Run("a limit that does not hold fails", func(t *testing.T) {
		t.Parallel()
		err := run(t, variant{start: startCraft(), work: exceeding(lowCounts.excesses()[1:2])})
		if err == nil || !strings.Contains(err.Error(), "bodies_per_user: got") {
			t.Errorf("it ended with %v", err)
		}
	})
	t.Run("a version that history lacks fails", func(t *testing.T) {
		t.Parallel()
		err := run(t, variant{start: startCraft(), work: func(ctx context.Context, run *trial) error {
			c := run.syncer.(*craft)
			reader, err := c.scriptIn(ctx, "me")
			if err != nil {
				return err
			}
			r := &room{machines: []machine{c.machine("A", run.a), c.machine("B", run.b)}}
			a := newArtist(run, r, user, reader, 0)
			if err := a.do(ctx, create); err != nil {
				return err
			}
			r.artists, a.kept[0].versions = []*artist{a}, append([][]byte{[]byte("lost")}, a.kept[0].versions...)
			return r.check(ctx)
		}})
		if err == nil || !strings.Contains(err.Error(), "its 1 versions are not the 2") {
			t.Errorf("it ended with %v", err)
		}
	})
}

func TestAWarningInALogFails(t *testing.T) {
	for level, fails := range map[string]bool{"INFO": false, "WARN": true, "ERROR": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "A.log"), []byte("09:00 [INFO] started\n09:01 ["+level+"] news\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := checkLogs(dir); (err != nil) != fails {
			t.Errorf("%s gave %v", level, err)
		}
	}
}
