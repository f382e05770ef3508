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
)

// Request is a commit whose operations have passed [Check].
type Request struct {
	ID     core.CommitID
	Ops    []api.Op
	Device core.DeviceID
	Now    time.Time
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

	head := view.Space.Head
	change := core.ChangeSet{
		Commit: request.ID,
		Seq:    head.Seq + 1,
		Epoch:  head.Epoch,
		Time:   timeAfter(head.Time, request.Now),
		Device: request.Device,
		Nodes:  make([]core.SlottedNode, len(t.touched)),
	}
	named := map[core.BlobID]bool{}
	for i, n := range t.touched {
		n.Seq, n.Changed = change.Seq, change.Time
		change.Nodes[i] = n.SlottedNode
		if n.Version.ID != n.stored && !named[n.Version.Manifest] {
			named[n.Version.Manifest] = true
			change.Manifests = append(change.Manifests, n.Version.Manifest)
		}
	}
	return change, nil
}

// timeAfter keeps commit times rising when the clock stands still or steps back.
func timeAfter(last, now time.Time) time.Time {
	if now = now.UTC().Truncate(time.Microsecond); now.After(last) {
		return now
	}
	return last.Add(time.Microsecond)
}
