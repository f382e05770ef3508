package api

import "github.com/craft-cloud/craft-cloud/core"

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
