package api

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// SpaceVersion names a whole space as one commit left it. Clients treat it as opaque.
type SpaceVersion string

// Head stands for the newest version wherever one is read.
const Head = "head"

// Headers that come with a file's bytes.
const (
	HeaderVersion = "Craft-Version"
	HeaderNode    = "Craft-Node"
)

// The most items, and the default, in a page of a [Tree], [Diff] or [Clashes], and of a [Lineage].
const (
	MaxPageEntries = 10_000
	MaxPageEvents  = 1000
)

// Listing is what every page has.
type Listing struct {
	Version SpaceVersion `json:"version"`
	// Next is the cursor of the page that follows, at the same version. The last page has none.
	Next string `json:"next,omitzero"`
}

// Status answers GET /status.
type Status struct {
	Version SpaceVersion `json:"version"`
	Time    time.Time    `json:"time,omitzero"`
	Files   int64        `json:"files"`
	Bytes   int64        `json:"bytes"`

	// Only a live space has these: the ops that no other follows, and its sessions with the process that answers.
	Frontier []core.OpID `json:"frontier,omitzero"`
	Sessions *int        `json:"sessions,omitzero"`
}

// Entry is a file or folder at some version.
type Entry struct {
	ID      core.NodeID `json:"id"`
	Path    core.Path   `json:"path"`
	Kind    core.Kind   `json:"kind"`
	Size    int64       `json:"size"`
	Blob    core.BlobID `json:"blob,omitzero"`
	ModTime time.Time   `json:"mtime,omitzero"`
	Exec    bool        `json:"exec,omitzero"`
}

// Tree answers GET /versions/{v}/tree. A folder is followed by what it holds, by the bytes of the names.
type Tree struct {
	Listing
	Nodes []Entry `json:"nodes"`
}

// Difference is how one node differs between two versions. A deleted one is shown as it was.
type Difference struct {
	Change DifferenceKind `json:"change"`
	Entry
	From core.Path `json:"from,omitzero"` // if it moved
}

// DifferenceKind is the first of these that fits.
type DifferenceKind string

// The kinds of difference.
const (
	Created  DifferenceKind = "created"
	Deleted  DifferenceKind = "deleted"
	Modified DifferenceKind = "modified"
	Moved    DifferenceKind = "moved"
)

// Diff answers GET /diff with what leads from From to Version.
type Diff struct {
	Listing
	From    SpaceVersion `json:"from"`
	Changes []Difference `json:"changes"`
}

// Lineage answers GET /history with what happened to one node, newest first.
type Lineage struct {
	Listing
	Node    core.NodeID `json:"node"`
	Entries []Event     `json:"entries"`
}

// Event is what one commit did to a node.
type Event struct {
	Difference
	Version SpaceVersion `json:"version"`
	// ReadAt, if Version is thinned, is a kept version that shows the node in this state.
	ReadAt SpaceVersion `json:"read_at,omitzero"`
	Time   time.Time    `json:"time"`
	Device string       `json:"device"`
	// Saves are what authors saved from then until the next event, and a live space's file never showed.
	Saves []PastVersion `json:"saves,omitempty"`
}

// Clashes answers GET /conflicts.
type Clashes struct {
	Listing
	Conflicts []Clash `json:"conflicts"`
}

// Clash is a conflict that a version holds, and that waits for a person.
type Clash struct {
	Reason ClashReason `json:"reason"`
	Entry
	Original core.Path `json:"original,omitzero"` // what a copy is a copy of
}

// ClashReason is stable, for programs to match. More may be added.
type ClashReason string

// ClashCopy is a file or folder that keeps one side of concurrent changes.
// A live space also has the other kinds of oplog.Conflict, by their names.
const ClashCopy ClashReason = "copy"

// VersionedCheckpoint is a core.Checkpoint as the server sends it.
type VersionedCheckpoint struct {
	core.Checkpoint
	Version SpaceVersion `json:"version"`
}

// VersionedCheckpoints is [Checkpoints] as the server sends it, with the newest version.
type VersionedCheckpoints struct {
	Version     SpaceVersion          `json:"version"`
	Checkpoints []VersionedCheckpoint `json:"checkpoints"`
}
