package api

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// HeaderIdempotencyKey makes POST /ops safe to repeat, for [KeyLife].
const HeaderIdempotencyKey = "Idempotency-Key"

// The limits of POST /ops. It has up to [MaxCommitOps] edits.
const (
	MaxWriteBytes   = 8 << 20
	MaxInlineBytes  = 1 << 20
	MaxDeletedNodes = 100_000
	MaxKeyBytes     = 255
	KeyLife         = 24 * time.Hour
)

// StoredFile answers POST /blobs.
type StoredFile struct {
	Blob core.BlobID `json:"blob"`
	Size int64       `json:"size"`
}

// Write is the body of POST /ops. Its edits apply to Base in order, and all or none.
type Write struct {
	Base string `json:"base"`
	Ops  []Edit `json:"ops"`
}

// EditKind is what an edit does.
type EditKind string

// The kinds of edit.
const (
	EditCreate     EditKind = "create"
	EditSetContent EditKind = "set-content"
	EditMkdir      EditKind = "mkdir"
	EditMove       EditKind = "move"
	EditDelete     EditKind = "delete"
)

// Edit is one operation of a [Write]. What exists is named by Path or by Node.
type Edit struct {
	Kind EditKind    `json:"op"`
	Path core.Path   `json:"path,omitzero"`
	Node core.NodeID `json:"node,omitzero"`
	To   core.Path   `json:"to,omitzero"`

	// A file's bytes are those of Blob or of Content, which may be empty.
	Blob    core.BlobID `json:"blob,omitzero"`
	Content []byte      `json:"content,omitzero"`
	ModTime time.Time   `json:"mtime,omitzero"` // by default, now
	Exec    *bool       `json:"exec,omitzero"`  // by default, as it was
}

// Written answers POST /ops. Ops and Nodes have an item for each edit.
type Written struct {
	Version   SpaceVersion  `json:"version"`
	Ops       []string      `json:"ops"`
	Nodes     []core.NodeID `json:"nodes"`
	Conflicts []Clash       `json:"conflicts"` // that the write left behind
}
