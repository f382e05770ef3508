// Package api is the HTTP protocol between agents and the server: bodies,
// headers, limits and error codes. server/openapi.yaml describes the routes.
//
// Both sides ignore JSON fields that they do not know.
package api

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Protocol is the version that this release speaks.
const Protocol = 1

// Headers of signed-in requests and their answers.
const (
	// HeaderEpoch carries the space's epoch in every answer. One in the body is newer.
	HeaderEpoch = "Craft-Epoch"
	// HeaderKnownCommit names the newest commit that the client knows. If the space
	// has no such commit, the answer is CodeResyncRequired with Diverged set.
	HeaderKnownCommit = "Craft-Known-Commit"
)

// Limits that every server of this protocol version has.
const (
	MaxJSONBytes  = 1 << 20
	MaxCommitOps  = 1000
	MaxIDs        = 10_000   // in one list of blob IDs, and blobs in one batch
	MaxBatchBytes = 32 << 20 // in one batch upload, framing included
	MaxPageNodes  = 5000
	MaxWait       = 60 * time.Second
)

// Info answers GET /api/info.
type Info struct {
	Product     string   `json:"product"`
	MinProtocol int      `json:"min_protocol"`
	MaxProtocol int      `json:"max_protocol"`
	Chunkers    []string `json:"chunkers"`
	Limits      Limits   `json:"limits"`
}

// Product is the value of [Info.Product].
const Product = "craft-cloud"

// Limits are a server's bounds, for clients that do not link this package.
type Limits struct {
	ChunkBytes int64 `json:"chunk_bytes"`
	FileBytes  int64 `json:"file_bytes"`
	BatchBytes int64 `json:"batch_bytes"`
	JSONBytes  int64 `json:"json_bytes"`
	CommitOps  int   `json:"commit_ops"`
	IDs        int   `json:"ids"`
	PageNodes  int   `json:"page_nodes"`
	Depth      int   `json:"depth"`
}

// LoginRequest is the body of POST /auth/login.
type LoginRequest struct {
	Username   string `json:"username"`
	Password   string `json:"password"`
	DeviceName string `json:"device_name"`
}

// PasswordChange is the body of POST /auth/password.
type PasswordChange struct {
	Current string `json:"current_password"`
	New     string `json:"new_password"`
}

// LoginResponse holds a token that is shown only once.
type LoginResponse struct {
	DeviceID core.DeviceID `json:"device_id"`
	Token    string        `json:"token"`
}

// Space answers GET /space.
type Space struct {
	ID       core.SpaceID `json:"id"`
	Root     core.NodeID  `json:"root"`
	Username string       `json:"username"`
	Name     string       `json:"name"`
	Kind     SpaceKind    `json:"kind"`
	// Scope is what the caller may do there for now.
	Scope core.Scope `json:"scope"`
	core.Position
	// Quota limits the sizes of the files that are not deleted, added up.
	Quota *Quota `json:"quota,omitempty"`
	// Storage limits the bytes that the space takes on the server, history included.
	Storage *Quota `json:"storage,omitempty"`
	// Burst is the point before many files were overwritten, if that happened lately and was not undone.
	Burst *core.Checkpoint `json:"burst,omitempty"`
	// Damaged means that GET /damaged has something to repair.
	Damaged bool `json:"damaged,omitzero"`
	// ReadOnly means that the server takes no changes for now.
	ReadOnly bool `json:"read_only,omitzero"`
	// ReadOnlyBecause is set by a replica that takes none for a reason of its own.
	ReadOnlyBecause string `json:"-"`
}

// Quota is a limit in bytes, and how much of it is used.
type Quota struct {
	Used  int64 `json:"used"`
	Limit int64 `json:"limit"`
}

// Room returns how many more bytes fit.
func (q Quota) Room() int64 { return max(q.Limit-q.Used, 0) }

// Damaged answers GET /damaged?kind=chunk|manifest&after=ID. Uploading one of its blobs repairs it.
type Damaged struct {
	Blobs []DamagedBlob `json:"blobs"`         // by ID
	Next  core.BlobID   `json:"next,omitzero"` // absent on the last page
}

// DamagedBlob is a blob that the server has lost. Size is a chunk's, or that of a manifest's file.
type DamagedBlob struct {
	ID   core.BlobID `json:"id"`
	Size int64       `json:"size"`
}

// Page answers GET /tree and GET /changes. Its Position is the head as it was read.
type Page struct {
	core.Position
	Nodes []core.Node  `json:"nodes"`
	Next  *core.Cursor `json:"next,omitempty"` // absent on the last page
	// Previews are those since the cursor that the request gave, and PreviewCursor follows them.
	Previews      []Preview `json:"previews,omitempty"`
	PreviewCursor int64     `json:"preview_cursor,omitzero"`
}

// IDList is the body of POST /chunks/missing, /chunks/download and /manifests/download.
type IDList struct {
	IDs []core.BlobID `json:"ids"`
	// Unchecked spares a download the server's check of hashes. The caller checks them itself.
	Unchecked bool `json:"unchecked,omitempty"`
}

// Missing answers POST /chunks/missing.
type Missing struct {
	Missing []core.BlobID `json:"missing"`
}

// Device is one sign-in of an account.
type Device struct {
	ID       core.DeviceID `json:"id"`
	Name     string        `json:"name"`
	Created  time.Time     `json:"created"`
	LastUsed time.Time     `json:"last_used"`
	Current  bool          `json:"current"` // it made this request
}

// Devices answers GET /devices.
type Devices struct {
	Devices []Device `json:"devices"`
}
