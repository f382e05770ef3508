package engine

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// child returns the node that the user would mean by a name in a folder: the one
// on this disk, or else the server's.
func (e *Engine) child(folder core.NodeID, name string) (core.NodeID, bool) {
	t, place := e.trees, core.Place{Parent: folder, Name: name}
	id, local := t.LocalNamed(place)
	if alike := t.LocalAt(place); local == nil && len(alike) > 0 {
		id, local = alike[0], t.Local.Get(alike[0])
	}
	if local == nil {
		return t.RemoteAt(place)
	}
	return id, true
}

func (e *Engine) lookUp(path core.Path) (id core.NodeID, found bool) {
	id, found = e.Root, true
	for _, name := range path.Names() {
		if id, found = e.child(id, name); !found {
			break
		}
	}
	return id, found
}

// placeOf returns where a node is on this disk, or else on the server.
func (e *Engine) placeOf(id core.NodeID) (place core.Place, dir bool) {
	if local := e.trees.Local.Get(id); local != nil {
		return local.Place, local.Dir()
	}
	if remote := e.trees.Remote.Get(id); remote != nil {
		return remote.Place, remote.Dir
	}
	return place, true
}

// Kept says where the files of an [Entry] are meant to be.
type Kept string

// The answers.
const (
	KeptHere      Kept = "here"
	KeptCloudOnly Kept = "cloud-only"
	KeptPartly    Kept = "partly"
)

// Entry is a file or folder on the server. A folder counts all that is below it.
type Entry struct {
	Path  core.Path `json:"path"`
	Dir   bool      `json:"dir"`
	Files int       `json:"files"`
	Size  int64     `json:"size"`
	Kept  Kept      `json:"kept"`
}

// Listing is an entry, and those that are directly in it.
type Listing struct {
	Entry
	Entries []Entry `json:"entries"`
}

// List shows a part of the server's tree, as last heard.
func (e *Engine) List(path core.Path) (Listing, error) {
	t, id := e.trees, e.Root
	for _, name := range path.Names() {
		var found bool
		if id, found = t.RemoteAt(core.Place{Parent: id, Name: name}); !found {
			return Listing{}, ErrNotOnServer
		}
	}
	path = t.RemotePath(id)
	listing := Listing{Entry: e.entry(id, path), Entries: []Entry{}}
	for _, child := range t.RemoteChildren(id) {
		listing.Entries = append(listing.Entries, e.entry(child, path.Join(t.Remote.Get(child).Name)))
	}
	slices.SortFunc(listing.Entries, func(a, b Entry) int { return cmp.Compare(names.Fold(string(a.Path)), names.Fold(string(b.Path))) })
	return listing, nil
}

func (e *Engine) entry(top core.NodeID, path core.Path) Entry {
	t := e.trees
	entry := Entry{Path: path, Dir: top == e.Root || t.Remote.Get(top).Dir, Kept: KeptCloudOnly}
	wanted := t.Wanted(top)
	if wanted {
		entry.Kept = KeptHere
	}
	var count func(core.NodeID) bool
	count = func(id core.NodeID) bool {
		if t.Choices.Has(id) && t.Wanted(id) != wanted {
			entry.Kept = KeptPartly
		}
		if node := t.Remote.Get(id); node != nil && !node.Dir {
			entry.Files, entry.Size = entry.Files+1, entry.Size+node.Size
			return false
		}
		return t.AnyRemoteChild(id, count)
	}
	count(top)
	return entry
}
