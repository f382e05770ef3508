package main

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// shownAtOnce keeps a copied tree from flooding the screen.
const shownAtOnce = 8

// reportCrossings prints each change once both folders show it, until ctx ends.
// It looks only at the folders, so it reports what happened and not what was claimed.
func reportCrossings(ctx context.Context, machines [2]machine) error {
	t := newTracker(machines, look(machines[1].folder))
	for {
		start := time.Now()
		lines := t.update([2]listing{look(machines[0].folder), look(machines[1].folder)}, start)
		if extra := len(lines) - shownAtOnce; extra > 1 {
			lines = append(lines[:shownAtOnce], fmt.Sprintf("... and %d more", extra))
		}
		for _, line := range lines {
			fmt.Println(" ", line)
		}
		// Large folders are looked at less often, to leave the machine to the agents.
		if err := sleep(ctx, max(50*time.Millisecond, 10*time.Since(start))); err != nil {
			return err
		}
	}
}

// state is what a synced path has in common on every machine. The zero state is "absent".
type state struct {
	exists        bool
	size, modTime int64 // of a file
}

type listing map[string]state

// look lists a folder. It leaves out what it cannot read or what vanishes meanwhile.
func look(folder string) listing {
	found := listing{}
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case path == names.Private:
			return fs.SkipDir
		case path == ".":
		case entry.IsDir():
			found[path+"/"] = state{exists: true}
		default:
			if info, err := entry.Info(); err == nil {
				found[path] = state{exists: true, size: info.Size(), modTime: info.ModTime().UnixNano()}
			}
		}
		return nil
	})
	return found
}

// tracker turns successive listings of both folders into a line for each change that crossed.
type tracker struct {
	machines [2]machine
	agreed   listing
	underway map[string]departure
}

// departure is a change that only one folder shows so far.
type departure struct {
	from  int
	state state
	seen  time.Time
}

func newTracker(machines [2]machine, agreed listing) *tracker {
	return &tracker{machines: machines, agreed: agreed, underway: map[string]departure{}}
}

func (t *tracker) update(sides [2]listing, now time.Time) (lines []string) {
	paths := maps.Clone(t.agreed)
	maps.Copy(paths, sides[0])
	maps.Copy(paths, sides[1])
	underway := map[string]departure{}
	for path := range paths {
		switch first, agreed := sides[0][path], t.agreed[path]; {
		case first != sides[1][path]:
			from := 0
			if first == agreed {
				from = 1
			}
			d, known := t.underway[path]
			if !known || d.from != from || d.state != sides[from][path] {
				d = departure{from: from, state: sides[from][path], seen: now}
			}
			underway[path] = d
		case first != agreed:
			lines = append(lines, t.describe(path, first, now))
			t.agreed[path] = first
		}
	}
	t.underway = underway
	slices.Sort(lines)
	return lines
}

func (t *tracker) describe(path string, arrived state, now time.Time) string {
	verb := "changed"
	switch {
	case !arrived.exists:
		verb = "removed"
	case !t.agreed[path].exists:
		verb = "added"
	}
	// A change can cross between two looks, and then its direction is not known.
	route, took := "both folders", ""
	if d, known := t.underway[path]; known && d.state == arrived {
		route = t.machines[d.from].name + " -> " + t.machines[1-d.from].name
		took = fmt.Sprintf(" (%.1f s)", now.Sub(d.seen).Seconds())
	}
	return fmt.Sprintf("%-17s  %-7s  %s%s", route, verb, console.Text(path), took)
}
