package api

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Found answers GET /lookup?path=P with the node at a path, or else the one that was
// deleted there last. Names match as they fold, and the root's path is empty.
type Found struct {
	Node    core.NodeID `json:"node"`
	Kind    core.Kind   `json:"kind"`
	Deleted bool        `json:"deleted,omitzero"`
}

// History answers GET /nodes/{id}/history with a file's kept versions, newest first.
type History struct {
	Versions []PastVersion `json:"versions"`
}

// PastVersion is a version, with when it was committed and the name of the device that did it.
type PastVersion struct {
	ID       core.VersionID `json:"id"`
	Time     time.Time      `json:"time"`
	Size     int64          `json:"size"`
	Device   string         `json:"device"`
	Name     string         `json:"name"` // that the file had then
	Manifest core.BlobID    `json:"manifest"`
	ModTime  int64          `json:"mtime_ns"`
	Exec     bool           `json:"exec,omitzero"`
}

// Restore is the body of POST /nodes/{id}/restore, which answers with an [Outcome].
type Restore struct {
	ID core.CommitID `json:"id,omitzero"` // as in a [Commit]
	// Version becomes a file's content. Without it, the node comes out of the trash.
	Version core.VersionID `json:"version,omitzero"`
	// All brings back all that the trash has from a folder, and not only what went with it.
	All bool `json:"all,omitzero"`
}

// Trash answers GET /trash?after_seq&after_node&limit, in the order of deletion.
// What was in a deleted folder is listed too.
type Trash struct {
	Items []TrashItem  `json:"items"`
	Next  *core.Cursor `json:"next,omitempty"`
}

// TrashItem is a deleted file or folder.
type TrashItem struct {
	Node    core.NodeID `json:"node"`
	Path    core.Path   `json:"path"`
	Kind    core.Kind   `json:"kind"`
	Size    int64       `json:"size"`
	Deleted time.Time   `json:"deleted"`
}

// NewCheckpoint is the body of POST /checkpoints, which answers with a core.Checkpoint at the head.
// DELETE /checkpoints/{name} removes one.
type NewCheckpoint struct {
	Name string `json:"name"`
}

// Checkpoints answers GET /checkpoints, oldest first.
type Checkpoints struct {
	Checkpoints []core.Checkpoint `json:"checkpoints"`
}

// Rewind is the body of POST /rewind, which answers with an [Outcome]. It has one of Checkpoint and Time.
type Rewind struct {
	ID         core.CommitID `json:"id,omitzero"`   // as in a [Commit]
	Path       core.Path     `json:"path,omitzero"` // of a folder or a file, now or then; empty is the whole space
	Checkpoint string        `json:"checkpoint,omitzero"`
	// Time stands for the last kept commit that is not after it.
	Time time.Time `json:"time,omitzero"`
	// DryRun only tells what would change.
	DryRun bool `json:"dry_run,omitzero"`
	// Plan, if set, is that of a dry run. The answer is CodeConflict if other things would change now.
	Plan string `json:"plan,omitzero"`
}

// MaxOutcomeChanges is how many changes an [Outcome] lists.
const MaxOutcomeChanges = 1000

// Outcome is what a restore or a rewind did, or would do.
type Outcome struct {
	// Head is where the space stands afterwards.
	Head    core.Position      `json:"head"`
	Counts  map[ChangeKind]int `json:"counts"`
	Changes []Change           `json:"changes"` // the first by path

	// Left counts what a restored folder still has in the trash.
	Left int `json:"left,omitzero"`

	// For a rewind: the time of the commit that it goes back to, whether a later one would
	// have been closer but is thinned, a digest of its changes, and the checkpoint that undoes it.
	To      time.Time `json:"to,omitzero"`
	Inexact bool      `json:"inexact,omitzero"`
	Plan    string    `json:"plan,omitzero"`
	Undo    string    `json:"undo,omitzero"`
}

// Change is what happens to one node.
type Change struct {
	Kind ChangeKind `json:"kind"`
	Path core.Path  `json:"path"`
	From core.Path  `json:"from,omitzero"` // if it moves
}

// ChangeKind is the first of these that fits.
type ChangeKind string

// The kinds of change.
const (
	ChangeTrashed  ChangeKind = "trashed"
	ChangeRestored ChangeKind = "restored" // out of the trash
	ChangeReverted ChangeKind = "reverted" // to earlier content
	ChangeMoved    ChangeKind = "moved"
)
