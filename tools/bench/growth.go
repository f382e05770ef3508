//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
)

const (
	growthGroup = "growth"
	firstSync   = "first sync: "
)

// growth is the scenarios for Craft Cloud alone.
func growth(o options) []scenario {
	alone := func(work workload) []variant { return []variant{{name: craftName, start: startCraft(), work: work}} }
	plainAndTLS := func(work workload) []variant {
		return []variant{{name: "plain", start: startCraft(), work: work}, {name: "TLS", start: startCraft(withTLS), work: work}}
	}
	eachStore := func(work workload) []variant {
		return []variant{
			{name: "default", start: startCraft(), work: work},
			{name: "Postgres+S3", start: startCraft(withPostgres, withS3), work: work, skip: whyNoServices()},
			{name: "plugin", start: startCraft(withPlugin), work: work},
		}
	}
	tlsCost := []target{{of: cell{"TLS", "time"}, over: cell{"plain", "time"}, atMost: 1.25}}
	storeCost := []target{
		{of: cell{"Postgres+S3", "time"}, over: cell{"default", "time"}, atMost: noLimit},
		{of: cell{"plugin", "time"}, over: cell{"default", "time"}, atMost: noLimit},
	}
	const storesNote = ", on other stores; the server's figures include a plugin, but not Postgres or S3"
	return inGroup(growthGroup, []scenario{
		{
			name: "files", about: "a first sync and then saves, with 20,000 and with 200,000 tiny files",
			variants: []variant{
				{name: "few", start: startCraft(), work: syncThenSave(o.count(20_000))},
				{name: "many", start: startCraft(), work: syncThenSave(o.count(200_000))},
			},
			targets: []target{
				{of: cell{"many", firstSync + "time"}, over: cell{"few", firstSync + "time"}, atMost: 12},
				{of: cell{"many", "save p50"}, over: cell{"few", "save p50"}, atMost: 1.5},
			},
		},
		{
			name: "restart", about: "both agents restart with 20,000 files and no change", variants: alone(restartUnchanged),
			targets: []target{{of: cell{craftName, "files read"}, atMost: 0}},
		},
		{
			name: "million", about: "a first sync and a restart, with 1,000,000 files of which most are empty", variants: alone(million),
			targets: memoryTargets(gib, []string{firstSync, restarting}, "A", "B"),
		},
		{
			name:     "huge",
			about:    fmt.Sprintf("one file of %s, with small saves meanwhile, and then an edit in place", humanize.Bytes(uint64(o.huge))),
			variants: alone(huge), refuse: func() error { return checkRoomForHuge(o) },
			targets: append(memoryTargets(256*mib, []string{firstSync, editing}, "A", "B", "server"),
				target{of: cell{craftName, meanwhile + "save p50"}, over: cell{craftName, "save p50"}, atMost: 10}),
		},
		{
			name: "upkeep", about: "verify, and a gc that frees nine tenths, with 100,000 and with 1,000,000 versions",
			variants: []variant{
				{name: "few", start: startCraft(keepingNothing), work: upkeep(o.count(100_000))},
				{name: "many", start: startCraft(keepingNothing), work: upkeep(o.count(1_000_000))},
			},
			targets: []target{
				{of: cell{"many", "verify: time"}, over: cell{"few", "verify: time"}, atMost: noLimit},
				{of: cell{"many", "gc: time"}, over: cell{"few", "gc: time"}, atMost: noLimit},
				{of: cell{"many", "verify: peak memory"}, atMost: 512 * mib},
				{of: cell{"many", "gc: peak memory"}, atMost: 512 * mib},
			},
		},
		{
			name: "rewind", about: "100,000 files of 1 KiB are overwritten, and A rewinds them", variants: alone(rewind),
			// What A sends is the IDs of what it fetches.
			targets: []target{{of: cell{craftName, "sent by A"}, over: cell{craftName, "content"}, atMost: 0.25}},
		},
		{
			name: "api-read", about: "a script reads one file and one folder at an old version, among 1,000 and among 100,000 files",
			variants: []variant{
				{name: "few", start: startCraft(), work: readOldVersion(o.count(1000))},
				{name: "many", start: startCraft(), work: readOldVersion(o.count(100_000))},
			},
			targets: []target{
				{of: cell{"many", "file"}, over: cell{"few", "file"}, atMost: 2},
				{of: cell{"many", "folder"}, over: cell{"few", "folder"}, atMost: 2},
			},
		},
		{
			name: "api-large", about: "a script uploads and downloads 2 GiB, as one file and as 32 at once", variants: alone(moveLargeFiles),
			targets: memoryTargets(256*mib, []string{"upload: ", "download: ", "32 uploads: ", "32 downloads: "}, "server"),
		},
		{name: "tls-large", about: "large, with and without TLS", variants: plainAndTLS(large), targets: tlsCost},
		{name: "tls-large-wan", about: "large-wan, with and without TLS", roundTrip: wan, variants: plainAndTLS(largeWAN), targets: tlsCost},
		{name: "stores-small", about: "small" + storesNote, variants: eachStore(small), targets: storeCost},
		{name: "stores-large", about: "large" + storesNote, variants: eachStore(large), targets: storeCost},
	})
}

func memoryTargets(limit float64, phases []string, roles ...string) (targets []target) {
	for _, phase := range phases {
		for _, role := range roles {
			targets = append(targets, target{of: cell{craftName, phase + "peak memory, " + role}, atMost: limit})
		}
	}
	return targets
}

func syncThenSave(count int) workload {
	return func(ctx context.Context, t *trial) error {
		t.recordCount("files", count)
		if err := t.preload(ctx, document); err != nil {
			return err
		}
		if err := t.measureArrival(ctx, firstSync, tinyFiles(count)); err != nil {
			return err
		}
		if err := t.flush(); err != nil {
			return err
		}
		return t.timeQuietSaves(ctx)
	}
}

func million(ctx context.Context, t *trial) error {
	count := t.count(1_000_000)
	t.recordCount("files", count)
	if err := t.measureArrival(ctx, firstSync, mostlyEmptyFiles(count)); err != nil {
		return err
	}
	agents := t.syncer.(*craft)
	agents.stopAgents()
	return agents.measureStart(ctx)
}
