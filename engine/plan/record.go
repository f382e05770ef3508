package plan

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Outcome is what only carrying out a step can tell.
type Outcome struct {
	Local tree.Local  // the entry that a step left on the disk
	NewID core.NodeID // for Detach and Split
}

// Record brings the trees up to date with a step on this machine that succeeded.
// Steps on the server go through [Submit].
func Record(t *tree.Trees, step Step, out Outcome) {
	id := step.Node
	switch step.Op {
	case Agree:
		putSynced(t, id, *step.Base)
	case Forget:
		t.Synced.Delete(id)
	case Choose:
		t.Choices.Put(id, step.Choice)
	case Need:
		t.Needed[id] = true
		t.Agenda.Add(id)
	case Adopt:
		inheritChoice(t, id, step.Other)
		rekey(t, step.Other, id)
	case Detach:
		rekey(t, id, out.NewID)
		t.Synced.Delete(id)
	case Split:
		rekey(t, id, out.NewID)
		t.Synced.Set(out.NewID, t.Synced.Get(id))
		t.Synced.Delete(id)
	case MakeLocal, Land:
		place := step.To
		if synced := t.Synced.Get(id); synced != nil {
			place = synced.Place // new content says nothing about a move that is still due
		}
		putSynced(t, id, t.Remote.Get(id).At(place))
		putLocal(t, id, out.Local)
	case MoveLocal, AsideLocal:
		// A collision's loser has been renamed by this machine, and the server must
		// hear of it. Any other node only follows the server, or gets out of its way.
		if synced := t.Synced.Get(id); synced != nil && step.Cause != Collision {
			putSynced(t, id, synced.At(step.To))
		}
		putLocal(t, id, out.Local)
	case RemoveLocal, Evict:
		for _, litter := range t.LocalChildren(id) {
			t.Local.Delete(litter)
			t.Synced.Delete(litter)
		}
		if step.Op == Evict && !t.Wanted(t.Remote.Get(id).Parent) {
			t.Choices.Delete(id) // it says no more than its folder's
		}
		t.Local.Delete(id)
		t.Traces.Delete(id)
		t.Synced.Delete(id)
	}
}

func putLocal(t *tree.Trees, id core.NodeID, local tree.Local) {
	t.Traces.Delete(id)
	t.Local.Put(id, local)
	delete(t.Needed, id)
}

// putSynced shares the remote tree's copy of a node where the two are equal.
func putSynced(t *tree.Trees, id core.NodeID, node tree.Node) {
	if remote := t.Remote.Get(id); remote != nil && *remote == node {
		t.Synced.Set(id, remote)
	} else {
		t.Synced.Put(id, node)
	}
}

// rekey gives a local entry to another node. What a folder holds has not moved.
func rekey(t *tree.Trees, from, to core.NodeID) {
	entry := *t.Local.Get(from)
	t.Local.Delete(from)
	t.Traces.Delete(from)
	putLocal(t, to, entry)
	for _, id := range t.LocalChildren(from) {
		child := *t.Local.Get(id)
		child.Parent = to
		t.Local.Put(id, child)
		if synced := t.Synced.Get(id); synced != nil && synced.Parent == from {
			t.Synced.Put(id, synced.At(core.Place{Parent: to, Name: synced.Name}))
		}
	}
}

// maxConflictNames is how many conflict names one minute has for a file.
const maxConflictNames = 1000

// AsidePlace returns a conflict name beside place that neither tree uses.
func AsidePlace(t *tree.Trees, place core.Place, dir bool, device string, now time.Time) (core.Place, bool) {
	for attempt := 1; attempt <= maxConflictNames; attempt++ {
		aside := core.Place{Parent: place.Parent, Name: names.Conflict(place.Name, dir, device, now, attempt)}
		_, vacated := t.Vacated(aside)
		if _, taken := t.RemoteAt(aside); !taken && !vacated && len(t.LocalAt(aside)) == 0 {
			return aside, true
		}
	}
	return core.Place{}, false
}

// Submission is one operation of a commit, with all that is needed to record it later.
type Submission struct {
	api.Op
	Size int64 `json:"size,omitzero"`
}

// Submit turns a step on the server into an operation. New content gets the given revision.
func Submit(t *tree.Trees, step Step, revision core.VersionID) Submission {
	s := Submission{Op: api.Op{Node: step.Node, To: step.To}}
	switch local := t.Local.Get(step.Node); {
	case step.Op == MoveRemote || step.Op == AsideRemote:
		s.Kind, s.From = api.OpMove, t.Remote.Get(step.Node).Place
	case step.Op == DeleteRemote:
		s.Kind, s.Base = api.OpDelete, t.Synced.Get(step.Node).Revision
	case local.Dir():
		s.Kind = api.OpMkdir
	default:
		s.Kind, s.Size = api.OpCreate, local.Stat.Size
		s.Version = api.NewVersion{ID: revision, Manifest: local.Manifest, ModTime: local.Stat.ModTime, Exec: local.Content(t.Synced.Get(step.Node)).Exec}
		if step.Op == UpdateRemote {
			s.Kind, s.Base = api.OpUpdate, t.Synced.Get(step.Node).Revision
		}
	}
	return s
}

// Record applies an accepted operation to the synced tree, which so holds what
// was submitted whatever the server made of it. If exact, the remote tree was the
// server's just before, and follows too.
func (s Submission) Record(t *tree.Trees, exact bool) {
	if exact {
		t.Remote.Set(s.Node, s.ApplyTo(t.Remote.Get(s.Node)))
	}
	if synced := s.ApplyTo(t.Synced.Get(s.Node)); synced != nil {
		putSynced(t, s.Node, *synced)
	} else {
		t.Synced.Delete(s.Node)
	}
}

// ApplyTo returns what the operation makes of a node, which is nil if there is none.
func (s Submission) ApplyTo(before *tree.Node) *tree.Node {
	after := tree.Node{
		Place: s.To, Dir: s.Kind == api.OpMkdir,
		Content: tree.Content{Manifest: s.Version.Manifest, Exec: s.Version.Exec},
		Size:    s.Size, ModTime: s.Version.ModTime, Revision: s.Version.ID,
	}
	switch {
	case s.Kind == api.OpMkdir, s.Kind == api.OpCreate:
	case s.Kind == api.OpDelete, before == nil:
		return nil
	case s.Kind == api.OpMove:
		after = before.At(s.To)
	case s.Kind == api.OpUpdate:
		after.Place = before.Place
	}
	return &after
}
