package api

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// HeaderBasePosition holds, as JSON, the core.Position of the snapshot that GET /base sends.
const HeaderBasePosition = "Craft-Base-Position"

// Enrolled answers POST /replicas.
type Enrolled struct {
	Replica core.ReplicaID `json:"replica"`
}

// LogPage answers GET /log with the ops that follow a place in it. None means the end.
type LogPage struct {
	Ops []LoggedOp `json:"ops"`
}

// LoggedOp is an encoded op, with the number of its commit and its place in that.
type LoggedOp struct {
	Seq   int64  `json:"seq"`
	Index int    `json:"index"`
	Data  []byte `json:"data"`
}

// Blame answers GET /blame.
type Blame struct {
	Version SpaceVersion `json:"version"`
	Entry
	// Lines covers a text that the space merges, in order. Anything else has none.
	Lines []BlamedLines `json:"lines,omitzero"`
	// History has the latest MaxPageEvents of the node's ops, newest first.
	History []Deed `json:"history"`
}

// BlamedLines is neighbouring lines that one op wrote. The first line of a file is 1.
type BlamedLines struct {
	Line  int `json:"line"`
	Count int `json:"count"`
	Deed
}

// Deed is an op, with who sent it and when the server committed it.
type Deed struct {
	Op     core.OpID `json:"op"`
	Kind   string    `json:"kind"`
	User   string    `json:"user"` // empty if the account has been removed
	Device string    `json:"device"`
	Time   time.Time `json:"time"`
}
