package tree

import (
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// CheckRemote makes sure that the remote tree holds together around the given
// nodes. The planner relies on that, and a name from outside becomes a path.
func (t *Trees) CheckRemote(ids []core.NodeID) error {
	for _, id := range ids {
		node := t.Remote.Get(id)
		if node == nil {
			if !t.RemoteIsEmpty(id) {
				return fmt.Errorf("folder %s is deleted, but what it holds is not", id)
			}
			continue
		}
		if err := names.Check(node.Name); err != nil {
			return fmt.Errorf("the name %q %w", node.Name, err)
		}
		if len(t.remoteNames.at(node.Place)) > 1 {
			return fmt.Errorf("two nodes share the name %q", node.Name)
		}
		if local := t.Local.Get(id); id == t.Root || node.Dir != node.Manifest.IsZero() || local != nil && local.Dir() != node.Dir {
			return fmt.Errorf("%q is not of the kind that it should be", node.Name)
		}
		if !t.Remote.reaches(t.Root, id, func(n *Node) (core.NodeID, bool) { return n.Parent, n.Dir }) {
			return fmt.Errorf("%q is not below the root", node.Name)
		}
	}
	return nil
}

// Check makes sure that trees read from storage hold together.
func (t *Trees) Check() error {
	for id, local := range t.Local.values {
		if !t.Local.reaches(t.Root, id, func(l *Local) (core.NodeID, bool) { return l.Parent, l.Dir() }) {
			return fmt.Errorf("%q is not below the root", local.Name)
		}
	}
	return t.CheckRemote(t.Remote.IDs())
}

// reaches reports whether a chain of folders leads from id up to root.
func (t *Table[V]) reaches(root, id core.NodeID, read func(*V) (parent core.NodeID, dir bool)) bool {
	id, _ = read(t.values[id])
	for range t.Len() {
		v := t.values[id]
		if v == nil {
			return id == root
		}
		var dir bool
		if id, dir = read(v); !dir {
			return false
		}
	}
	return false
}
