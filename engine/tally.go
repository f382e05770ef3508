package engine

import (
	"cmp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/plan"
)

// Tally counts the changes that have travelled since the engine was opened.
type Tally struct {
	Sent, Received Changed
	Evicted        int // files and folders that became cloud-only
}

// Changed counts nodes by what happened to them.
type Changed struct {
	Files, Folders, Moves, Deletes int
}

// Since returns what has been counted after an earlier tally.
func (t Tally) Since(earlier Tally) Tally {
	return Tally{t.Sent.minus(earlier.Sent), t.Received.minus(earlier.Received), t.Evicted - earlier.Evicted}
}

func (c Changed) minus(o Changed) Changed {
	return Changed{c.Files - o.Files, c.Folders - o.Folders, c.Moves - o.Moves, c.Deletes - o.Deletes}
}

func (c Changed) total() int { return c.Files + c.Folders + c.Moves + c.Deletes }

// String reads like "3 files, 1 move".
func (c Changed) String() string {
	var parts []string
	for i, count := range []int{c.Files, c.Folders, c.Moves, c.Deletes} {
		if count > 0 {
			parts = append(parts, english.Plural(count, []string{"file", "folder", "move", "deletion"}[i], ""))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func (t *Tally) countLocal(step plan.Step) {
	switch step.Op {
	case plan.Land:
		t.Received.Files++
	case plan.MakeLocal:
		t.Received.Folders++
	case plan.MoveLocal:
		t.Received.Moves++
	case plan.RemoveLocal:
		t.Received.Deletes++
	case plan.Evict:
		t.Evicted++
	}
}

func (t *Tally) countRemote(op plan.Submission) {
	switch op.Kind {
	case api.OpCreate, api.OpUpdate:
		t.Sent.Files++
	case api.OpMkdir:
		t.Sent.Folders++
	case api.OpMove:
		t.Sent.Moves++
	case api.OpDelete:
		t.Sent.Deletes++
	}
}

// Tally returns the counts so far.
func (e *Engine) Tally() Tally { return e.tally }
