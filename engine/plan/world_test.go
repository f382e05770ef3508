package plan_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// world carries out steps on the trees alone, refusing any that a disk or a server would.
type world struct {
	*tree.Trees
	lastID   int
	onDisk   map[core.FileID]string // what reading each file gives
	contents map[core.BlobID]string
}

func nodeID(n int) core.NodeID { return core.NodeID{0: 1, 14: byte(n >> 8), 15: byte(n)} }

func newWorld(c *testCase) *world {
	w := &world{Trees: tree.New(nodeID(0), tree.Rows{}), lastID: 1000, onDisk: map[core.FileID]string{}, contents: map[core.BlobID]string{}}
	for id, it := range c.synced {
		w.Synced.Put(nodeID(id), w.node(it))
	}
	for id, it := range c.remote {
		w.Remote.Put(nodeID(id), w.node(it))
	}
	for _, id := range c.local.ids() {
		it := c.local[id]
		local := w.entry(w.node(it).Place, it.content)
		if it.unknown {
			local.Unknown = tree.Link
		}
		if it.content != c.synced[id].content {
			local.Manifest = core.BlobID{}
		}
		w.Local.Put(nodeID(id), local)
	}
	for id, pinned := range c.pinned {
		if w.Choices.Put(nodeID(id), tree.CloudOnly); pinned {
			w.Choices.Put(nodeID(id), tree.Pinned)
		}
	}
	return w
}

func (w *world) manifest(content string) (id core.BlobID) {
	if content != "" {
		copy(id[:], content)
		w.contents[id] = content
	}
	return id
}

func (w *world) node(it item) tree.Node {
	n := tree.Node{Place: core.Place{Parent: nodeID(it.parent), Name: it.name}, Dir: it.content == ""}
	n.Manifest, n.Size = w.manifest(it.content), 512*int64(len(it.content))
	copy(n.Revision[:], it.content)
	return n
}

func (w *world) newID() core.NodeID {
	w.lastID++
	return nodeID(w.lastID)
}

func (w *world) entry(place core.Place, content string) tree.Local {
	w.lastID++
	local := tree.Local{Place: place, Manifest: w.manifest(content), Stat: core.Stat{ID: core.FileID(w.lastID), Size: 512 * int64(len(content)), Type: core.TypeFile}}
	if w.onDisk[local.Stat.ID] = content; content == "" {
		local.Stat.Type = core.TypeDir
	}
	return local
}

func (w *world) ids() []core.NodeID {
	ids := slices.Concat(w.Local.IDs(), w.Remote.IDs(), w.Synced.IDs())
	slices.SortFunc(ids, core.NodeID.Compare)
	return slices.Compact(ids)
}

// settle takes steps in a random order until none is left.
func (w *world) settle(dice *rand.Rand) error {
	for budget := 20*len(w.ids()) + 20; budget > 0; budget-- {
		var steps []plan.Step
		for _, id := range w.ids() {
			if step := plan.Next(w.Trees, id); step.Op != plan.None && step.Op != plan.Wait {
				steps = append(steps, step)
			}
		}
		if len(steps) == 0 {
			return nil
		}
		step := steps[dice.IntN(len(steps))]
		if err := w.take(step); err != nil {
			return fmt.Errorf("%s %s: %w", step.Op, w.ShownPath(step.Node), err)
		}
		if err := w.Check(); err != nil {
			return fmt.Errorf("after %s %s: %w", step.Op, w.ShownPath(step.Node), err)
		}
	}
	return errors.New("the steps never end")
}

func (w *world) hidden(id core.NodeID) bool {
	for _, local := range w.LastSeen(id) {
		if local.Unknown != tree.Known {
			return true
		}
	}
	return false
}

func (w *world) take(step plan.Step) error {
	id, local := step.Node, w.Local.Get(step.Node)
	if step.Op != plan.Forget && (w.hidden(id) || w.hidden(step.Other) || step.Op != plan.AsideRemote && w.hidden(step.To.Parent)) {
		return errors.New("it touches what is unknown")
	}
	var out plan.Outcome
	switch step.Op {
	case plan.Read:
		read := *local
		read.Manifest = w.manifest(w.onDisk[local.Stat.ID])
		w.Local.Put(id, read)
		return nil
	case plan.Detach, plan.Split:
		out.NewID = w.newID()
	case plan.AsideLocal:
		step.To, _ = plan.AsidePlace(w.Trees, local.Place, local.Dir(), "here", time.Time{})
		fallthrough
	case plan.MoveLocal:
		out.Local = *local
		out.Local.Place = step.To
	case plan.AsideRemote:
		step.To, _ = plan.AsidePlace(w.Trees, w.Remote.Get(id).Place, w.Remote.Get(id).Dir, "here", time.Time{})
	case plan.MakeLocal, plan.Land:
		out.Local = w.entry(step.To, w.contents[w.Remote.Get(id).Manifest])
	}
	if step.Op == plan.DeleteRemote && !w.Wanted(id) {
		return errors.New("it deletes what is cloud-only")
	}
	if step.Op == plan.Evict && (w.Wanted(id) || w.onDisk[local.Stat.ID] != w.contents[w.Remote.Get(id).Manifest] && !w.overtaken(id)) {
		return errors.New("it evicts what is wanted, or what the server lacks")
	}
	if step.Op.OnServer() {
		return w.commit(plan.Submit(w.Trees, step, core.VersionID(w.newID())))
	}
	if local != nil && (step.Op == plan.Land || step.Op.Removes()) {
		if w.onDisk[local.Stat.ID] != w.contents[w.Synced.Get(id).Manifest] || len(w.LocalChildren(id)) > 0 {
			return errors.New("it destroys what is not saved")
		}
	}
	if other, taken := w.LocalNamed(step.To); taken != nil && other != id {
		return errors.New("the name is taken")
	}
	plan.Record(w.Trees, step, out)
	return nil
}

// overtaken reports whether the server has replaced the synced content.
func (w *world) overtaken(id core.NodeID) bool {
	return w.Synced.Get(id).Revision != w.Remote.Get(id).Revision
}

func (w *world) commit(s plan.Submission) error {
	switch remote := w.Remote.Get(s.Node); {
	case s.Kind == api.OpUpdate && s.Base != remote.Revision:
		w.Refused[s.Node] = s.Base
		return nil
	case s.Kind == api.OpDelete && s.Base != remote.Revision, (s.Kind == api.OpCreate || s.Kind == api.OpMkdir) && remote != nil:
		return errors.New("the server would refuse it")
	}
	s.Record(w.Trees, true)
	return nil
}

// listing is the disk as text, with a note on each node that still waits.
func (w *world) listing() string {
	var lines []string
	for _, id := range w.ids() {
		line := string(w.ShownPath(id))
		if local := w.Local.Get(id); local == nil {
			line += " (only on the server)"
		} else if local.Dir() {
			line += "/"
		} else {
			line += " " + w.onDisk[local.Stat.ID]
		}
		if plan.Next(w.Trees, id).Op == plan.Wait {
			line += " waits"
		}
		lines = append(lines, strings.ReplaceAll(line, ", here, 0001-01-01 00-00", "")+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
