package api

import "github.com/craft-cloud/craft-cloud/core"

// Commit is the body of POST /commit, which answers with the commit's core.Position.
//
// Its operations apply in order, each seeing the ones before, and all or none.
// An ID that the space already has gets its first answer again and changes nothing.
type Commit struct {
	ID  core.CommitID `json:"id,omitzero"` // the server makes one if it is absent
	Ops []Op          `json:"ops"`
}

// OpKind is what an operation does.
type OpKind string

// The operations, with the fields that each reads beside Node.
//
// Whatever is put or left in a deleted folder brings back that folder and the
// deleted ones above it, if their names are still free.
const (
	// OpMkdir makes a folder at To, or brings a deleted one back there.
	OpMkdir OpKind = "mkdir"
	// OpCreate makes a file at To with Version, or brings a deleted one back there.
	OpCreate OpKind = "create"
	// OpUpdate gives a file Version if it is at Base. A deleted file comes back.
	OpUpdate OpKind = "update"
	// OpMove moves a node to To if it is at From.
	OpMove OpKind = "move"
	// OpDelete deletes a file if it is at Base, or a folder if it is empty.
	// With From, the node must also be there.
	OpDelete OpKind = "delete"
)

// Op is one operation of a commit.
type Op struct {
	Kind    OpKind         `json:"op"`
	Node    core.NodeID    `json:"node"`
	From    core.Place     `json:"from,omitzero"`
	To      core.Place     `json:"to,omitzero"`
	Base    core.VersionID `json:"base,omitzero"`
	Version NewVersion     `json:"version,omitzero"`
}

// NewVersion is the part of a core.Version that its author supplies.
type NewVersion struct {
	ID       core.VersionID `json:"id"`
	Manifest core.BlobID    `json:"manifest"`
	ModTime  int64          `json:"mtime_ns"`
	Exec     bool           `json:"exec,omitzero"`
}

// Conflict says why one operation does not fit the tree. Later operations are
// judged as if the conflicting one had not been sent.
type Conflict struct {
	Op     int            `json:"op"` // its index in the commit
	Node   core.NodeID    `json:"node,omitzero"`
	Path   core.Path      `json:"path,omitzero"` // only for a [Write]
	Reason ConflictReason `json:"reason"`
}

// ConflictReason is stable, for programs to match.
type ConflictReason string

// The reasons for a conflict.
const (
	ConflictNodeExists      ConflictReason = "node_exists"
	ConflictVersionExists   ConflictReason = "version_exists"
	ConflictNoNode          ConflictReason = "no_node" // unknown; or deleted, for a move or delete
	ConflictNoParent        ConflictReason = "no_parent"
	ConflictWrongKind       ConflictReason = "wrong_kind"
	ConflictStaleVersion    ConflictReason = "stale_version"
	ConflictMoved           ConflictReason = "moved"
	ConflictNameTaken       ConflictReason = "name_taken"
	ConflictCycle           ConflictReason = "cycle"
	ConflictTooDeep         ConflictReason = "too_deep"
	ConflictNotEmpty        ConflictReason = "not_empty"
	ConflictMissingManifest ConflictReason = "missing_manifest"
)
