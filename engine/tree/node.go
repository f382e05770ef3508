package tree

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Content is what two copies of a file must share to count as the same.
// A time is not part of it. Folders have the zero Content.
type Content struct {
	Manifest core.BlobID
	Exec     bool
}

// Node is a file or folder in the remote or the synced tree.
type Node struct {
	core.Place
	Content
	Dir     bool
	Size    int64
	ModTime int64
	// Revision is opaque: a change to the content is submitted against it.
	Revision core.VersionID
}

// FromServer returns the part of a live node that the engine keeps.
func FromServer(n core.Node) Node {
	v := n.Version
	return Node{
		Place: n.Place, Dir: n.Kind == core.KindDir,
		Content: Content{Manifest: v.Manifest, Exec: v.Exec},
		Size:    v.Size, ModTime: v.ModTime, Revision: v.ID,
	}
}

// At returns the node moved to place.
func (n Node) At(place core.Place) Node {
	n.Place = place
	return n
}

func (n *Node) place() *core.Place {
	if n == nil {
		return nil
	}
	return &n.Place
}

// Local is an entry on this disk, as last seen.
type Local struct {
	core.Place
	// Stat stays that of the real file or folder while something hides it.
	Stat core.Stat
	// Manifest is zero until the file has been read at Stat and sent to the server.
	Manifest core.BlobID
	// Racy means that the file was read so soon after a write that another write
	// could have left Stat unchanged. It may be sent, but not destroyed.
	Racy    bool
	Unknown Reason
}

func (l *Local) place() *core.Place {
	if l == nil {
		return nil
	}
	return &l.Place
}

// Dir reports whether the entry is a folder.
func (l Local) Dir() bool { return l.Stat.Type == core.TypeDir }

// Unread reports whether it is a file whose content is not known yet.
func (l Local) Unread() bool { return !l.Dir() && l.Manifest.IsZero() }

// Content returns what the entry holds. It means nothing while it is Unread.
// On a disk with no exec bit, it has that of the node known, which may be nil.
func (l Local) Content(known *Node) Content {
	if known != nil && l.Stat.Lacks&core.LacksExec != 0 {
		return Content{Manifest: l.Manifest, Exec: known.Exec}
	}
	return Content{Manifest: l.Manifest, Exec: !l.Dir() && l.Stat.Exec()}
}

// Reason says why the scan cannot vouch for an entry. No step touches such an
// entry or anything below it.
type Reason uint8

// The reasons. The numbers are stored.
const (
	Known      Reason = 0
	Ignored    Reason = 1
	Litter     Reason = 2 // ignored, and removed with its folder
	BadName    Reason = 3
	TooBig     Reason = 4
	TooDeep    Reason = 5
	Link       Reason = 6
	Special    Reason = 7
	Unlistable Reason = 8
	Unmounted  Reason = 9
	Unruled    Reason = 10 // the ignore rules for it cannot be read
)

// IsIgnored reports whether the entry is left out on purpose.
func (r Reason) IsIgnored() bool { return r == Ignored || r == Litter }

// StandsIn reports whether the entry takes the path of a file or folder without being one.
func (r Reason) StandsIn() bool { return r == Link || r == Special || r == Unmounted }

// Trace remembers where the user took a node from: by a delete, if the node is
// not in the local tree, or else by a move. Either may be half of a save.
type Trace struct {
	Last Local        // the entry just before it left
	Left []core.Place // the places that it has just left, and that no other node has been given
	At   time.Time
	// HeldBy names what may hide the node, which may then not be deleted after all.
	HeldBy []core.NodeID
}

// SameBytes reports whether two looks saw one file, unwritten in between.
// It overlooks the change time, which our own renames move, and an ID that does not last.
func SameBytes(a, b core.Stat) bool {
	return a.Type == b.Type && (a.ID == b.ID || a.Lacks&core.LacksLastingID != 0) && a.Size == b.Size && a.ModTime == b.ModTime
}

// SameFile reports whether two looks are known to have seen one file.
func SameFile(a, b core.Stat) bool {
	return SameBytes(a, b) || a.ID == b.ID && a.Lacks&core.LacksLastingID == 0
}
