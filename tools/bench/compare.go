//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	compareGroup = "compare"
	wan          = 40 * time.Millisecond
)

var (
	small    = arrival(func(o options) data { return smallFiles(o.count(10_000)) })
	smallWAN = arrival(func(o options) data { return smallFiles(o.count(2_000)) })
	tree     = arrival(func(o options) data { return goSource(o.scale) })
	large    = arrival(func(o options) data { return oneFile("large.bin", o.size(gib)) })
	largeWAN = arrival(func(o options) data { return oneFile("large.bin", o.size(256*mib)) })
)

// comparisons are the scenarios that the peers run too.
func comparisons(o options) []scenario {
	starters := map[string]starter{craftName: startCraft(), "unison": startUnison, "rsync": startRsync}
	each := func(work workload) (variants []variant) {
		for _, name := range o.with {
			variants = append(variants, variant{name: name, start: starters[name], work: work})
		}
		return variants
	}
	resting := each(idle)
	if i := slices.Index(o.with, "rsync"); i >= 0 {
		resting[i].skip = "it does not run between changes"
	}
	timed := []string{"time"}
	scenarios := []scenario{
		{name: "small", about: "10,000 files of 1-32 KiB", variants: each(small), ratios: timed},
		{name: "tree", about: "Go's src folder", variants: each(tree), ratios: timed},
		{name: "small-wan", about: "2,000 files of 1-32 KiB, at a 40 ms round trip", roundTrip: wan, variants: each(smallWAN), ratios: timed},
		{name: "large", about: "1 GiB of random bytes", variants: each(large), ratios: timed},
		{name: "large-wan", about: "256 MiB, at a 40 ms round trip", roundTrip: wan, variants: each(largeWAN), ratios: timed},
		{
			name: "edit", about: "1 KiB inserted and 4 KiB overwritten in 512 MiB", variants: each(edit), ratios: timed,
			targets: []target{{of: cell{craftName, "sent by A"}, atMost: 6 * mib}},
		},
		{
			name: "rename", about: "a folder of 5,000 files is renamed", variants: each(rename), ratios: timed,
			targets: []target{{of: cell{craftName, "sent by A"}, atMost: 16 * kib}},
		},
		{name: "save", about: "20 atomic saves of 100 KiB, among 5,000 files", variants: each(save), ratios: []string{"save p50"}},
		{
			name: "idle", about: "20 s without a change, with 20,000 files", variants: resting, ratios: []string{"resident memory, A", "CPU, A"},
			targets: []target{{of: cell{craftName, "CPU, A"}, atMost: 0.05}},
		},
	}
	return inGroup(compareGroup, scenarios)
}

func inGroup(group string, scenarios []scenario) []scenario {
	for i := range scenarios {
		scenarios[i].group = group
	}
	return scenarios
}

func arrival(of func(options) data) workload {
	return func(ctx context.Context, t *trial) error { return t.measureArrival(ctx, "", of(t.options)) }
}

func edit(ctx context.Context, t *trial) error {
	const name = "large.bin"
	size := t.size(512 * mib)
	if err := t.preload(ctx, oneFile(name, size)); err != nil {
		return err
	}
	return t.measureArrival(ctx, "", editedCopy(filepath.Join(t.a, name), size))
}

func rename(ctx context.Context, t *trial) error {
	const newName = "renamed"
	folder := smallFiles(t.count(5_000))
	c, err := t.staged(ctx, folder)
	if err != nil {
		return err
	}
	if err := t.deliver(ctx, c); err != nil {
		return err
	}
	for i, f := range c.files {
		c.files[i].path = newName + strings.TrimPrefix(f.path, folder.name)
	}
	c.gone = folder.name
	c.apply = func() error { return os.Rename(filepath.Join(t.a, folder.name), filepath.Join(t.a, newName)) }
	return t.measureChange(ctx, "", c)
}

func save(ctx context.Context, t *trial) error {
	if err := t.preload(ctx, smallFiles(t.count(5_000)), document); err != nil {
		return err
	}
	return t.measure(ctx, "", func() error { return t.timeQuietSaves(ctx) })
}

func idle(ctx context.Context, t *trial) error {
	if err := t.preload(ctx, smallFiles(t.count(20_000))); err != nil {
		return err
	}
	rest := time.Duration(min(1, t.scale) * float64(20*time.Second))
	if err := sleep(ctx, rest/4); err != nil { // for tidying up after the sync
		return err
	}
	return t.measure(ctx, "", func() error {
		err := sleep(ctx, rest)
		for _, role := range []string{"A", "B"} {
			t.recordSize("resident memory, "+role, t.meter.read()[role].resident)
		}
		return err
	})
}
