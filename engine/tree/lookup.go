package tree

import (
	"iter"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// LocalAt returns the local entries whose name equals place's, ignoring case.
func (t *Trees) LocalAt(place core.Place) []core.NodeID { return t.localNames.at(place) }

// RemoteAt returns the remote node whose name equals place's, ignoring case.
func (t *Trees) RemoteAt(place core.Place) (core.NodeID, bool) {
	id, taken := t.remoteNames.first[place.Parent][names.Fold(place.Name)]
	return id, taken
}

// LocalNamed returns the local entry spelt exactly as place says.
func (t *Trees) LocalNamed(place core.Place) (core.NodeID, *Local) {
	for _, id := range t.localNames.appendAt(make([]core.NodeID, 0, 1), folded(place)) {
		if local := t.Local.Get(id); local.Name == place.Name {
			return id, local
		}
	}
	return core.NodeID{}, nil
}

// LocalAtPath returns the local entry at a path, if there is one.
func (t *Trees) LocalAtPath(path core.Path) (id core.NodeID, local *Local) {
	id = t.Root
	for _, name := range path.Names() {
		id, local = t.LocalNamed(core.Place{Parent: id, Name: name})
	}
	return id, local
}

// LocalChildren lists a folder of the local tree.
func (t *Trees) LocalChildren(dir core.NodeID) []core.NodeID { return sorted(t.localNames.within(dir)) }

// RemoteChildren lists a folder of the remote tree.
func (t *Trees) RemoteChildren(dir core.NodeID) []core.NodeID {
	return sorted(t.remoteNames.within(dir))
}

// HoldsOnlyLitter reports whether a local folder is empty but for litter.
func (t *Trees) HoldsOnlyLitter(dir core.NodeID) bool {
	return !t.AnyLocalChild(dir, func(id core.NodeID) bool { return t.Local.Get(id).Unknown != Litter })
}

// HoldsUnknown reports whether anything below a local folder is ignored or otherwise unknown, litter apart.
func (t *Trees) HoldsUnknown(dir core.NodeID) bool {
	return t.AnyLocalChild(dir, func(id core.NodeID) bool {
		unknown := t.Local.Get(id).Unknown
		return unknown != Known && unknown != Litter || t.HoldsUnknown(id)
	})
}

// AnyLocalChild reports whether a pure test holds for something in a local folder.
func (t *Trees) AnyLocalChild(dir core.NodeID, test func(core.NodeID) bool) bool {
	return t.localNames.anyWithin(dir, test)
}

// AnyRemoteChild reports whether a pure test holds for something in a remote folder.
func (t *Trees) AnyRemoteChild(dir core.NodeID, test func(core.NodeID) bool) bool {
	return t.remoteNames.anyWithin(dir, test)
}

// RemoteIsEmpty reports whether a remote folder has no children.
func (t *Trees) RemoteIsEmpty(dir core.NodeID) bool { return len(t.remoteNames.first[dir]) == 0 }

// LocalFile returns the entry that has a file ID. Of hard links, it knows the latest.
func (t *Trees) LocalFile(file core.FileID) (core.NodeID, bool) {
	id, ok := t.localFiles[file]
	return id, ok
}

// HardLinks lists the entries that share a file ID, if several do.
func (t *Trees) HardLinks(file core.FileID) []core.NodeID { return SortedKeys(t.hardLinks[file]) }

// GoneFile returns the node that had a file ID when it left the disk.
func (t *Trees) GoneFile(file core.FileID) (core.NodeID, bool) {
	id, ok := t.tracedFiles[file]
	return id, ok && !t.Local.Has(id)
}

// Vacated returns the node that the user last took from a place that is still free.
func (t *Trees) Vacated(place core.Place) (core.NodeID, bool) {
	id, ok := t.vacated[place]
	return id, ok
}

// IsIgnored reports whether a node has an entry on this disk that is left out on purpose.
func (t *Trees) IsIgnored(id core.NodeID) bool {
	local := t.Local.Get(id)
	return local != nil && local.Unknown.IsIgnored()
}

// UnknownFor lists the local entries that are unknown for a reason.
func (t *Trees) UnknownFor(reason Reason) []core.NodeID { return SortedKeys(t.unknown[reason]) }

// ConflictCopies lists the local entries that have a conflict name, whichever machine gave it.
func (t *Trees) ConflictCopies() []core.NodeID { return SortedKeys(t.conflicts) }

// Holders returns what still casts doubt on the delete of a node that is gone.
func (t *Trees) Holders(id core.NodeID) []core.NodeID {
	trace := t.Traces.Get(id)
	if trace == nil || t.Local.Has(id) || !t.Synced.Has(id) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(trace.HeldBy), func(holder core.NodeID) bool { return !t.Hides(holder) })
}

// Hides reports whether a holder is still something that a node could be behind.
func (t *Trees) Hides(holder core.NodeID) bool {
	if local := t.Local.Get(holder); local != nil {
		return local.Unknown.StandsIn() || local.Unknown == Unlistable || local.Unknown == Ignored
	}
	gone := t.Traces.Get(holder)
	return gone != nil && gone.Last.Stat.Mount
}

// Last returns a node's entry as it is, or was when it left the disk, or nil.
func (t *Trees) Last(id core.NodeID) *Local {
	if local := t.Local.Get(id); local != nil {
		return local
	}
	if trace := t.Traces.Get(id); trace != nil {
		return &trace.Last
	}
	return nil
}

// LastSeen yields a node and then each folder above it, as they are on this disk
// or were when they left it. The root is not among them.
func (t *Trees) LastSeen(id core.NodeID) iter.Seq2[core.NodeID, *Local] {
	return func(yield func(core.NodeID, *Local) bool) {
		// Traces of different ages can form a ring, which cannot be longer than this.
		for range t.Local.Len() + t.Traces.Len() {
			local := t.Last(id)
			if local == nil || !yield(id, local) {
				return
			}
			id = local.Parent
		}
	}
}

// LocalPath returns where a node is on this disk, or was when it left.
func (t *Trees) LocalPath(id core.NodeID) core.Path {
	up := make([]string, 0, usualDepth)
	for _, local := range t.LastSeen(id) {
		up = append(up, local.Name)
	}
	return pathFromBottom(up)
}

// usualDepth keeps the names of most paths on the stack.
const usualDepth = 16

// PathOf returns the path of a place in the local tree.
func (t *Trees) PathOf(place core.Place) core.Path { return t.LocalPath(place.Parent).Join(place.Name) }

// RemotePath returns where the server has a node.
func (t *Trees) RemotePath(id core.NodeID) core.Path {
	var up []string
	for node := t.Remote.Get(id); node != nil; node = t.Remote.Get(node.Parent) {
		up = append(up, node.Name)
	}
	return pathFromBottom(up)
}

// ShownPath returns the path by which the user knows a node.
func (t *Trees) ShownPath(id core.NodeID) core.Path {
	if t.Local.Has(id) || !t.Remote.Has(id) {
		return t.LocalPath(id)
	}
	return t.RemotePath(id)
}

// RemoteHasPath reports whether the server has any node at a path, ignoring case.
func (t *Trees) RemoteHasPath(path core.Path) bool {
	id, found := t.Root, true
	for _, name := range path.Names() {
		if id, found = t.RemoteAt(core.Place{Parent: id, Name: name}); !found {
			break
		}
	}
	return found
}

func pathFromBottom(up []string) core.Path {
	slices.Reverse(up)
	return core.Path(strings.Join(up, "/"))
}
