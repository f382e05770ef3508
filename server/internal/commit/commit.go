// Package commit holds the rules of a space's tree: which operations fit it, and
// what they change.
//
// It reads no store and no clock. The caller fetches what [Query] names and hands
// it to [Decide], whose result holds only while the space stays where it was read.
package commit

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Stamp says which commit is made, by whom and when.
type Stamp struct {
	ID     core.CommitID
	Device core.DeviceID
	Now    time.Time
}

// Request is a commit whose operations have passed [Check].
type Request struct {
	Stamp
	Ops []api.Op
	// BeforeRun has the states that the [Revisited] files had when the run of overwrites began.
	BeforeRun []core.Node
}

// Decide returns what a commit changes, or else every operation that does not fit.
// The view answers a [Query] that [Widen] has nothing to add to, and manifests are
// the entries that the space has of [Manifests].
func Decide(request Request, view core.TreeView, manifests []core.BlobEntry) (core.ChangeSet, []api.Conflict) {
	t := newTree(view, manifests, request.Device)
	var conflicts []api.Conflict
	for i, op := range request.Ops {
		if reason := t.apply(op); reason != fits {
			conflicts = append(conflicts, api.Conflict{Op: i, Node: op.Node, Reason: reason})
		}
	}
	if conflicts != nil {
		return core.ChangeSet{}, conflicts
	}

	edits := make([]Edit, len(t.touched))
	for i, n := range t.touched {
		edits[i] = Edit{Before: &n.stored, After: &n.Node}
	}
	return RecordInRun(request, view.Space, edits), nil
}

// RecordInRun is [Record] for edits that count towards the run of overwrites.
func RecordInRun(request Request, space core.Space, edits []Edit) core.ChangeSet {
	change := Record(request.Stamp, space, edits)
	change.Tally = followRun(change, edits, request.BeforeRun)
	return change
}

// Edit is what a commit does to one node. Before is a zero node if there was none.
type Edit struct {
	Before, After *core.Node
}

// Record returns the commit that follows a space's head with edits that fit its tree.
// It counts files and bytes, and leaves the run of overwrites as it is.
func Record(stamp Stamp, space core.Space, edits []Edit) core.ChangeSet {
	change := core.ChangeSet{
		Commit: stamp.ID,
		Seq:    space.Head.Seq + 1,
		Epoch:  space.Head.Epoch,
		Time:   timeAfter(space.Head.Time, stamp.Now),
		Device: stamp.Device,
		Nodes:  make([]core.SlottedNode, len(edits)),
		Tally:  Count(space.Tally, edits),
	}
	named := map[core.BlobID]bool{}
	for i, edit := range edits {
		n := *edit.After
		n.Seq, n.Changed = change.Seq, change.Time
		change.Nodes[i] = core.SlottedNode{Node: n, Key: names.Fold(n.Name)}
		// A file that leaves the trash claims its manifest too, as that may be about to go.
		arrives := n.Version.ID != edit.Before.Version.ID || isLiveFile(&n) && edit.Before.Deleted
		if arrives && !named[n.Version.Manifest] {
			named[n.Version.Manifest] = true
			change.Manifests = append(change.Manifests, n.Version.Manifest)
		}
	}
	return change
}

// timeAfter keeps commit times rising when the clock stands still or steps back.
func timeAfter(last, now time.Time) time.Time {
	if now = now.UTC().Truncate(time.Microsecond); now.After(last) {
		return now
	}
	return last.Add(time.Microsecond)
}
