package core

import "time"

// MaxDepth is how many levels of folders may nest below the root.
// Files may sit in the deepest folder.
const MaxDepth = 256

// Kind tells a file from a folder. A node never changes its kind.
type Kind string

// The kinds of node.
const (
	KindFile Kind = "file"
	KindDir  Kind = "dir"
)

// Place is where a node lives. Moving a folder changes one Place.
type Place struct {
	Parent NodeID `json:"parent"`
	Name   string `json:"name"`
}

// Node is the whole state of a file or folder, as of the commit numbered Seq.
// The root of a space is not a Node: it has an ID and no state.
type Node struct {
	ID NodeID `json:"id"`
	Place
	Kind    Kind      `json:"kind"`
	Version Version   `json:"version,omitzero"` // files only; a deleted file keeps its last
	Deleted bool      `json:"deleted,omitzero"`
	Seq     int64     `json:"seq"`
	Changed time.Time `json:"changed"` // the Time of that commit
}

// Version is one immutable state of a file's content.
type Version struct {
	ID       VersionID `json:"id"`
	Previous VersionID `json:"previous,omitzero"`
	Manifest BlobID    `json:"manifest"`
	Size     int64     `json:"size"`
	ModTime  int64     `json:"mtime_ns"` // nanoseconds since 1970
	Exec     bool      `json:"exec,omitzero"`
	Device   DeviceID  `json:"device"`
	Epoch    Epoch     `json:"epoch"`
}

// Position is a point in a space's history. An empty space is at Seq 0, with
// no Commit and no Time.
type Position struct {
	Epoch  Epoch     `json:"epoch"`
	Seq    int64     `json:"seq"`
	Commit CommitID  `json:"commit,omitzero"`
	Time   time.Time `json:"time,omitzero"` // the server's clock; rises with Seq
}

// Cursor is a point in a listing ordered by sequence number, then node ID.
type Cursor struct {
	Seq  int64  `json:"after_seq"`
	Node NodeID `json:"after_node"`
}

// Cursor returns the point that the next node follows.
func (n Node) Cursor() Cursor { return Cursor{n.Seq, n.ID} }
